"""The first stage and the second: two-stage least squares, and LIML's variant of it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from course_lib.core.least_squares import LeastSquares, side_by_side
from course_lib.core.sandwich import residual_df
from course_lib.core.tolerances import rounding_error, typical_size
from course_lib.instruments.design import IVDesign


@dataclass(frozen=True)
class Stages:
    """`first` has a column for each endogenous regressor, and a last for the reduced form.

    Its terms are the controls and then the instruments. Those of `second` are the endogenous
    regressors and then the controls.
    """

    first: LeastSquares
    second: LeastSquares
    kappa: float = 1.0


def first_stage(design: IVDesign) -> LeastSquares:
    """Regress each endogenous regressor, and the outcome too, on the instruments and controls."""
    return design.regress(side_by_side(design.W, design.Z), side_by_side(design.X, design.y))


def two_stages(design: IVDesign) -> Stages:
    """Regress y on the part of X that the instruments predict."""
    first = first_stage(design)
    unpredicted = first.residuals[:, :-1]
    second = design.regress(side_by_side(design.X - unpredicted, design.W), design.y)
    # The errors are y - X b with the real X. Its fitted values would give the wrong residuals.
    residuals = second.residuals - unpredicted @ second.coef[: len(design.endogenous)]
    return Stages(first, replace(second, residuals=residuals))


def liml(design: IVDesign) -> Stages:
    """Solve X'(I - kappa M)(y - X b) = 0, where M takes residuals on the instruments and controls.

    2SLS has kappa = 1. LIML takes the smallest ratio, over b, of the residual sums of squares of
    y - X b without and with the instruments.
    """
    stages = two_stages(design)
    first, second, p = stages.first, stages.second, len(design.endogenous)
    is_exact = typical_size(second.residuals) <= rounding_error(design.y)
    if is_exact or not second.identified[:p].all():  # so there is no ratio to make small
        return stages
    without = design.regress(design.W, side_by_side(design.X, design.y)).residuals
    with_them = first.residuals
    kappa = 1 / linalg.eigvalsh(with_them.T @ with_them, without.T @ without)[-1]

    # In terms of 2SLS, that takes away kappa - 1 times the first-stage residuals' cross-products.
    unpredicted = first.residuals[:, :-1]
    rotated = unpredicted @ second.root[:p]
    remaining = np.eye(rotated.shape[1]) - (kappa - 1) * rotated.T @ rotated
    root = second.root @ np.linalg.inv(np.linalg.cholesky(remaining)).T
    step = -(kappa - 1) * root @ root[:p].T @ (unpredicted.T @ second.residuals)
    residuals = second.residuals - side_by_side(design.X, design.W) @ step
    second = replace(second, coef=second.coef + step, residuals=residuals, root=root)
    return Stages(first, second, float(kappa))


def require_identified(design: IVDesign, stages: Stages) -> None:
    """Refuse a design that identifies nothing, and say which stage is at fault."""
    residual_df(len(design.y), len(design.controls + design.instruments + design.endogenous))
    given = f"the effects of {', '.join(design.effects)}" if design.effects else ""
    stages.first.require_identified([*design.controls, *design.instruments], given)
    if not stages.second.identified.all():
        ols = design.regress(side_by_side(design.X, design.W), design.y)
        ols.require_identified([*design.endogenous, *design.controls], given)
        raise ValueError(
            f"Given the controls, {', '.join(design.instruments)} cannot identify the effect of "
            f"{', '.join(design.endogenous)}: the first stage is exactly zero, or moves the "
            "regressors in step. Find another instrument."
        )
    if typical_size(stages.second.residuals) <= rounding_error(design.y):
        raise ValueError(
            f"The regressors fit {design.outcome} exactly, so there is no error for them to be "
            "correlated with. Check that the outcome varies, and is not among them."
        )
