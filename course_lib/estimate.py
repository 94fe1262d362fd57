"""The one result type."""

from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from course_lib.inputs import describe_dropped, require_alpha

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VALUES = ["estimate", "conf_low", "conf_high"]  # what tables of several results hold for each


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Estimate:
    """Coefficients, their covariance, and an account of how they were obtained.

    `vcov` names the variance estimator. Tests and intervals use Student's t with `df` degrees
    of freedom, which is the normal distribution when `df` is infinite. `dropped` counts the rows
    left out, by reason, and `remarks` say what else a reader of the table should know.
    """

    title: str
    params: pd.Series
    cov: np.ndarray
    vcov: str
    nobs: int
    df: float = np.inf
    dropped: dict[str, int] = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    @property
    def bse(self) -> pd.Series:
        """Standard errors."""
        return pd.Series(np.sqrt(np.diag(self.cov)), index=self.params.index)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values for the hypothesis that each coefficient is zero."""
        return 2 * special.stdtr(self.df, -(self.params / self.bse).abs())

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals with coverage 1 - alpha, in the columns conf_low and conf_high."""
        require_alpha(alpha)
        margin = special.stdtrit(self.df, 1 - alpha / 2) * self.bse
        return pd.DataFrame({"conf_low": self.params - margin, "conf_high": self.params + margin})

    def tidy(self, alpha: float = 0.05) -> pd.DataFrame:
        """One row for each term: estimate, std_error, p_value, conf_low and conf_high."""
        columns = {"estimate": self.params, "std_error": self.bse, "p_value": self.pvalues}
        return pd.DataFrame(columns).join(self.conf_int(alpha))

    def plot(self, ax: Axes | None = None, alpha: float = 0.05) -> Axes:
        """Draw each coefficient with its interval. An intercept is drawn only when alone."""
        import matplotlib.pyplot as plt

        table = self.tidy(alpha)
        if len(table) > 1:
            table = table.drop(index="Intercept", errors="ignore")
        ax = ax or plt.subplots()[1]
        margin = table["conf_high"] - table["estimate"]
        ax.errorbar(table["estimate"], table.index.astype(str), xerr=margin, fmt="o")
        ax.axvline(0, color="grey", linewidth=1)
        ax.set_ylim(len(table) - 0.5, -0.5)
        ax.set_xlabel(f"Estimate and {100 * (1 - alpha):g}% interval ({self.vcov})")
        return ax

    def notes(self) -> list[str]:
        """The lines shown under the table."""
        notes = [f"Standard errors: {self.vcov}. Rows used: {self.nobs:,}."]
        if self.dropped:
            notes.append(f"Rows left out: {describe_dropped(self.dropped)}.")
        return notes + self.remarks

    def __repr__(self) -> str:
        table = self.tidy().to_string(float_format=_show)
        return "\n".join([self.title, table, *self.notes()])

    def _repr_html_(self) -> str:
        table = self.tidy().to_html(float_format=_show)
        notes = "<br>".join(escape(note) for note in self.notes())
        return f"<div><p><strong>{escape(self.title)}</strong></p>{table}<p>{notes}</p></div>"


def estimates_and_intervals(result: Any, **level: float) -> tuple[Any, Any] | None:
    """Read a fit from this library, statsmodels or pyfixest. Anything else gives None."""
    if hasattr(result, "conf_int"):
        return result.params, result.conf_int(**level)
    if hasattr(result, "confint"):  # pyfixest
        return result.coef(), result.confint(**level)
    return None


def _show(value: float) -> str:
    """Four decimals, unless they would hide a small number altogether."""
    return f"{value:.1e}" if 0 < abs(value) < 1e-4 else f"{value:.4f}"
