"""Regressions on standardised columns, where one weak prior suits any units."""

import warnings

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from course_lib.core.checks import describe_dropped
from course_lib.core.design import Design
from course_lib.core.groups import is_constant_within


def check_design(design: Design) -> None:
    """Refuse what cannot be standardised, and report the rows left out."""
    design.require_intercept("A model with priors set around the means")
    if np.ptp(design.y) == 0:
        raise ValueError(f"{design.outcome} never varies, so there is nothing to explain.")
    if design.sample.dropped:
        warnings.warn(f"Rows left out: {describe_dropped(design.sample.dropped)}.", stacklevel=3)


def require_noise(design: Design, group: str, codes: np.ndarray) -> None:
    """Refuse an outcome that would drive sigma to zero, since its groups fit it exactly."""
    if is_constant_within(design.y, codes):
        raise ValueError(
            f"{design.outcome} never varies within {group!r}. Keep one row for each group, and "
            "fit those with no grouping."
        )


def standardise(columns: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and standard deviation 1."""
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def in_original_units(
    coef: TensorVariable, means: np.ndarray, sds: np.ndarray, y_mean: float, y_sd: float
) -> TensorVariable:
    """Undo the standardising of an intercept and its slopes, given the regressors' moments."""
    slopes = coef[1:] * y_sd / sds
    return pt.concatenate([y_mean + y_sd * coef[:1] - (slopes * means).sum(), slopes])
