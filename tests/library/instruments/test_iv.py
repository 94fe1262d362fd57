import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference_data import reference
from scipy import optimize, stats

import course_lib as cl

REFERENCE = reference("iv")
ERRORS = {"iid": {"vcov": "iid"}, "HC1": {}, "cluster": {"cluster": "g"}}
FORMULA = "y ~ w | x ~ z1 + z2"


def reference_fit(name, **options):
    """Turn R's "y ~ x + w | z + w" into our formula, and fit it."""
    entry = REFERENCE[name]
    outcome, sides = entry["spec"]["formula"].split(" ~ ")
    regressors, exogenous = (side.split(" + ") for side in sides.split(" | "))
    x, *controls = regressors
    instruments = " + ".join(term for term in exogenous if term not in controls)
    data = cl.load(entry["dataset"])
    data = data.query("source0 == 1") if "source0" in name else data
    formula = f"{outcome} ~ {' + '.join(['1', *controls])} | {x} ~ {instruments}"
    return cl.iv(formula, data, **options), entry["values"]


def assert_matches(ours, expected):
    assert ours.index.tolist() == [term.strip("()") for term in expected]
    assert_allclose(ours, list(expected.values()), rtol=1e-8)


@pytest.mark.parametrize("name", [name for name in REFERENCE if name.endswith("_2sls")])
def test_two_stage_least_squares_matches_r(name):
    iid, r = reference_fit(name, vcov="iid")
    robust, _ = reference_fit(name)
    assert iid.nobs == r["n"] and iid.first_stage.df == r["first_stage_df"][1]
    assert_matches(iid.params, r["coef"])
    assert_matches(iid.bse, r["se_iid"])
    assert_matches(robust.bse, r["se_hc1"])
    assert_matches(iid.first_stage.params, r["first_stage_coef"])
    assert_matches(iid.first_stage.bse, r["first_stage_se_iid"])
    assert_matches(iid.reduced_form.params, r["reduced_form_coef"])
    assert_allclose(robust.diagnostics["first_stage_f"], r["first_stage_F_hc1"], rtol=1e-8)
    assert_allclose(iid.diagnostics["effective_f"], r["first_stage_F"], rtol=1e-8)
    assert ("sargan" in iid.diagnostics) == ("sargan" in r)
    for key in {"first_stage_F", "wu_hausman_F", "wu_hausman_p", "sargan", "sargan_p"} & set(r):
        assert_allclose(iid.diagnostics[key.lower()], r[key], rtol=1e-8)


@pytest.mark.parametrize("name", [name for name in REFERENCE if name.endswith("_liml_ar")])
def test_liml_and_anderson_rubin_match_r(name):
    fit, r = reference_fit(name, method="liml", vcov="iid")
    assert_allclose(fit.params.iloc[1], r["liml"], rtol=1e-8)
    assert_allclose(fit.bse.iloc[1], r["liml_se"], rtol=1e-8)
    assert_allclose(fit.diagnostics["kappa"], r["liml_kappa"], rtol=1e-12)
    assert_allclose(fit.anderson_rubin(), np.array(r["ar_set"], dtype=float), rtol=1e-8)
    # Testing an effect of zero is testing the reduced form.
    coef, cov = fit.reduced_form.params, fit.reduced_form.cov
    assert_allclose(coef @ np.linalg.solve(cov, coef) / len(coef), r["ar_F_at_0"], rtol=1e-8)


def test_clustering_and_the_robust_set_match_r():
    ajr, formula = cl.load("ajr"), "loggdp ~ 1 | risk ~ logmort0"
    fit, r = cl.iv(formula, ajr, cluster="logmort0"), REFERENCE["ajr_2sls_cluster"]["values"]
    assert fit.vcov == "clustered by logmort0 (36 clusters)" and fit.df == r["n_clusters"] - 1
    assert_allclose(fit.bse, list(r["se_cluster"].values()), rtol=1e-8)
    assert_allclose(fit.diagnostics["first_stage_f"], r["first_stage_F_cluster"], rtol=1e-8)
    expected = REFERENCE["ajr_ar_hc1"]["values"]["ar_set"]
    assert_allclose(cl.iv(formula, ajr).anderson_rubin(), expected, rtol=1e-8)


