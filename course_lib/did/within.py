"""Take the unit effects out of a panel, and summarise what is left by cohort.

All the units of a cohort have the same dummies. So a regression on period and cell dummies needs
only a periods x periods table from each cohort, and never a design matrix with a row for each row.
"""

import numpy as np

from course_lib.core.tolerances import ROUNDING
from course_lib.did.panel import Panel


class Within:
    """Some of a panel's `rows`, as gaps from each unit's own mean.

    Let X be the period dummies, demeaned by unit. For each cohort, `xx` holds X'X and `xy` X'y.
    """

    def __init__(self, panel: Panel, rows: np.ndarray, units: np.ndarray | slice = slice(None)):
        self.rows = rows = rows[units]
        self.shares = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1)  # in the unit's mean
        y = np.where(rows, panel.y[units], 0)
        self.unit_means = np.vecdot(y, self.shares)
        self.gaps = rows * (y - self.unit_means[:, None])

        edges = panel.cohort_of_unit[units].searchsorted(np.arange(len(panel.cohorts) + 1))
        self.members = list(map(slice, edges[:-1], edges[1:], strict=True))
        self.xx = np.array(
            [np.diag(rows[m].sum(axis=0)) - self.shares[m].T @ rows[m] for m in self.members]
        )
        self.xy = np.array([self.gaps[m].sum(axis=0) for m in self.members])
        self.noise = ROUNDING * rows.size  # an eigenvalue of X'X below this is rounding error

    def residuals(self, paths: np.ndarray) -> np.ndarray:
        """What is left of each row, given each cohort's fitted path and each unit's own level."""
        residuals = np.empty_like(self.gaps)
        for units, path in zip(self.members, paths, strict=True):
            path_means = self.shares[units] @ path
            residuals[units] = self.gaps[units] - (path - path_means[:, None])
        return residuals * self.rows

    def invert(self, xx: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pseudo-inverse, and the directions about which the data say nothing."""
        values, vectors = np.linalg.eigh(xx)
        known = values > self.noise
        return (vectors[:, known] / values[known]) @ vectors[:, known].T, vectors[:, ~known]
