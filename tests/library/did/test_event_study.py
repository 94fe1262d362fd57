"""What must hold for any panel, and what happens on awkward ones."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import course_lib as cl

pytestmark = pytest.mark.filterwarnings("error")

ROBUST = ["etwfe", "sun_abraham", "callaway_santanna", "imputation", "lpdid"]
METHODS = ["twfe", *ROBUST]
SEEDS = st.integers(0, 10**6)


def simulate(seed=0, keep=1.0, n_units=160, **options):
    design = dict(cohorts=(3, 5, 6), years=range(1, 8), cohort_scales=(3, 1, -1), never_share=0.25)
    data = cl.simulate_staggered(n_units, seed=seed, **design | options)
    data.attrs = {}
    return data.sample(frac=keep, random_state=seed)


def study(data, method, **options):
    return cl.event_study(cl.Panel(data, "y", "unit", "year", "cohort"), method, **options)


def assert_same(ours, theirs, errors=True):
    for a, b in [(ours, theirs), (ours.att, theirs.att), (ours.by_cohort, theirs.by_cohort)]:
        assert_allclose(a.params, b.params, atol=1e-7)
        if errors:
            assert_allclose(a.cov, b.cov, atol=1e-7)


@pytest.mark.parametrize("method", ROBUST)
@settings(max_examples=10)
@given(seed=SEEDS, keep=st.sampled_from([1, 0.7]), never_share=st.sampled_from([0, 0.25]))
def test_recovers_noise_free_effects_exactly(method, seed, keep, never_share):
    data = simulate(seed, keep, noise=0, never_share=never_share)
    # Units with high levels lose their late rows, which would bias a comparison of cell means.
    data = data[(data.state < 30) | (data.year < 7) | (keep == 1)]
    fit = study(data, method)
    if method == "imputation":
        data = data[data.groupby("unit").d.transform("min") == 0]
    treated = data[(data.d == 1) & (data.year < (8 if never_share else 6))]
    assert_allclose(fit.att.params, treated.effect.mean())
    assert_allclose(fit.params.loc[0:], treated.groupby("event_time").effect.mean())
    assert_allclose(fit.by_cohort.params, treated.groupby("cohort").effect.mean())
    assert_allclose(fit.params.loc[:-1], 0, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=8)
@given(seed=SEEDS, keep=st.sampled_from([1, 0.7]))
def test_order_labels_and_levels_change_nothing(method, seed, keep):
    data = simulate(seed, keep)
    other = data.sample(frac=1, random_state=1).assign(
        y=lambda rows: rows.y + 1e6 + 100 * rows.unit - rows.year**2,
        unit=lambda rows: "é " + (1000 - rows.unit).astype(str),
        state=lambda rows: pd.Categorical(-rows.state, categories=range(-50, 1)),
        year=lambda rows: rows.year + 1990,
        cohort=lambda rows: (rows.cohort + 1990).fillna(0),
    )
    ours, theirs = study(data, method, cluster="state"), study(other, method, cluster="state")
    assert_same(ours, theirs)
    assert ours.diagnostics["pretrend"] == theirs.diagnostics["pretrend"]
    assert ours.nobs + sum(ours.dropped.values()) == len(data)


@settings(max_examples=15)
@given(seed=SEEDS, never_share=st.sampled_from([0, 0.25]))
def test_methods_coincide_on_balanced_panels(seed, never_share):
    data = simulate(seed, never_share=never_share)
    assert_same(study(data, "etwfe"), study(data, "imputation"), errors=False)
    assert_same(study(data, "lpdid"), study(data, "callaway_santanna"), errors=False)
    if never_share:
        for method in ["etwfe", "callaway_santanna", "lpdid"]:
            never = study(data, method, control="never_treated")
            assert_same(never, study(data, "sun_abraham"), errors=False)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cluster", [None, "state"])
def test_two_periods_give_the_two_by_two(method, cluster):
    data = simulate().query("year in [2, 3]")
    means = data.groupby([data.cohort == 3, "year"]).y.mean().to_numpy()
    fit = study(data, method, cluster=cluster)
    assert_allclose(fit.att.params, means @ [1, -1, -1, 1])
    assert "No pre-trend test: no cohort" in repr(fit)


@pytest.mark.parametrize("method", METHODS)
def test_the_never_treated_have_no_effects_among_the_cells(method):
    assert set(study(simulate(), method).cells.cohort) == {3, 5, 6}


def test_with_one_cohort_twfe_is_right():
    data = simulate(cohorts=[4], cohort_scales=[1])
    assert_allclose(study(data, "twfe").params, study(data, "callaway_santanna").params)
    assert_allclose(study(data, "twfe").att.params, study(data, "imputation").att.params)


@pytest.mark.parametrize("method", METHODS)
def test_dates_and_uneven_years(method):
    data = simulate()
    months = dict(enumerate(pd.date_range("2020-01-01", periods=7, freq="MS"), 1))
    dated = study(data.assign(year=data.year.map(months), cohort=data.cohort.map(months)), method)
    assert_same(dated, study(data, method))
    assert dated.by_cohort.params.index[0] == months[3]
    years = dict(enumerate([1990, 1991, 1995, 1997, 2002, 2003, 2010], 1))
    uneven = study(data.assign(year=data.year.map(years), cohort=data.cohort.map(years)), method)
    assert uneven.params.loc[0:].index.tolist() == [0, 1, 2, 7, 8, 15]
    assert_allclose(uneven.att.params, dated.att.params)


@pytest.mark.parametrize("method", METHODS)
def test_always_treated_units_are_left_out_and_counted(method):
    data = simulate()
    always = data.query("unit < 10").assign(unit=lambda rows: rows.unit - 10, cohort=1)
    fit = study(pd.concat([data, always]), method)
    assert_allclose(fit.tidy(), study(data, method).tidy())
    assert fit.dropped == {"always treated": 70} and "70 (always treated)" in repr(fit)
    assert fit.att.nobs == len(data) + 70 * (method == "twfe")


@pytest.mark.parametrize("method", ROBUST)
def test_without_never_treated_units_it_says_what_is_not_identified(method):
    fit = study(cl.simulate_staggered(80), method)
    assert fit.params.index.max() == 17 and fit.by_cohort.params.index.tolist() == [
        1986,
        1992,
        1998,
    ]
    assert (fit.cells.estimate.isna() == (fit.cells.time >= 2004)).all()
    assert fit.dropped == {"no comparison group in the period": 80 * 6}
    for shown in [repr(fit), repr(fit.att), fit.by_cohort._repr_html_()]:
        assert "Not identified" in shown and "from 2004 to 2009" in shown


@pytest.mark.parametrize("method", ROBUST)
def test_a_cohort_that_misses_its_base_period_gets_no_false_number(method):
    data = simulate(noise=0).query("not (cohort == 5 and year == 4)")
    fit = study(data, method)
    uses_all_earlier_periods = method in ("etwfe", "imputation")
    assert (5 in fit.by_cohort.params) == uses_all_earlier_periods
    assert ("Not identified" in repr(fit)) != uses_all_earlier_periods
    treated = data[(data.d == 1) & data.cohort.isin(fit.by_cohort.params.index)]
    assert_allclose(fit.att.params, treated.effect.mean())


@pytest.mark.parametrize("method", ROBUST)
def test_periods_that_no_control_links_are_not_identified(method):
    data = simulate(noise=0, cohorts=[3], cohort_scales=[1])
    late = data.cohort.isna() & (data.year > 4)
    fit = study(data.assign(unit=data.unit + 1000 * late), method)  # new controls from year 5
    assert_allclose(fit.params.loc[0:], [1, 2])
    assert "from 5 to 7" in repr(fit)


def test_units_without_a_cluster_are_left_out():
    data = simulate()
    fit = study(data.assign(state=data.state.where(data.unit > 4)), "etwfe", cluster="state")
    assert_same(fit, study(data.query("unit > 4"), "etwfe", cluster="state"))
    assert fit.dropped == {"missing state": 35}


@pytest.mark.parametrize("method", METHODS)
def test_one_state_cohorts_are_flagged(method):
    fit = cl.event_study(
        cl.Panel(cl.load("castle"), "l_homicide", "sid", "year", "effyear"), method
    )
    assert np.isnan(fit.diagnostics["pretrend_p"]) and "single cluster" in repr(fit)
    assert repr(fit.by_cohort).endswith("from the effect: 2005, 2009.")
    assert fit.by_cohort.pvalues.isna().tolist() == [True, False, False, False, True]
    alone = fit.params.index.isin([-9, 5])
    for table in [fit.tidy()[["p_value", "conf_low", "conf_high"]], fit.bands()]:
        assert (table.isna().to_numpy() == alone[:, None]).all()
    assert fit.bse.notna().all() and "No interval" not in repr(fit.att)
    ax = fit.plot()
    assert sum(len(segment) > 0 for segment in ax.collections[0].get_segments()) == (~alone).sum()
    assert "No interval" in ax.get_legend_handles_labels()[1]
    plt.close("all")


def test_one_cluster_against_one_has_no_standard_error():
    data = simulate()
    data["state"] = data.state.where(data.cohort > 3, data.cohort.fillna(0) + 100)
    fit = study(data, "sun_abraham", cluster="state")
    assert fit.by_cohort.bse.isna().tolist() == [True, False, False]
    assert fit.bands().conf_low.isna().all()  # every comparison has the one control cluster


def test_few_clusters_test_only_the_last_leads():
    fit = study(cl.simulate_staggered(never_share=0.2), "sun_abraham", cluster="state")
    q = fit.diagnostics["pretrend_df"]
    assert f"the last {q} of 23 leads" in fit.diagnostics["pretrend"]
    assert 4 <= q <= 7  # two effective clusters for each, and only 8 states are never treated
    leads, cov = fit.params.iloc[23 - q : 23].to_numpy(), fit.cov[23 - q : 23, 23 - q : 23]
    assert_allclose(
        fit.diagnostics["pretrend_chi2"], leads @ np.linalg.solve(cov, leads), rtol=0.05
    )


@pytest.mark.parametrize(
    "data, method, options, message",
    [
        (cl.simulate_staggered(80), "twfe", {}, "no never-treated units.*collinear.*imputation"),
        (simulate(never_share=0), "etwfe", {"control": "never_treated"}, "No unit is never"),
        (simulate().query("cohort == 5"), "imputation", {}, "No effect is identified"),
        (simulate().query("cohort == 5"), "lpdid", {}, "No effect is identified"),
        (simulate().query("cohort == 5"), "sun_abraham", {}, "No effect is identified"),
        (simulate().assign(cohort=0), "twfe", {}, "No cohort is seen"),
        (simulate().assign(state=1), "etwfe", {"cluster": "state"}, "three or more clusters"),
        (simulate(), "etwfe", {"cluster": "year"}, "'year' changes within unit"),
        (simulate(), "etwfe", {"cluster": "county"}, "no column 'county'"),
        (simulate(), "bjs", {}, "Choose from: twfe, etwfe"),
        (simulate(), "imputation", {"control": "never_treated"}, "no choice"),
        (simulate(), "sun_abraham", {"control": "not_yet_treated"}, "no choice.*callaway"),
        (simulate(), "twfe", {"control": "not_yet_treated"}, "no choice"),
        (simulate(), "etwfe", {"weights": "variance"}, "'lpdid' only"),
        (simulate(n_units=40, years=range(1, 3000)), "etwfe", {}, "too many"),
    ],
)
def test_refusals_name_the_cause(data, method, options, message):
    with pytest.raises(ValueError, match=message):
        study(data, method, **options)


def test_bands_have_the_stated_joint_probability():
    fit = study(simulate(n_units=4000), "sun_abraham")
    margin = (fit.bands(0.1).conf_high - fit.params).to_numpy()
    t = stats.multivariate_t(shape=fit.cov, df=fit.df)
    assert t.cdf(margin, lower_limit=-margin, random_state=0) == pytest.approx(0.9, abs=0.007)


def test_plots_and_pickles():
    fit = pickle.loads(pickle.dumps(study(simulate(), "callaway_santanna")))
    ax = fit.plot()
    assert_allclose(ax.lines[0].get_xydata(), fit.params.reset_index())
    assert ax.lines[1].get_xydata().tolist() == [[-1, 0]]
    assert len(fit.by_cohort.plot().get_yticks()) == 3
    plt.close("all")


@pytest.mark.parametrize("method", METHODS)
def test_a_result_keeps_none_of_the_data(method):
    data = simulate(n_units=4000).assign(unused=lambda rows: rows.y * 2)
    assert len(pickle.dumps(study(data, method))) < 100_000 < data.memory_usage().sum() / 10


@pytest.mark.parametrize("method", ROBUST)
@pytest.mark.parametrize("n_units", [160, 8000])
def test_an_exact_fit_has_no_false_leads(method, n_units):
    fit = study(simulate(noise=0, n_units=n_units), method)
    assert fit.pvalues.loc[:-1].isna().all() and np.isnan(fit.diagnostics["pretrend_p"])
