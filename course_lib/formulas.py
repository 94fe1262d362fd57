"""From a formula and a DataFrame to the arrays that estimators work on."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError

from course_lib.inputs import Sample, as_regressor, select
from course_lib.linear import side_by_side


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
    formula: str, data: pd.DataFrame, *, numbers: Sequence[str] = (), labels: Sequence[str] = ()
) -> Design:
    """Evaluate "y ~ x + ..." on the complete rows.

    `numbers` and `labels` name further columns that the estimator needs, such as a cluster.

    >>> data = pd.DataFrame({"y": [1.0, 2.0, 4.0], "g": ["a", "b", "b"]})
    >>> make_design("y ~ g", data).terms
    ['Intercept', 'g[T.b]']
    """
    if formula.count("~") != 1 or "|" in formula:
        raise ValueError(f"Write the formula as 'outcome ~ regressors', not {formula!r}.")
    left, right = formula.split("~")
    sample = select_variables(data, left, [right], numbers=numbers, labels=labels)
    outcome, y = evaluate_outcome(left, sample.rows)
    terms, X = evaluate(right, sample.rows)
    if not terms:
        raise ValueError("The model has no terms. Give it a regressor or an intercept.")
    return Design(outcome, y, X, terms, sample)


def select_variables(
    data: pd.DataFrame,
    outcome: str,
    parts: Sequence[str],
    *,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
) -> Sample:
    """Select the rows on which the outcome and every right-hand part can be evaluated."""
    numbers = [*variables(outcome), *numbers]
    regressors = [name for part in parts for name in variables(part)]
    sample = select(data, numbers=numbers, labels=[*regressors, *labels])
    columns = dict(sample.rows.items())
    in_c = re.findall(r"\bC\(\s*(?:`(.+?)`|([\w.]+))\s*[,)]", " ".join(parts))
    categories = {quoted or plain for quoted, plain in in_c}
    for name in dict.fromkeys(regressors):
        is_id = name in labels and columns[name].dtype.kind in "iub"  # as a float it would read 1.0
        columns[name] = as_regressor(columns[name], as_category=is_id or name in categories)
    return Sample(pd.DataFrame(columns, copy=False), sample.dropped)


def variables(part: str) -> list[str]:
    """Name the columns that one side of a formula reads.

    >>> variables("first.treat + C(g) + np.log(x) + center(`class size`)")
    ['class size', 'first.treat', 'g', 'x']
    """
    names = set()
    for term in _parse(part):
        for factor in term.factors:
            if factor.eval_method.value == "lookup":
                names.add(factor.expr)
            elif factor.eval_method.value == "python":
                # formulaic's own list misses what is inside center() and its relatives.
                names.update(re.findall("`(.+?)`", factor.expr))
                nodes = list(ast.walk(ast.parse(re.sub("`.+?`", "np", factor.expr))))
                called = [node.func for node in nodes if isinstance(node, ast.Call)]
                read = {n.id for n in nodes if isinstance(n, ast.Name) and n not in called}
                names.update(read - {"np", "contr"})
    return sorted(names)


def term_names(part: str) -> set[str]:
    """Name the terms on one side of a formula, apart from the intercept."""
    return {str(term) for term in _parse(part)} - {"1"}


def evaluate(part: str, rows: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """Return the term names and the matrix for one side of a formula."""
    if plain := _plain_columns(part, rows):
        return list(plain), side_by_side(*plain.values())
    try:
        with np.errstate(all="ignore"):  # log(0) is reported below, by name
            matrix = _parse(part).get_model_matrix(rows, na_action="ignore")
    except FormulaicError as error:
        raise ValueError(f"Cannot evaluate {part.strip()!r}: {error}") from None
    values = matrix.to_numpy(dtype=float)
    broken = matrix.columns[~np.isfinite(values).all(axis=0)].tolist()
    if broken:
        raise ValueError(f"{', '.join(broken)} is infinite or undefined in some rows.")
    return matrix.columns.tolist(), values


def evaluate_added(part: str, base: str, rows: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """Return the columns that `part` adds to `base`, with no intercept or redundant dummy."""
    if _plain_columns(part, rows):
        (names, values), known = evaluate(part, rows), term_names(base)
    else:
        names, values = evaluate(f"{base} + ({part})", rows)
        known = set(evaluate(base, rows)[0])
    added = [i for i, name in enumerate(names) if name not in {"Intercept", *known}]
    return [names[i] for i in added], values[:, added]


def evaluate_outcome(left: str, rows: pd.DataFrame) -> tuple[str, np.ndarray]:
    names, values = evaluate(f"0 + {left}" if left.strip() else "0", rows)
    if len(names) != 1:
        raise ValueError(f"Put exactly one outcome to the left of ~, not {left.strip()!r}.")
    return names[0], values[:, 0]


def _plain_columns(part: str, rows: pd.DataFrame) -> dict[str, np.ndarray] | None:
    """Read a sum of float columns directly: on small data, formulaic takes longer than a fit."""
    columns = {}
    for term in _parse(part):
        factor, *others = term.factors
        if factor.expr == "1" and factor.eval_method.value == "literal" and not others:
            columns["Intercept"] = np.ones(len(rows))
        elif others or factor.eval_method.value != "lookup" or factor.expr not in rows:
            return None
        else:
            column = rows[factor.expr]
            if column.dtype != float or not np.isfinite(column.to_numpy()).all():
                return None
            columns[factor.expr] = column.to_numpy()
    return columns


@lru_cache
def _parse(part: str) -> Formula:
    try:
        return Formula(part)
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(
            f"Cannot read {part.strip()!r} as part of a formula: {str(error).splitlines()[0]} "
            "Put a column name that has spaces in `backticks`."
        ) from None
