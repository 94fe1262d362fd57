"""The result of an event study: its tables, pre-trend test, simultaneous bands and plot."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from course_lib.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class EventStudy(Estimate):
    """Effects by event time, with `att` overall and `by_cohort`.

    `diagnostics` has the pre-trend test: "pretrend" says what was tested or why nothing was, and
    "pretrend_chi2", "pretrend_df" and "pretrend_p" are NaN in the latter case.
    """

    _summarise: Callable[[str], Estimate]
    _cells: dict[str, Any]
    reference: float | None  # the event time that is zero by construction, if there is just one

    @cached_property
    def att(self) -> Estimate:
        """The mean effect over treated rows or, for "twfe", the static coefficient."""
        return self._summarise("att")

    @cached_property
    def by_cohort(self) -> Estimate:
        """The mean effect over each cohort's treated rows."""
        return self._summarise("cohort")

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The estimate for each cohort and period, NaN where the effect is not identified."""
        return pd.DataFrame(self._cells)

    def bands(self, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals that cover all the event times at once, with probability 1 - alpha.

        The critical value is a quantile of the largest |t| in 20,000 seeded draws.
        """
        pointwise = self.conf_int(alpha)
        varies = (self.bse > 0).to_numpy()
        if varies.sum() < 2:
            return pointwise
        se = self.bse.to_numpy()[varies]
        values, vectors = np.linalg.eigh(self.cov[np.ix_(varies, varies)] / np.outer(se, se))
        root = (vectors * np.sqrt(values.clip(0))) @ vectors.T
        rng = np.random.default_rng(0)
        largest = np.abs(rng.standard_normal((20_000, len(se))) @ root).max(axis=1)
        largest /= np.sqrt(rng.chisquare(self.df, len(largest)) / self.df)
        critical = max(np.quantile(largest, 1 - alpha), special.stdtrit(self.df, 1 - alpha / 2))
        margin = critical * self.bse
        return pd.DataFrame({"conf_low": self.params - margin, "conf_high": self.params + margin})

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
        if self.reference is not None:
            ax.plot(self.reference, 0, "o", color=color, markersize=5, markerfacecolor="white")
        ax.axhline(0, color="grey", linewidth=1, zorder=1)
        ax.xaxis.set_major_locator(MaxNLocator(integer=times.dtype.kind == "i"))
        ax.set(xlabel="Event time", ylabel="Estimated effect")
        ax.legend()
        return ax

    def notes(self) -> list[str]:
        overall = f"{self.att.title}: {self.att.params['att']:.4g} (SE {self.att.bse['att']:.3g})."
        return [overall, *super().notes(), self.diagnostics["pretrend"]]


def pretrend_test(leads: pd.Series, scores: np.ndarray, clusters: np.ndarray) -> dict[str, Any]:
    """Test that the leads, given earliest first, are all zero.

    `scores` holds each cluster's influence on each lead, and `clusters` counts those on each
    lead's two sides. A chi-squared test would take the covariance as known, and with few
    clusters it rejects nearly always. Hotelling's test allows for the noise in the covariance.
    """
    if leads.empty:
        return _no_test("no cohort can be compared over two periods before it adopts")
    if clusters.min() < 2:
        return _no_test("some leads rest on a single cluster, whose noise cannot be measured")
    # Work back from adoption, for as long as there are two clusters for each lead.
    fewest = np.minimum.accumulate(clusters.min(axis=0)[::-1])
    q = int((2 * np.arange(1, len(leads) + 1) <= fewest).sum())
    values, vectors = np.linalg.eigh(scores[:, -q:].T @ scores[:, -q:])
    if values[0] <= 1e-10 * values[-1]:
        return _no_test("the leads' covariance is singular")
    chi2 = float((np.square(leads.to_numpy()[-q:] @ vectors) / values).sum())
    # Welch's degrees of freedom for a difference of two means, at the lead with fewest.
    n = clusters[:, -q:].astype(float)
    df = min(((1 / n).sum(axis=0) ** 2 / (n**-2 / (n - 1)).sum(axis=0)).min(), len(scores) - 1)
    f = chi2 * (1 - 1 / n.min()) * (df - q + 1) / (q * df)
    p = float(special.fdtrc(q, df - q + 1, f))
    tested = f"all {q}" if q == len(leads) else f"the last {q} of {len(leads)}"
    text = f"Pre-trend test of {tested} leads, by {leads.index.name}: p = {p:.3f}."
    return {"pretrend": text, "pretrend_chi2": chi2, "pretrend_df": q, "pretrend_p": p}


def _no_test(reason: str) -> dict[str, Any]:
    numbers = dict.fromkeys(["pretrend_chi2", "pretrend_df", "pretrend_p"], np.nan)
    return {"pretrend": f"No pre-trend test: {reason}.", **numbers}
