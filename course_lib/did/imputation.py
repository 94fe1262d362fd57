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

    # A row can be predicted only if every choice of the undetermined effects predicts it alike.
    any_choice = unknown @ np.random.default_rng(0).normal(size=unknown.shape[1])
    is_determined = within.fitted(np.tile(any_choice, (len(panel.cohorts), 1))) ** 2 < NEGLIGIBLE
    has_level = untreated.any(axis=1)
    rows = comparisons.rows & has_level[:, None] & is_determined

    cells, baselines = {}, within.interact(within.shares)
    for cohort, period in np.argwhere(comparisons.affected).tolist():
        members, controls = comparisons.sides(cohort, period, comparisons.rows)
        weights = comparisons.linear_weights(cohort, period, members & has_level, controls)
        size = (members & rows[:, period]) * panel.row_weights[:, period]
        if size.any():
            shares, units = size / size.sum(), panel.members[cohort]
            effect = shares @ gaps[:, period]
            # A prediction adds this period's effects, and takes away those in the unit's own level.
            exposure = -shares[units] @ baselines[units]
            exposure[period :: len(panel.periods)] += shares @ within.traits
            influence = shares * (gaps[:, period] - effect) - on_periods @ exposure
            cells[cohort, period] = Cell(effect, influence, weights, size)
    return CellEffects(cells, rows, from_base_period=False, sizes_are_fixed=False, n_terms=None)
