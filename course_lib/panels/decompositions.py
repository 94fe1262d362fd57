"""Two exact accounts of the two-way fixed effects coefficient: by comparison, and by cell."""

import numpy as np
import pandas as pd

from course_lib.group_means import TwoWay
from course_lib.panels.panel import Panel, require_panel

# The last two kinds use a control that is already treated.
KINDS = ["treated vs never", "earlier vs later", "later vs earlier", "treated vs always"]


def bacon(panel: Panel) -> pd.DataFrame:
    """Split the TWFE coefficient into its 2x2 comparisons, as Goodman-Bacon (2021) does.

    Each cohort that adopts during the sample is compared with every other cohort, over the
    window of periods around its adoption in which that control's treatment does not change:

        TWFE = sum(weight * estimate),
        weight ∝ treated units * control units * periods before * periods after.

    Returns the columns treated and control (cohorts, with inf or NaT for the never treated),
    kind, weight and estimate. The panel must be balanced.

    >>> import course_lib as cl
    >>> pairs = bacon(Panel(cl.load("castle"), "l_homicide", "sid", "year", cohort="effyear"))
    >>> pairs.groupby("kind")["weight"].sum().round(3).to_dict()
    {'earlier vs later': 0.06, 'later vs earlier': 0.032, 'treated vs never': 0.908}
    """
    require_panel(panel)
    if not panel.balanced:
        unit, period = np.unravel_index(panel.observed.argmin(), panel.observed.shape)
        raise ValueError(
            f"The decomposition needs a balanced panel, but unit {panel.units[unit]} has no "
            f"{panel.outcome} in period {panel.periods[period]}. Keep only the complete units, "
            "or use twfe_weights, which allows gaps."
        )
    starts, n_periods = panel.starts, len(panel.periods)
    adopts = (starts > 0) & (starts < n_periods)
    treated, control = np.nonzero(adopts[:, None] & (starts[:, None] != starts))
    if not len(treated):
        raise _not_identified(panel)

    switch, control_start = starts[treated], starts[control]
    already_treated = control_start < switch
    first = np.where(already_treated, control_start, 0)
    end = np.where(already_treated, n_periods, control_start)
    # With running totals, the mean over any window takes one subtraction.
    means = panel.means
    totals = np.pad((means - means[:, :1]).cumsum(axis=1), [(0, 0), (1, 0)])

    def change(cohort: np.ndarray) -> np.ndarray:
        after = (totals[cohort, end] - totals[cohort, switch]) / (end - switch)
        before = (totals[cohort, switch] - totals[cohort, first]) / (switch - first)
        return after - before

    shares = panel.sizes / panel.sizes.sum()
    weight = shares[treated] * shares[control] * (switch - first) * (end - switch)
    is_kind = [control_start == n_periods, ~already_treated, control_start > 0, control_start == 0]
    return pd.DataFrame(
        {
            "treated": panel.cohorts[treated],
            "control": panel.cohorts[control],
            "kind": np.select(is_kind, KINDS, default=""),
            "weight": weight / weight.sum(),
            "estimate": change(treated) - change(control),
        }
    )


def twfe_weights(panel: Panel) -> pd.DataFrame:
    """Return the weight that TWFE puts on the effect in each treated cohort-period cell.

    Let r be the treatment's residual on unit and period effects. Under parallel trends
    (de Chaisemartin and D'Haultfoeuille, 2020),

        E[TWFE] = sum(weight * the cell's effect),   weight ∝ the sum of r over the cell's rows.

    Returns the columns cohort, time and weight. The weights add up to 1, may be negative, and do
    not depend on the outcome's values. The panel may have gaps.

    >>> import course_lib as cl
    >>> cells = twfe_weights(Panel(cl.load("mpdta"), "lemp", "countyreal", "year", "first.treat"))
    >>> cells.query("weight < 0").round(4)
       cohort  time  weight
    3  2004.0  2007 -0.0109
    """
    require_panel(panel)
    sums = _residual_sums(panel)
    cohort, period = np.nonzero(panel.treated & (panel.counts > 0))
    weight = sums[cohort, period]
    rounding_error = 1e-10 * panel.counts[cohort, period]
    weight[np.abs(weight) < rounding_error] = 0  # or an exact zero might count as negative
    if weight.sum() <= rounding_error.sum():
        raise _not_identified(panel)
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
    d = panel.treated.ravel()[cell].astype(float)
    residuals = TwoWay(unit, period).split(d[:, None])[2].ravel()
    return np.bincount(cell, residuals, panel.treated.size).reshape(panel.treated.shape)


def _not_identified(panel: Panel) -> ValueError:
    return ValueError(
        f"The treatment is collinear with the effects of {panel.unit!r} and {panel.time!r}, so "
        "its coefficient is not identified. Some units must be seen to adopt while others do "
        "not: add never-treated units, or a cohort with another date."
    )
