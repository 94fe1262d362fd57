"""Callaway and Sant'Anna: compare directly (chapter 8)."""

import numpy as np

from course_lib.did.cells import Cell, CellEffects, comparison_weights
from course_lib.did.comparisons import Comparisons


def callaway_santanna(comparisons: Comparisons) -> CellEffects:
    """ATT(g, t) = mean change in cohort g since its base period - mean change in the controls.

    A unit takes part in a comparison only if it is seen in both of its periods.
    """
    panel, rows = comparisons.panel, comparisons.rows
    y = np.where(rows, panel.y, 0)
    cells, used = {}, np.zeros_like(rows)
    for cohort, period in comparisons.cells():
        base = panel.starts[cohort] - 1
        members, controls = comparisons.sides(cohort, period, rows)
        treated, controls = members & rows[:, base], controls & rows[:, base]
        if treated.any() and controls.any():
            change = y[:, period] - y[:, base]
            effect, influence, weights = difference_in_means(change, treated, controls)
            cells[cohort, period] = Cell(effect, influence, weights, size=members)
            used[:, period] |= treated | controls
            used[:, base] |= treated | controls
    return CellEffects(cells, used, from_base_period=True, sizes_are_fixed=False, n_terms=None)


def difference_in_means(
    change: np.ndarray, treated: np.ndarray, controls: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the difference, and each unit's influence on it and weight in it."""
    treated_mean, control_mean = change[treated].mean(), change[controls].mean()
    weights = comparison_weights(treated, controls)
    residuals = change - np.where(treated, treated_mean, control_mean)
    return treated_mean - control_mean, weights * residuals, weights
