import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference_data import dataset, reference
from scipy import stats

import course_lib as cl

REFERENCE = reference("mundlak")
WAGES = "lwage ~ exper + expersq + married + union + educ + black + hisp"
NO_EXPER = WAGES.replace("exper + ", "")


def simulate(seed, units=30, periods=6, keep=0.7, confounding=1.0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"id": np.repeat(range(units), periods), "t": [*range(periods)] * units})
    u, z = rng.normal(size=(2, units))[:, rows.id]
    shock = rng.normal(size=periods)[rows.t]
    x, w, noise = rng.normal(size=(3, len(rows)))
    x = x + confounding * u + rng.normal(size=units)[rows.id] + rows.t / 2
    rows = rows.assign(x=x, w=w, z=z, y=2 * x - w + 0.5 * z + u + noise, shock=shock)
    return rows[rng.random(len(rows)) < keep].reset_index(drop=True)


def raw_errors(fit, n_terms):
    """Undo the small-sample factor, which depends on how the terms are counted."""
    clusters = fit.df + 1
    return fit.bse / np.sqrt(clusters / (clusters - 1) * (fit.nobs - 1) / (fit.nobs - n_terms))


@pytest.mark.parametrize(
    ("name", "formula", "group"),
    [
        ("wagepan_mundlak_pooled", WAGES, "nr"),
        ("wagepan_mundlak_re", WAGES, "nr"),  # in a balanced panel, GLS changes nothing
        ("wagepan_years_mundlak_pooled", NO_EXPER + " + C(year)", "nr"),
        ("hsb_mundlak_pooled", "mathach ~ ses", "school"),
    ],
)
def test_matches_the_mundlak_regression_in_r(name, formula, group):
    fit = cl.mundlak(formula, dataset(REFERENCE[name]["dataset"]), group)
    expected = REFERENCE[name]["values"]
    assert fit.nobs == expected["n"]
    assert_allclose(fit.params, list(expected["coef"].values()), rtol=1e-8)
    assert_allclose(fit.bse, list(expected["se_cluster"].values()), rtol=1e-8)


@pytest.mark.parametrize(
    "name", [name for name in REFERENCE if "|" in REFERENCE[name]["spec"].get("formula", "")]
)
def test_matches_fixed_effects_in_r(name):
    entry = REFERENCE[name]
    formula, effects = entry["spec"]["formula"].split("|")
    data, effects = dataset(entry["dataset"]), effects.replace("+", " ").split()
    fit = cl.mundlak(formula, data, *effects, cluster=entry["spec"]["cluster"])
    expected = pd.DataFrame({key: entry["values"][key] for key in ["coef", "se_cluster_raw"]})
    n_terms = 2 * len(expected) + (data[effects[1]].nunique() if effects[1:] else 1)
    assert_allclose(fit.params[expected.index], expected["coef"], rtol=1e-8)
    assert_allclose(raw_errors(fit, n_terms)[expected.index], expected["se_cluster_raw"], rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "formula", "time"),
    [
        ("wagepan_mundlak_test", WAGES, None),
        ("wagepan_years_mundlak_test", NO_EXPER + " + C(year)", None),
        ("wagepan_years_mundlak_test", NO_EXPER, "year"),
    ],
)
def test_matches_the_wald_test_in_r(name, formula, time):
    found = cl.mundlak(formula, dataset("wagepan"), "nr", time).diagnostics
    expected = REFERENCE[name]["values"]
    assert found["mundlak_df"] == expected["df"]
    assert_allclose(found["mundlak_chi2"], expected["chisq"], rtol=1e-8)
    assert_allclose(stats.chi2.sf(found["mundlak_chi2"], expected["df"]), expected["p_chisq"], 1e-6)
    assert expected["p_chisq"] < found["mundlak_p"] < 0.001  # R takes the covariance as known


def test_slope_plus_mean_is_the_between_slope_in_r():
    params = cl.mundlak(WAGES, dataset("wagepan"), "nr").params
    between = params.groupby(params.index.str.removesuffix("_mean"), sort=False).sum()
    assert_allclose(between, list(REFERENCE["wagepan_between"]["values"]["coef"].values()), 1e-8)


def test_balanced_two_way_coefficients_are_those_of_plain_means_in_r():
    fit = cl.mundlak("dep_var ~ treat", dataset("df_het"), "unit", "year", cluster="state")
    assert list(fit.params.index) == ["Intercept", "treat", "treat_mean", "treat_time_mean"]
    expected = REFERENCE["df_het_two_way_mundlak"]["values"]["coef"]
    assert_allclose(fit.params, list(expected.values()), rtol=1e-8)


