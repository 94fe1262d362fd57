"""From a formula and a DataFrame to the arrays that estimators work on."""

import inspect
import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Term
from formulaic.transforms import TRANSFORMS

from course_lib.core.columns import Sample, as_regressor, require_frame, select
from course_lib.core.formulas import names_in, parse, split

IN_C = re.compile(r"\bC\(\s*(`[^`]+`|Q\([^()]+\)|[\w.]+)(?=\s*[,)])")  # as in C(year)


@dataclass(frozen=True)
class Design:
    """An outcome and its regressors, with the rows that they came from."""

    outcome: str
    y: np.ndarray
    X: np.ndarray
    terms: list[str]
    sample: Sample

    def require_intercept(self, model: str) -> None:
        if self.terms[0] != "Intercept":
            raise ValueError(f"{model} needs its intercept. Remove the 0 or the -1.")


def make_design(
    formula: str,
    data: pd.DataFrame,
    labels: Sequence[str] = (),
    weights: str | pd.Series | None = None,
) -> Design:
    """Evaluate "y ~ x + ..." on the complete rows.

    `labels` names further columns that the estimator needs, such as a cluster.

    >>> data = pd.DataFrame({"y": [1.0, 2.0, 4.0], "g": ["a", "b", "b"]})
    >>> make_design("y ~ g", data).terms
    ['Intercept', 'g[T.b]']
    """
    if len(split(formula, "~")) != 2 or len(split(formula, "|")) != 1:
        raise ValueError(f"Write the formula as 'outcome ~ regressors', not {formula!r}.")
    left, right = split(formula, "~")
    variables = Variables(data, left, [right], labels, weights)
    outcome, y = variables.outcome()
    if variables.columns_in(parse(left)) <= variables.columns_in(parse(right)):
        raise ValueError(f"{outcome} is the outcome, so no regressor may be built from it.")
    terms, X = variables.evaluate(parse(right))
    if not terms:
        raise ValueError("The model has no terms. Give it a regressor or an intercept.")
    return Design(outcome, y, X, terms, variables.sample)


class Variables:
    """What the names in a formula stand for: complete rows of the data, or the caller's objects."""

    def __init__(
        self,
        data: pd.DataFrame,
        left: str,
        parts: Sequence[str],
        labels: Sequence[str] = (),
        weights: str | pd.Series | None = None,
    ) -> None:
        require_frame(data)
        self.left, self.available = left, set(data.columns)
        self.context = _callers_objects(len(data))
        regressors = self.columns_in([term for part in parts for term in parse(part)])
        if "Intercept" in regressors:
            raise ValueError("A formula adds its own 'Intercept'. Rename that column, or omit it.")
        numbers = self.columns_in(parse(left))
        self.sample = select(
            data, numbers=sorted(numbers), labels=[*sorted(regressors), *labels], weights=weights
        )

        outside_c = names_in([term for part in parts for term in parse(IN_C.sub("C(0", part))])
        columns = {name: self.sample.columns[name] for name in numbers}
        for name in regressors:
            columns[name] = as_regressor(self.sample.columns[name], name not in outside_c)
        self.rows = pd.DataFrame(columns, copy=False)

    def columns_in(self, terms: Sequence[Term]) -> set[str]:
        """The names that are, or ought to be, columns. One that stands alone always is."""
        alone = {factor.expr for term in terms for factor in term.factors}
        others = (self.context.keys() | TRANSFORMS.keys()) - self.available - alone
        return names_in(terms) - others

    def outcome(self) -> tuple[str, np.ndarray]:
        names, values = self.evaluate([term for term in parse(self.left) if term != "1"])
        if len(names) != 1:
            raise ValueError(
                f"Put exactly one outcome to the left of ~, not {self.left.strip()!r}."
            )
        return names[0], values[:, 0]

    def evaluate(self, terms: Sequence[Term]) -> tuple[list[str], np.ndarray]:
        """Return the names of the columns that these terms make, and their matrix."""
        if not terms:
            return [], np.empty((len(self.rows), 0))
        formula = SimpleFormula(terms)
        try:
            with np.errstate(all="ignore"):  # log(0) is reported below, by name
                matrix = formula.get_model_matrix(self.rows, self.context, na_action="ignore")
        except FormulaicError as error:
            hint = " Write a power with **, not ^." if "^" in str(formula) else ""
            raise ValueError(f"Cannot evaluate {str(formula)!r}: {error}{hint}") from None
        values = matrix.to_numpy(dtype=float)
        broken = matrix.columns[~np.isfinite(values).all(axis=0)].tolist()
        if broken:
            raise ValueError(f"{', '.join(broken)} is infinite or undefined in some rows.")
        return matrix.columns.tolist(), values


def _callers_objects(n_rows: int) -> Mapping[str, Any]:
    """The functions and constants that a formula may borrow from the code that wrote it."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("course_lib."):
        frame = frame.f_back
    visible = ChainMap(dict(frame.f_locals), frame.f_globals) if frame else {}

    def may_borrow(name: str, value: Any) -> bool:
        # A value for each row must be a column, or it would fall out of step when rows are dropped.
        is_array = isinstance(value, np.ndarray | pd.Series | pd.DataFrame)
        if is_array and np.shape(value)[:1] == (n_rows,):
            return False
        return callable(value) or name not in TRANSFORMS  # so that C = 3 does not break C(year)

    return {name: value for name, value in visible.items() if may_borrow(name, value)}
