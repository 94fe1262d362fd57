"""The Anderson-Rubin set, which is valid however weak the instruments are (chapter 10)."""

from itertools import pairwise

import numpy as np
from scipy import linalg, special

from course_lib.instruments.reduced_form import ReducedForm


def anderson_rubin_set(form: ReducedForm, alpha: float) -> list[tuple[float, float]]:
    """Find every b for which an F test accepts that the instruments do not predict y - b x.

    With coefficients g(b) and their covariance V(b), the test accepts when g' inv(V) g is at most
    some limit c. That holds just when M(b) = c V - g g' has no negative eigenvalue, so the verdict
    can change only where det M(b) = 0. M is quadratic in b, and those points are the eigenvalues
    of a problem of twice its size. No grid is searched, so no piece can be missed.
    """
    size, (divisor, df) = len(form.coef), form.test_scale
    limit = divisor * special.fdtri(size, df, 1 - alpha)
    # Put x and y on one scale, so that their units cannot cost precision.
    scale = np.sqrt((form.coef**2).sum(axis=0) + np.diag(form.residual_cov))
    blocks = limit * form.test_cov - np.einsum("aj,bk->jakb", form.coef, form.coef)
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
    return [(float(low * unit), float(high * unit)) for low, high in pieces]
