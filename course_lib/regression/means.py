"""Add the means to a regression, and run it: the arithmetic behind `mundlak`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from course_lib.core.fixed_effects import other_effects
from course_lib.core.groups import demean, group_means, one_row_each, to_rows, weighted
from course_lib.core.least_squares import LeastSquares, adds_something, least_squares, side_by_side
from course_lib.core.tolerances import rounding_error

type Columns = dict[str, np.ndarray]
type Weights = np.ndarray | None


@dataclass(frozen=True)
class Terms:
    """A formula's terms by kind. The intercept is among both of the last two."""

    slopes: list[str]
    group_level: list[str]  # constant within groups
    period_level: list[str]  # constant within periods


@dataclass(frozen=True)
class MundlakFit:
    """The coefficients, with what their errors need. `steps` lists the regressions behind them."""

    params: pd.Series
    row_weights: np.ndarray
    residuals: np.ndarray
    steps: list[tuple[LeastSquares, list[str]]]


def one_way(
    columns: Columns, y: np.ndarray, weights: Weights, terms: Terms, groups: np.ndarray
) -> MundlakFit:
    """y = a + b x + c z + g x_mean + error."""
    x = _matrix(columns, terms.slopes)
    x_means = group_means(x, groups, weights)
    regressors = columns | _mean_columns(x_means, "mean", columns, terms, terms.group_level, groups)

    names = list(regressors)
    fit = least_squares(_matrix(regressors, names), y, weights)
    return MundlakFit(pd.Series(fit.coef, names), fit.row_weights(), fit.residuals, [(fit, names)])


def two_way(
    columns: Columns,
    y: np.ndarray,
    weights: Weights,
    terms: Terms,
    groups: np.ndarray,
    periods: np.ndarray,
) -> MundlakFit:
    """y = a[period] + b x + c z + g x_mean + error, and then a[period] = a + h x_time_mean."""
    # Adjust each kind of mean for the other. In a balanced panel that changes nothing.
    x = _matrix(columns, terms.slopes)
    (x_effects,) = other_effects(x, groups, [periods], weights)
    x_means = group_means(x - to_rows(x_effects, periods), groups, weights)
    sizes = np.bincount(periods, weights)
    x_time_means = weighted(x, weights).sum(axis=0) / sizes.sum() + x_effects
    means = _mean_columns(x_means, "mean", columns, terms, terms.group_level, groups)
    time_means = _mean_columns(
        x_time_means, "time_mean", columns, terms, terms.period_level, periods
    )
    regressors = columns | means | time_means

    # Demeaning by period is the same as giving each period its own intercept (chapter 2).
    names = [*terms.slopes, *terms.group_level[1:], *means]
    table = side_by_side(*(regressors[name] for name in names), y)
    period_means, gaps = demean(table, periods, weights)
    fit = least_squares(gaps[:, :-1], gaps[:, -1], weights, noise=rounding_error(table[:, :-1]))
    intercepts = period_means[:, -1] - period_means[:, :-1] @ np.nan_to_num(fit.coef)

    # Explain those intercepts by least squares, counting each period as often as it has rows.
    period_names = [*terms.period_level, *time_means]
    by_period = _matrix(regressors, period_names, one_row_each(periods))
    period_fit = least_squares(by_period, intercepts, sizes)

    # A row moves these last coefficients directly, and also through its say in the first.
    row_weights, on_intercepts = fit.row_weights(), period_fit.row_weights()
    period_weights = weighted(to_rows(on_intercepts / sizes[:, None], periods), weights)
    period_weights -= (on_intercepts.T @ period_means[:, :-1] @ row_weights.T).T

    # In an unbalanced panel the intercepts also pick up which groups each period holds, and leave
    # a little of each period's shock in the residuals. Two-way fixed effects would not.
    (leftover_shocks,) = other_effects(fit.residuals[:, None], groups, [periods], weights)
    return MundlakFit(
        params=pd.Series([*fit.coef, *period_fit.coef], [*names, *period_names]),
        row_weights=side_by_side(row_weights, period_weights),
        residuals=fit.residuals - leftover_shocks[:, 0][periods],
        steps=[(fit, names), (period_fit, period_names)],
    )


def _mean_columns(
    means: np.ndarray,
    suffix: str,
    columns: Columns,
    terms: Terms,
    same_level: list[str],
    codes: np.ndarray,
) -> Columns:
    """Give each row its group's (or period's) means, except those that would be collinear."""
    known = _matrix(columns, same_level, one_row_each(codes))
    noise = np.array([rounding_error(columns[slope]) for slope in terms.slopes])
    needed = np.flatnonzero(adds_something(known, means, noise))
    return {f"{terms.slopes[j]}_{suffix}": means[:, j][codes] for j in needed}


def _matrix(
    columns: Columns, names: list[str], rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    none = np.empty((len(columns["Intercept"][rows]), 0))
    return side_by_side(none, *(columns[name][rows] for name in names))