def simulate(seed, n=240, **options):
    """Two instruments, a control, clusters, and errors whose spread depends on an instrument."""
    data = cl.simulate_iv(n, seed=seed, n_instruments=2, **options)
    rng = np.random.default_rng([seed, 1])
    g, w = rng.integers(0, 30, n), rng.normal(size=n) + data.z1
    noise = rng.normal(size=n) * data.z2 + rng.normal(size=30)[g]
    return data.assign(g=g, w=w, x=data.x + w, y=data.y + noise, h=rng.choice(list("abc"), n))


def ols(formula, data, errors):
    kinds = {"iid": "nonrobust", "HC1": "HC1", "cluster": "cluster"}
    keywords = {"groups": data["g"]} if errors == "cluster" else None
    return smf.ols(formula, data).fit(cov_type=kinds[errors], cov_kwds=keywords, use_t=True)


@pytest.mark.parametrize("errors", ERRORS)
def test_auxiliary_regressions_match_statsmodels(errors):
    data = simulate(1)
    fit = cl.iv(FORMULA, data, **ERRORS[errors])
    first, reduced = (ols(f"{name} ~ w + z1 + z2", data, errors) for name in "xy")
    for ours, theirs in [(fit.first_stage, first), (fit.reduced_form, reduced)]:
        assert_allclose(ours.params, theirs.params[["z1", "z2"]], rtol=1e-9)
        assert_allclose(ours.bse, theirs.bse[["z1", "z2"]], rtol=1e-9)
        if errors != "cluster":  # test_intervals.py checks the jackknife's
            assert_allclose(ours.conf_int(), theirs.conf_int().loc[["z1", "z2"]], rtol=1e-9)
    assert_allclose(fit.diagnostics["first_stage_f"], first.f_test("z1 = 0, z2 = 0").fvalue)
    hausman = ols("y ~ w + x + v", data.assign(v=first.resid), errors).f_test("v = 0")
    assert_allclose(fit.diagnostics["wu_hausman_f"], hausman.fvalue)
    if errors != "cluster":
        assert_allclose(fit.diagnostics["wu_hausman_p"], hausman.pvalue)

    Z = np.column_stack([smf.ols(f"{z} ~ w", data).fit().resid for z in ["z1", "z2"]])
    slopes, cov = first.params[["z1", "z2"]], first.cov_params().loc[["z1", "z2"], ["z1", "z2"]]
    effective = slopes @ Z.T @ Z @ slopes / np.trace(cov @ Z.T @ Z)
    assert_allclose(fit.diagnostics["effective_f"], effective)


@pytest.mark.parametrize("errors", ["HC1", "cluster"])
def test_hansen_j_is_the_minimum_of_the_gmm_criterion(errors):
    data = simulate(2, direct_effect=[0.3, 0]).assign(Intercept=1.0)
    fit = cl.iv(FORMULA, data, **ERRORS[errors])
    X, Z = data[fit.params.index], data[["Intercept", "w", "z1", "z2"]]
    scores = Z.mul(data.y - X @ fit.params, axis=0)
    scores = scores.groupby(data.g).sum() if errors == "cluster" else scores
    weight = np.linalg.inv(scores.T @ scores)

    def criterion(b):
        moments = Z.T @ (data.y - X @ b)
        return moments @ weight @ moments

    least = optimize.minimize(criterion, fit.params).fun
    assert_allclose(fit.diagnostics["hansen_j"], least, rtol=1e-7)
    assert_allclose(fit.diagnostics["hansen_j_p"], stats.chi2.sf(least, 1), rtol=1e-6)


