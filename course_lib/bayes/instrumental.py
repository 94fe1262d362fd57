"""The joint model of an outcome and its endogenous regressor (chapter 11)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from course_lib.bayes.gaussian import integrate_out
from course_lib.bayes.scaling import check_design
from course_lib.formulas import Design
from course_lib.inputs import require_choice
from course_lib.instruments.design import NEGLIGIBLE, IVDesign, make_iv_design
from course_lib.instruments.estimator import fit_design
from course_lib.variance import Variance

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
    >>> model = iv("loggdp ~ 1 | risk ~ logmort0", cl.load("ajr"), priors={"risk": (0, 1)})
    >>> model.coords["term"], model.coords["first_stage_term"]
    (('Intercept', 'risk'), ('Intercept', 'logmort0'))
    """
    for name, value in {"eta": eta, "error_scale": error_scale}.items():
        if value is not None and not 0 < value < np.inf:
            raise ValueError(f"{name} must be a positive number, not {value}.")
    design = make_iv_design(formula, data)
    names, triangle, x = design.names, design.triangle, design.x.start
    outer, inner = design.regressors, list(range(design.z.stop))
    terms = [names[i] for i in outer]
    y = design.columns[:, -1]
    check_design(Design(names[-1], y, design.columns[:, outer], terms, design.sample))
    if len(names[design.x]) > 1:
        raise ValueError(f"Choose one endogenous regressor from {', '.join(names[design.x])}.")
    if np.linalg.norm(design.shares(slice(design.z.stop, None))) < NEGLIGIBLE:
        raise ValueError(f"The instruments fit {names[x]} exactly, so use a plain regression.")

    # Each equation's coefficients are mean + spread @ u, where u is standard normal a priori.
    # Apart from the effect's own u, which is second, all of them are integrated out.
    mean, spread = _normal_prior(design, -1, outer, priors or {})
    mean_1, spread_1 = _normal_prior(design, x, inner, first_stage_priors or {})
    X, A = triangle[:, outer], triangle[:, inner]
    rest = np.delete(spread, 1, axis=1)
    first = np.column_stack([0 * X @ rest, A @ spread_1, triangle[:, x] - A @ mean_1])
    second = np.column_stack([X @ rest, 0 * A, triangle[:, -1] - X @ mean])
    per_effect = np.column_stack([0 * first[:, 1:], X @ spread[:, 1]])

    start, width = _starting_range(design, mean[1], spread[1, 1])
    x_sd, y_sd = design.columns[:, x].std(), y.std()
    with pm.Model(coords={"term": terms, "first_stage_term": names[:x]}) as model:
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
        beta = mean + spread[:, 1] * u_effect + pt.dot(rest, u[: len(outer) - 1])
        pm.Deterministic("beta", beta, dims="term")
        first_stage = mean_1 + pt.dot(spread_1, u[len(outer) - 1 :])
        pm.Deterministic("first_stage", first_stage, dims="first_stage_term")
    return model


def _starting_range(design: IVDesign, prior_mean: float, prior_sd: float) -> tuple[float, float]:
    """Say where chains should start, in prior standard deviations. This cannot alter the posterior.

    Far to one side of a sharp peak the likelihood rises again a little, and would trap a chain. So
    they start within two standard deviations of a normal compromise between 2SLS and the prior.
    """
    fit = fit_design(design, "2sls", Variance("iid", len(design.columns)))
    trust = prior_sd**2 / (prior_sd**2 + fit.cov[1, 1])
    return trust * (fit.params.iloc[1] - prior_mean) / prior_sd, 2 * np.sqrt(1 - trust)


def _normal_prior(
    design: IVDesign, left: int, right: Sequence[int], chosen: Priors
) -> tuple[np.ndarray, np.ndarray]:
    """Return the prior mean of one equation's coefficients, and a root of their covariance."""
    terms = [design.names[i] for i in right]
    target, regressors = design.columns[:, left], design.columns[:, right[1:]]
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
