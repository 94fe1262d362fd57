"""The sampler's checks, and the posterior ICC."""

import logging

import arviz as az
import bambi as bmb
import numpy as np
import pymc as pm
import pytest

import course_lib as cl
from course_lib.bayes.sampling import _require_convergence


def as_fit(diverging=0, **draws):
    flags = np.zeros(next(iter(draws.values())).shape[:2], dtype=bool)
    flags.flat[:diverging] = True
    return az.from_dict({"posterior": draws, "sample_stats": {"diverging": flags}})


def noise(*shape):
    return np.random.default_rng(0).normal(size=(4, 1000, *shape))


def test_a_known_posterior_is_recovered_and_a_failed_fit_is_kept():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 1), 1, observed=[1.0, 2.0, 3.0])
    draws = cl.bayes.sample(model, seed=1).posterior["mu"]
    assert (draws.mean(), draws.std()) == pytest.approx((1.5, 0.5), abs=0.05)

    with pytest.raises(cl.bayes.ConvergenceError, match="bulk ESS is .* for mu") as failure:
        cl.bayes.sample(model, seed=1, draws=20)
    kept = cl.bayes.sample(model, seed=1, draws=20, check=False)
    assert kept.posterior["mu"].equals(failure.value.fit.posterior["mu"])


def test_a_bambi_model_is_sampled_in_silence(capfd, caplog):
    caplog.set_level(logging.INFO)
    model = bmb.Model("y ~ x", cl.simulate_group_confounding(5, 100), family="bernoulli")
    fit = cl.bayes.sample(model, seed=1)
    assert cl.bayes.convergence(fit)["min_ess_bulk"] >= 400
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_one_stray_chain_in_one_element_is_found():
    beta = noise(3)
    beta[0, :, 2] += 0.5
    with pytest.raises(cl.bayes.ConvergenceError, match="R-hat is .* for beta"):
        _require_convergence(as_fit(alpha=noise(), beta=beta))


def test_one_divergence_fails():
    with pytest.raises(cl.bayes.ConvergenceError, match="1 transitions diverged"):
        _require_convergence(as_fit(diverging=1, alpha=noise()))


def test_stuck_chains_fail_but_a_constant_does_not():
    assert cl.bayes.convergence(as_fit(a=noise(), one=np.ones((4, 1000))))["max_r_hat"] < 1.01
    with pytest.raises(cl.bayes.ConvergenceError, match="stuck"):
        _require_convergence(as_fit(a=noise(), stuck=np.ones((4, 1000)) * np.c_[1:5]))


def test_icc_counts_each_variance_once():
    one = np.ones((2, 5))
    fit = as_fit(**{"1|school_sigma": one, "1|class_sigma": 2 * one, "sigma": 3 * one})
    assert np.allclose(cl.bayes.icc(fit, ["school", "class"]), [1 / 14, 5 / 14])
    assert np.allclose(cl.bayes.icc(fit, "school"), 1 / 14)
    with pytest.raises(ValueError, match="school, class"):
        cl.bayes.icc(fit, "town")


def test_icc_of_a_logistic_model_needs_its_residual_sd():
    fit = as_fit(**{"1|g_sigma": np.ones((2, 5))})
    assert np.allclose(cl.bayes.icc(fit, "g", residual_sd=2), 0.2)
    with pytest.raises(ValueError, match="residual_sd"):
        cl.bayes.icc(fit, "g")