@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    strength=st.sampled_from([0.0, 0.15, 0.6]),
    direct=st.sampled_from([0.0, 0.4]),
    errors=st.sampled_from(["iid", "HC1"]),
)
def test_the_set_is_exactly_what_the_f_test_accepts(seed, strength, direct, errors):
    data = simulate(seed, strength=strength, direct_effect=[direct, -direct])
    pieces = cl.iv(FORMULA, data, **ERRORS[errors]).anderson_rubin(alpha=0.1)

    def p_value(b):
        fit = ols("rest ~ w + z1 + z2", data.assign(rest=data.y - b * data.x), errors)
        return fit.f_test("z1 = 0, z2 = 0").pvalue

    for edge in filter(np.isfinite, np.ravel(pieces)):
        assert_allclose(p_value(edge), 0.1, rtol=1e-7)
    for b in [-1e4, -2, 0, 1, 2, 5, 1e4]:
        assert (p_value(b) >= 0.1) == any(low <= b <= high for low, high in pieces)


def test_the_clustered_set_ends_where_the_jackknife_test_rejects():
    data = simulate(1, strength=0.8)
    (ends,) = cl.iv("y ~ w | x ~ z1", data, cluster="g").anderson_rubin(alpha=0.1)
    for b in ends:
        shifted = cl.iv("rest ~ w | x ~ z1", data.assign(rest=data.y - b * data.x), cluster="g")
        assert_allclose(shifted.reduced_form.pvalues, 0.1)


def test_dummies_nested_in_the_clusters_count_as_absorbed_effects_do():
    data = simulate(2, n=90).assign(x=lambda rows: rows.x + rows.z1)
    theirs = pf.feols("y ~ 1 | g + h | x ~ z1", data, vcov={"CRV1": "g"}, fixef_rm="none")
    first = pf.feols("x ~ z1 | g + h", data, vcov={"CRV1": "g"}, fixef_rm="none")
    by_hand = pd.get_dummies(data.g, prefix="g", drop_first=True)
    for controls in ["C(g) + h", "0 + C(g) + h", f"h + {' + '.join(by_hand)}"]:
        fit = cl.iv(f"y ~ {controls} | x ~ z1", data.join(by_hand), cluster="g")
        assert_allclose(fit.bse["x"], theirs.se()["x"], rtol=1e-6)
        assert_allclose(fit.diagnostics["first_stage_f"], first.tstat()["z1"] ** 2, rtol=1e-6)


@pytest.mark.parametrize("errors", ERRORS)
def test_the_whole_line_and_the_empty_set(errors):
    useless = cl.iv(FORMULA, simulate(3, strength=0), **ERRORS[errors])
    assert useless.anderson_rubin() == [(-np.inf, np.inf)]
    assert "Anderson-Rubin (-inf, inf)" in repr(useless) and "Weak" in repr(useless)
    invalid = cl.iv(FORMULA, simulate(3, strength=1, direct_effect=[1, -1]), **ERRORS[errors])
    assert invalid.anderson_rubin() == []
    assert "Anderson-Rubin empty" in repr(invalid) and "Weak" not in repr(invalid)


def test_anderson_rubin_covers_where_the_usual_interval_fails():
    def draw(seed):
        return cl.simulate_iv(100, seed=seed, strength=0.1, endogeneity=0.95)

    usual, robust = [], []
    for seed in range(10_000):
        fit = cl.iv("y ~ 1 | x ~ z", draw(seed), vcov="iid")
        usual.append(abs(fit.params["x"] - 1) <= 1.9845 * fit.cov[1, 1] ** 0.5)  # t, 98 df
        robust.append(any(low <= 1 <= high for low, high in fit.anderson_rubin()))
    print(f"Coverage: usual {np.mean(usual):.2%}, Anderson-Rubin {np.mean(robust):.2%}")
    assert np.mean(usual) < 0.85
    assert 0.94 <= np.mean(robust) <= 0.96


