"""The weight that two-way fixed effects puts on each treated cell (chapter 7)."""

import numpy as np
import pandas as pd

from course_lib.core.fixed_effects import absorb
from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.panel import Panel, collinear_treatment, require_plain_panel


def twfe_weights(panel: Panel) -> pd.DataFrame:
    """Return the weight that TWFE puts on the effect in each treated cohort-period cell.

    Let r be the treatment's residual on unit and period effects. Under parallel trends
    (de Chaisemartin and D'Haultfoeuille, 2020),

        E[TWFE] = sum(weight * the cell's effect),   weight ∝ the sum of r over the cell's rows.

    Returns the columns cohort, time and weight. The weights add up to 1, may be negative, and do
    not depend on the outcome's values. The panel may have gaps.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat")
    >>> cl.twfe_weights(panel).query("weight < 0").round(4)
       cohort  time  weight
    3  2004.0  2007 -0.0109
    """
    require_plain_panel(panel)
    sums = _residual_sums(panel)
    cohort, period = np.nonzero(panel.treated & (panel.counts > 0))
    weight = sums[cohort, period]
    rounding_error = NEGLIGIBLE * panel.counts[cohort, period]
    weight[np.abs(weight) < rounding_error] = 0  # or an exact zero might count as negative
    if weight.sum() <= rounding_error.sum():
        raise collinear_treatment(panel)
    return pd.DataFrame(
        {
            "cohort": panel.cohorts[cohort],
            "time": panel.periods[period],
            "weight": weight / weight.sum(),
        }
    )


def _residual_sums(panel: Panel) -> np.ndarray:
    """Remove unit and period effects from the treatment, and add up what is left in each cell."""
    unit, period = np.nonzero(panel.observed)
    cell = panel.cohort_of_unit[unit] * len(panel.periods) + period
    d = panel.treated.ravel()[cell, None].astype(float)
    residuals = absorb(d, [unit, period]).ravel()
    return np.bincount(cell, residuals, panel.treated.size).reshape(panel.treated.shape)
