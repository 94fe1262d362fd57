"""The one least-squares solver."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

from course_lib.inputs import list_some

RANK_TOLERANCE = 1e-12  # a part of a column that is this much shorter than it is rounding error
ROUNDING = 1e-14  # and so is a difference that is this much smaller than the values themselves
_thread_pools = cache(ThreadpoolController)  # finding them is slow, so each process does it once


@dataclass(frozen=True)
class LeastSquares:
    """A solved problem. `root @ root.T` is the inverse of X'WX, so `X @ root` is orthonormal."""

    coef: np.ndarray
    residuals: np.ndarray
    root: np.ndarray


def least_squares(
    X: np.ndarray, y: np.ndarray, terms: Sequence[str], weights: np.ndarray | None = None
) -> LeastSquares:
    """Minimise sum(w * (y - X b)**2), for one outcome or for each column of `y`.

    >>> X = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])
    >>> least_squares(X, np.array([1.0, 3.0, 5.0]), ["Intercept", "x"]).coef.round(10)
    array([1., 2.])
    """
    k, both = X.shape[1], side_by_side(X, y)
    # An intercept lets us measure from the first row, so a column far from zero loses no digits.
    origin = both[0, 1:] * (both[:, 0] == 1).all()
    if origin.any():
        both[:, 1:] -= origin
    triangle = qr_triangle(both if weights is None else both * np.sqrt(weights)[:, None])
    triangle[0, 1:] += triangle[0, 0] * origin
    require_full_rank(triangle[:k, :k], terms)
    root = np.linalg.inv(triangle[:k, :k])
    coef = (root @ triangle[:k, k:]).reshape(k, *y.shape[1:])
    return LeastSquares(coef, y - X @ coef, root)


def side_by_side(*blocks: np.ndarray) -> np.ndarray:
    """Join columns as `np.column_stack` does, but store each in one piece, which reads faster."""
    return np.vstack([block.T for block in blocks]).T


def qr_triangle(columns: np.ndarray) -> np.ndarray:
    """Return R from the QR decomposition: a few rows with the same cross-products as them all.

    Forming the cross-products themselves would lose twice as many digits.
    """
    n, k = columns.shape
    step = max(4096, 8 * k)
    if n <= step:  # this LAPACK routine is two or three times as fast as np.linalg.qr's
        return np.triu(lapack.dgeqrt(min(n, k, 16), columns)[0][:k])
    # Each block's triangle can stand in for it, and a block fits in the processor's cache.
    with one_thread():
        blocks = [qr_triangle(columns[i : i + step]) for i in range(0, n, step)]
        return qr_triangle(np.vstack(blocks))


def require_full_rank(
    X: np.ndarray, terms: Sequence[str], noise: np.ndarray | None = None, given: str = ""
) -> None:
    """Refuse collinear columns, and name them. X may be a design or its QR triangle.

    If effects have been taken out of X, `given` says which, and `noise` how short a column's
    remainder must be to count as rounding error.
    """
    noise = RANK_TOLERANCE * np.linalg.norm(X, axis=0) if noise is None else noise
    scaled = X / np.where(noise > 0, noise, 1)
    _, lengths, directions = np.linalg.svd(scaled, full_matrices=len(X) < len(terms))
    rank = int((lengths > 1).sum())
    if rank < len(terms):
        # Each remaining direction is a combination of columns that adds up to zero.
        involved = np.abs(directions[rank:]).max(axis=0) > 1e-9
        raise ValueError(
            f"These terms are collinear{given and f', given {given}'}, so their coefficients are "
            f"not identified: {list_some(np.array(terms)[involved].tolist())}. "
            f"Drop {len(terms) - rank} of them, or use data in which they vary separately."
        )


def one_thread() -> AbstractContextManager[object]:
    """Run a block on one thread. On small problems, NumPy's and SciPy's only hinder each other."""
    return _thread_pools().limit(limits=1)
