"""Variance components, intraclass correlations and shrunken group effects (chapter 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from course_lib.core.checks import as_list, require_groups
from course_lib.core.design import make_design
from course_lib.core.estimate import Estimate
from course_lib.core.groups import demean, one_per_group
from course_lib.core.least_squares import least_squares, side_by_side, summarise_rows
from course_lib.core.threads import one_thread
from course_lib.core.tolerances import ROUNDING
from course_lib.regression import reml


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class VarianceComponents(Estimate):
    """Coefficients, with `variances` for each level and "residual", and the groups' `effects`.

    `effects[level]` holds each group's shrunken departure from its parent, indexed by its own
    label and those of the levels outside it.

    >>> import course_lib as cl
    >>> fit = cl.variance_components("mathach ~ ses", cl.load("hsb"), levels="school")
    >>> fit.variances.round(2).to_dict()
    {'school': 4.77, 'residual': 37.03}
    """

    variances: pd.Series
    effects: dict[str, pd.Series]

    @property
    def icc(self) -> pd.Series:
        """For each level, the correlation of two rows that share it but no level inside it."""
        return (self.variances.cumsum() / self.variances.sum()).iloc[:-1].rename("icc")

    def notes(self) -> list[str]:
        levels = [
            f"{level} ({len(effects):,} groups): variance {self.variances[level]:.4g}, "
            f"ICC {self.icc[level]:.3f}."
            for level, effects in self.effects.items()
        ]
        return [*levels, f"Residual variance: {self.variances.iloc[-1]:.4g}.", *super().notes()]


def variance_components(
    formula: str, data: pd.DataFrame, levels: str | Sequence[str]
) -> VarianceComponents:
    """Fit nested random intercepts by restricted maximum likelihood (REML), as in

        y = x'b + u[school] + v[classroom] + error,

    where u, v and the error are independent of each other and of x. List any number of `levels`,
    outermost first. A label is read within its outer levels, so every school may have a class 1.
    A variance may be exactly 0. The restricted log likelihood is `diagnostics["loglik"]`.

    >>> import course_lib as cl
    >>> fit = cl.variance_components("math ~ 1", cl.load("star"), ["school", "classroom"])
    >>> fit.icc.round(3).to_dict()
    {'school': 0.168, 'classroom': 0.295}
    """
    levels = as_list(levels)
    if not levels or len({*levels, "residual"}) <= len(levels):
        raise ValueError(f"Give one or more different levels, none called 'residual': {levels}.")
    design = make_design(formula, data, labels=levels)
    codes, parents, labels = _nest(design.sample.rows[levels])

    # Fitting what OLS leaves over gives the same model, and keeps the digits of a large outcome.
    ols = least_squares(design.X, design.y)
    ols.require_identified(design.terms)
    means, gaps = demean(side_by_side(design.X, ols.residuals), codes)
    tree = reml.Hierarchy(parents, np.bincount(codes), means, summarise_rows(gaps))
    _require_identified(tree, levels, design.outcome, np.linalg.norm(design.y))

    with one_thread():
        best = reml.maximise(tree)
    variances = np.append(best.ratios, 1) * best.residual_variance
    return VarianceComponents(
        title=f"Random intercepts by REML: {formula}",
        params=pd.Series(ols.coef + best.fit.coef, index=design.terms),
        cov=best.fit.root @ best.fit.root.T * best.residual_variance,
        vcov="model-based",
        nobs=len(design.y),
        dropped=design.sample.dropped,
        diagnostics={"loglik": float(-best.deviance / 2)},
        variances=pd.Series(variances, index=[*levels, "residual"], name="variance"),
        effects={
            level: pd.Series(effects, index=index, name="effect")
            for level, effects, index in zip(levels, best.effects, labels, strict=True)
        },
    )


def _nest(rows: pd.DataFrame) -> tuple[np.ndarray, list[np.ndarray], list[pd.Index]]:
    """Return each row's innermost group, and for each level its groups' parents and labels."""
    codes, parents, labels = np.zeros(len(rows), dtype=int), [], []
    for depth in range(1, rows.shape[1] + 1):
        groups = rows.groupby(list(rows.columns[:depth]))
        outer, codes = codes, groups.ngroup().to_numpy()
        parents.append(one_per_group(outer, codes)[0])
        labels.append(groups.size().index)
    return codes, parents, labels


def _require_identified(
    tree: reml.Hierarchy, levels: list[str], outcome: str, outcome_length: float
) -> None:
    """Require the terms to leave some comparisons over at each level, and some noise."""
    sizes = [1, *(len(parent) for parent in tree.parents), int(tree.counts.sum())]
    require_groups(levels[0], sizes[1])
    if sizes[-1] == sizes[-2]:
        raise ValueError(
            f"Each group of {levels[-1]!r} has one row, so its variance cannot be told from the "
            "residual variance. Drop that level."
        )
    for depth in range(1, len(levels)):
        if sizes[depth + 1] == sizes[depth]:
            raise ValueError(
                f"{levels[depth]!r} never varies within {levels[depth - 1]!r}, so their variances "
                "cannot be told apart. List the levels outermost first, or drop one."
            )

    gaps = reml.climb(tree, np.zeros(len(levels)))[0]
    lengths = np.linalg.norm(np.vstack(gaps)[:, :-1], axis=0)
    sizes[0], gaps[-2] = 0, np.vstack(gaps[-2:])  # the outermost groups have no parent to lose
    used = 0
    for depth, level in enumerate(["residual", *levels[::-1]], 1):
        rank = np.linalg.matrix_rank(np.vstack(gaps[:depth])[:, :-1] / lengths, ROUNDING)
        if rank - used >= sizes[-depth] - sizes[-depth - 1]:
            raise ValueError(
                f"The formula's terms use up every comparison at the level {level!r}, so its "
                "variance is not identified. Drop the level, or the terms that describe it."
            )
        used = rank

    x, y = tree.within[:, :-1] / lengths, tree.within[:, -1]
    unexplained = least_squares(x, y, noise=np.full(x.shape[1], ROUNDING)).residuals
    if np.linalg.norm(unexplained) <= ROUNDING * outcome_length:
        raise ValueError(
            f"{outcome} has no unexplained variation within {levels[-1]!r}. If it describes that "
            "level, keep one row for each group and drop the level."
        )
