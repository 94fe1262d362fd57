"""Row-level least squares from cell counts, means and variances (chapter 1)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from course_lib.estimate import Estimate
from course_lib.formulas import Design, evaluate, make_design, select_variables, variables
from course_lib.inputs import as_list, require_choice, select
from course_lib.linear import least_squares
from course_lib.variance import Variance


def collapse(data: pd.DataFrame, outcome: str, by: str | Sequence[str]) -> pd.DataFrame:
    """Summarise each combination of the `by` columns in one row.

    The result holds the `by` columns, the outcome's mean under its own name, the count `n`, and
    the sample variance `var` (divisor n - 1, so NaN in a one-row cell). Rows with a missing
    value are left out, and `grouped_ols` reports them.

    >>> collapse(pd.DataFrame({"x": [0, 0, 1], "y": [1, 3, 5]}), outcome="y", by="x")
       x    y  n  var
    0  0  2.0  2  2.0
    1  1  5.0  1  NaN
    """
    by = as_list(by)
    names = [*by, outcome, "n", "var"]
    if not by or len(set(names)) < len(names):
        raise ValueError(
            f"The cells would have the columns {names}. They need at least one `by` column, and "
            "no name twice: rename or remove the one that repeats."
        )
    sample = select(data, numbers=[outcome], labels=by)
    cells = sample.rows.groupby(by, observed=True)[outcome].agg(["mean", "size", "var"])
    cells = cells.set_axis([outcome, "n", "var"], axis="columns").reset_index()
    cells.attrs = {"outcome": outcome, "dropped": sample.dropped}
    return cells


def grouped_ols(formula: str, cells: pd.DataFrame, vcov: str = "HC1") -> Estimate:
    """Recover OLS on the rows, standard errors included, from the output of `collapse`.

    The coefficients solve sum(n x x') b = sum(n x ybar). A cell's squared residuals add up to

        (n - 1) var + n (ybar - x'b)**2,

    which is all that the "iid" and "HC1" covariances need. Every regressor must be constant
    within cells: a cell average of something that varies gives a different estimator.

    >>> rows = pd.DataFrame({"x": [0, 0, 1, 1, 1], "y": [1, 3, 4, 5, 9]})
    >>> grouped_ols("y ~ x", collapse(rows, "y", "x"), vcov="iid").bse.round(4).to_dict()
    {'Intercept': 1.633, 'x': 2.1082}
    """
    require_choice("vcov", vcov, ["HC1", "iid"])
    n, within = _counts_and_squares(cells)
    design = make_design(formula, cells)
    _require_row_level_meaning(formula, design, cells)

    fit = least_squares(design.X, design.y, design.terms, weights=n)
    squares = within + n * fit.residuals**2
    variance, k = Variance(vcov, nobs=int(n.sum())), len(design.terms)
    cov = variance.covariance(design.X @ fit.root, np.sqrt(squares), k)
    df = variance.df(k)
    return Estimate(
        title=f"OLS from {len(n):,} cells: {formula}",
        params=pd.Series(fit.coef, index=design.terms),
        cov=fit.root @ cov @ fit.root.T,
        vcov=vcov,
        nobs=variance.nobs,
        df=df,
        dropped=dict(cells.attrs.get("dropped", {})),
        diagnostics={"cells": len(n), "residual_sd": float(np.sqrt(squares.sum() / df))},
    )


def _counts_and_squares(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's count, and its sum of squares around its own mean."""
    if isinstance(cells, pd.DataFrame) and not {"n", "var"} <= set(cells.columns):
        raise ValueError("The cells need the columns 'n' and 'var'. Make them with collapse().")
    summary = select(cells, numbers=["n", "var"], may_be_missing=["n", "var"]).rows
    n = summary["n"].to_numpy()
    if not (np.isfinite(n) & (n >= 1) & (n == np.round(n))).all():
        raise ValueError("Column 'n' must count the rows in each cell: whole numbers, 1 or more.")
    variance = np.where(n == 1, 0.0, summary["var"])
    if not (np.isfinite(variance) & (variance >= 0)).all():
        raise ValueError("Column 'var' must hold a variance for every cell with two or more rows.")
    return n, (n - 1) * variance


def _require_row_level_meaning(formula: str, design: Design, cells: pd.DataFrame) -> None:
    """Refuse a formula that would mean one thing on the cells and another on the rows."""
    if design.sample.dropped:
        raise ValueError(f"Some cells have a {' or '.join(design.sample.dropped)}. Remove them.")
    summarised = cells.attrs.get("outcome", design.outcome)
    if design.outcome not in cells.columns or design.outcome != summarised:
        raise ValueError(
            f"The cells do not summarise {design.outcome}. Compute it on the rows, then collapse: "
            "the mean of a transformed outcome is not the transform of its mean."
        )
    left, right = formula.split("~")
    if design.outcome in variables(right):
        raise ValueError(f"{design.outcome} varies within cells, so it cannot be a regressor.")
    if "(" in right or "{" in right:
        # A term such as center(x) gives itself away by changing when a cell is repeated.
        rows = select_variables(cells, left, [right])[1]
        repeated = rows.iloc[[*range(len(rows)), *[0] * len(rows)]].reset_index(drop=True)
        _, again = evaluate(right, repeated)
        if again.shape[1] != len(design.terms) or not np.allclose(
            again[: len(rows)], design.X, rtol=1e-12, atol=0
        ):
            raise ValueError(
                f"A term in {right.strip()!r} depends on the whole sample, as center(x) does, so "
                "cells and rows give it different values. Compute it on the rows, then collapse."
            )