@pytest.mark.parametrize("method", ["2sls", "liml"])
def test_several_endogenous_regressors_follow_the_textbook_formulas(method):
    data = simulate(4).eval("Intercept = 1.0\nxw = x * w\nz1w = z1 * w")
    fit = cl.iv("y ~ w | x + xw ~ z1 + z2 + z1w", data, method=method)
    X, y = data[fit.params.index].to_numpy(), data.y.to_numpy()

    def annihilator(names):
        return np.eye(len(data)) - data[names].to_numpy() @ np.linalg.pinv(data[names])

    M, Y = annihilator(["Intercept", "w", "z1", "z2", "z1w"]), data[["y", "x", "xw"]].to_numpy()
    ratios = np.linalg.solve(Y.T @ M @ Y, Y.T @ annihilator(["Intercept", "w"]) @ Y)
    kappa = np.linalg.eigvals(ratios).real.min() if method == "liml" else 1
    bread = np.linalg.inv(X.T @ (X - kappa * M @ X))
    coef = bread @ X.T @ (y - kappa * M @ y)
    scores = (X - M @ X) * (y - X @ coef)[:, None]
    assert_allclose(fit.params, coef, rtol=1e-9)
    assert_allclose(fit.cov, bread @ scores.T @ scores @ bread * 240 / 236, rtol=1e-8)
    assert_allclose(
        fit.first_stage.bse["xw ~ z2"], ols("xw ~ w + z1 + z2 + z1w", data, "HC1").bse["z2"]
    )
    with pytest.raises(ValueError, match="one endogenous regressor, not x, xw"):
        fit.anderson_rubin()


def test_conditional_f_sees_regressors_that_the_instruments_move_together():
    data = simulate(5, strength=1)
    data["x2"] = data.x + np.random.default_rng(0).normal(size=len(data))
    fit = cl.iv("y ~ w | x + x2 ~ z1 + z2", data, vcov="iid")
    statistics = []
    for one, other in [("x", "x2"), ("x2", "x")]:
        alone = cl.iv(f"{one} ~ w | {other} ~ z1 + z2", data)
        assert alone.diagnostics["first_stage_f"] > 10
        rest = data[one] - alone.params[other] * data[other]
        test = ols("rest ~ w + z1 + z2", data.assign(rest=rest), "iid").f_test("z1 = 0, z2 = 0")
        statistics.append(2 * test.fvalue)
    assert_allclose(fit.diagnostics["first_stage_f"], min(statistics))
    assert "Weak" in repr(fit)


def test_an_effect_for_each_group_is_as_strong_as_its_weakest_group():
    data = simulate(5)
    fit = cl.iv("y ~ h | x:h ~ z1:h", data)
    first = ols("x ~ h + z1:h", data, "HC1")
    assert_allclose(fit.diagnostics["first_stage_f"], (first.tvalues.filter(like="z1") ** 2).min())


def test_experience_may_be_endogenous_though_age_and_schooling_fix_it():
    card = cl.load("card")
    fit = cl.iv("lwage ~ black | educ + exper ~ nearc4 + age", card, vcov="iid")
    v = smf.ols("educ ~ black + nearc4 + age", card).fit().resid
    control = smf.ols("lwage ~ black + educ + exper + v", card.assign(v=v)).fit()
    assert_allclose(fit.params["educ"], control.params["educ"])
    assert_allclose(fit.diagnostics["wu_hausman_p"], control.pvalues["v"])


def test_full_compliance_is_ols():
    data = cl.simulate_compliance(200, seed=1, shares={"complier": 1}, effects={"complier": 2})
    fit = cl.iv("y ~ 1 | d ~ z", data)
    assert_allclose(fit.conf_int(), ols("y ~ d", data, "HC1").conf_int())
    assert_allclose(fit.anderson_rubin(), fit.conf_int().loc[["d"]])
    assert fit.diagnostics == {"first_stage_f": np.inf, "effective_f": np.inf}


