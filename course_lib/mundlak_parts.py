"""Solve a Mundlak regression without writing the means out row by row.

Every column is a group part, plus a period part, plus the rest. The rest alone decides the slopes,
as in fixed effects. Given those, the group parts decide the group-level coefficients, and then the
period means decide the period-level ones. Only the first of the three steps needs the rows.
"""

import numpy as np
import pandas as pd

from course_lib.group_means import Table, TwoWay
from course_lib.linear import ROUNDING, least_squares, qr_triangle, require_full_rank, side_by_side
from course_lib.variance import residual_df

type Terms = dict[str, np.ndarray]  # each has a value for every group, or for every period


class Parts:
    """The `terms`, and then the outcome, split three ways.

    `between` and `over_time` hold the intercept and the terms that are constant within groups or
    periods. The others are the `slopes`, which have `group_means` and `period_means`.
    """

    def __init__(
        self, terms: np.ndarray, columns: np.ndarray, groups: np.ndarray, periods: np.ndarray
    ) -> None:
        self.terms, self.layout = terms, TwoWay(groups, periods)
        self.by_group, self.by_period, self.gaps = self.layout.split(columns)
        self.triangle = qr_triangle(self.gaps)
        a, b = self.by_group[:, :-1], self.by_period[:, :-1]
        rest = np.linalg.norm(self.triangle[:, :-1], axis=0) / np.sqrt(len(groups))
        # Variation that is this small, next to a column's own values, is rounding error.
        noise = 1e-9 * (a.std(axis=0) + b.std(axis=0) + rest) + ROUNDING * np.abs(a).max(axis=0)

        a_by_period = self.layout.to_periods(a)
        of_periods = rest + (a - self.layout.to_groups(a_by_period)).std(axis=0) <= noise
        of_groups = (rest + b.std(axis=0) <= noise) & ~of_periods
        self.between = _with_intercept(terms[of_groups], a[:, of_groups])
        self.over_time = _with_intercept(terms[of_periods], (a_by_period + b)[:, of_periods])
        self.varies = np.flatnonzero(~of_periods & ~of_groups)
        self.slopes, self.noise = terms[self.varies].tolist(), noise[self.varies]
        self.group_means = a[:, self.varies]
        overall = self.layout.group_size @ self.group_means / len(groups)
        self.period_means = overall + b[:, self.varies]

    def require_slopes(self, given: str) -> None:
        """Refuse slopes that fixed effects could not identify."""
        noise = self.noise * np.sqrt(len(self.gaps))
        require_full_rank(self.triangle[:, self.varies], self.slopes, noise, given)
        if len(self.slopes):
            residual_df(len(self.gaps), sum(self.layout.cells.shape) - 1 + len(self.slopes))

    def solve(self, between: Terms, over_time: Terms) -> tuple[pd.Series, np.ndarray]:
        """Return the coefficients, and each group's influence on them.

        Every period's effect is held fixed. A few time means could not absorb all those shocks,
        which would inflate the standard errors of slopes that do not depend on them at all.
        """
        layout, used, n_between = self.layout, [*self.varies, -1], len(between) - 1
        group_terms = side_by_side(*between.values())
        period_terms = side_by_side(*over_time.values())
        # Each step's table holds its own terms, then those of the earlier steps, then the outcome.
        by_row = self.triangle[:, used]
        by_group = side_by_side(group_terms[:, 1:], self.by_group[:, used])
        by_period = side_by_side(period_terms, layout.to_periods(by_group))
        by_period[:, -len(used) :] += self.by_period[:, used]

        # Each step makes the residuals uncorrelated with its own terms, here made orthonormal.
        root = least_squares(by_row[:, :-1], by_row[:, -1], self.slopes).root
        group_basis = _orthonormal(group_terms, list(between), layout.group_size)[:, 1:]
        period_basis = _orthonormal(period_terms, list(over_time), layout.period_size)
        drift = layout.to_periods(group_basis)  # the part that the periods' effects take
        row_step = (by_row[:, :-1] @ root).T @ by_row
        group_step = (group_basis - layout.to_groups(drift)).T * layout.group_size @ by_group
        period_step = period_basis.T * layout.period_size @ by_period
        noise = 1e-9 * np.sqrt(len(self.gaps)) * group_terms[:, 1:].std(axis=0)
        require_full_rank(group_step[:, :n_between], list(between)[1:], noise, "the periods")
        coef, inverse = _solve_steps([period_step, group_step, row_step])

        of_groups = by_group @ np.append(-coef[len(over_time) :], 1)
        cells, within = self._residuals(coef[len(over_time) + n_between :], of_groups)
        group_scores = group_basis * cells.sum(axis=1)[:, None] - cells @ drift
        scores = side_by_side(cells @ period_basis, group_scores, within @ root)
        names = list(dict.fromkeys(["Intercept", *self.terms, *between, *over_time]))
        order = pd.Index([*over_time, *list(between)[1:], *self.slopes]).get_indexer(names)
        return pd.Series(coef[order], names), (inverse[order] @ scores.T).T

    def _residuals(self, slopes: np.ndarray, of_groups: np.ndarray) -> tuple[Table, np.ndarray]:
        """Add up the residuals in each cell, and their products with x in each group."""
        layout, weights = self.layout, np.zeros(self.gaps.shape[1])
        weights[self.varies], weights[-1] = -slopes, 1
        residuals = self.gaps @ weights
        within = [np.bincount(layout.groups, self.gaps[:, j] * residuals) for j in self.varies]
        # Take out the period means, then put back their part that no period's shock can explain.
        period_means = layout.to_periods(of_groups[:, None]).ravel()
        residuals += of_groups[layout.groups] - period_means[layout.periods]
        residuals -= layout.split(residuals[:, None])[1][layout.periods, 0]
        return layout.table(residuals), np.reshape(within, (-1, len(of_groups))).T


def _with_intercept(names: np.ndarray, columns: np.ndarray) -> Terms:
    return {"Intercept": np.ones(len(columns)), **dict(zip(names, columns.T, strict=True))}


def _orthonormal(columns: np.ndarray, names: list[str], sizes: np.ndarray) -> np.ndarray:
    return columns @ least_squares(columns, columns[:, 0], names, sizes).root


def _solve_steps(steps: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Solve equations whose columns line up on the right, and return their inverse too."""
    width = steps[0].shape[1]
    equations = np.vstack([np.pad(step, [(0, 0), (width - step.shape[1], 0)]) for step in steps])
    inverse = np.linalg.inv(equations[:, :-1])
    return inverse @ equations[:, -1], inverse
