"""The one least-squares solver."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from course_lib.core.checks import list_some
from course_lib.core.groups import weighted
from course_lib.core.tolerances import NEGLIGIBLE, ROUNDING


@dataclass(frozen=True)
class LeastSquares:
    """A solved regression on `X`. A coefficient that is not `identified` is NaN.

    `root @ root.T` is the inverse of X'WX, and has a column for each independent regressor.
    """

    X: np.ndarray
    coef: np.ndarray
    residuals: np.ndarray
    root: np.ndarray
    identified: np.ndarray
    weights: np.ndarray | None

    def row_weights(self, terms: slice = slice(None)) -> np.ndarray:
        """WX (X'WX)^-1: the weight that these terms' coefficients give to each row's outcome."""
        return weighted((self.root[terms] @ self.root.T @ self.X.T).T, self.weights)

    def require_identified(self, terms: Sequence[str], given: str = "") -> None:
        """Refuse collinear terms, and name them. `given` says what else is held fixed."""
        if not self.identified.all():
            names = [term for term, known in zip(terms, self.identified, strict=True) if not known]
            raise ValueError(
                f"These terms are collinear{given and f', given {given}'}, so their coefficients "
                f"are not identified: {list_some(names)}. Drop {len(terms) - self.root.shape[1]} "
                "of them, or use data in which they vary separately."
            )


def least_squares(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None, noise: np.ndarray | None = None
) -> LeastSquares:
    """Minimise sum(weights * (y - X b)**2), for one outcome or for each column of `y`.

    If effects have been taken out of X, a column may be nothing but rounding error. Then give
    the `rounding_error` of the original columns as `noise`.

    >>> X = np.array([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]])
    >>> least_squares(X, np.array([1.0, 3.0, 5.0])).coef.round(10)
    array([1., 2.])
    """
    k = X.shape[1]
    summary = summarise_rows(X, y, weights=weights)
    regressors, outcomes = summary[:, :k], summary[:, k:]

    # Measure each column in units of its own rounding error. A combination of columns that is
    # shorter than 1 is then really zero, and the data say nothing about its coefficient.
    unit = ROUNDING * np.linalg.norm(regressors, axis=0) if noise is None else noise * len(X) ** 0.5
    unit = np.where(unit > 0, unit, 1)
    basis, lengths, combinations = np.linalg.svd(regressors / unit, full_matrices=False)
    known = lengths > 1
    identified = (combinations[known] ** 2).sum(axis=0) > 1 - NEGLIGIBLE
    if known.sum() == k:
        root = np.linalg.inv(regressors[:k])
        coef = root @ outcomes[:k]
    else:  # solve for the combinations that are known
        root = combinations[known].T / lengths[known] / unit[:, None]
        coef = root @ basis[:, known].T @ outcomes

    coef = coef.reshape(k, *y.shape[1:])
    residuals = y - (coef.T @ X.T).T
    coef[~identified] = np.nan
    return LeastSquares(X, coef, residuals, root, identified, weights)


def summarise_rows(*columns: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return a few rows with the same cross-products, and so the same regressions, as them all.

    They are the Cholesky root of X'X. But forming X'X loses twice as many digits as it must, so
    for columns that are nearly collinear we get the same triangle from the slower QR decomposition.
    """
    blocks = [part[:, None] if part.ndim == 1 else part for part in columns]
    root_weights = None if weights is None else np.sqrt(weights)
    scaled = [weighted(block, root_weights) for block in blocks]
    products = np.block([[left.T @ right for right in scaled] for left in scaled])
    lengths = np.sqrt(np.diag(products))
    if lengths.all():
        least = np.linalg.eigvalsh(products / np.outer(lengths, lengths)).min(initial=1)
        if least > np.sqrt(NEGLIGIBLE):
            return np.linalg.cholesky(products, upper=True)
    # An intercept lets us measure from the first row, so a column far from zero loses no digits.
    table = side_by_side(*blocks).astype(float, copy=False)
    origin = table[0, 1:] * (table[:, 0] == 1).all()
    table[:, 1:] -= origin
    triangle = np.linalg.qr(weighted(table, root_weights), mode="r")
    triangle[0, 1:] += triangle[0, 0] * origin
    return triangle


def adds_something(known: np.ndarray, extra: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Mark each `extra` column that the `known` ones, and the extras before it, do not explain."""
    summary, k = summarise_rows(known, extra), known.shape[1]
    rest = least_squares(summary[:, :k], summary[:, k:]).residuals if k else summary
    adds = np.zeros(extra.shape[1], dtype=bool)
    for j in range(len(adds)):
        column = rest[:, j]
        adds[j] = np.linalg.norm(column) > noise[j] * len(extra) ** 0.5
        if adds[j]:
            rest = rest - np.outer(column, column @ rest) / (column @ column)
    return adds


def side_by_side(*blocks: np.ndarray) -> np.ndarray:
    """Join columns as `np.column_stack` does, but store each in one piece, which reads faster."""
    return np.vstack([block.T for block in blocks]).T
