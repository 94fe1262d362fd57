"""The regression with unit effects, period effects and a dummy for each of some cells."""

import numpy as np

from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.cells import Cell, CellEffects, comparison_weights
from course_lib.did.comparisons import Comparisons
from course_lib.did.within import Within


def regress_on_cells(
    comparisons: Comparisons, rows: np.ndarray, has_dummy: np.ndarray
) -> CellEffects:
    """Fit y = unit effect + period effect + the row's cell's effect, by least squares.

    `has_dummy` is a cohorts x periods table. No two cohorts share a dummy, so by
    Frisch-Waugh-Lovell we can take out each cohort's dummies in turn, and find the period effects
    from what is left.
    """
    panel, within = comparisons.panel, Within(comparisons.panel, rows)
    has_rows = panel.add_up(rows) > 0
    has_dummy = has_dummy & has_rows

    # For each cohort: the inverse of its dummies' X'X, and how far they fall when a period
    # effect rises by one.
    inverses, undetermined = np.zeros_like(within.xx), np.zeros(has_dummy.shape)
    n_terms = 0
    for cohort, own in enumerate(has_dummy):
        block = np.ix_(own, own)
        inverses[cohort][block], unknown = within.invert(within.xx[cohort][block])
        undetermined[cohort, own] = (unknown**2).sum(axis=1)
        n_terms += own.sum() - unknown.shape[1]
    overlaps = inverses @ within.xx

    period_inverse, unknown = within.invert((within.xx - within.xx @ overlaps).sum(axis=0))
    period_effects = period_inverse @ (within.xy - np.vecmat(within.xy, overlaps)).sum(axis=0)
    effects = np.matvec(inverses, within.xy) - overlaps @ period_effects
    undetermined += ((overlaps @ unknown) ** 2).sum(axis=2)
    n_terms += 1 + len(period_effects) - unknown.shape[1]

    # A unit moves its own cohort's cells directly, and every cell through the period effects.
    residuals = within.residuals(period_effects + effects)
    on_periods = np.empty_like(residuals)
    for units, overlap in zip(panel.members, overlaps, strict=True):
        on_periods[units] = (residuals[units] - residuals[units] @ overlap) @ period_inverse

    # A unit needs two rows to say anything, and a control's cohort two cells without a dummy.
    paired = rows & (rows.sum(axis=1, keepdims=True) > 1)
    can_be_control = ((has_rows & ~has_dummy).sum(axis=1) > 1)[panel.cohort_of_unit]
    cells = {}
    for cohort, units in enumerate(panel.members):
        periods = np.flatnonzero(has_dummy[cohort] & (undetermined[cohort] < NEGLIGIBLE))
        influence = -overlaps[cohort, periods] @ on_periods.T
        influence[:, units] += inverses[cohort, periods] @ residuals[units].T
        for period, on_cell in zip(periods.tolist(), influence, strict=True):
            treated, controls = comparisons.sides(cohort, period, paired)
            weights = comparison_weights(treated, controls & can_be_control)
            members = comparisons.sides(cohort, period, rows)[0]
            cells[cohort, period] = Cell(effects[cohort, period], on_cell, weights, size=members)
    return CellEffects(cells, rows, from_base_period=True, sizes_are_fixed=True, n_terms=n_terms)
