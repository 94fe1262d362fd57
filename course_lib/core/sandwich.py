"""The one sandwich covariance, with its small-sample factor and degrees of freedom.

A coefficient is a weighted sum of the outcomes, so its error is the same weighted sum of the
rows' errors. Each row's part in that sum, weight x residual, is its *influence*. Add up the
influences within each cluster, square them, and add again: that is the sandwich.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from course_lib.core.checks import require_groups
from course_lib.core.groups import group_sums


@dataclass(frozen=True)
class Clusters:
    """The cluster of each row, or of each unit, numbered from 0."""

    name: str
    codes: np.ndarray
    count: int

    @classmethod
    def read(cls, column: pd.Series) -> Clusters:
        codes, labels = pd.factorize(column)
        require_groups(str(column.name), len(labels))
        return cls(str(column.name), codes, len(labels))

    def __str__(self) -> str:
        return f"clustered by {self.name} ({self.count:,} clusters)"

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """Add up a table's rows within clusters."""
        return values if self.count == len(values) else group_sums(values, self.codes)

    def count_nested(self, X: np.ndarray, has_effects: bool = False) -> int:
        """Count the columns of X that are fixed effects for the clusters, or for parts of them.

        The factor G / (G - 1) already pays for those, so they do not count as terms as well.
        """
        owners = []
        for column in X.T:
            if np.isin(column[:100], [0, 1]).all() and np.isin(column, [0, 1]).all():
                inside = self.codes[column == 1]
                if len(inside) and (inside == inside[0]).all():
                    owners.append(inside[0])
        # One cluster may go without, as the base level. If none does, one dummy is the intercept.
        covered = len(set(owners))
        has_intercept = has_effects or (X.shape[1] > 0 and (X[:, 0] == 1).all())
        return len(owners) - (not has_intercept) if covered >= self.count - 1 else 0


def sandwich(influence: np.ndarray, factor: float = 1.0) -> np.ndarray:
    """The covariance of some estimates, given each cluster's influence on them."""
    return factor * (influence.T @ influence)


def small_sample_factor(nobs: int, n_terms: int, n_clusters: int) -> float:
    """The usual correction to a sandwich. With a cluster for each row it is HC1's, n / (n - k)."""
    return n_clusters / (n_clusters - 1) * (nobs - 1) / residual_df(nobs, n_terms)


def residual_df(nobs: int, n_terms: int) -> int:
    """Return n - k, refusing a fit that leaves nothing to measure the noise with."""
    if nobs <= n_terms:
        raise ValueError(
            f"{nobs} rows fit {n_terms} terms exactly, which leaves nothing to estimate "
            "standard errors from. Use more rows or fewer terms."
        )
    return nobs - n_terms
