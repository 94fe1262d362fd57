"""The result of an event study: its tables, simultaneous bands and plot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from course_lib.core.checks import require_alpha
from course_lib.core.estimate import Estimate
from course_lib.core.jackknife import Jackknife

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EventStudy(Estimate):
    """An `Estimate` of the effects by event time, which also holds:

    - `att`, the mean effect over treated rows or, for "twfe", the static coefficient;
    - `by_cohort`, the mean effect over each cohort's treated rows;
    - `cells`, the estimate for each cohort and period, NaN where it is not identified;
    - `reference`, the event time that is zero by construction, if there is just one;
    - in `diagnostics`, the pre-trend test. "pretrend" says what was tested or why nothing was,
      and in that case "pretrend_chi2", "pretrend_df" and "pretrend_p" are NaN.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat")
    >>> cl.event_study(panel).by_cohort.params.round(3).to_dict()
    {2004: -0.084, 2006: -0.018, 2007: -0.026}
    """

    jackknife: Jackknife
    att: Estimate
    by_cohort: Estimate
    cells: pd.DataFrame
    reference: float | None

    def bands(self, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals that cover all the event times at once, with probability 1 - alpha.

        They are the pointwise intervals at a stricter level, which 20,000 seeded draws find.
        """
        require_alpha(alpha)
        errors = self.jackknife[self.jackknife.se > 0]
        if len(errors.df) < 2:
            return self.conf_int(alpha)
        # Few clusters make estimates look more correlated than they are, so discount that.
        trust = np.sqrt(errors.df / (errors.df + len(errors.df)))
        correlation = errors.cov * np.outer(trust / errors.se, trust / errors.se)
        np.fill_diagonal(correlation, 1)
        noise = np.random.default_rng(0).standard_normal((20_000, len(trust)))
        largest = np.abs(noise @ np.linalg.cholesky(correlation).T).max(axis=1)
        return self.conf_int(min(alpha, 2 * special.ndtr(-np.quantile(largest, 1 - alpha))))

    def plot(self, ax: Axes | None = None, alpha: float = 0.05) -> Axes:
        """Draw the effects by event time, with pointwise intervals and a simultaneous band."""
        import matplotlib.pyplot as plt
        from matplotlib.ticker import MaxNLocator

        ax = ax or plt.subplots()[1]
        times, level = self.params.index, f"{100 * (1 - alpha):g}%"
        (dots,) = ax.plot(times, self.params, "o", markersize=4, zorder=3)
        color, width = dots.get_color(), min(8, 200 / len(times))
        band, interval = self.bands(alpha).to_numpy().T, self.conf_int(alpha).to_numpy().T
        ax.vlines(times, *interval, color=color, linewidth=1.2, label=f"{level} interval")
        ax.vlines(times, *band, color=color, linewidth=width, alpha=0.25, label=f"{level} band")
        if (alone := np.isnan(interval[0])).any():
            ax.plot(self.params[alone], "x", color=color, markersize=9, label="No interval")
        if self.reference is not None:
            ax.plot(self.reference, 0, "o", color=color, markersize=5, markerfacecolor="white")
        ax.axhline(0, color="grey", linewidth=1, zorder=1)
        ax.xaxis.set_major_locator(MaxNLocator(integer=times.dtype.kind == "i"))
        ax.set(xlabel="Event time", ylabel="Estimated effect")
        ax.legend()
        return ax

    def notes(self) -> list[str]:
        """The lines shown under the table."""
        estimate, se, _, low, high = self.att.tidy().loc["att"]
        interval = "no interval" if np.isnan(low) else f"95% interval {low:.4g} to {high:.4g}"
        overall = f"{self.att.title}: {estimate:.4g} (SE {se:.3g}, {interval})."
        return [overall, *super().notes(), self.diagnostics["pretrend"]]
