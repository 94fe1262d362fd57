"""Mundlak's device with the group mean treated as unknown (chapter 4)."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from course_lib.bayes.rows import SummaryModel
from course_lib.bayes.scaling import check_design, in_original_units, require_noise, standardise
from course_lib.core.checks import require_choice, require_groups
from course_lib.core.design import make_design
from course_lib.core.groups import demean
from course_lib.core.least_squares import least_squares, side_by_side, summarise_rows
from course_lib.core.tolerances import NEGLIGIBLE

PRIOR_SD = 2.5  # for coefficients on standardised columns


def latent_mundlak(
    formula: str, data: pd.DataFrame, group: str, *, family: str = "gaussian"
) -> pm.Model:
    """Build a Mundlak model in which each group's true mean of x, m, is a parameter.

        m = z'pi + N(0, x_between_sd),    x = m + N(0, x_within_sd),
        index = beta x + z'delta + gamma m + N(0, 1|group_sigma), one draw for each group.

    A "gaussian" outcome is index + N(0, sigma); a "bernoulli" one is 1 with probability
    logistic(index). Exactly one term, x, must vary within groups. The rest, z, describe groups.
    `beta` holds the formula's terms and then gamma, as `x_mean`. `latent_mean` holds m.

    >>> import course_lib as cl
    >>> data = cl.simulate_group_confounding()
    >>> cl.bayes.latent_mundlak("y ~ x + z", data, "g", family="bernoulli").coords["term"]
    ('Intercept', 'x', 'z', 'x_mean')
    """
    require_choice("family", family, ["gaussian", "bernoulli"])
    design = make_design(formula, data, labels=[group])
    check_design(design)
    if family == "bernoulli" and not np.isin(design.y, [0, 1]).all():
        raise ValueError(f"A bernoulli outcome is 0 or 1, but {design.outcome} has other values.")
    least_squares(design.X, design.y).require_identified(design.terms)

    # One call gives both the codes and the labels, so the two cannot fall out of step.
    codes, labels = pd.factorize(design.sample.rows[group])
    require_groups(group, len(labels))
    X = side_by_side(design.X[:, 0], standardise(design.X[:, 1:]))
    n, (means, gaps) = np.bincount(codes), demean(X, codes)
    varying = np.flatnonzero(gaps.std(axis=0) > NEGLIGIBLE)
    if len(varying) != 1:
        raise ValueError(
            f"Exactly one term must vary within {group}, but these do: "
            f"{[design.terms[j] for j in varying]}. For several, give Bambi their observed means."
        )
    j = varying[0]
    terms = [*design.terms, f"{design.terms[j]}_mean"]
    if terms[-1] in design.terms:
        raise ValueError(f"The model supplies {terms[-1]} itself. Drop it from the formula.")
    group_terms = [*terms[:j], terms[-1], *terms[j + 1 : -1]]
    least_squares(means, n, noise=np.full(len(group_terms), NEGLIGIBLE)).require_identified(
        group_terms
    )

    centres, sds = design.X.mean(axis=0), design.X.std(axis=0)
    y_mean, y_sd = (design.y.mean(), design.y.std()) if family == "gaussian" else (0.0, 1.0)
    dim = f"{group}__factor_dim"
    kind = SummaryModel if family == "gaussian" else pm.Model
    with kind(coords={"term": terms, dim: labels.astype(str)}) as model:
        within = pm.HalfNormal("x_within_sd", sds[j]) / sds[j]
        between = pm.HalfNormal("x_between_sd", sds[j]) / sds[j]
        pi = pm.Normal("standardised_pi", 0, PRIOR_SD, shape=len(design.terms) - 1)
        predicted = pt.dot(np.delete(means, j, axis=1), pi)
        squares = gaps[:, j] @ gaps[:, j]
        shift, blend_sd = _shrink("x", n, means[:, j] - predicted, squares, between, within)
        blend = predicted + shift  # the expected m given x alone

        # The outcome sees only the sum of gamma * (m - blend) and the random intercept. Sampling
        # that sum, and splitting it afterwards, spares the sampler a narrow ridge.
        coef = pm.Normal("standardised_beta", 0, PRIOR_SD, dims="term")
        gamma, group_sd = coef[-1], pm.HalfNormal(f"1|{group}_sigma", y_sd) / y_sd
        total_sd = pt.sqrt((gamma * blend_sd) ** 2 + group_sd**2)
        index = pt.dot(means, coef[:-1]) + gamma * blend  # at the group's observed means
        offsets = pm.Normal("group_offset", dims=dim)
        if family == "gaussian":
            require_noise(design, group, codes)
            y_means, y_gaps = demean(standardise(design.y)[:, None], codes)
            (xx, xy), (_, unexplained) = summarise_rows(gaps[:, j], y_gaps)
            squares = (xy - coef[j] * xx) ** 2 + unexplained**2
            sigma = pm.HalfStudentT("sigma", nu=4, sigma=y_sd) / y_sd
            centre, scale = _shrink("y", n, y_means[:, 0] - index, squares, total_sd, sigma)
            total = centre + scale * offsets
            effects = gamma * (blend + centres[j] / sds[j]) + total  # gamma m + the intercept
            pm.Deterministic("group_effect", y_sd * effects, dims=dim)
            model.design, model.group_of_row = design, {"group_effect": codes}
        else:
            total = total_sd * offsets
            logit = (index + total)[codes] + coef[j] * gaps[:, j]
            pm.Bernoulli("y", logit_p=logit, observed=design.y)
        spread = blend_sd * group_sd / total_sd * pm.Normal("latent_offset", dims=dim)
        latent = blend + gamma * (blend_sd / total_sd) ** 2 * total + spread

        order = [*range(1, len(design.terms)), j]  # x_mean has the units of x
        beta = in_original_units(coef, centres[order], sds[order], y_mean, y_sd)
        pm.Deterministic("beta", beta, dims="term")
        pm.Deterministic("latent_mean", centres[j] + sds[j] * latent, dims=dim)
    return model


def _shrink(
    name: str,
    n: np.ndarray,
    means: TensorVariable,
    squares: TensorVariable,
    between: TensorVariable,
    within: TensorVariable,
) -> tuple[TensorVariable, TensorVariable]:
    """Add the likelihood of residuals that are N(0, between) by group plus N(0, within) by row.

    It needs only each group's mean, and the sum of squares around those means. Return the mean and
    standard deviation of each group's effect, given its residuals.
    """
    variance = between**2 + within**2 / n
    of_means = -(pt.log(variance) + means**2 / variance).sum() / 2
    of_spread = -(n - 1).sum() * pt.log(within) - squares / (2 * within**2)
    pm.Potential(f"{name}_likelihood", of_means + of_spread)
    reliability = between**2 / variance
    return reliability * means, within * pt.sqrt(reliability / n)