@given(
    seed=st.integers(0, 10**6),
    keep=st.sampled_from([0.5, 0.8, 1.0]),
    right=st.sampled_from(["x", "x * w", "x + x:z", "x + C(t)"]),
    time=st.sampled_from([None, "t"]),
)
def test_equals_dummies_when_unbalanced_and_incomplete(seed, keep, right, time):
    rows = simulate(seed, keep=keep)
    rows.loc[::11, "y"] = np.nan
    fit = cl.mundlak(f"y ~ {right} + z", rows, "id", time)
    used = rows.dropna()
    dummies = smf.ols(f"y ~ {right} + C(id)" + " + C(t)" * bool(time), used).fit(
        cov_type="cluster", cov_kwds={"groups": used.id, "use_correction": False}
    )
    slopes = [term for term in ["x", "w", "x:w", "x:z"] if term in fit.params]
    assert_allclose(fit.params[slopes], dummies.params[slopes], rtol=0, atol=1e-9)
    assert 1 < (fit.bse[slopes] / dummies.bse[slopes]).min() < 1.2  # the small-sample factor
    assert np.ptp(fit.bse[slopes] / dummies.bse[slopes]) < 1e-8
    assert "z_mean" not in fit.params and fit.nobs == len(used)


@pytest.mark.parametrize("eras", [1, 3])  # no unit is seen in two eras
def test_period_shocks_change_neither_estimates_nor_errors(eras):
    rows = simulate(1, keep=0.6)
    rows = rows.assign(t=rows.t + 10 * (rows.id % eras), shock=rows.shock + rows.id % eras)
    calm, shaken = (
        cl.mundlak("y ~ x + z", rows.assign(y=rows.y + size * rows.shock), "id", "t").tidy()
        for size in (0, 50)
    )
    assert_allclose(shaken.loc[["x", "z", "x_mean"]], calm.loc[["x", "z", "x_mean"]], atol=1e-9)


@pytest.mark.parametrize("shape", ["rotating", "disconnected"])
def test_two_way_is_exact_in_thinly_linked_panels(shape):
    rows = simulate(2, units=120, periods=3, keep=1)
    rows["t"] += rows.id if shape == "rotating" else 3 * (rows.id % 4)
    dummies = smf.ols("y ~ x + w + C(id) + C(t)", rows)
    expected = np.linalg.lstsq(dummies.exog, dummies.endog)[0][-2:]
    assert_allclose(cl.mundlak("y ~ x + w", rows, "id", "t").params[["x", "w"]], expected, 1e-8)


def test_intervals_cover_the_truth_and_the_test_has_its_size():
    fits = [
        cl.mundlak("y ~ x + w + z", simulate(seed, units=200, confounding=0), "id")
        for seed in range(200)
    ]
    covered = np.mean([abs(fit.params["x"] - 2) < 1.97 * fit.bse["x"] for fit in fits])
    rejected = np.mean([fit.diagnostics["mundlak_p"] < 0.05 for fit in fits])
    assert 0.90 < covered < 0.995 and 0.005 < rejected < 0.10  # three Monte Carlo errors
    confounded = cl.mundlak("y ~ x + w + z", simulate(0, units=2000), "id")
    assert confounded.diagnostics["mundlak_p"] < 1e-10
    assert (abs(confounded.params - pd.Series({"x": 2, "w": -1, "z": 0.5})).dropna() < 0.06).all()


@pytest.mark.parametrize("time", [None, "année"])
def test_storage_names_scale_and_order_change_nothing(time):
    rows = simulate(3).rename(columns={"t": "année", "id": "unit id"})
    untidy = rows.assign(x=rows.x + 1e8, w=rows.w * 1e-9).astype(
        {"x": "Float64", "y": "double[pyarrow]", "unit id": pd.CategoricalDtype(range(-1, 40))}
    )
    untidy["année"] = pd.to_datetime(rows["année"], unit="D")
    untidy = untidy.sample(frac=1, random_state=0).set_axis([0] * len(rows))
    before = untidy.copy()
    ours, plain = (cl.mundlak("y ~ x + w + z", data, "unit id", time) for data in (untidy, rows))
    terms = ["x", "z", "x_mean"]
    assert_allclose(ours.tidy().loc[terms], plain.tidy().loc[terms], rtol=1e-5, atol=1e-7)
    assert_allclose(ours.diagnostics["mundlak_chi2"], plain.diagnostics["mundlak_chi2"], 1e-5)
    pd.testing.assert_frame_equal(untidy, before)


