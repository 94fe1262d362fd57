"""From an IV formula to its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from formulaic.parser.types import Term

from course_lib.core.columns import Sample
from course_lib.core.design import Variables
from course_lib.core.formulas import parse, split
from course_lib.core.sandwich import residual_df


@dataclass(frozen=True)
class IVDesign:
    """The outcome y, endogenous regressors X, controls W and instruments Z, with their names."""

    y: np.ndarray
    X: np.ndarray
    W: np.ndarray
    Z: np.ndarray
    outcome: str
    endogenous: list[str]
    controls: list[str]
    instruments: list[str]
    sample: Sample

    def keep(self, rows: np.ndarray) -> IVDesign:
        return replace(self, y=self.y[rows], X=self.X[rows], W=self.W[rows], Z=self.Z[rows])


def make_iv_design(formula: str, data: pd.DataFrame, labels: Sequence[str] = ()) -> IVDesign:
    """Evaluate "y ~ controls | endogenous ~ instruments" on the complete rows."""
    sides = [split(side, "~") for side in split(formula, "|")]
    if [len(side) for side in sides] != [2, 2] or not all(map(str.strip, sides[0] + sides[1])):
        raise ValueError(
            "Write the formula as 'outcome ~ controls | endogenous ~ instruments', with 1 for "
            f"the controls if there are none, not {formula!r}."
        )
    left, *parts = *sides[0], *sides[1]
    variables = Variables(data, left, parts, labels)
    controls, endogenous, instruments = _assign_roles(*map(parse, parts))
    _require_separate_roles(variables, [*parse(left), *endogenous], [*controls, *instruments])

    outcome, y = variables.outcome()
    w, W = variables.evaluate(controls)
    x, X = _added_columns(variables, endogenous, controls, w)
    z, Z = _added_columns(variables, instruments, controls, w)
    if not x:
        raise ValueError(f"Name an endogenous regressor after the |, not {parts[1].strip()!r}.")
    if len(z) < len(x):
        raise ValueError(
            f"Too few instruments: {', '.join(x)} would need {len(x)}, but {parts[2].strip()!r} "
            f"adds {len(z)} to the controls. Add an instrument that is not a control."
        )
    residual_df(len(y), len(w + z + x))
    return IVDesign(y, X, W, Z, outcome, x, w, z, variables.sample)


def _assign_roles(
    controls: Sequence[Term], endogenous: Sequence[Term], instruments: Sequence[Term]
) -> tuple[list[Term], list[Term], list[Term]]:
    """In `x * w ~ z * w`, the w that comes along with the interaction is a control."""
    endogenous = [term for term in endogenous if term != "1"]
    instruments = [term for term in instruments if term != "1"]
    exogenous = [*controls, *instruments]
    interactions = [set(term.factors) for term in endogenous if term not in exogenous]
    along = [
        term
        for term in endogenous
        if term in exogenous and any(set(term.factors) < factors for factors in interactions)
    ]
    controls = list(dict.fromkeys([*controls, *along]))
    endogenous = [term for term in endogenous if term not in along]
    return controls, endogenous, [term for term in instruments if term not in controls]


def _require_separate_roles(
    variables: Variables, endogenous: list[Term], exogenous: list[Term]
) -> None:
    """Refuse an outcome or endogenous term that is made only of columns declared exogenous."""
    known = variables.columns_in(exogenous)
    for term in endogenous:
        columns = variables.columns_in([term])
        if columns and columns <= known:
            raise ValueError(
                f"{term} is the outcome or endogenous, so no control or instrument may be "
                f"built from {', '.join(sorted(columns))}. Remove those terms, or move them "
                "after the | and give each an instrument."
            )


def _added_columns(
    variables: Variables, terms: list[Term], controls: list[Term], control_names: list[str]
) -> tuple[list[str], np.ndarray]:
    """Evaluate terms beside the controls, so that no dummy repeats what the controls hold."""
    if "1" in controls:  # then only the intercept, and terms with a factor in common, can matter
        factors = {factor for term in terms for factor in term.factors}
        controls = [term for term in controls if term == "1" or factors & set(term.factors)]
    names, values = variables.evaluate([*controls, *terms])
    added = [i for i, name in enumerate(names) if name not in control_names]
    return [names[i] for i in added], values.T[added].T
