"""Imputation: predict what is missing (chapter 8)."""

import numpy as np

from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.cells import Cell, CellEffects
from course_lib.did.comparisons import Comparisons
from course_lib.did.within import Within


def imputation(comparisons: Comparisons) -> CellEffects:
    """ATT(g, t) = the cell's mean of y - predicted y(0).

    The prediction is a unit effect plus a period effect, and a slope in each period for any
    covariates. All are fitted to the untreated rows alone.
    """
    panel, untreated = comparisons.panel, comparisons.untreated_rows()
    within = Within(panel, untreated)
    inverse, unknown = within.invert(within.xx.sum(axis=0))
    period_effects = np.tile(inverse @ within.xy.sum(axis=0), (len(panel.cohorts), 1))
    gaps = within.gaps - within.fitted(period_effects)
    on_periods = within.scores(period_effects) @ inverse  # each unit's influence on those effects

    has_level = untreated.any(axis=1)
    rows = comparisons.rows & has_level[:, None] & _can_be_predicted(within, unknown)

    cells, baselines = {}, within.interact(within.shares)
    for cohort, period in np.argwhere(comparisons.affected).tolist():
        members, controls = comparisons.sides(cohort, period, comparisons.rows)
        weights = comparisons.linear_weights(cohort, period, members & has_level, controls)
        size = (members & rows[:, period]) * panel.row_weights[:, period]
        if size.any():
            shares, units = size / size.sum(), panel.members[cohort]
            effect = shares @ gaps[:, period]
            # A prediction adds this period's effects, and takes away those in the unit's own level.
            gradient = -shares[units] @ baselines[units]
            intercept_and_slopes = slice(period, None, len(panel.periods))
            gradient[intercept_and_slopes] += shares @ within.traits
            influence = shares * (gaps[:, period] - effect) - on_periods @ gradient
            cells[cohort, period] = Cell(effect, influence, weights, size)
    return CellEffects(cells, rows, from_base_period=False, sizes_are_fixed=False, n_terms=None)


def _can_be_predicted(within: Within, unknown: np.ndarray) -> np.ndarray:
    """Shift the `unknown` period effects at random. A prediction that moves is not identified."""
    shift = unknown @ np.random.default_rng(0).normal(size=unknown.shape[1])
    return within.fitted(np.tile(shift, (len(within.members), 1))) ** 2 < NEGLIGIBLE
