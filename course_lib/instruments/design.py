"""From an IV formula to its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from formulaic.parser.types import Term

from course_lib.core.columns import Sample
from course_lib.core.design import Variables
from course_lib.core.fixed_effects import absorb, not_alone
from course_lib.core.formulas import parse, split
from course_lib.core.groups import weighted
from course_lib.core.least_squares import LeastSquares, least_squares, side_by_side
from course_lib.core.tolerances import NEGLIGIBLE, rounding_error, typical_size


@dataclass(frozen=True)
class IVDesign:
    """The outcome y, endogenous regressors X, controls W and instruments Z, with their names.

    `effects` holds each absorbed factor's codes.
    """

    y: np.ndarray
    X: np.ndarray
    W: np.ndarray
    Z: np.ndarray
    outcome: str
    endogenous: list[str]
    controls: list[str]
    instruments: list[str]
    sample: Sample
    effects: dict[str, np.ndarray]
    weights: np.ndarray | None

    def keep(self, rows: np.ndarray) -> IVDesign:
        effects = {name: pd.factorize(codes[rows])[0] for name, codes in self.effects.items()}
        weights = None if self.weights is None else self.weights[rows]
        columns = {name: getattr(self, name)[rows] for name in "yXWZ"}
        return replace(self, **columns, effects=effects, weights=weights)

    def prepared(self) -> IVDesign:
        """Take out the effects and apply the weights, so that plain regressions can do the rest."""
        if not self.effects and self.weights is None:
            return self
        table = side_by_side(self.y, self.X, self.W, self.Z)
        if self.effects:
            noise, table = (
                rounding_error(table),
                absorb(table, list(self.effects.values()), self.weights),
            )
            table[:, typical_size(table) <= noise] = 0  # the effects explain these entirely
        # Weighted least squares is OLS on rows that are multiplied by the roots of their weights.
        table = weighted(table, None if self.weights is None else np.sqrt(self.weights))
        y, X, W, Z = np.hsplit(table, np.cumsum([1, len(self.endogenous), len(self.controls)]))
        return replace(self, y=y[:, 0], X=X, W=W, Z=Z)

    def regress(self, X: np.ndarray, y: np.ndarray) -> LeastSquares:
        """Least squares on prepared columns, allowing for the rounding that absorbing leaves."""
        return least_squares(X, y, noise=NEGLIGIBLE * typical_size(X) if self.effects else None)


def make_iv_design(
    formula: str,
    data: pd.DataFrame,
    labels: Sequence[str] = (),
    weights: str | pd.Series | None = None,
) -> IVDesign:
    """Evaluate "y ~ controls | effects | endogenous ~ instruments" on the complete rows."""
    sides = [split(side, "~") for side in split(formula, "|")]
    shape, pieces = [len(side) for side in sides], [piece for side in sides for piece in side]
    if shape not in ([2, 2], [2, 1, 2]) or not all(map(str.strip, pieces)):
        raise ValueError(
            "Write the formula as 'outcome ~ controls | endogenous ~ instruments', with 1 for "
            "the controls if there are none. Any effects to absorb go in the middle, as in "
            f"'y ~ 1 | id + year | x ~ z'. Yours is {formula!r}."
        )
    factors = _read_effects(sides[1][0]) if len(sides) == 3 else {}
    left, *parts = *sides[0], *sides[-1]
    labels = [*labels, *(name for names in factors.values() for name in names)]
    variables = Variables(data, left, parts, labels, weights)
    controls, endogenous, instruments = _assign_roles(*map(parse, parts))
    if factors and "1" not in controls:  # the effects hold an intercept, so dummies need a base
        controls = [*parse("1"), *controls]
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
    sample = variables.sample
    effects = {name: _number_levels(sample.rows[columns]) for name, columns in factors.items()}
    if effects:
        w, W = w[1:], W[:, 1:]
    design = IVDesign(
        y,
        X,
        W,
        Z,
        outcome,
        x,
        w,
        z,
        sample,
        effects,
        sample.weights.values if sample.weights else None,
    )
    return _without_lone_rows(design) if effects else design


def _read_effects(part: str) -> dict[str, list[str]]:
    """Name the columns behind each effect. Both a:b and fixest's a^b mean their combinations."""
    terms = [term for term in parse(":".join(split(part, "^"))) if term != "1"]
    return {str(term): [factor.expr for factor in term.factors] for term in terms}


def _number_levels(columns: pd.DataFrame) -> np.ndarray:
    if columns.shape[1] == 1:
        return columns.iloc[:, 0].factorize()[0]
    return columns.groupby(list(columns), sort=False).ngroup().to_numpy()


def _without_lone_rows(design: IVDesign) -> IVDesign:
    """A row with an effect to itself says nothing, but would count as a row and as a cluster."""
    keep, sample = not_alone(list(design.effects.values())), design.sample
    if keep.all():
        return design
    if not keep.any():
        raise ValueError(f"The effects of {', '.join(design.effects)} fit every row exactly.")
    columns = {name: column[keep] for name, column in sample.columns.items()}
    dropped = sample.dropped | {"alone in an absorbed effect": int((~keep).sum())}
    return replace(design.keep(keep), sample=replace(sample, columns=columns, dropped=dropped))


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
