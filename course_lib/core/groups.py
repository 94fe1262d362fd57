"""Sums and means within groups, which are coded 0, 1, 2, ... with no code unused."""

import numpy as np

from course_lib.core.tolerances import rounding_error, typical_size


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


def weighted(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Multiply each row by its weight, if there are weights."""
    return values if weights is None else (values.T * weights).T


def group_means(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Average the rows of a matrix within groups."""
    return group_sums(weighted(values, weights), groups) / np.bincount(groups, weights)[:, None]


def demean(
    values: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's means, and each row's gaps from them.

    >>> means, gaps = demean(np.array([[1.0], [3.0], [7.0]]), np.array([0, 0, 1]))
    >>> means.ravel().tolist(), gaps.ravel().tolist()
    ([2.0, 7.0], [-1.0, 1.0, 0.0])
    """
    origin = values[0]  # measuring from one row keeps the digits of a column far from zero
    gaps = values - origin
    means = group_means(gaps, groups, weights)
    gaps -= to_rows(means, groups)
    return origin + means, gaps
