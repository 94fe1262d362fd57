"""The counterexample, its batched estimators, and the mean-group remedy."""

import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf

import course_lib as cl
from course_lib.simulations.counterexample import Counterexample, Regressor

VALUES = ["estimate", "conf_low", "conf_high"]


@pytest.mark.parametrize("fe_limit", [-0.54, -0.25, 0.0, 0.36, 0.68])
def test_solver_finds_the_solution_that_algebra_gives(fe_limit):
    ratio = fe_limit + 0.25
    move = 29 * (1 - ratio) / (1 + ratio)
    by_algebra = (3, 3, np.sqrt(10), np.sqrt(17), (27 - move) / (2 * np.sqrt(170)))
    np.testing.assert_allclose(cl.solve_counterexample(fe_limit).minus, by_algebra, atol=1e-9)


@pytest.mark.parametrize("fe_limit", [-0.6, 0.7, 5])
def test_an_unreachable_limit_is_refused(fe_limit):
    with pytest.raises(ValueError, match="No correlation"):
        cl.solve_counterexample(fe_limit)


def test_limits_hold_in_a_world_where_both_estimators_are_biased():
    world = Counterexample(Regressor(1, -2, 1, 2, 0.4), Regressor(0.5, 1, 3, 1, -0.3), effect=0.1)
    x, y = (values[:, 0] for values in world.draw(seed=0, reps=1, n_units=1_000_000))
    dx, dy = x[1] - x[0], y[1] - y[0]
    found = {"pooled": (x * y).sum() / (x * x).sum(), "fixed_effects": dx @ dy / (dx @ dx)}
    assert found == pytest.approx(world.limits(), abs=0.006)


def test_pooled_is_right_and_fixed_effects_has_the_wrong_sign():
    draws = cl.sign_flip_study(n_units=[200, 500], reps=20_000)
    summary = cl.summarise_draws(draws, truth=-0.25)
    for size in (200, 500):
        pooled, fixed = summary.loc[size, "pooled"], summary.loc[size, "fixed_effects"]
        assert fixed["wrong_sign"] >= 0.999
        # A ratio has a bias of order 1/N, besides the Monte Carlo error.
        assert abs(pooled["bias"]) < 3 * pooled["bias_mcse"] + 1 / size
        assert abs(fixed["mean"] - 0.36) < 3 * fixed["bias_mcse"] + 2 / size
        assert pooled["coverage"] == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("n_units", [3, 40, 500])
def test_batched_estimates_and_intervals_equal_pyfixest(n_units):
    draws = cl.sign_flip_study(n_units, reps=3)
    x, y = cl.solve_counterexample().draw(draws["seed"][0], reps=3, n_units=n_units)
    for rep, ours in draws.groupby("rep"):
        unit = np.tile(np.arange(n_units), 2)
        data = pd.DataFrame({"unit": unit, "x": x[:, rep].ravel(), "y": y[:, rep].ravel()})
        fits = [
            pf.feols("y ~ x", data, drop_intercept=True, vcov={"CRV1": "unit"}),
            pf.feols("y ~ x | unit", data, vcov={"CRV1": "unit"}),
        ]
        theirs = [[fit.coef()["x"], *fit.confint().loc["x"]] for fit in fits]
        np.testing.assert_allclose(ours[VALUES], theirs, rtol=0, atol=1e-8)


def test_one_panel_is_a_batch_of_one_and_its_unit_weights_give_fixed_effects():
    draw = cl.sign_flip_study(n_units=300, reps=1).set_index("estimator").loc["fixed_effects"]
    data = cl.simulate_sign_flip(300, seed=draw["seed"])
    units = cl.regression_weights(data, outcome="y", treatment="x", by="unit")
    assert units["weight"] @ units["effect"] == pytest.approx(draw["estimate"], abs=1e-12)
    noise = data["y"] - (data["true_slope"] + 0.25) - data["true_slope"] * data["x"]
    assert noise.std() == pytest.approx(1, abs=0.1)
    assert data.attrs["truth"]["average_effect"] == -0.25


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(3)
    data = pd.DataFrame({"id": np.repeat(np.arange(30), rng.integers(4, 9, 30))})
    data["x"], data["w"] = rng.normal(size=(2, len(data)))
    return data.assign(y=data["id"] * (1 + data["x"] / 10) + rng.normal(size=len(data)))


