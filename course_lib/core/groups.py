"""Split columns into the part that groups (and periods) explain, and the part that is left.

Groups and periods are coded 0, 1, 2, ..., with no code unused.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from course_lib.core.tolerances import ROUNDING, rounding_error, typical_size


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Add up the rows of a matrix within groups."""
    sums = [np.bincount(groups, weights=column) for column in values.T]
    return np.array(sums).T if sums else np.empty((groups.max() + 1, 0))


def to_rows(by_group: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Give each row its group's values: `by_group[groups]`, with each column in one piece."""
    return by_group.T.take(groups, axis=-1).T


def one_per_group(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one of each group's values, and the group of every row that has another."""
    chosen = values[one_row_each(groups)]
    return chosen, groups[values != chosen[groups]]


def one_row_each(groups: np.ndarray) -> np.ndarray:
    """Return the position of one row from each group."""
    rows = np.zeros(groups.max() + 1, dtype=int)
    rows[groups] = np.arange(len(groups))
    return rows


def is_constant_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Mark the columns that never vary within a group, apart from rounding error."""
    gaps = values - to_rows(values[one_row_each(groups)], groups)
    return typical_size(gaps) <= rounding_error(values)


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Average the rows of a matrix within groups."""
    return group_sums(values, groups) / np.bincount(groups)[:, None]


def demean(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's means, and each row's gaps from them.

    >>> means, gaps = demean(np.array([[1.0], [3.0], [7.0]]), np.array([0, 0, 1]))
    >>> means.ravel().tolist(), gaps.ravel().tolist()
    ([2.0, 7.0], [-1.0, 1.0, 0.0])
    """
    origin = values[0]  # measuring from one row keeps the digits of a column far from zero
    gaps = values - origin
    means = group_means(gaps, groups)
    gaps -= to_rows(means, groups)
    return origin + means, gaps


def period_effects(values: np.ndarray, groups: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Fit each column as a[group] + b[period], and return b, which averages zero over the rows.

    In a balanced panel b is the period's mean less the overall mean. Otherwise it is adjusted for
    the groups that each period holds. Demeaning `values - b[periods]` by group finishes the job.
    """
    group_size, period_size = np.bincount(groups)[:, None], np.bincount(periods)[:, None]
    cells = sparse.coo_array((np.ones(len(groups)), (groups, periods)))  # counts of rows
    if np.prod(cells.shape) < 4 * len(groups):  # few are empty, so a plain table is quicker
        cells = cells.toarray()
    gaps = demean(values, groups)[1]
    scale = typical_size(gaps) * len(gaps) + np.finfo(float).tiny
    totals = group_sums(gaps, periods) / scale

    def implied_totals(flat: np.ndarray) -> np.ndarray:
        """What each period's gaps from the group means would add up to, given these effects."""
        effects = flat.reshape(totals.shape)
        return (period_size * effects - cells.T @ (cells @ effects / group_size)).ravel()

    # Conjugate gradients match the two without ever forming a periods x periods matrix.
    equations = LinearOperator((totals.size, totals.size), implied_totals, dtype=float)
    first_guess = sparse.diags_array(1 / period_size.repeat(totals.shape[1]))
    effects, failed = cg(equations, totals.ravel(), rtol=0, atol=ROUNDING / 100, M=first_guess)
    if failed:
        raise ValueError("Too few groups link the periods to tell their effects apart.")
    return effects.reshape(totals.shape) * scale
