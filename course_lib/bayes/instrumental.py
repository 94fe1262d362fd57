"""The joint model of an outcome and its endogenous regressor (chapter 11)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from course_lib.bayes.gaussian import integrate_out
from course_lib.bayes.quantiles import by_quantiles
from course_lib.bayes.scaling import check_design
from course_lib.core.checks import require_choice
from course_lib.core.design import Design
from course_lib.core.least_squares import least_squares, side_by_side, summarise_rows
from course_lib.core.tolerances import rounding_error, typical_size
from course_lib.instruments.design import IVDesign, make_iv_design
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
    if design.effects:
        raise ValueError("This model cannot absorb effects. Put C(name) among the controls.")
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

    x_sd, y_sd = x.std(), y.std()
    v, y_residuals = stages.first.residuals.T
    on_v = least_squares(v[:, None], y_residuals)
    total_hat, noise_hat, v_hat = on_v.coef[0], on_v.residuals.std(), v.std()
    guess = _guess_posterior(design, stages, mean[1], spread[1, 1], eta, error_scale or y_sd)
    with pm.Model(coords={"term": terms, "first_stage_term": first_terms}) as model:
        # A weak instrument can give the effect a second peak, far from the first.
        u_effect = by_quantiles("effect_offset", *guess)
        pm.Potential("effect_prior", -(u_effect**2) / 2)
        # Write e = shared * v + noise. The data pin down effect + shared and the noise even when
        # the instrument is weak, so those are sampled in place of sigma and rho. Each is measured
        # in standard errors from its least-squares value, so that chains start near the answer.
        total = total_hat + noise_hat / v_hat * pm.Flat("effect_plus_shared") / np.sqrt(len(y))
        noise = noise_hat * pt.exp(pm.Flat("noise") / np.sqrt(2 * len(y)))
        v_sd = v_hat * pt.exp(pm.Flat("first_stage_noise") / np.sqrt(2 * len(y)))
        pm.Deterministic("sigma_first_stage", v_sd)
        shared = total - (mean[1] + spread[1, 1] * u_effect)
        sigma = pm.Deterministic("sigma", pt.sqrt((shared * v_sd) ** 2 + noise**2))
        pm.Deterministic("rho", shared * v_sd / sigma)
        lkj = 2 * (eta - 1) * pt.log(noise / sigma)  # the log of (1 - rho**2) ** (eta - 1)
        jacobian = 2 * pt.log(v_sd * noise / sigma)
        half_cauchy = -pt.log1p((sigma / (error_scale or y_sd)) ** 2)
        half_cauchy -= pt.log1p((v_sd / (error_scale or x_sd)) ** 2)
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


def _guess_posterior(
    design: IVDesign, stages: Stages, mean: float, sd: float, eta: float, error_scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a grid of effects, in prior standard deviations, and roughly their log posterior."""
    # The grid is finest at the normal compromise between 2SLS and the prior.
    fit = stages.second
    shrinkage = 1 / (1 + sd**2 / (fit.residuals.var() * fit.root[0] @ fit.root[0]))
    centre, width = (1 - shrinkage) * (fit.coef[0] - mean) / sd, np.sqrt(shrinkage) / 10
    u = centre + width * np.sinh(
        np.linspace(-1, 1, 100_001) * np.arcsinh((10 + abs(centre)) / width)
    )

    def variance(residuals: np.ndarray) -> np.ndarray:
        """Of y - b x at each b on the grid, given the residuals of x and y."""
        on_x, on_y = summarise_rows(residuals).T
        return ((on_y - np.outer(mean + sd * u, on_x)) ** 2).sum(axis=1) / len(residuals)

    # An effect is likely if the instruments explain little of y - b x. The rest is the priors.
    without = variance(least_squares(design.W, side_by_side(design.X, design.y)).residuals)
    with_them = variance(stages.first.residuals)
    log_likelihood = len(design.y) / 2 * np.log(with_them / without)
    log_likelihood -= len(design.instruments) / 2 * np.log(with_them)
    log_prior = -(u**2) / 2 - eta * np.log(with_them) - np.log1p(with_them / error_scale**2)
    return u, log_likelihood + log_prior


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
