"""One choice of standard errors, applied to each of the regressions in an IV analysis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from course_lib.core.groups import is_constant_within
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

    design: IVDesign  # as it was before it was prepared
    vcov: str
    clusters: Clusters | None

    @cached_property
    def n_effects(self) -> int:
        """How many terms the absorbed effects stand for."""
        levels = [int(codes.max()) for codes in self.design.effects.values()]
        return 1 + sum(levels) if levels else 0

    @cached_property
    def n_nested(self) -> int:
        """How many terms are effects within the clusters, which G / (G - 1) already pays for."""
        if self.clusters is None:
            return 0
        effects = self.design.effects.values()
        nested = [codes for codes in effects if is_constant_within(self.clusters.codes, codes)]
        dummies = self.clusters.count_nested(self.design.W, has_effects=bool(effects))
        return sum(int(codes.max()) for codes in nested) + dummies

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
        nobs, n_terms = len(fit.X), fit.X.shape[1] + self.n_effects
        df, residuals = residual_df(nobs, n_terms), fit.residuals.reshape(nobs, -1)
        if self.vcov == "iid":
            root = fit.root[terms]
            return Uncertainty(np.kron(residuals.T @ residuals / df, root @ root.T), df, None)

        weights = fit.row_weights(terms)
        influence = (residuals.T[:, None] * weights.T).reshape(-1, nobs).T
        if (clusters := self.clusters) is None:
            return Uncertainty(sandwich(influence, nobs / df), df, None)

        def refit(left_out: int) -> np.ndarray:
            rest = self.design.keep(clusters.codes != left_out).prepared()
            return regress(rest).coef[terms].T.ravel()

        influence = clusters.add_up(influence)
        factor = small_sample_factor(nobs, n_terms - self.n_nested, clusters.count)
        noise = np.repeat(rounding_error(outcomes), weights.shape[1])
        if self.design.weights is not None:  # the weight on a row's own, unscaled outcome
            weights = weights * np.sqrt(self.design.weights)[:, None]
        weights = side_by_side(*[weights] * residuals.shape[1])
        errors = jackknife(fit.coef[terms].T.ravel(), influence, weights, clusters, refit, noise)
        return Uncertainty(sandwich(influence, factor), clusters.count - 1, errors)
