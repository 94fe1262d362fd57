"""The one sandwich covariance, with its small-sample factor and degrees of freedom."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from course_lib.group_means import group_sums
from course_lib.inputs import require_groups
from course_lib.linear import side_by_side


@dataclass(frozen=True)
class Variance:
    """A choice of estimator: iid, HC1 or, given `clusters` (codes from 0), cluster-robust."""

    name: str
    nobs: int
    clusters: np.ndarray | None = None

    @classmethod
    def clustered(cls, column: pd.Series) -> Variance:
        codes, labels = pd.factorize(column)
        require_groups(str(column.name), len(labels))
        return cls(f"clustered by {column.name} ({len(labels):,} clusters)", len(codes), codes)

    def df(self, n_terms: int) -> int:
        """Degrees of freedom for t and F tests: N - k, or one less than the clusters."""
        return self.nobs - n_terms if self.clusters is None else int(self.clusters.max())

    def factor(self, n_terms: int) -> float:
        """The small-sample factor. With a cluster for each row, it is HC1's."""
        count = self.nobs if self.clusters is None else self.clusters.max() + 1
        return small_sample_factor(self.nobs, n_terms, count)

    def meat(self, scores: np.ndarray) -> np.ndarray:
        """Add up s s' over clusters, where each row of `scores` is one x * residual."""
        if self.clusters is not None:
            scores = group_sums(scores, self.clusters)
        return scores.T @ scores

    def covariance(self, basis: np.ndarray, residuals: np.ndarray, n_terms: int) -> np.ndarray:
        """The joint covariance of regressions on orthonormal columns, one for each of `residuals`.

        For such columns the sandwich's bread is the identity. For a regression on X, pass
        `X @ root` and take `root @ covariance @ root.T`, which keeps the digits that a regressor
        far from zero would cost.
        """
        residuals = side_by_side(residuals)
        if self.name == "iid":
            errors = residuals.T @ residuals / residual_df(self.nobs, n_terms)
            return np.kron(errors, np.eye(basis.shape[1]))
        scores = (residuals.T[:, None] * basis.T).reshape(-1, len(basis)).T
        return self.meat(scores) * self.factor(n_terms)


def small_sample_factor(nobs: int, n_terms: int, n_clusters: int) -> float:
    """The usual correction to a sandwich."""
    return n_clusters / (n_clusters - 1) * (nobs - 1) / residual_df(nobs, n_terms)


def residual_df(nobs: int, n_terms: int) -> int:
    """Return n - k, refusing a fit that leaves nothing to measure the noise with."""
    if nobs <= n_terms:
        raise ValueError(
            f"{nobs} rows fit {n_terms} terms exactly, which leaves nothing to estimate "
            "standard errors from. Use more rows or fewer terms."
        )
    return nobs - n_terms
