"""Take the unit effects out of a panel, and summarise what is left by cohort.

All the units of a cohort have the same dummies. So a regression on period and cell dummies needs
only a small table from each cohort, and never a design matrix with a row for each row.

A *path* is a set of coefficients on the regressors: a dummy for each period, and then, for each
covariate in turn, those dummies times the covariate.
"""

import numpy as np

from course_lib.core.tolerances import ROUNDING
from course_lib.did.panel import Panel


class Within:
    """Some of a panel's `rows`, as gaps from each unit's own mean.

    With X the regressors, demeaned by unit, `xx` holds each cohort's X'WX and `xy` its X'Wy.
    """

    def __init__(
        self, panel: Panel, rows: np.ndarray, units: np.ndarray | slice = slice(None)
    ) -> None:
        self.weights, self.traits = rows[units] * panel.row_weights[units], panel.traits()[units]
        totals = self.weights.sum(axis=1, keepdims=True)
        self.shares = self.weights / np.where(totals > 0, totals, 1)  # in the unit's mean
        self.gaps = self.demean(np.nan_to_num(panel.y[units]))
        self.noise = ROUNDING * totals.sum()  # an eigenvalue of X'WX below this is rounding error

        edges = panel.cohort_of_unit[units].searchsorted(np.arange(len(panel.cohorts) + 1))
        self.members = list(map(slice, edges[:-1], edges[1:], strict=True))
        weights, shares, scores = map(
            self.interact, [self.weights, self.shares, self.weights * self.gaps]
        )
        # Before demeaning, two regressors overlap only if they belong to the same period.
        n_traits, n_periods = self.traits.shape[1], rows.shape[1]
        same_period = np.tile(np.eye(n_periods), (n_traits, n_traits))
        raw = [(self.traits[m].T @ weights[m]).repeat(n_periods, axis=0) for m in self.members]
        self.xx = same_period * raw - np.array([shares[m].T @ weights[m] for m in self.members])
        self.xy = np.array([scores[m].sum(axis=0) for m in self.members])

    def demean(self, table: np.ndarray) -> np.ndarray:
        """Take from each row of a units x periods table its unit's mean over the rows in use."""
        return table - np.einsum("it,it->i", table, self.shares)[:, None]

    def interact(self, table: np.ndarray) -> np.ndarray:
        """Multiply a units x periods table by 1 and by each covariate, side by side."""
        return np.vstack([table.T * trait for trait in self.traits.T]).T

    def fitted(self, paths: np.ndarray) -> np.ndarray:
        """Each row's fitted gap from its unit's mean, given a path for each cohort."""
        fitted = np.empty_like(self.gaps)
        for units, path in zip(self.members, paths, strict=True):
            fitted[units] = self.traits[units] @ path.reshape(self.traits.shape[1], -1)
        return self.demean(fitted)

    def scores(self, paths: np.ndarray) -> np.ndarray:
        """Each unit's X'We, where e is what these paths leave of its outcomes."""
        return self.interact(self.weights * (self.gaps - self.fitted(paths)))

    def invert(self, xx: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pseudo-inverse, and the directions about which the data say nothing."""
        values, vectors = np.linalg.eigh(xx)
        known = values > self.noise
        return (vectors[:, known] / values[known]) @ vectors[:, known].T, vectors[:, ~known]
