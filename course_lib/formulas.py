"""From a formula and a DataFrame to the arrays that estimators work on."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError

from course_lib.inputs import Sample, as_regressor, select
from course_lib.linear import side_by_side

IN_C = re.compile(r"\bC\(\s*(`[^`]+`|[\w.]+)(?=\s*[,)])")  # as in C(year)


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


def make_design(formula: str, data: pd.DataFrame, labels: Sequence[str] = ()) -> Design:
    """Evaluate "y ~ x + ..." on the complete rows.

    `labels` names further columns that the estimator needs, such as a cluster.

    >>> data = pd.DataFrame({"y": [1.0, 2.0, 4.0], "g": ["a", "b", "b"]})
    >>> make_design("y ~ g", data).terms
    ['Intercept', 'g[T.b]']
    """
    if formula.count("~") != 1 or "|" in formula:
        raise ValueError(f"Write the formula as 'outcome ~ regressors', not {formula!r}.")
    left, right = formula.split("~")
    sample, values = select_variables(data, left, [right], labels)
    outcome, y = evaluate_outcome(left, values)
    terms, X = evaluate(right, values)
    if not terms:
        raise ValueError("The model has no terms. Give it a regressor or an intercept.")
    return Design(outcome, y, X, terms, sample)


def select_variables(
    data: pd.DataFrame, outcome: str, parts: Sequence[str], labels: Sequence[str] = ()
) -> tuple[Sample, pd.DataFrame]:
    """Select the complete rows, and return them as they are and as a formula should read them."""
    regressors = [name for part in parts for name in variables(part)]
    if "Intercept" in regressors:
        raise ValueError("A formula adds its own 'Intercept'. Leave that column out, or rename it.")
    sample = select(data, numbers=variables(outcome), labels=[*regressors, *labels])
    outside_c = {name for part in parts for name in variables(IN_C.sub("C(0", part))}
    columns = dict(sample.columns)
    for name in dict.fromkeys(regressors):
        columns[name] = as_regressor(columns[name], as_category=name not in outside_c)
    return sample, pd.DataFrame(columns, copy=False)


def variables(part: str) -> list[str]:
    """Name the columns that one side of a formula reads.

    >>> variables("first.treat + C(g) + np.log(x) + center(`class size`)")
    ['class size', 'first.treat', 'g', 'x']
    """
    return sorted(set().union(*variables_by_term(part).values()))


def variables_by_term(part: str) -> dict[str, set[str]]:
    """The same for each of its terms, apart from the intercept."""
    found = defaultdict(set)
    for term in _parse(part):
        for factor in term.factors:
            if factor.eval_method.value == "lookup":
                found[str(term)].add(factor.expr)
            elif factor.eval_method.value == "python":
                # formulaic's own list misses what is inside center() and its relatives.
                nodes = list(ast.walk(ast.parse(re.sub("`.+?`", "np", factor.expr))))
                called = [node.func for node in nodes if isinstance(node, ast.Call)]
                read = {n.id for n in nodes if isinstance(n, ast.Name) and n not in called}
                found[str(term)].update(read - {"np", "contr"}, re.findall("`(.+?)`", factor.expr))
    return dict(found)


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
        (names, values), known = evaluate(part, rows), set(variables_by_term(base))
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
