"""Fixed-effects slopes from a regression with group means in place of dummies (chapter 3)."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from course_lib.estimate import Estimate
from course_lib.formulas import make_design
from course_lib.group_means import one_per_group
from course_lib.inputs import list_some
from course_lib.linear import qr_triangle, side_by_side
from course_lib.mundlak_parts import Parts, Terms
from course_lib.variance import Variance

REMARKS = {
    "group_level": "Constant within groups, so not protected from group confounding",
    "period_level": "Constant within periods, so not protected from period confounding",
    "redundant_means": "Means that other terms already account for",
}


def mundlak(
    formula: str,
    data: pd.DataFrame,
    group: str,
    time: str | None = None,
    cluster: str | None = None,
) -> Estimate:
    """Regress y on the formula's terms and on their group means:

        y = a + b x + c z + g x_mean + error.

    The slopes b equal those of fixed effects, in unbalanced data too, and g is the between slope
    less the within slope. A term z that is constant within groups has no mean. Nor has a term
    whose mean adds nothing, such as a year dummy in a balanced panel.

    With `time`, the terms `x_time_mean` join in, and b equals two-way fixed effects. In an
    unbalanced panel, each kind of mean is adjusted for the other to keep that exact.

    Errors are clustered by `group`, or by a `cluster` that contains whole groups. The Wald test
    of g = 0 is in `diagnostics`, as "mundlak_chi2", "mundlak_df" and "mundlak_p".

    >>> import course_lib as cl
    >>> mundlak("mathach ~ ses", cl.load("hsb"), group="school").params.round(3).to_dict()
    {'Intercept': 12.747, 'ses': 2.191, 'ses_mean': 3.526}
    """
    cluster = group if cluster is None else cluster
    levels = [group] if time is None else [group, time]
    design = make_design(formula, data, labels=[group, cluster, *levels])
    design.require_intercept("A Mundlak regression")
    rows, terms = design.sample.columns, np.array(design.terms[1:], dtype=object)
    variance = Variance.clustered(rows[cluster])
    clusters = np.asarray(variance.clusters)
    groups = clusters if cluster == group else pd.factorize(rows[group])[0]
    cluster_of_group, divided = one_per_group(clusters, groups)
    if len(divided):
        raise ValueError(
            f"Some groups of {group!r} span several clusters of {cluster!r}, which would treat "
            f"their rows as independent. Cluster by {group!r}, or by something that contains it."
        )
    periods = np.zeros_like(groups) if time is None else pd.factorize(rows[time])[0]
    parts = Parts(terms, side_by_side(design.X[:, 1:], design.y), groups, periods)
    parts.require_slopes(given=f"the effects of {' and '.join(map(str, levels))}")

    between, over_time = dict(parts.between), dict(parts.over_time)
    redundant = _add_means(between, parts.group_means, "mean", parts)
    if time is not None:
        redundant += _add_means(over_time, parts.period_means, "time_mean", parts)
    if len(cluster_of_group) <= len(between):
        raise ValueError(
            f"{group!r} has {len(cluster_of_group)} group(s), too few for {len(between)} "
            "group-level terms (the intercept and the means included). Use more groups or fewer "
            "terms."
        )
    params, influence = parts.solve(between, over_time)
    n_terms = len(params) - len(over_time) + periods.max() + 1  # every period's effect counts
    cov = replace(variance, clusters=cluster_of_group).meat(influence) * variance.factor(n_terms)

    means = [name for name in between if name not in parts.between]
    test, verdict = _test_means(means, params, cov, variance.df(n_terms))
    found = {
        "group_level": list(parts.between)[1:],
        "period_level": list(parts.over_time)[1:],
        "redundant_means": redundant,
    }
    remarks = [f"{REMARKS[key]}: {list_some(names, 6)}." for key, names in found.items() if names]
    return Estimate(
        title=f"{'Mundlak' if time is None else 'Two-way Mundlak'} regression: {formula}",
        params=params,
        cov=cov,
        vcov=variance.name,
        nobs=variance.nobs,
        df=variance.df(n_terms),
        dropped=design.sample.dropped,
        diagnostics=test | found,
        remarks=[*remarks, verdict],
    )


def _add_means(level: Terms, means: np.ndarray, suffix: str, parts: Parts) -> list[str]:
    """Add each mean to the terms of its level, unless those already account for it.

    Return the names of the means that are left out.
    """
    known = len(level)
    triangle = qr_triangle(side_by_side(*level.values(), means)) / np.sqrt(len(means))
    left, redundant = triangle[known:, known:], []  # what the terms leave of each mean
    for j, (slope, noise) in enumerate(zip(parts.slopes, parts.noise, strict=True)):
        name, length = f"{slope}_{suffix}", np.linalg.norm(left[:, j])
        if name in parts.terms:
            raise ValueError(f"Remove {name} from the formula: mundlak adds the means.")
        if length > noise:
            level[name] = means[:, j]
            left = left - np.outer(left[:, j], left[:, j] @ left) / length**2
        else:
            redundant.append(name)
    return redundant


def _test_means(means: list[str], params: pd.Series, cov: np.ndarray, df: int) -> tuple[dict, str]:
    """The Wald test that the means' coefficients are zero, as figures and as a sentence."""
    tested, chi2 = params.index.get_indexer(means), np.nan
    if 0 < len(means) <= df and cov.any():
        coef = params.to_numpy()[tested]
        chi2 = float(coef @ np.linalg.solve(cov[np.ix_(tested, tested)], coef))
    p = float(special.chdtrc(len(means), chi2))
    figures = {"mundlak_chi2": chi2, "mundlak_df": len(means), "mundlak_p": p}
    if np.isnan(chi2):
        return figures, "No Mundlak test: it needs a mean, noise, and more clusters than means."
    return figures, f"Mundlak test: chi2({len(means)}) = {chi2:.2f}, p = {p:.2g}."