def test_display_says_what_is_not_a_within_slope():
    rows = simulate(4)
    rows["centred"] = rows.w - rows.groupby("id").w.transform("mean")
    rows.loc[rows.id == 0, "y"] = np.nan
    text = repr(cl.mundlak("y ~ x + centred + z + shock", rows, "id", "t"))
    for part in ["by id (29 clusters)", "(missing y)", "confounding: z.", "confounding: shock."]:
        assert part in text
    assert cl.mundlak("y ~ centred", rows, "id").diagnostics["redundant_means"] == ["centred_mean"]
    only_between = cl.mundlak("y ~ z", rows, "id")
    assert_allclose(only_between.params, smf.ols("y ~ z", rows).fit().params)
    assert "No Mundlak test" in repr(only_between)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + w + I(x + z)", {}, r"not identified: x, I\(x \+ z\)\. Drop 1"),
        ("y ~ x + age", {"time": "t"}, "effects of id and t, .* not identified: age"),
        ("y ~ x + age + C(t)", {}, r"not identified: age, C\(t\)\[T.1\]"),
        ("y ~ x + z + I(2 * z)", {}, r"not identified: z, I\(2 \* z\)"),
        ("y ~ z + I(z + era)", {"time": "era"}, r"given the periods, .*: z, I\(z \+ era\)"),
        ("y ~ x + x_mean", {}, "Remove x_mean"),
        ("y ~ 0 + x", {}, "needs its intercept"),
        ("y ~ x + C(id)", {}, "too few for 30 group-level terms"),
        ("y ~ x", {"cluster": "t"}, "span several clusters"),
        ("y ~ x", {"cluster": "one"}, "two or more clusters"),
        ("y ~ x", {"time": "year"}, "no column 'year'"),
    ],
)
def test_refusals_name_the_cause(formula, options, message):
    rows = simulate(5)
    rows = rows.assign(age=rows.t + rows.z, one=1, x_mean=rows.groupby("id").x.transform("mean"))
    rows["era"] = rows.id % 3
    with pytest.raises(ValueError, match=message):
        cl.mundlak(formula, rows, "id", **options)


def test_two_way_errors_are_those_of_the_regression_with_period_intercepts():
    men = dataset("wagepan")
    men["union_mean"] = men.groupby("nr").union.transform("mean")
    by_hand = smf.ols("lwage ~ union + union_mean + C(year)", men)
    by_hand = by_hand.fit(cov_type="cluster", cov_kwds={"groups": men.nr})
    fit, terms = cl.mundlak("lwage ~ union", men, "nr", "year"), ["union", "union_mean"]
    assert_allclose(fit.params[terms], by_hand.params[terms])
    assert_allclose(fit.bse[terms], by_hand.bse[terms])
    assert "those of two-way fixed effects" in repr(fit)


@pytest.mark.parametrize("time", [None, "t"])
@pytest.mark.parametrize("outcome", ["2 * x", "2 * x + 3 * z + 1e6", "0 * x"])
def test_an_exact_fit_has_no_test_and_no_intervals(outcome, time):
    fit = cl.mundlak("y ~ x + z", simulate(6).eval(f"y = {outcome}"), "id", time)
    assert np.isnan([fit.diagnostics["mundlak_p"], fit.diagnostics["mundlak_chi2"]]).all()
    assert fit.pvalues.isna().all() and "the fit is exact" in repr(fit)


def test_the_test_keeps_its_size_with_ten_groups():
    def p_value(seed):
        rows = simulate(seed, units=10, keep=1, confounding=0)
        return cl.mundlak("y ~ x + w", rows, "id").diagnostics["mundlak_p"]

    p = np.array([p_value(seed) for seed in range(300)])
    assert (p < 0.05).mean() <= 0.07 and np.isfinite(p).mean() > 0.8


def test_dummies_for_the_clusters_are_not_counted_as_terms():
    rows = simulate(7, units=60).eval("state = id % 12")
    plain, dummies = (
        cl.mundlak(formula, rows, "id", cluster="state")
        for formula in ["y ~ x", "y ~ x + C(state)"]
    )
    assert_allclose(dummies.bse["x"], plain.bse["x"])
    assert dummies.pvalues.dropna().index.tolist() == ["x", "x_mean"]