def test_group_dummies_as_instruments_give_weighted_least_squares_on_means():
    data = simulate(6)
    means = data.groupby("g").agg(y=("y", "mean"), x=("x", "mean"), n=("y", "size"))
    expected = smf.wls("y ~ x", means, weights=means.n).fit().params
    assert_allclose(cl.iv("y ~ 1 | x ~ C(g)", data).params, expected)
    # Within a cluster, its dummy's residuals add up to zero, so the dummies cannot be tested.
    clustered = cl.iv("y ~ 1 | x ~ C(g)", data, cluster="g")
    assert np.isnan([clustered.diagnostics[k] for k in ["effective_f", "hansen_j"]]).all()
    assert "No Anderson-Rubin set" in repr(clustered)
    with pytest.raises(ValueError, match="too few rows or clusters"):
        clustered.anderson_rubin()


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("y ~ h | x ~ z1:h", "y ~ h | x ~ z1 + z1:h"),
        ("y ~ 0 + h | x ~ C(g)", "y ~ h | x ~ C(g)"),
        ("y ~ w | x ~ 0 + z1 + z2", FORMULA),
        ("y ~ w | x ~ w + z1 + z2", FORMULA),
        ("y ~ w | x * w ~ z1 * w", "y ~ w | x + x:w ~ z1 + z1:w"),
        ("y ~ 1 | x * w ~ w * z1", "y ~ w | x + I(x * w) ~ z1 + I(z1 * w)"),
        ("y ~ h | x * h ~ (z1 + z2) * h", "y ~ h | x + x:h ~ z1 + z2 + z1:h + z2:h"),
        ("y ~ w | Q('x') * w ~ z1 + z1:w", "y ~ w | x + x:w ~ z1 + z1:w"),
        ("y ~ w | x ~ I((z1 > 0) | (z2 > 0))", "y ~ w | x ~ I(~((z1 <= 0) & (z2 <= 0)))"),
    ],
)
def test_equivalent_formulas_agree(formula, same):
    ours, theirs = (cl.iv(text, simulate(7)) for text in (formula, same))
    assert_allclose(ours.tidy().loc[ours.endogenous[0]], theirs.tidy().loc["x"])
    assert ours.diagnostics == pytest.approx(theirs.diagnostics)


def test_no_intercept():
    data = simulate(7)
    fit = cl.iv("y ~ 0 | x ~ z1", data)
    assert fit.params.to_dict() == pytest.approx({"x": data.z1 @ data.y / (data.z1 @ data.x)})


@pytest.mark.parametrize("method", ["2sls", "liml"])
@pytest.mark.parametrize("errors", ERRORS)
def test_units_and_origins_change_only_the_units(errors, method):
    data = simulate(8)
    moved = data.assign(y=1e6 * data.y, x=1e-5 * (data.x + 1e6), z1=1e8 * data.z1, w=data.w + 1e6)
    before, after = (cl.iv(FORMULA, d, method, **ERRORS[errors]) for d in (data, moved))
    assert_allclose(after.conf_int().loc["x"], 1e11 * before.conf_int().loc["x"], rtol=1e-6)
    assert_allclose(after.anderson_rubin(), 1e11 * np.array(before.anderson_rubin()), rtol=1e-6)
    assert after.diagnostics == pytest.approx(before.diagnostics, rel=1e-6)


