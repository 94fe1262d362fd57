"""bayes.linear against Bambi on the rows, and against the density written out in full."""

import arviz as az
import bambi as bmb
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import course_lib as cl

FORMULA = "y ~ x + d + (1|g) + (1|h)"


@pytest.fixture(scope="module")
def data():
    """Unbalanced, crossed, far from zero, and small enough for the priors to matter."""
    rng = np.random.default_rng(0)
    g, h = rng.integers(25, size=120), rng.integers(12, size=120)
    x, d = rng.normal(50, 10, 120), rng.integers(2, size=120)
    y = 100 + 0.3 * x + 2 * d + rng.normal(0, 2, 25)[g] + rng.normal(0, 2, 12)[h]
    return pd.DataFrame({"y": rng.normal(y, 3), "x": x, "d": d, "g": g, "h": h})


@pytest.fixture(scope="module")
def fitted(data):
    model = cl.bayes.linear(FORMULA, data, prior_scale=0.3)
    return model, cl.bayes.sample(model, seed=1)


@pytest.fixture(scope="module")
def on_rows(data):
    s = 0.3 * data["y"].std(ddof=0)
    group = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=s))
    priors = {name: bmb.Prior("Normal", mu=0, sigma=s / data[name].std(ddof=0)) for name in "xd"}
    priors["Intercept"] = bmb.Prior("Normal", mu=data["y"].mean(), sigma=s)
    priors["sigma"] = bmb.Prior("HalfStudentT", nu=4, sigma=data["y"].std(ddof=0))
    model = bmb.Model(FORMULA, data, priors=priors | {"1|g": group, "1|h": group})
    return model, cl.bayes.sample(model, seed=1, draws=2000)


def test_the_posterior_is_bambis(fitted, on_rows):
    terms = ["Intercept", "x", "d", "sigma", "1|g_sigma", "1|h_sigma"]
    terms += [f"1|g[{g}]" for g in (0, 7, 24)] + [f"1|h[{h}]" for h in (0, 5, 11)]
    table = cl.tabulate_estimates({"ours": fitted[1], "bambi": on_rows[1]}, terms, alpha=0.32)
    ours, theirs = table.xs("ours", level="model"), table.xs("bambi", level="model")
    sd = (theirs["conf_high"] - theirs["conf_low"]) / 2
    # With 2,000 effective draws each, the error of a gap in these quantiles is about 0.05 SD.
    assert (ours - theirs).abs().div(sd, axis=0).to_numpy().max() < 0.2


def test_loo_is_bambis(fitted, on_rows):
    for model, fit in (fitted, on_rows):
        model.compute_log_likelihood(fit)
    ours, theirs = (az.loo(fit, pointwise=True).elpd_i.values for _, fit in (fitted, on_rows))
    assert ours == pytest.approx(theirs, rel=0.03)


def test_predictions_have_the_posteriors_spread(fitted, data):
    model, fit = fitted
    model.predict(fit, seed=0)
    errors = fit.posterior_predictive["y"] - fit.observed_data["y"]
    # A replicate and the real outcome each carry one dose of noise.
    sigma = fit.posterior["sigma"].values.mean()
    assert errors.values.std() == pytest.approx(np.sqrt(2) * sigma, rel=0.03)


@pytest.mark.parametrize("groups", ["", "g", "gh"])
def test_the_likelihood_is_that_of_the_rows(data, groups):
    model = cl.bayes.linear("y ~ x + d" + "".join(f" + (1|{g})" for g in groups), data)
    logp = model.compile_fn(
        model.potentiallogp, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    X = np.column_stack([np.ones(len(data)), stats.zscore(data[["x", "d"]])])
    gaps = []
    for sigma, *sds in np.random.default_rng(0).uniform(0.5, 5, (3, 3)):
        point = model.initial_point() | {"sigma_log__": np.log(sigma)}
        cov = sigma**2 * np.eye(len(data)) + 2.5**2 * data["y"].var(ddof=0) * X @ X.T
        for g, sd in zip(groups, sds, strict=False):
            point[f"1|{g}_sigma_log__"] = np.log(sd)
            cov += sd**2 * np.equal.outer(data[g].to_numpy(), data[g].to_numpy())
        exact = stats.multivariate_normal(cov=cov).logpdf(data["y"] - data["y"].mean())
        gaps.append(logp(point) - exact)
    assert np.ptp(gaps) < 1e-8  # equal but for a constant


def test_with_flat_priors_the_coefficients_are_those_of_ols(data):
    ols = smf.ols("y ~ x * d", data).fit()
    model = cl.bayes.linear("y ~ x * d", data, prior_scale=1e6)
    beta = model["beta"].eval
    given = {model["sigma"]: np.sqrt(ols.scale)}
    centre, *steps = (
        beta(given | {model["beta_offset"]: offset}, mode="FAST_COMPILE")
        for offset in np.vstack([np.zeros(4), np.eye(4)])
    )
    assert centre == pytest.approx(ols.params.to_numpy())
    assert (steps - centre).T @ (steps - centre) == pytest.approx(ols.cov_params().to_numpy())


def test_untidy_data_are_read_and_missing_rows_reported(data):
    untidy = data.assign(**{"school id": "s" + data["h"].astype(str), "d": data["d"] == 1})
    untidy.loc[3, "school id"] = None
    with pytest.warns(UserWarning, match=r"1 \(missing school id\)"):
        model = cl.bayes.linear("y ~ (1 | `school id`) + d + (1|h:d)", untidy.set_index("g"))
    assert model.coords["term"] == ("Intercept", "d")
    assert model.coords["h:d__factor_dim"][:2] == ("0:False", "0:True")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + I(2 * x)", "collinear"),
        ("y ~ C(g) + (1|g)", "account for g exactly"),
        ("y ~ (1|one)", "'one' has only one group"),
        ("y ~ y_again", "account for y exactly"),
        ("y ~ (1|g) + (1|copy)", "copy makes the same groups as g"),
        ("y ~ (1|x)", "rows themselves"),
        ("y ~ (x|g)", "Only intercepts"),
        ("y ~ (1|g/h)", "Only intercepts"),
        ("y ~ 0 + x", "intercept"),
        ("one ~ x", "never varies"),
    ],
)
def test_what_cannot_be_fitted_is_refused(data, formula, message):
    with pytest.raises(ValueError, match=message):
        cl.bayes.linear(formula, data.assign(one=1, copy=-data["g"], y_again=data["y"] + 1))
