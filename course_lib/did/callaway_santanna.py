"""Callaway and Sant'Anna: compare directly (chapter 8)."""

import numpy as np

from course_lib.did.adjustments import ADJUSTMENTS, difference_in_means
from course_lib.did.cells import Cell, CellEffects
from course_lib.did.comparisons import Comparisons


def callaway_santanna(comparisons: Comparisons, adjust: str = "doubly_robust") -> CellEffects:
    """ATT(g, t) = mean change in cohort g since its base period - mean change in the controls.

    A unit takes part in a comparison only if it is seen in both of its periods. Any covariates
    are read in the base period, and `adjust` says how to allow for them.
    """
    panel, rows = comparisons.panel, comparisons.rows
    compare = ADJUSTMENTS[adjust] if panel.covariates else difference_in_means
    y = np.where(rows, panel.y, 0)
    cells, used = {}, np.zeros_like(rows)
    for cohort, period in comparisons.cells():
        base = comparisons.base_period(cohort)
        members, controls = comparisons.sides(cohort, period, rows)
        treated, controls = members & rows[:, base], controls & rows[:, base]
        if treated.any() and controls.any():
            change = y[:, period] - y[:, base]
            matchup = comparisons.matchup(cohort, period, treated, controls, covariates_from=base)
            size = members * panel.row_weights[:, period]
            cells[cohort, period] = Cell(*compare(change, matchup), size)
            used[:, period] |= treated | controls
            used[:, base] |= treated | controls
    return CellEffects(cells, used, from_base_period=True, sizes_are_fixed=False, n_terms=None)
