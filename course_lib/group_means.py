"""Split columns into the part that groups (and periods) explain, and the part that is left.

Groups and periods are coded 0, 1, 2, ... Long columns are taken one at a time, so that each is
still in the processor's cache for its next step.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

type Table = np.ndarray | sparse.csr_array


def group_sums(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Add up the rows of a matrix within groups."""
    sums = [np.bincount(codes, weights=column) for column in values.T]
    return np.array(sums).T if sums else np.empty((codes.max() + 1, 0))


def one_per_group(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one of each group's values, and the group of every row that has another."""
    chosen = np.empty(codes.max() + 1, values.dtype)
    chosen[codes] = values
    return chosen, codes[values != chosen[codes]]


def demean(values: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's means, and each row's gaps from them.

    >>> means, gaps = demean(np.array([[1.0], [3.0], [7.0]]), np.array([0, 0, 1]))
    >>> means.ravel().tolist(), gaps.ravel().tolist()
    ([2.0, 7.0], [-1.0, 1.0, 0.0])
    """
    counts = np.bincount(codes)
    member = np.empty_like(counts)
    member[codes] = np.arange(len(codes))
    # Averaging the gaps from one member leaves no rounding error where a group is constant.
    means, gaps = np.asfortranarray(values[member]), np.empty(values.shape, order="F")
    for column, mean, gap in zip(values.T, means.T, gaps.T, strict=True):
        np.subtract(column, mean[codes], out=gap)
        shift = np.bincount(codes, gap) / counts
        mean += shift
        gap -= shift[codes]
    return means, gaps


class TwoWay:
    """Rows that each belong to a group and a period. `cells` counts them, as groups x periods."""

    def __init__(self, groups: np.ndarray, periods: np.ndarray) -> None:
        self.groups, self.periods = groups, periods
        self.group_size, self.period_size = np.bincount(groups), np.bincount(periods)
        self.cells = self.table(np.ones(len(groups)))

    def table(self, values: np.ndarray) -> Table:
        """Add up a column within each cell. A table that would be mostly empty stays sparse."""
        n_groups, n_periods = len(self.group_size), len(self.period_size)
        if n_groups * n_periods > 4 * len(values):
            return sparse.csr_array((values, (self.groups, self.periods)))
        cell = self.groups * n_periods + self.periods
        return np.bincount(cell, values, n_groups * n_periods).reshape(n_groups, n_periods)

    def to_periods(self, by_group: np.ndarray) -> np.ndarray:
        """Average some traits of groups over each period's rows."""
        return self.cells.T @ by_group / self.period_size[:, None]

    def to_groups(self, by_period: np.ndarray) -> np.ndarray:
        """Average some traits of periods over each group's rows."""
        return self.cells @ by_period / self.group_size[:, None]

    def split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fit each column as a[group] + b[period], where b averages zero. Return a, b and the rest.

        In a balanced panel a is the plain group mean. Otherwise each group's mean is adjusted for
        the periods in which it was seen, and each period's for the groups in it.
        """
        means, gaps = demean(values, self.groups)
        shape = len(self.period_size), values.shape[1]
        if shape[0] == 1:
            return means, np.zeros(shape), gaps

        def misfit(b: np.ndarray) -> np.ndarray:  # the normal equations, with a substituted out
            return b - self.to_periods(self.to_groups(b.reshape(shape))).ravel()

        # Conjugate gradients solve them without ever forming a periods x periods matrix.
        scale = np.sqrt(np.vecdot(gaps.T, gaps.T) * len(gaps)) + np.finfo(float).tiny
        sizes = self.period_size.repeat(shape[1])
        normal = LinearOperator((len(sizes), len(sizes)), lambda b: sizes * misfit(b), dtype=float)
        totals = (group_sums(gaps, self.periods) / scale).ravel()
        b, failed = cg(normal, totals, rtol=0, atol=1e-14, M=sparse.diags_array(1 / sizes))
        if failed:
            raise ValueError("Too few groups link the periods to tell their effects apart.")
        by_period = b.reshape(shape) * scale
        shifts = self.to_groups(by_period)
        for gap, shift, effect in zip(gaps.T, shifts.T, by_period.T, strict=True):
            gap += shift[self.groups]
            gap -= effect[self.periods]
        return means - shifts, by_period, gaps
