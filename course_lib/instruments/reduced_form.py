"""The instruments' coefficients, on the scale that the tests of them need."""

from dataclasses import dataclass

import numpy as np

from course_lib.core.jackknife import hotelling
from course_lib.core.least_squares import LeastSquares
from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.instruments.errors import Uncertainty


@dataclass(frozen=True)
class ReducedForm:
    """Each endogenous regressor, and then the outcome, regressed on the instruments and controls.

    The instruments are `rescaled` to be uncorrelated, each with a sum of squares of 1 once the
    controls are out. `coef` has a column for each regression, and `cov[j, :, k, :]` is the usual
    covariance of columns j and k. `test_cov` is the jackknife's, if the errors are clustered.
    """

    coef: np.ndarray
    cov: np.ndarray
    residual_cov: np.ndarray
    rescaled: np.ndarray
    test_cov: np.ndarray
    test_scale: tuple[float, float]  # a Wald statistic over the first is F, with the second as df

    @classmethod
    def standardise(
        cls, first: LeastSquares, instruments: slice, uncertainty: Uncertainty
    ) -> ReducedForm:
        root, residuals = first.root[instruments], first.residuals
        rescaled = np.linalg.inv(np.linalg.cholesky(root @ root.T))
        each = np.kron(np.eye(residuals.shape[1]), rescaled)

        def in_blocks(cov: np.ndarray) -> np.ndarray:
            return (each @ cov @ each.T).reshape((residuals.shape[1], len(root)) * 2)

        cov, df, jackknife = uncertainty
        return cls(
            coef=rescaled @ first.coef[instruments],
            cov=in_blocks(cov),
            residual_cov=residuals.T @ residuals / len(residuals),
            rescaled=rescaled,
            test_cov=in_blocks(jackknife.cov if jackknife else cov),
            test_scale=hotelling(len(root), jackknife.df.min()) if jackknife else (len(root), df),
        )

    def combine(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Coefficients, covariance and error variance for a weighted sum of the regressions."""
        cov = np.einsum("j,jakb,k->ab", weights, self.cov, weights)
        return self.coef @ weights, cov, weights @ self.residual_cov @ weights

    @property
    def is_testable(self) -> bool:
        """Can the instruments' coefficients be tested jointly?"""
        if np.isnan(self.test_cov).any() or np.isnan(self.test_scale).any():
            return False
        return not is_singular(self.test_cov[-1, :, -1, :], self.residual_cov[-1, -1])


def is_singular(cov: np.ndarray, error_variance: float) -> bool:
    """Is this covariance, of rescaled instruments' coefficients, singular?

    It should be near `error_variance` times the identity. A sandwich falls to zero in some
    direction if there are too few clusters, or if a dummy picks out one row or one cluster.
    """
    return bool(np.linalg.eigvalsh(cov).min() <= NEGLIGIBLE * error_variance)
