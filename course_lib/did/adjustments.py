"""Four ways to compare a cohort's change in outcome with its controls'."""

from typing import NamedTuple

import numpy as np

from course_lib.did.matchup import Matchup


class Contrast(NamedTuple):
    """An effect, with each unit's influence on it and weight in it."""

    effect: float
    influence: np.ndarray
    weights: np.ndarray


def difference_in_means(change: np.ndarray, matchup: Matchup) -> Contrast:
    """ATT = the cohort's mean change - the controls' mean change."""
    return _weighted_difference(change, matchup.weights, matchup.is_treated)


def regression(change: np.ndarray, matchup: Matchup) -> Contrast:
    """ATT = the cohort's mean of (change - m(x)), where m is fitted to the controls' changes."""
    slopes = change @ matchup.outcome_model
    residuals = change - matchup.X @ slopes
    return _allow_for_outcome_model(difference_in_means(residuals, matchup), residuals, matchup)


def ipw(change: np.ndarray, matchup: Matchup) -> Contrast:
    """ATT = the cohort's mean change - the controls', weighted by their odds p(x) / (1 - p(x))."""
    weights, influence_on_logit = matchup.propensity_model
    effect, influence, _ = _weighted_difference(change, weights, matchup.is_treated)
    # A unit also moves the logit's coefficients, and they move the controls' weights.
    effect_per_coef = (influence * ~matchup.is_treated) @ matchup.X
    return Contrast(effect, influence + influence_on_logit @ effect_per_coef, weights)


def doubly_robust(change: np.ndarray, matchup: Matchup) -> Contrast:
    """ATT = `ipw` applied to (change - m(x)). It is right if either m or p is."""
    slopes = change @ matchup.outcome_model
    residuals = change - matchup.X @ slopes
    return _allow_for_outcome_model(ipw(residuals, matchup), residuals, matchup)


ADJUSTMENTS = {"doubly_robust": doubly_robust, "regression": regression, "ipw": ipw}


def _weighted_difference(values: np.ndarray, weights: np.ndarray, treated: np.ndarray) -> Contrast:
    effect, treated_mean = weights @ values, (weights * treated) @ values
    residuals = values - np.where(treated, treated_mean, treated_mean - effect)
    return Contrast(effect, weights * residuals, weights)


def _allow_for_outcome_model(found: Contrast, residuals: np.ndarray, matchup: Matchup) -> Contrast:
    """A control also moves m, which matters as far as the two sides still differ in x."""
    imbalance = found.weights @ matchup.X
    via_model = matchup.outcome_model @ imbalance
    return Contrast(
        found.effect, found.influence - via_model * residuals, found.weights - via_model
    )
