"""The regression with unit effects, period effects and a dummy for each of some cells."""

import numpy as np

from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.cells import Cell, CellEffects
from course_lib.did.comparisons import Comparisons
from course_lib.did.within import Within


def regress_on_cells(
    comparisons: Comparisons, rows: np.ndarray, has_dummy: np.ndarray
) -> CellEffects:
    """Fit y = unit effect + period effect + the row's cell's effect, by least squares.

    `has_dummy` is a cohorts x periods table. No two cohorts share a dummy, so by
    Frisch-Waugh-Lovell we can take out each cohort's dummies in turn, and find the period effects
    from what is left. Any covariates have a slope in each period and in each of the cells.
    """
    panel, within = comparisons.panel, Within(comparisons.panel, rows)
    has_rows, n_periods = panel.add_up(rows) > 0, len(panel.periods)
    has_dummy = has_dummy & has_rows

    # For each cohort: the inverse of its dummies' X'WX, and how far their coefficients fall when
    # a period effect rises by one.
    inverses, own_unknown, n_terms = np.zeros_like(within.xx), [], 1
    for cohort, own in enumerate(np.tile(has_dummy, within.traits.shape[1])):
        inverses[cohort][np.ix_(own, own)], unknown = within.invert(within.xx[cohort][own][:, own])
        own_unknown.append(np.eye(len(own))[:, own] @ unknown)
        n_terms += own.sum() - unknown.shape[1]
    overlaps = inverses @ within.xx

    period_inverse, unknown = within.invert((within.xx - within.xx @ overlaps).sum(axis=0))
    period_effects = period_inverse @ (within.xy - np.vecmat(within.xy, overlaps)).sum(axis=0)
    coef = np.matvec(inverses, within.xy) - overlaps @ period_effects
    n_terms += len(period_effects) - unknown.shape[1]

    # A unit moves its own cohort's cells directly, and every cell through the period effects.
    scores = within.scores(period_effects + coef)
    on_periods = np.empty_like(scores)
    for units, overlap in zip(panel.members, overlaps, strict=True):
        on_periods[units] = (scores[units] - scores[units] @ overlap) @ period_inverse

    # A unit needs two rows to say anything, and a control's cohort two cells without a dummy.
    paired = rows & (rows.sum(axis=1, keepdims=True) > 1)
    can_be_control = ((has_rows & ~has_dummy).sum(axis=1) > 1)[panel.cohort_of_unit]
    cells = {}
    for cohort, units in enumerate(panel.members):
        # A cell's effect is its dummy's coefficient, plus its slopes times its mean covariates.
        periods = np.flatnonzero(has_dummy[cohort])
        shares = within.weights[units][:, periods] / within.weights[units][:, periods].sum(axis=0)
        means = (shares.T @ within.traits[units]).repeat(n_periods, axis=1)
        combine = means * np.tile(np.eye(n_periods)[periods], within.traits.shape[1])
        undetermined = combine @ np.hstack([own_unknown[cohort], overlaps[cohort] @ unknown])
        influence = -(combine @ overlaps[cohort]) @ on_periods.T
        influence[:, units] += combine @ inverses[cohort] @ scores[units].T

        for k, period in enumerate(periods.tolist()):
            treated, controls = comparisons.sides(cohort, period, paired)
            weights = comparisons.linear_weights(cohort, period, treated, controls & can_be_control)
            if (undetermined[k] ** 2).sum() < NEGLIGIBLE:
                size = (panel.cohort_of_unit == cohort) * within.weights[:, period]
                cell = Cell(combine[k] @ coef[cohort], influence[k], weights, size)
                if panel.covariates:  # the mean covariates are estimates too
                    own_effects = within.traits @ coef[cohort, period::n_periods]
                    via_means = size / size.sum() * (own_effects - cell.effect)
                    cell = cell._replace(
                        influence=influence[k] + via_means, usual_influence=influence[k]
                    )
                cells[cohort, period] = cell
    return CellEffects(cells, rows, from_base_period=True, sizes_are_fixed=True, n_terms=n_terms)
