"""One cohort set against its controls, and the models that make the two sides alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from course_lib.core.least_squares import adds_something, least_squares
from course_lib.core.tolerances import NEGLIGIBLE, ROUNDING

CERTAIN_CONTROL = 0.999  # a control with this propensity score would count for 999 units
CERTAIN_TREATED = 0.999999  # a treated unit with this one has no control like it
MOST_STEPS = 100


@dataclass(frozen=True)
class Matchup:
    """`treated` and `controls` hold each unit's sampling weight, or 0 if it is not on that side.

    `covariates` has a row for each unit, and a column for the intercept and each of `names`.
    """

    treated: np.ndarray
    controls: np.ndarray
    covariates: np.ndarray
    names: list[str]
    cohort: str
    period: str

    @cached_property
    def weights(self) -> np.ndarray:
        """Weights that turn a sum into the cohort's mean, less the controls' mean."""
        return self.treated / (self.treated.sum() or 1) - self.controls / (self.controls.sum() or 1)

    @cached_property
    def is_treated(self) -> np.ndarray:
        return self.treated > 0

    @cached_property
    def in_model(self) -> np.ndarray:
        """Mark the covariates that vary here in their own right. The others need no adjusting."""
        X = self.covariates * (self.treated + self.controls > 0)[:, None]
        return adds_something(X[:, :0], X, noise=np.full(X.shape[1], NEGLIGIBLE))

    @cached_property
    def X(self) -> np.ndarray:
        return self.covariates.T[self.in_model].T

    @cached_property
    def outcome_model(self) -> np.ndarray:
        """Each control's weight in the coefficients of a regression of any outcome on X."""
        self.require_overlap()
        fit = least_squares(self.X, self.treated, self.controls)
        if not fit.identified.all():
            raise self._refusal(
                "has values of {} that the controls cannot speak for", ~fit.identified
            )
        return fit.row_weights()

    @cached_property
    def logit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fit P(treated | X) by Newton's method. Return the scores, coefficients and (X'WX)^-1."""
        X, both = self.X, self.treated + self.controls
        coef = np.zeros(X.shape[1])
        coef[0] = np.log(self.treated.sum() / self.controls.sum())
        floor = ROUNDING * np.eye(len(coef))  # keeps X'WX invertible when units are separated
        for _ in range(MOST_STEPS):
            p = expit(X @ coef)
            gradient = X.T @ (self.treated - both * p)
            inverse = np.linalg.inv((X.T * (both * p * (1 - p))) @ X + floor)
            step = inverse @ gradient
            gain = gradient @ step
            if gain < NEGLIGIBLE**2 * both.sum():
                break
            # A step that promises a large gain can overshoot, so it is shortened.
            coef += step / max(1, np.sqrt(gain / min(self.treated.sum(), self.controls.sum())))
        return p, coef, inverse

    @cached_property
    def propensity_model(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `weights` in which each control counts by its odds of treatment, p / (1 - p),
        and each unit's influence on the logit's coefficients.
        """
        self.require_overlap()
        if (n := np.count_nonzero(self.treated)) < self.X.shape[1]:
            raise self._refusal(
                f"has {n} unit(s), too few for a propensity score on {{}}",
                remedy="Use adjust='regression'",
            )
        p, coef, inverse = self.logit
        odds_against = min(1, self.controls.sum() / self.treated.sum())  # so size alone is no bar
        limit = np.where(self.is_treated, 1 - CERTAIN_TREATED, 1 - CERTAIN_CONTROL) * odds_against
        if ((1 - p < limit) & (self.treated + self.controls > 0)).any():
            culprits = np.abs(coef) >= np.abs(coef[1:]).max() / 2
            raise self._refusal("has units that {} separates from the controls", culprits)
        residuals = self.treated - (self.treated + self.controls) * p
        odds = self.controls * p / np.where(self.controls > 0, 1 - p, 1)
        weights = self.treated / self.treated.sum() - odds / odds.sum()
        return weights, (inverse @ self.X.T * residuals).T

    def require_overlap(self) -> None:
        """Refuse to adjust for covariates if that would mean inventing controls."""
        if (n := np.count_nonzero(self.controls)) <= self.X.shape[1] and self.X.shape[1] > 1:
            raise self._refusal(f"is left with {n} control(s), too few for a model of {{}}")
        own, theirs = (
            self.X.T.compress(side > 0, axis=1) for side in (self.treated, self.controls)
        )
        apart = (own.min(axis=1) > theirs.max(axis=1)) | (own.max(axis=1) < theirs.min(axis=1))
        if apart.any():
            raise self._refusal("is perfectly separated from its controls by {}", apart)

    def _refusal(
        self, problem: str, culprits: np.ndarray | None = None, remedy: str = "Look at cl.balance"
    ) -> ValueError:
        names = np.array(["", *self.names])[self.in_model][1:]
        named = ", ".join(names if culprits is None else names[culprits[1:]])
        return ValueError(
            f"Cohort {self.cohort} {problem.replace('{}', named)}, in period {self.period}. "
            f"{remedy}, drop or coarsen a covariate, or leave out the units or periods that have "
            "no comparable controls."
        )
