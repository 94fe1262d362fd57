"""One choice of standard errors, applied to each of the regressions in an IV analysis."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from course_lib.core.jackknife import Jackknife, jackknife
from course_lib.core.least_squares import LeastSquares, side_by_side
from course_lib.core.sandwich import Clusters, residual_df, sandwich, small_sample_factor
from course_lib.core.tolerances import rounding_error
from course_lib.instruments.design import IVDesign


class Uncertainty(NamedTuple):
    cov: np.ndarray
    df: int
    jackknife: Jackknife | None


@dataclass(frozen=True)
class Errors:
    """`vcov` is "iid" or "HC1", unless there are `clusters`."""

    design: IVDesign
    vcov: str
    clusters: Clusters | None
    n_nested: int = 0  # controls that are fixed effects within the clusters

    def __str__(self) -> str:
        return str(self.clusters or self.vcov)

    def of(
        self,
        fit: LeastSquares,
        terms: slice,
        outcomes: np.ndarray,
        regress: Callable[[IVDesign], LeastSquares],
    ) -> Uncertainty:
        """The joint uncertainty of these terms, for each of the fit's outcomes in turn.

        `regress` repeats the fit on other rows.
        """
        nobs, n_terms = fit.X.shape
        df, residuals = residual_df(nobs, n_terms), fit.residuals.reshape(nobs, -1)
        if self.vcov == "iid":
            root = fit.root[terms]
            return Uncertainty(np.kron(residuals.T @ residuals / df, root @ root.T), df, None)

        weights = fit.row_weights(terms)
        influence = (residuals.T[:, None] * weights.T).reshape(-1, nobs).T
        if (clusters := self.clusters) is None:
            return Uncertainty(sandwich(influence, nobs / df), df, None)

        def refit(left_out: int) -> np.ndarray:
            return regress(self.design.keep(clusters.codes != left_out)).coef[terms].T.ravel()

        influence = clusters.add_up(influence)
        factor = small_sample_factor(nobs, n_terms - self.n_nested, clusters.count)
        noise = np.repeat(rounding_error(outcomes), weights.shape[1])
        weights = side_by_side(*[weights] * residuals.shape[1])
        errors = jackknife(fit.coef[terms].T.ravel(), influence, weights, clusters, refit, noise)
        return Uncertainty(sandwich(influence, factor), clusters.count - 1, errors)
