"""The latent Mundlak model, against a simulated truth."""

import numpy as np
import pytest
from scipy import stats

import course_lib as cl


@pytest.mark.parametrize(
    ("seed", "family", "confounding"),
    [(1, "gaussian", 2.0), (2, "gaussian", -1.5), (3, "bernoulli", 0.5)],
)
def test_the_truth_is_recovered(seed, family, confounding):
    outcome = "linear" if family == "gaussian" else family
    data = cl.simulate_group_confounding(
        150, 900, outcome=outcome, confounding=confounding, seed=seed
    )
    truth = data.attrs["truth"]
    model = cl.bayes.latent_mundlak("y ~ x + z", data, "g", family=family)
    fit = cl.bayes.sample(model, seed=seed, draws=1500)
    posterior = fit.posterior

    beta = posterior["beta"].values.reshape(-1, 4)
    wanted = [truth[term] for term in ("Intercept", "x", "z", "u")]
    assert (np.abs(beta.mean(axis=0) - wanted) < 3 * beta.std(axis=0)).all()
    assert beta.std(axis=0).max() < 0.3

    # The groups first appear out of order, so this fails if labels and draws are out of step.
    u = data.groupby(data["g"].astype(str))["u"].first()
    latent = posterior["latent_mean"].sel(g__factor_dim=u.index.to_numpy()).values
    low, high = np.quantile(latent, [0.05, 0.95], axis=(0, 1))
    assert 0.8 < u.between(low, high).mean() < 0.98

    if family == "gaussian":  # a replicate and the real outcome each carry one dose of noise
        model.predict(fit, seed=0)
        errors = (fit.posterior_predictive["y"] - fit.observed_data["y"]).values
        assert abs(errors.mean()) < 0.02
        assert errors.std() == pytest.approx(np.sqrt(2) * posterior["sigma"].values.mean(), 0.03)


def test_the_normal_likelihood_is_that_of_the_rows():
    data = cl.simulate_group_confounding(6, 25, outcome="linear")
    model = cl.bayes.latent_mundlak("y ~ x + z", data, "g")
    logp = model.compile_fn(
        model.potentiallogp, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    x, z, y = stats.zscore(data[["x", "z", "y"]]).T
    same, each = np.equal.outer(data["g"].to_numpy(), data["g"].to_numpy()), np.eye(len(data))
    units = data[["x", "x", "y", "y"]].std(ddof=0).to_numpy()
    names = [f"{name}_log__" for name in ("x_between_sd", "x_within_sd", "1|g_sigma", "sigma")]
    rng, gaps = np.random.default_rng(0), []
    for _ in range(3):
        pi, beta, sds = rng.normal(size=2), rng.normal(size=4), rng.uniform(0.3, 2, 4)
        point = model.initial_point() | dict(zip(names, np.log(sds * units), strict=True))
        point |= {"standardised_pi": pi, "standardised_beta": beta}
        # x, and what y has left after its own terms, share the group's true mean m.
        m, gamma = pi[0] + pi[1] * z, beta[3]
        left = y - beta[0] - beta[1] * x - beta[2] * z
        shared = sds[0] ** 2 * np.outer([1, gamma], [1, gamma]) + np.diag([0, sds[2] ** 2])
        cov = np.kron(shared, same) + np.kron(np.diag(sds[[1, 3]] ** 2), each)
        exact = stats.multivariate_normal(np.append(m, gamma * m), cov).logpdf(np.append(x, left))
        gaps.append(logp(point) - exact)
    assert np.ptp(gaps) < 1e-8  # equal but for a constant


def test_relabelling_the_groups_changes_nothing():
    data = cl.simulate_group_confounding(8, 60, outcome="linear")
    new_label = dict(enumerate("hcafbged"))
    first = cl.bayes.latent_mundlak("y ~ x + z", data, "g")
    second = cl.bayes.latent_mundlak("y ~ x + z", data.assign(g=data["g"].map(new_label)), "g")
    labels = [new_label[int(label)] for label in first.coords["g__factor_dim"]]
    assert labels == list(second.coords["g__factor_dim"])

    rng = np.random.default_rng(0)
    point = {name: rng.normal(size=v.shape) for name, v in first.initial_point().items()}
    one, other = (model.compile_logp(mode="FAST_COMPILE")(point) for model in (first, second))
    assert np.isfinite(one) and one == other


@pytest.mark.parametrize(
    ("formula", "family", "message"),
    [
        ("y ~ z", "gaussian", "Exactly one term"),
        ("y ~ x + I(x**2)", "gaussian", "Exactly one term"),
        ("y ~ x + z + C(g)", "gaussian", "collinear"),
        ("y ~ x + average", "gaussian", "collinear.*x_mean, average"),
        ("y ~ I(x - average)", "gaussian", r"collinear.*I\(x - average\)_mean"),
        ("y ~ x + x_mean", "gaussian", "supplies x_mean itself"),
        ("y ~ x", "bernoulli", "0 or 1"),
        ("y ~ x", "poisson", "Choose from"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, family, message):
    data = cl.simulate_group_confounding(8, 60, outcome="linear")
    data["x_mean"] = data["average"] = data.groupby("g")["x"].transform("mean")
    with pytest.raises(ValueError, match=message):
        cl.bayes.latent_mundlak(formula, data, "g", family=family)
