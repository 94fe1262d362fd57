"""From an IV formula to its columns, refusing a design that identifies nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from course_lib import formulas
from course_lib.formulas import evaluate, evaluate_added, variables, variables_by_term
from course_lib.inputs import Sample
from course_lib.linear import qr_triangle, require_full_rank, side_by_side
from course_lib.variance import residual_df

# A part of a column that is shorter than this, relative to the whole, is rounding error.
NEGLIGIBLE = 1e-9


@dataclass(frozen=True)
class IVDesign:
    """The columns [W Z X y]: controls, instruments, endogenous regressors and the outcome.

    `triangle` is R in their QR decomposition. Its few rows have the same cross-products as all the
    data. In any column, rows `w` hold the part that the controls explain, rows `z` the part that
    the instruments add, and the rest the part that neither explains.
    """

    names: list[str]
    columns: np.ndarray
    triangle: np.ndarray
    w: slice
    z: slice
    x: slice
    sample: Sample

    @property
    def regressors(self) -> list[int]:
        """Positions of the outcome equation's terms: the intercept, X, then the rest of W."""
        positions = range(len(self.names))
        regressors = [*positions[self.x], *positions[self.w]]
        return sorted(regressors, key=lambda i: self.names[i] != "Intercept")

    def in_rows(self, explained: np.ndarray) -> np.ndarray:
        """Turn columns from the triangle's rows `w` and `z` back into columns of the data."""
        m = self.z.stop
        slopes = np.linalg.solve(self.triangle[:m, :m], explained)
        return (slopes.T @ self.columns[:, :m].T).T

    def shares(self, rows: slice) -> np.ndarray:
        """These rows of X's columns, relative to the part of X that the controls leave."""
        lengths = np.linalg.norm(self.triangle[self.w.stop :, self.x], axis=0)
        return self.triangle[rows, self.x] / lengths


def make_iv_design(formula: str, data: pd.DataFrame, labels: Sequence[str] = ()) -> IVDesign:
    """Evaluate "y ~ controls | endogenous ~ instruments" on the complete rows."""
    sides = [side.split("~") for side in formula.split("|")]
    if [len(side) for side in sides] != [2, 2] or not all(map(str.strip, sides[0] + sides[1])):
        raise ValueError(
            "Write the formula as 'outcome ~ controls | endogenous ~ instruments', with 1 for "
            f"the controls if there are none, not {formula!r}."
        )
    (left, controls), (endogenous, instruments) = sides
    _require_separate_roles([left, endogenous], [controls, instruments])
    sample, rows = formulas.select_variables(
        data, left, [controls, endogenous, instruments], labels
    )
    outcome, y = formulas.evaluate_outcome(left, rows)
    w, W = evaluate(controls, rows)
    z, Z = evaluate_added(instruments, controls, rows)
    x, X = evaluate_added(endogenous, controls, rows)
    if not x:
        raise ValueError(f"Name an endogenous regressor after the |, not {endogenous.strip()!r}.")
    if len(z) < len(x):
        raise ValueError(
            f"Too few instruments: {', '.join(x)} would need {len(x)}, but {instruments.strip()!r} "
            f"adds {len(z)} to the controls. Add an instrument that is not a control."
        )
    residual_df(len(y), len(w + z + x))

    columns = side_by_side(W, Z, X, y)
    design = IVDesign(
        names=[*w, *z, *x, outcome],
        columns=columns,
        triangle=qr_triangle(columns),
        w=slice(0, len(w)),
        z=slice(len(w), len(w + z)),
        x=slice(len(w + z), len(w + z + x)),
        sample=sample,
    )
    _require_identification(design)
    return design


def _require_separate_roles(endogenous: list[str], exogenous: list[str]) -> None:
    """Refuse an outcome or endogenous term that is made only of columns declared exogenous."""
    known = {name for part in exogenous for name in variables(part)}
    for part in endogenous:
        for term, columns in variables_by_term(part).items():
            if columns <= known:
                raise ValueError(
                    f"{term} is the outcome or endogenous, so no control or instrument may be "
                    f"built from {', '.join(sorted(columns))}. Remove those terms, or move them "
                    "after the | and give each an instrument."
                )


def _require_identification(design: IVDesign) -> None:
    names, triangle = design.names, design.triangle
    require_full_rank(triangle[:, : design.z.stop], names[: design.z.stop])
    terms = [names[i] for i in design.regressors]
    require_full_rank(triangle[:, design.regressors], terms)
    if np.linalg.svd(design.shares(design.z), compute_uv=False).min() < NEGLIGIBLE:
        raise ValueError(
            f"Given the controls, {', '.join(names[design.z])} cannot identify the effect of "
            f"{', '.join(names[design.x])}: the first stage is exactly zero, or moves the "
            "regressors in step. Find another instrument."
        )
    try:
        require_full_rank(triangle[:, [*design.regressors, -1]], [*terms, names[-1]])
    except ValueError:
        raise ValueError(
            f"The regressors fit {names[-1]} exactly, so there is no error for them to be "
            "correlated with. Check that the outcome varies, and is not among them."
        ) from None
