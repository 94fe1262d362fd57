"""Row-level least squares from cell counts, means and variances (chapter 1)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from course_lib.core.checks import as_list, require_choice
from course_lib.core.columns import select
from course_lib.core.design import Design, make_design
from course_lib.core.estimate import Estimate
from course_lib.core.least_squares import least_squares
from course_lib.core.sandwich import residual_df, sandwich
from course_lib.core.tolerances import ROUNDING


def collapse(data: pd.DataFrame, outcome: str, by: str | Sequence[str]) -> pd.DataFrame:
    """Summarise each combination of the `by` columns in one row.

    The result holds the `by` columns, the outcome's mean under its own name, the count `n`, and
    the sample variance `var` (divisor n - 1, so NaN in a one-row cell). Rows with a missing
    value are left out, and `grouped_ols` reports them.

    >>> import pandas as pd
    >>> import course_lib as cl
    >>> cl.collapse(pd.DataFrame({"x": [0, 0, 1], "y": [1, 3, 5]}), outcome="y", by="x")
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

    >>> import pandas as pd
    >>> import course_lib as cl
    >>> rows = pd.DataFrame({"x": [0, 0, 1, 1, 1], "y": [1, 3, 4, 5, 9]})
    >>> cl.grouped_ols("y ~ x", cl.collapse(rows, "y", "x"), vcov="iid").bse.round(4).to_dict()
    {'Intercept': 1.633, 'x': 2.1082}
    """
    require_choice("vcov", vcov, ["HC1", "iid"])
    n, within = _counts_and_squares(cells)
    design = make_design(formula, cells)
    _require_row_level_meaning(formula, design, cells)

    fit = least_squares(design.X, design.y, weights=n)
    fit.require_identified(design.terms)
    squares = within + n * fit.residuals**2
    nobs = int(n.sum())
    df = residual_df(nobs, len(design.terms))
    if vcov == "iid":
        cov = squares.sum() / df * fit.root @ fit.root.T
    else:
        cov = sandwich(fit.row_weights() * (np.sqrt(squares) / n)[:, None], factor=nobs / df)
    return Estimate(
        title=f"OLS from {len(n):,} cells: {formula}",
        params=pd.Series(fit.coef, index=design.terms),
        cov=cov,
        vcov=vcov,
        nobs=nobs,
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
    # A term such as center(x) gives itself away by changing when a cell is repeated.
    repeated = make_design(formula, cells.iloc[[*range(len(cells)), *[0] * len(cells)]])
    if repeated.terms != design.terms or not np.allclose(
        repeated.X[: len(cells)], design.X, rtol=ROUNDING, atol=0
    ):
        raise ValueError(
            f"A term in {formula!r} depends on the whole sample, as center(x) does, so cells "
            "and rows give it different values. Compute it on the rows, then collapse."
        )