def test_untidy_data_give_the_tidy_answer():
    tidy = simulate(9).assign(z2=lambda d: d.z2 > 0)
    spoiled = [tidy.head(1).assign(**{name: None}) for name in ["y", "x", "z1", "w", "g"]]
    untidy = pd.concat([tidy, *spoiled]).sample(frac=1, random_state=1)
    untidy = untidy.astype({"y": "Float64", "x": "double[pyarrow]", "z2": "boolean"})
    untidy["g"] = pd.Categorical(untidy["g"], categories=range(99))
    untidy = untidy.rename(columns={"x": "années <b>", "z1": "z.1"})
    before = untidy.copy()
    fit = cl.iv("y ~ w | `années <b>` ~ z.1 + z2", untidy, cluster="g")
    assert_allclose(fit.tidy(), cl.iv(FORMULA, tidy, cluster="g").tidy())
    assert len(fit.dropped) == 5 and fit.first_stage.nobs == 240 and "30 clusters" in fit.vcov
    assert "<b>" not in fit._repr_html_()
    pd.testing.assert_frame_equal(untidy, before)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 1 | x + w ~ z1", {}, "Too few instruments: x, w would need 2, but 'z1' adds 1"),
        ("y ~ w | x ~ w", {}, "x would need 1, but 'w' adds 0"),
        ("y ~ w | x ~ double_w", {}, "collinear.*: w, double_w"),
        ("y ~ w | x ~ z1 + constant", {}, "collinear.*: Intercept, constant"),
        ("y ~ w | double_w ~ z1", {}, "collinear.*: double_w, w"),
        ("y ~ w | x ~ unrelated", {}, "unrelated cannot identify the effect of x"),
        ("y ~ x + w | x ~ z1", {}, "no control or instrument may be built from x"),
        ("y ~ w | x ~ x + z1", {}, "no control or instrument may be built from x"),
        ("y ~ I(x**2) | x ~ z1", {}, "may be built from x"),
        ("y ~ w | x ~ z1 + x:z1", {}, "may be built from x"),
        ("y ~ x | np.exp(x) ~ z1", {}, r"np.exp\(x\) is the outcome or endogenous"),
        ("y ~ w | x ~ z1 + np.exp(y)", {}, "may be built from y"),
        ("y ~ x + w | x + z2 ~ z1 + h", {}, "may be built from x"),
        ("y ~ x * w | x * w ~ z1 * w", {}, "may be built from"),
        ("y ~ w | 1 ~ z1", {}, "Name an endogenous regressor"),
        ("constant ~ w | x ~ z1", {}, "fit constant exactly"),
        ("y ~ w | x ~ y", {}, "y is the outcome.*may be built from y"),
        ("y ~ x + w | z1 + w", {}, "Write the formula as"),
        ("y ~ | x ~ z1", {}, "with 1 for the controls"),
        ("y ~ w | x ~ z3", {}, "no column 'z3'"),
        (FORMULA, {"method": "gmm"}, "2sls, liml"),
        (FORMULA, {"vcov": "HC3"}, "HC1, iid"),
        (FORMULA, {"vcov": "iid", "cluster": "g"}, "both iid and clustered"),
        (FORMULA, {"cluster": "constant"}, "only one"),
    ],
)
def test_refusals_name_the_cause(formula, options, message):
    data = simulate(10).eval("double_w = 2 * w\nconstant = 3.0")
    data["unrelated"] = smf.ols("z1 ~ w + x", data).fit().resid
    with pytest.raises(ValueError, match=message):
        cl.iv(formula, data, **options)


@pytest.mark.parametrize("rows", [0, 1, 4, 5])
def test_too_few_rows_are_refused(rows):
    with pytest.raises(ValueError, match="rows"):
        cl.iv(FORMULA, simulate(10).head(rows))


def test_the_simulation_has_the_biases_that_theory_gives():
    data = cl.simulate_iv(200_000, seed=1, effect=2, strength=0.5, direct_effect=0.1)
    fit = cl.iv("y ~ 1 | x ~ z", data)
    assert abs(fit.params["x"] - (2 + 0.1 / 0.5)) < 3 * fit.bse["x"]
    assert_allclose(np.polyfit(data.x, data.y, 1)[0], 2 + (0.8 + 0.05) / 1.25, atol=0.01)
    assert_allclose(fit.diagnostics["first_stage_f"], 200_000 * 0.25, rtol=0.03)


@pytest.mark.parametrize(("defiers", "limit"), [(0.0, 2.0), (0.2, (0.4 * 2 - 0.2 * 5) / 0.2)])
def test_iv_finds_the_compliers_effect_unless_some_defy(defiers, limit):
    shares = {"complier": 0.4, "always_taker": 0.2, "never_taker": 0.4 - defiers, "defier": defiers}
    effects = {"complier": 2, "always_taker": 4, "never_taker": 0, "defier": 5}
    data = cl.simulate_compliance(100_000, seed=1, shares=shares, effects=effects)
    fit = cl.iv("y ~ 1 | d ~ z", data)
    assert abs(fit.params["d"] - limit) < 3 * fit.bse["d"] < 0.3
    assert data.attrs["truth"] == pytest.approx({"late": 2, "ate": 1.6 + 5 * defiers})


def test_impossible_worlds_are_refused():
    with pytest.raises(ValueError, match="correlation"):
        cl.simulate_iv(seed=1, endogeneity=2)
    with pytest.raises(ValueError, match="one for each instrument"):
        cl.simulate_iv(seed=1, direct_effect=[0, 1])
    with pytest.raises(ValueError, match="add up to 1"):
        cl.simulate_compliance(seed=1, shares={"complier": 0.5}, effects={"complier": 1})
