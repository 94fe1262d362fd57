"""Intervals and tests that hold their level when few clusters stand behind an estimate.

The usual clustered interval then fails in two ways. A cluster with a large say in the estimate
drags the fit towards itself, so its residuals understate its noise. And a variance that is
measured from a handful of clusters is itself uncertain. So we

1. measure noise by how far the estimate moves when each cluster is left out, and
2. take the degrees of freedom from the number of clusters that really count.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from course_lib.core.sandwich import Clusters
from course_lib.core.tolerances import NEGLIGIBLE

LARGE_SHARE = 0.1  # above this, a cluster's influence is a poor guide to life without it


@dataclass(frozen=True)
class Jackknife:
    """What a clustered result's intervals are made from: a covariance, and each term's `df`.

    With G effective clusters behind a term, its variance is (G - 1) / G times the sum of the
    squared moves, and it has G - 1 degrees of freedom. The variance is NaN if leaving out some
    cluster leaves no estimate, and 0 if the fit is exact. Either way the term has no interval.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("castle"), "l_homicide", "sid", "year", cohort="effyear")
    >>> cl.event_study(panel).by_cohort.jackknife.se.round(3)
    array([  nan, 0.054, 0.059, 0.06 ,   nan])
    """

    cov: np.ndarray
    df: np.ndarray

    @property
    def se(self) -> np.ndarray:
        """The jackknife standard errors."""
        return np.sqrt(np.diag(self.cov))

    def __getitem__(self, terms: slice | np.ndarray) -> Jackknife:
        return Jackknife(self.cov[terms][:, terms], self.df[terms])


def jackknife(
    coef: np.ndarray,
    influence: np.ndarray,
    weights: np.ndarray,
    clusters: Clusters,
    refit: Callable[[int], np.ndarray],
    noise: np.ndarray | float,
) -> Jackknife:
    """Measure how far some estimates move when each cluster is left out.

    `influence` is clusters x terms. `weights` is rows x terms: each row's (or unit's) weight in
    each estimate. `refit` gives the estimates without one cluster, with NaN for any that needed
    it. `noise` is the outcome's rounding error.
    """
    # Each cluster's share of the variance, if its rows are independent and if they move as one.
    shares = clusters.add_up(weights**2)
    total = shares.sum(axis=0)
    shares /= total
    effective, is_large = _count(shares), shares > LARGE_SHARE
    if clusters.count < len(weights):
        if_correlated = clusters.add_up(np.abs(weights)) ** 2
        if_correlated /= if_correlated.sum(axis=0)
        # The truth lies between the two. The second is the worst case, and simulations say add 1.
        effective = np.minimum(effective, _count(if_correlated) + 1)
        is_large |= if_correlated > LARGE_SHARE

    # Leaving out one of G equal clusters moves a mean by its influence / (1 - 1/G). That is close
    # enough for any small cluster, and spares us thousands of regressions.
    moves = influence / (1 - np.minimum(1 / effective, LARGE_SHARE))
    large = np.flatnonzero(is_large.any(axis=1))
    lost = np.zeros(len(coef), dtype=bool)
    for cluster in large[np.argsort(-shares[large].sum(axis=1))]:
        if (is_large[cluster] & ~lost).any():
            move = coef - refit(cluster)
            moves[cluster] = np.where(is_large[cluster] | np.isnan(move), move, moves[cluster])
            lost |= np.isnan(move)

    df = np.maximum(effective - 1, 1)
    scale = np.sqrt(df / (df + 1))
    cov = moves.T @ moves * np.outer(scale, scale)
    return without_rounding_error(cov, df, noise * np.sqrt(total))


def without_rounding_error(cov: np.ndarray, df: np.ndarray, noise: np.ndarray | float) -> Jackknife:
    """A standard error below `noise` is really zero, because the fit is exact."""
    is_real = ~(np.diag(cov) <= noise**2)
    return Jackknife(np.where(np.outer(is_real, is_real), cov, 0), df)


def _count(shares: np.ndarray) -> np.ndarray:
    """The effective number of clusters: G if there are G equal shares, and fewer if they differ."""
    return 1 / np.vecdot(shares.T, shares.T)


def wald(coef: np.ndarray, cov: np.ndarray) -> float:
    """The statistic b' V^-1 b for the hypothesis that all of b is zero. NaN if V is singular."""
    se = np.sqrt(np.diag(cov))
    if not (len(se) and (se > 0).all()):
        return np.nan
    correlation, t = cov / np.outer(se, se), coef / se
    if np.linalg.eigvalsh(correlation)[0] < NEGLIGIBLE:
        return np.nan
    return float(t @ np.linalg.solve(correlation, t))


def hotelling(n_terms: int, df: float) -> tuple[float, float]:
    """Return c and d such that a Wald statistic over c has the distribution F(n_terms, d).

    A chi-squared test would take the covariance as known, and with few clusters it rejects far
    too often. Hotelling's allows for a covariance that was estimated with `df` degrees of freedom.
    """
    spare = df - n_terms + 1
    return (n_terms * df / spare, spare) if spare > 0 else (np.nan, np.nan)


def joint_p_value(coef: np.ndarray, errors: Jackknife) -> float:
    """Test that all these coefficients are zero. NaN if the clusters are too few to tell."""
    divisor, df = hotelling(len(coef), errors.df.min())
    return float(special.fdtrc(len(coef), df, wald(coef, errors.cov) / divisor))