def test_mean_group_equals_a_loop_of_statsmodels_fits(panel):
    slopes = panel.groupby("id").apply(lambda rows: smf.ols("y ~ x + w", rows).fit().params[1:])
    fit = cl.mean_group("y ~ x + w", panel, unit="id")
    np.testing.assert_allclose(fit.slopes, slopes, atol=1e-10)
    np.testing.assert_allclose(fit.params, slopes.mean(), atol=1e-10)
    np.testing.assert_allclose(fit.bse, slopes.sem(), atol=1e-10)
    assert fit.df == 29


def test_mean_group_on_untidy_data(panel):
    extra = pd.DataFrame(
        {
            "id": [90, 91, 91, 91, 92, 92, 92, 0, None],  # one row; a stayer; x = w; missing values
            "x": [1, 0.1, 0.1, 0.1, 1, 2, 4, None, 1],
            "w": [1, 1, 2, 3, 1, 2, 4, 1, 1],
            "y": 1.0,
        }
    )
    data = pd.concat([panel, extra]).sample(frac=1, random_state=0)
    data = data.assign(x=(data["x"] + 1e5).astype("Float64"), w=data["w"] * 1e-9)
    data["id"] = pd.Categorical(data["id"], categories=np.arange(100.0))
    data = data.rename(columns={"x": "dosé mg", "id": "firm id"})
    before = data.copy()
    fit = cl.mean_group("y ~ `dosé mg` + w", data, unit="firm id")
    clean = cl.mean_group("y ~ x + w", panel, unit="id")
    np.testing.assert_allclose(fit.params, clean.params * [1, 1e9], rtol=1e-7)
    assert fit.dropped["no slope within the unit"] == 7 and sum(fit.dropped.values()) == 9
    assert "30 of 33 units" in repr(fit)
    pd.testing.assert_frame_equal(data, before)


def test_trimming_drops_the_smallest_movers_and_recovers_their_average():
    data = cl.simulate_sign_flip(100_000, seed=1)
    move = data.groupby("unit")["x"].std()
    fit = cl.mean_group("y ~ x", data, unit="unit", trim=0.2)
    assert set(fit.slopes.index) == set(move.nlargest(80_000).index)
    movers_truth = data.groupby("unit")["true_slope"].first()[fit.slopes.index].mean()
    assert abs(fit.params["x"] - movers_truth) < 3 * fit.bse["x"] < abs(movers_truth + 0.25)


def test_trimming_treats_tied_units_alike():
    men = cl.load("wagepan")
    fits = [
        cl.mean_group("lwage ~ union", data, unit="nr", trim=0.6)
        for data in (men, men.assign(nr=-men["nr"]).sample(frac=1, random_state=0))
    ]
    assert set(fits[0].slopes.index) == set(-fits[1].slopes.index) and fits[0].dropped["trimmed"]


@pytest.mark.parametrize(
    ("formula", "trim", "message"),
    [
        ("lwage ~ educ", 0, "slopes of educ can be estimated in 0"),
        ("lwage ~ exper + year", 0.1, "exper, year can be estimated in 0"),
        ("lwage ~ 0 + union", 0, "needs an intercept"),
        ("lwage ~ 1", 0, "needs an intercept and a slope"),
        ("lwage ~ union", 10, "share of the units"),
    ],
)
def test_mean_group_refuses(formula, trim, message):
    with pytest.raises(ValueError, match=message):
        cl.mean_group(formula, cl.load("wagepan"), unit="nr", trim=trim)
