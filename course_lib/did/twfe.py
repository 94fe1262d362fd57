"""Two-way fixed effects, in which all cohorts must share their coefficients (chapters 6 and 7)."""

import numpy as np

from course_lib.core.jackknife import jackknife
from course_lib.core.sandwich import sandwich
from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.aggregate import Averages
from course_lib.did.comparisons import Comparisons
from course_lib.did.within import Within


def twfe(comparisons: Comparisons, rows: np.ndarray, table: np.ndarray) -> Averages:
    """y = unit effect + period effect + a dummy for each label in a cohorts x periods table.

    With event times as the labels this is the usual event study, and with one label for all the
    treated cells it is the static regression. A coefficient that is not identified is NaN.
    """
    panel, within = comparisons.panel, Within(comparisons.panel, rows)
    labels = np.unique(table[~np.isnan(table) & (panel.add_up(rows) > 0)])
    k = len(labels)
    # Each cohort's regressors, with a row for each period: its dummies, then the periods' own.
    period_dummies = np.eye(len(panel.periods))
    X = np.array([np.hstack([row[:, None] == labels, period_dummies]) for row in table])

    def normal_equations(part: Within) -> tuple[np.ndarray, np.ndarray]:
        stacked = np.concatenate(X).T
        return stacked @ np.concatenate(part.xx @ X), stacked @ part.xy.ravel()

    def identified(coef: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        return np.where((unknown[:k] ** 2).sum(axis=1) < NEGLIGIBLE, coef[:k], np.nan)

    xx, xy = normal_equations(within)
    inverse, unknown = within.invert(xx)
    coef = inverse @ xy
    scores = within.scores(X @ coef)

    # A coefficient weights each unit's rows by its cohort's path here, less that path's mean.
    influence, squared_weights = np.empty((2, k, len(rows)))
    for units, path in zip(panel.members, inverse[:k] @ X.mT, strict=True):
        influence[:, units] = path @ scores[units].T
        mean, squares = path @ within.shares[units].T, within.weights[units].T ** 2
        squared_weights[:, units] = (
            path**2 @ squares - 2 * mean * (path @ squares) + mean**2 * squares.sum(axis=0)
        )

    in_use = np.flatnonzero(rows.any(axis=1))
    clusters = comparisons.clusters(in_use)

    def refit(left_out: int) -> np.ndarray:
        own_xx, own_xy = normal_equations(Within(panel, rows, in_use[clusters.codes == left_out]))
        inverse, unknown = within.invert(xx - own_xx)
        return identified(inverse @ (xy - own_xy), unknown)

    values, influence = identified(coef, unknown), clusters.add_up(influence.take(in_use, 1).T)
    weights = np.sqrt(squared_weights.take(in_use, 1).clip(min=0)).T
    errors = jackknife(values, influence, weights, clusters, refit, comparisons.noise)
    n_terms = 1 + len(coef) - unknown.shape[1]
    return Averages(labels, values, sandwich(influence), errors, clusters, rows.sum(), n_terms)
