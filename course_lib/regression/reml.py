"""Restricted maximum likelihood for nested random intercepts, from group summaries alone.

A group is summarised by its means and their weight, which is one over their variance in units of
the residual variance. n rows have weight n. A random intercept whose variance is `ratio` in those
units turns a weight w into w / (1 + ratio w), and a parent's weight is the sum of its children's.
Generalised least squares is then weighted least squares on each group's gap from its parent.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from course_lib.core.groups import group_sums, to_rows
from course_lib.core.least_squares import LeastSquares, least_squares
from course_lib.core.tolerances import NEGLIGIBLE, ROUNDING

SCAN = np.array([0, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 7])  # in the steps of `maximise`
CONVERGED = 1e-5  # how closely each level's observed and expected spread must agree


@dataclass(frozen=True)
class Hierarchy:
    """All that REML needs to know. Matrices have a column for each term, and then the outcome."""

    parents: list[np.ndarray]  # for each level from the outermost, each group's parent
    counts: np.ndarray  # of rows, in each innermost group
    means: np.ndarray  # of each innermost group
    within: np.ndarray  # a summary of the rows' gaps from those means


@dataclass(frozen=True)
class Solution:
    """The best coefficients and residual variance at given variance ratios."""

    ratios: np.ndarray
    fit: LeastSquares
    residual_variance: float
    deviance: float  # -2 x the restricted log likelihood
    effects: list[np.ndarray]
    # For each level, the spread of its groups' residuals and the spread that the ratios imply.
    # The deviance's derivative is expected - observed, so REML makes the two equal.
    observed: np.ndarray
    expected: np.ndarray


def climb(
    tree: Hierarchy, ratios: np.ndarray
) -> tuple[list[np.ndarray], list[tuple[np.ndarray, np.ndarray]], float]:
    """Return the weighted gaps (innermost first), each level's weights and means, and log |V|."""
    weights, means = tree.counts, tree.means
    gaps, summaries, log_det = [tree.within], [], 0.0
    for parent, ratio in zip(tree.parents[::-1], ratios[::-1], strict=True):
        log_det += np.log1p(ratio * weights).sum()
        weights = weights / (1 + ratio * weights)
        summaries.append((weights, means))
        total = np.bincount(parent, weights)
        parent_means = group_sums(weights[:, None] * means, parent) / total[:, None]
        gaps.append(np.sqrt(weights)[:, None] * (means - to_rows(parent_means, parent)))
        weights, means = total, parent_means
    return [*gaps, np.sqrt(weights)[:, None] * means], summaries[::-1], log_det


def solve(tree: Hierarchy, ratios: np.ndarray) -> Solution:
    """Climb the hierarchy to fit the coefficients, then descend it to shrink the groups."""
    gaps, summaries, log_det = climb(tree, ratios)
    stacked = np.hstack([gap.T for gap in gaps]).T
    fit = least_squares(stacked[:, :-1], stacked[:, -1])
    df = tree.counts.sum() - len(fit.coef)
    variance = fit.residuals @ fit.residuals / df
    log_det -= 2 * np.linalg.slogdet(fit.root).logabsdet  # for having estimated the coefficients
    deviance = log_det + df * (1 + np.log(2 * np.pi * variance))

    # A group inherits its ancestors' summed effects on each column, and the variance of that sum.
    inherited, inherited_variance = np.zeros((1, stacked.shape[1])), np.zeros(1)
    effects, observed, expected = [], [], []
    for parent, ratio, (weights, means) in zip(tree.parents, ratios, summaries, strict=True):
        inherited, inherited_variance = to_rows(inherited, parent), inherited_variance[parent]
        weighted_gaps = weights[:, None] * (means - inherited)
        x_gaps, y_gaps = weighted_gaps[:, :-1], weighted_gaps[:, -1]
        residuals = y_gaps - x_gaps @ fit.coef
        effects.append(ratio * residuals)
        observed.append(residuals @ residuals / variance)
        fitted_away = ((x_gaps @ fit.root) ** 2).sum()
        expected.append(weights @ (1 - weights * inherited_variance) - fitted_away)
        shrinkage = 1 - ratio * weights
        inherited = inherited + ratio * weighted_gaps
        inherited_variance = shrinkage * (shrinkage * inherited_variance + ratio)
    return Solution(
        ratios, fit, variance, deviance, effects, np.array(observed), np.array(expected)
    )


def maximise(tree: Hierarchy) -> Solution:
    """Find the REML variance ratios, or raise RuntimeError."""
    typical_size = tree.counts.sum() / np.array([len(parent) for parent in tree.parents])

    def evaluate(steps: np.ndarray) -> tuple[Solution, np.ndarray]:
        # A step is the log of a level's mean square over that of the level inside it. In balanced
        # data the deviance is convex in these, and a step of 0 is a variance of exactly 0.
        mean_square = np.exp(np.cumsum(steps[::-1])[::-1])
        solution = solve(tree, mean_square * -np.expm1(-steps) / typical_size)
        slope = solution.expected - solution.observed
        on_outer_levels = np.cumsum(slope * solution.ratios) - slope * solution.ratios
        return solution, slope * mean_square / typical_size + on_outer_levels

    def objective(steps: np.ndarray) -> tuple[float, np.ndarray]:
        solution, gradient = evaluate(steps)
        n_groups = len(tree.counts)  # on this scale the first move is short, and skips no peak
        return solution.deviance / n_groups, gradient / n_groups

    def search(start: np.ndarray) -> optimize.OptimizeResult:
        bounds, options = [(0, 40)] * len(start), {"ftol": ROUNDING, "gtol": NEGLIGIBLE}
        return optimize.minimize(objective, start, jac=True, bounds=bounds, options=options)

    # Very unequal groups can give the likelihood several peaks. So scan each level's variance,
    # first with the others at zero and then at their best so far, and search from every peak.
    origin = np.zeros(len(tree.parents))
    best = search(origin)
    for level in range(len(origin)):
        for others in np.unique([origin, best.x * (np.arange(len(origin)) != level)], axis=0):
            line = np.where(np.arange(len(origin)) == level, SCAN[:, None], others)
            slopes = np.array([objective(steps)[1][level] for steps in line])
            falls_then_rises = (slopes < 0) & np.append(slopes[1:] >= 0, True)
            falls_then_rises[0] |= slopes[0] >= 0  # a peak at a variance of zero
            best = min([best, *map(search, line[falls_then_rises])], key=lambda found: found.fun)
    steps = best.x
    free = steps > 0

    def mismatch(values: np.ndarray) -> np.ndarray:
        steps[free] = np.abs(values)
        solution = evaluate(steps)[0]
        return (solution.observed / solution.expected - 1)[free]

    if free.any():  # Rounding error blurs a large deviance, so finish on its derivative.
        steps[free] = np.abs(optimize.root(mismatch, steps[free]).x)
    solution = evaluate(steps)[0]
    excess = solution.observed / solution.expected - 1
    if not (np.where(free, np.abs(excess), excess) < CONVERGED).all():
        raise RuntimeError("REML did not converge. Try fewer levels, or look for wild outcomes.")
    return solution
