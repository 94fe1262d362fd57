"""Imputation: predict what is missing (chapter 8)."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from course_lib.did.cells import Cell, CellEffects, comparison_weights
from course_lib.did.comparisons import Comparisons
from course_lib.did.within import Within


def imputation(comparisons: Comparisons) -> CellEffects:
    """ATT(g, t) = the cell's mean of y - predicted y(0).

    The prediction is a unit effect plus a period effect, both fitted to untreated rows alone.
    """
    panel, untreated = comparisons.panel, comparisons.untreated_rows()
    within = Within(panel, untreated)
    xx = within.xx.sum(axis=0)
    inverse = within.invert(xx)[0]
    period_effects = inverse @ within.xy.sum(axis=0)
    unit_effects = within.unit_means - within.shares @ period_effects

    rows = comparisons.rows & _can_be_predicted(untreated, linked=xx < 0)
    gaps = np.where(rows, panel.y - unit_effects[:, None] - period_effects, 0)
    on_periods = (gaps * untreated) @ inverse  # each unit's influence on the period effects

    cells = {}
    for cohort, period in np.argwhere(panel.treated & (panel.add_up(rows) > 0)).tolist():
        members, controls = comparisons.sides(cohort, period, rows)
        effect = gaps[members, period].mean()
        own_influence = members * (gaps[:, period] - effect) / members.sum()
        # A prediction adds this period's effect, and takes away those in the unit's own level.
        baseline = within.shares[members].mean(axis=0)
        prediction_influence = on_periods[:, period] - on_periods @ baseline
        influence = own_influence - prediction_influence
        weights = comparison_weights(members, controls)
        cells[cohort, period] = Cell(effect, influence, weights, size=members)
    return CellEffects(cells, rows, from_base_period=False, sizes_are_fixed=False, n_terms=None)


def _can_be_predicted(untreated: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Mark each row whose unit is joined to its period by a chain of untreated rows.

    Two periods are `linked` if some unit is seen untreated in both.
    """
    chain_of_period = connected_components(linked)[1]
    chain_of_unit = np.where(untreated.any(axis=1), chain_of_period[untreated.argmax(axis=1)], -1)
    return chain_of_unit[:, None] == chain_of_period
