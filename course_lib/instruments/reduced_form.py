"""Regressions on the instruments, and the Anderson-Rubin set that they imply."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import linalg, special

FLAT = 1e-10  # a variance this small, relative to the errors' own, is zero


@dataclass(frozen=True)
class ReducedForm:
    """Each column of X, and then the IV residual, regressed on the instruments and controls.

    The instruments have been made orthonormal, and orthogonal to the controls. `coef` has a
    column for each regression, and `cov[j, :, k, :]` is the covariance of columns j and k.
    """

    coef: np.ndarray
    cov: np.ndarray
    residual_cov: np.ndarray
    df: int

    def combine(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Coefficients, covariance and error variance for a weighted sum of the outcomes."""
        cov = np.einsum("j,jakb,k->ab", weights, self.cov, weights)
        return self.coef @ weights, cov, weights @ self.residual_cov @ weights

    @property
    def is_testable(self) -> bool:
        """Can the instruments' coefficients be tested jointly?"""
        return not is_singular(self.cov[-1, :, -1, :], self.residual_cov[-1, -1])


def is_singular(cov: np.ndarray, error_variance: float) -> bool:
    """Is the covariance of coefficients on orthonormal columns singular?

    It should be near `error_variance` times the identity. A sandwich falls to zero in some
    direction if there are too few clusters, or if a dummy picks out one row or one cluster.
    """
    return bool(np.linalg.eigvalsh(cov).min() <= FLAT * error_variance)


def accepted_shifts(form: ReducedForm, alpha: float) -> list[tuple[float, float]]:
    """Find every s for which an F test accepts that the instruments do not predict e - s x.

    With L instruments, coefficients g(s) and their covariance V(s), the test accepts when
    g' inv(V) g <= L c. That holds just when M(s) = L c V - g g' has no negative eigenvalue, so the
    verdict can change only where det M(s) = 0. M is quadratic in s, and those points are the
    eigenvalues of a problem of twice its size. No grid is searched, so no piece can be missed.
    """
    size = len(form.coef)
    limit = size * special.fdtri(size, form.df, 1 - alpha)
    # Put x and e on one scale, so that their units cannot cost precision.
    scale = np.sqrt((form.coef**2).sum(axis=0) + np.diag(form.residual_cov))
    blocks = limit * form.cov - np.einsum("aj,bk->jakb", form.coef, form.coef)
    blocks = np.einsum("jakb,j,k->jkab", blocks, 1 / scale, 1 / scale)
    constant, linear, square = blocks[1, 1], -blocks[0, 1] - blocks[1, 0], blocks[0, 0]

    zero, one = np.zeros((size, size)), np.eye(size)
    roots = linalg.eigvals(
        np.block([[zero, one], [-constant, -linear]]), np.block([[one, zero], [zero, square]])
    )
    # A complex root adds a needless edge, which does no harm: neighbouring pieces are merged.
    edges = [-np.inf, *np.unique(roots[np.isfinite(roots)].real), np.inf]
    pieces: list[tuple[float, float]] = []
    for low, high in pairwise(edges):
        inside = np.tan((np.arctan(low) + np.arctan(high)) / 2)  # finite, even for a ray
        if np.linalg.eigvalsh(constant + inside * linear + inside**2 * square).min() >= 0:
            start = pieces.pop()[0] if pieces and pieces[-1][1] == low else low
            pieces.append((start, high))
    unit = scale[1] / scale[0]
    return [(low * unit, high * unit) for low, high in pieces]
