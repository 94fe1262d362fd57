"""Take several kinds of fixed effect out of some columns, without ever making their dummies.

Each kind is a *factor*: an array that gives every row's level, coded 0, 1, 2, ...
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from course_lib.core.groups import demean, group_sums, to_rows, weighted
from course_lib.core.tolerances import ROUNDING, typical_size


def absorb(
    values: np.ndarray, factors: Sequence[np.ndarray], weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the residuals from regressing each column on every factor's dummies."""
    groups, *others = sorted(factors, key=np.max, reverse=True)
    if others:
        for effects, factor in zip(
            other_effects(values, groups, others, weights), others, strict=True
        ):
            values = values - to_rows(effects, factor)
    return demean(values, groups, weights)[1]


def other_effects(
    values: np.ndarray, groups: np.ndarray, others: Sequence[np.ndarray], weights: np.ndarray | None
) -> list[np.ndarray]:
    """Fit each column as a[group] + b[period] + ..., and return b and any further effects.

    In a balanced panel b is the period's mean less the overall mean. Otherwise it is adjusted for
    the groups that each period holds. It averages zero over the rows.
    """
    counts = np.ones(len(groups)) if weights is None else weights
    group_size = np.bincount(groups, counts)[:, None]
    sizes = [np.bincount(factor, counts) for factor in others]
    gaps = weighted(demean(values, groups, weights)[1], weights)
    scale = typical_size(gaps) * len(gaps) + np.finfo(float).tiny
    totals = np.vstack([group_sums(gaps, factor) for factor in others]) / scale

    def cross(first: np.ndarray, second: np.ndarray) -> sparse.coo_array:
        return sparse.coo_array((counts, (first, second)))

    # The rows that each level shares with each group, and with each other level.
    with_groups = sparse.hstack([cross(groups, factor) for factor in others])
    is_full = np.prod(with_groups.shape) < 4 * with_groups.nnz  # so a plain table is quicker
    with_groups = with_groups.toarray() if is_full else with_groups.tocsr()
    with_levels = sparse.block_array(
        [
            [sparse.diags_array(size) if i == j else cross(a, b) for j, b in enumerate(others)]
            for i, (a, size) in enumerate(zip(others, sizes, strict=True))
        ],
        format="csr",
    )

    def implied_totals(flat: np.ndarray) -> np.ndarray:
        """What each level's gaps from the group means would add up to, given these effects."""
        effects = flat.reshape(totals.shape)
        in_group_means = with_groups.T @ (with_groups @ effects / group_size)
        return (with_levels @ effects - in_group_means).ravel()

    # Conjugate gradients match the two without ever inverting a matrix.
    equations = LinearOperator((totals.size, totals.size), implied_totals, dtype=float)
    first_guess = sparse.diags_array(1 / np.concatenate(sizes).repeat(totals.shape[1]))
    effects, failed = cg(equations, totals.ravel(), rtol=0, atol=ROUNDING / 100, M=first_guess)
    if failed:
        raise ValueError("Too few groups link the periods to tell their effects apart.")
    ends = np.cumsum([len(size) for size in sizes])
    return np.split(effects.reshape(totals.shape) * scale, ends[:-1])


def not_alone(factors: Sequence[np.ndarray]) -> np.ndarray:
    """Mark the rows that no effect fits exactly. Dropping one lone row can leave another alone."""
    keep = np.ones(len(factors[0]), dtype=bool)
    while True:
        has_company = np.all([np.bincount(factor, keep)[factor] > 1 for factor in factors], axis=0)
        if has_company[keep].all():
            return keep
        keep &= has_company
