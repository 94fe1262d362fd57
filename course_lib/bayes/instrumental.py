"""The joint model of an outcome and its endogenous regressor (chapter 11)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from course_lib.bayes.gaussian import integrate_out
from course_lib.bayes.scaling import check_design
from course_lib.core.checks import require_choice
from course_lib.core.design import Design
from course_lib.core.least_squares import side_by_side, summarise_rows
from course_lib.core.tolerances import rounding_error, typical_size
from course_lib.instruments.design import make_iv_design
from course_lib.instruments.stages import Stages, require_identified, two_stages

Priors = Mapping[str, tuple[float, float]]
PRIOR_SCALE = 2.5


def iv(
    formula: str,
    data: pd.DataFrame,
    *,
    priors: Priors | None = None,
    first_stage_priors: Priors | None = None,
    eta: float = 2.0,
    error_scale: float | None = None,
) -> pm.Model:
    """Build the model for "y ~ controls | x ~ instruments", with one endogenous regressor.

        x = (controls, instruments)' first_stage + v,    y = (controls, x)' beta + e

    The errors v and e are jointly normal, with standard deviations `sigma_first_stage` and
    `sigma`, and correlation `rho`. Its prior is LKJ(eta), and theirs are half-Cauchy with scales
    sd(x) and sd(y), or with `error_scale` for both. In each equation, with s = 2.5 sd(left side),
    a slope is N(0, s / sd(regressor)) and the left side at the regressors' means is N(its mean, s).
    To replace any of those, give `priors` or `first_stage_priors` as {term: (mean, sd)}.

    >>> import course_lib as cl
    >>> model = cl.bayes.iv("loggdp ~ 1 | risk ~ logmort0", cl.load("ajr"), priors={"risk": (0, 1)})
    >>> model.coords["term"], model.coords["first_stage_term"]
    (('Intercept', 'risk'), ('Intercept', 'logmort0'))
    """
    for name, value in {"eta": eta, "error_scale": error_scale}.items():
        if value is not None and not 0 < value < np.inf:
            raise ValueError(f"{name} must be a positive number, not {value}.")
    design = make_iv_design(formula, data)
    stages = two_stages(design)
    require_identified(design, stages)
    if len(design.endogenous) > 1:
        raise ValueError(f"Choose one endogenous regressor from {', '.join(design.endogenous)}.")
    x, y, W = design.X[:, 0], design.y, design.W
    terms = [*design.controls[:1], *design.endogenous, *design.controls[1:]]
    first_terms = [*design.controls, *design.instruments]
    regressors, exogenous = side_by_side(W[:, :1], x, W[:, 1:]), side_by_side(W, design.Z)
    check_design(Design(design.outcome, y, regressors, terms, design.sample))
    if typical_size(stages.first.residuals[:, 0]) <= rounding_error(x):
        raise ValueError(f"The instruments fit {terms[1]} exactly, so use a plain regression.")

    # Each equation's coefficients are mean + spread @ u, where u is standard normal a priori.
    # Apart from the effect's own u, which is second, all of them are integrated out.
    mean, spread = _normal_prior(y, regressors, terms, priors or {})
    mean_1, spread_1 = _normal_prior(x, exogenous, first_terms, first_stage_priors or {})
    summary = summarise_rows(exogenous, x, y)  # a few rows that stand in for them all
    A, summary_x, summary_y = summary[:, :-2], summary[:, -2], summary[:, -1]
    X = side_by_side(A[:, :1], summary_x, A[:, 1 : W.shape[1]])
    rest = np.delete(spread, 1, axis=1)
    first = np.column_stack([0 * X @ rest, A @ spread_1, summary_x - A @ mean_1])
    second = np.column_stack([X @ rest, 0 * A, summary_y - X @ mean])
    per_effect = np.column_stack([0 * first[:, 1:], X @ spread[:, 1]])

    start, width = _starting_range(stages, mean[1], spread[1, 1])
    x_sd, y_sd = x.std(), y.std()
    with pm.Model(coords={"term": terms, "first_stage_term": first_terms}) as model:
        u_effect = start + width * pm.Flat("effect_offset")
        pm.Potential("effect_prior", -(u_effect**2) / 2)
        v_sd = pm.HalfCauchy("sigma_first_stage", error_scale or x_sd)
        # Write e = shared * v + noise. The data pin down effect + shared and the noise even when
        # the instrument is weak, so those are sampled in place of sigma and rho.
        total = pm.Flat("effect_plus_shared") * y_sd / x_sd
        noise = pm.HalfFlat("noise") * y_sd
        shared = total - (mean[1] + spread[1, 1] * u_effect)
        sigma = pm.Deterministic("sigma", pt.sqrt((shared * v_sd) ** 2 + noise**2))
        pm.Deterministic("rho", shared * v_sd / sigma)
        lkj = 2 * (eta - 1) * pt.log(noise / sigma)  # the log of (1 - rho**2) ** (eta - 1)
        jacobian = pt.log(v_sd * noise / sigma**2)
        half_cauchy = -pt.log1p((sigma / (error_scale or y_sd)) ** 2)
        pm.Potential("covariance_prior", lkj + half_cauchy + jacobian)

        # Scaled so, v and the noise are independent with variance 1: one stacked regression.
        stacked = pt.concatenate(
            [first / v_sd, (second - u_effect * per_effect - shared * first) / noise]
        )
        pm.Potential("normalisation", -len(y) * pt.log(v_sd * noise))
        u = integrate_out(stacked.T @ stacked, first.shape[1] - 1)
        beta = mean + spread[:, 1] * u_effect + pt.dot(rest, u[: len(terms) - 1])
        pm.Deterministic("beta", beta, dims="term")
        first_stage = mean_1 + pt.dot(spread_1, u[len(terms) - 1 :])
        pm.Deterministic("first_stage", first_stage, dims="first_stage_term")
    return model


def _starting_range(stages: Stages, prior_mean: float, prior_sd: float) -> tuple[float, float]:
    """Say where chains should start, in prior standard deviations. This cannot alter the posterior.

    Far to one side of a sharp peak the likelihood rises again a little, and would trap a chain. So
    they start within two standard deviations of a normal compromise between 2SLS and the prior.
    """
    fit = stages.second
    trust = prior_sd**2 / (prior_sd**2 + fit.residuals.var() * fit.root[0] @ fit.root[0])
    return trust * (fit.coef[0] - prior_mean) / prior_sd, 2 * np.sqrt(1 - trust)


def _normal_prior(
    target: np.ndarray, X: np.ndarray, terms: list[str], chosen: Priors
) -> tuple[np.ndarray, np.ndarray]:
    """Return the prior mean of one equation's coefficients, and a root of their covariance."""
    regressors = X[:, 1:]
    mean = np.append(target.mean(), np.zeros(len(terms) - 1))
    sd = PRIOR_SCALE * target.std() / np.append(1, regressors.std(axis=0))
    for term, prior in chosen.items():
        require_choice("term", term, terms)
        if np.shape(prior) != (2,) or not np.isfinite(prior).all() or prior[1] <= 0:
            raise ValueError(f"Give the prior for {term} as (mean, positive sd), not {prior!r}.")
        mean[terms.index(term)], sd[terms.index(term)] = prior
    uncentre = np.eye(len(terms))
    if "Intercept" not in chosen:  # so its prior describes the left side at the regressors' means
        uncentre[0, 1:] = -regressors.mean(axis=0)
    return uncentre @ mean, uncentre * sd
