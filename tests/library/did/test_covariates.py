"""Adjusting for covariates: against a simulated truth, and where it cannot be done."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit

import course_lib as cl
from benchmarks import placebo

pytestmark = pytest.mark.filterwarnings("error")

WAYS = [("callaway_santanna", adjust) for adjust in ["doubly_robust", "regression", "ipw"]]
WAYS += [("imputation", None), ("etwfe", None)]
every_way = pytest.mark.parametrize(("method", "adjust"), WAYS)


def simulate(seed=0, n=400, wrong="", noise=1.0, keep=1.0):
    """Trends and adoption both depend on x, and every effect is 1.

    `wrong` names the model, "outcome" or "propensity", that x alone does not describe.
    """
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, n)
    index = 0.7 * x - 0.5 + (0.6 * (x**2 - 1.3) if wrong == "propensity" else 0)
    trend = x + (np.exp(x) if wrong == "outcome" else 0)
    cohort = np.where(rng.random(n) < expit(index), rng.choice([3, 4], n), np.inf)
    unit, year = np.nonzero(rng.random((n, 5)) < keep)
    data = pd.DataFrame({"unit": unit, "year": year + 1, "cohort": cohort[unit], "x": x[unit]})
    y = trend[unit] * year + rng.normal(size=n)[unit] + noise * rng.normal(size=len(unit))
    return data.assign(y=y + (data.year >= data.cohort), w=rng.lognormal(0, 0.5, n)[unit])


def study(data, method="callaway_santanna", adjust=None, covariates="x", weights=None, **options):
    panel = cl.Panel(data, "y", "unit", "year", "cohort", covariates=covariates, weights=weights)
    return cl.event_study(panel, method, adjust=adjust, **options)


@pytest.mark.parametrize(("wrong", "fails"), [("outcome", "regression"), ("propensity", "ipw")])
def test_doubly_robust_survives_either_model_being_wrong(wrong, fails):
    data = simulate(n=200_000, wrong=wrong)
    for adjust in ["doubly_robust", "regression", "ipw"]:
        att = study(data, adjust=adjust, control="never_treated").att
        errors = abs(att.params["att"] - 1) / att.bse["att"]
        assert errors > 5 if adjust == fails else errors < 3, (adjust, errors)
    assert abs(study(data, covariates=[]).att.params["att"] - 1) > 0.5


@pytest.mark.parametrize(("method", "adjust"), [way for way in WAYS if way[1] != "ipw"])
@pytest.mark.parametrize("keep", [1, 0.7])
def test_a_right_outcome_model_is_exact_without_noise(method, adjust, keep):
    fit = study(simulate(noise=0, keep=keep), method, adjust, weights="w")
    assert_allclose(fit.params, fit.params.index >= 0, atol=1e-8)


@every_way
def test_intervals_cover_with_weights_and_gaps(method, adjust):
    def covers(seed):
        data = simulate(seed, keep=0.85)
        control = None if method == "imputation" else "never_treated"
        ends = study(data, method, adjust, weights="w", control=control).att.conf_int()
        return ends.iloc[0, 0] < 1 < ends.iloc[0, 1]

    assert 0.92 <= np.mean([covers(seed) for seed in range(300)]) <= 0.985


def test_placebo_laws_are_seldom_significant_with_weights_and_covariates():
    methods = ["callaway_santanna", "etwfe"]
    with pytest.warns(UserWarning, match="failed in"):  # a cohort of one unit is refused
        table = placebo.study(placebo.adjusted, 6, methods, reps=300)
    assert (table["default"] <= 0.07).all() and (table["no_interval"] < 0.1).all(), table


@every_way
def test_which_periods_value_counts(method, adjust):
    data = simulate()
    read_in = [2, 3] if method == "callaway_santanna" else [1]
    spoiled = data.assign(x=data.x.where(data.year.isin(read_in), data.y))
    assert_allclose(study(spoiled, method, adjust).tidy(), study(data, method, adjust).tidy())
    assert ("base period" if len(read_in) > 1 else "first row") in repr(study(data, method, adjust))


@every_way
def test_units_repeats_and_coding_change_nothing(method, adjust):
    data = simulate().assign(kind=lambda rows: np.take(["a", "b", "c"], rows.unit % 3))
    data = data.assign(big=1e9 * data.x + 1e12, one=7, b=data.kind == "b", a=data.kind == "a")
    ours = study(data, method, adjust, covariates=["big", "one", "kind", "x"])
    theirs = study(data, method, adjust, covariates=["x", "a", "b"])
    assert_allclose(ours.params, theirs.params, atol=1e-6)
    assert_allclose(ours.conf_int(), theirs.conf_int(), atol=1e-6)


@every_way
def test_a_category_with_no_treated_units_is_no_obstacle(method, adjust):
    data = simulate().assign(remote=lambda rows: np.isinf(rows.cohort) & (rows.unit % 4 == 0))
    fit = study(data, method, adjust, covariates=["x", "remote"])
    assert abs(fit.att.params["att"] - 1) < 3 * fit.att.bse["att"] < 1


@every_way
@pytest.mark.parametrize(
    "column", ["(cohort == 4) * 1", "(cohort == 4) * 9 + x", "(cohort == 4) & (unit < 99)"]
)
def test_separation_names_the_cohort_and_the_covariate(method, adjust, column):
    data = simulate().eval(f"rich = {column}")
    with pytest.raises(ValueError, match="Cohort 4 .*rich"):
        study(data, method, adjust, covariates=["x", "rich"])


@pytest.mark.parametrize("adjust", ["doubly_robust", "ipw"])
def test_separation_by_two_covariates_together_is_refused(adjust):
    data = simulate().eval("v = -x + 0.1 * (cohort == 4) + 0.01 * (unit % 5)")
    with pytest.raises(ValueError, match="Cohort 4 .*x, v separates"):
        study(data, adjust=adjust, covariates=["x", "v"], control="never_treated")


def test_too_few_units_name_the_cohort_and_the_covariate():
    castle = cl.Panel(
        cl.load("castle"), "l_homicide", "sid", "year", "effyear", covariates="poverty"
    )
    with pytest.raises(ValueError, match="Cohort 2005 has 1 unit.*poverty.*adjust='regression'"):
        cl.event_study(castle)
    assert abs(cl.event_study(castle, adjust="regression").att.params["att"]) < 0.2
    data = simulate()
    few = data[np.isfinite(data.cohort) | data.unit.isin(data.query("cohort > 9").unit[:10])]
    for method, adjust in WAYS:
        with pytest.raises(ValueError, match="Cohort 3 is left with 2 control.*x"):
            study(few, method, adjust)


@pytest.mark.parametrize("method", ["twfe", "sun_abraham", "lpdid"])
def test_a_method_that_cannot_adjust_names_those_that_can(method):
    with pytest.raises(
        ValueError, match="cannot adjust for x.*etwfe, callaway_santanna, imputation"
    ):
        study(simulate(), method)
    with pytest.raises(ValueError, match="by ipw. Use one of: callaway_santanna"):
        study(simulate(), "imputation", "ipw")


@pytest.mark.parametrize("explain", [cl.bacon, cl.twfe_weights])
@pytest.mark.parametrize("options", [{"covariates": "x"}, {"weights": "w"}])
def test_the_decompositions_do_not_ignore_covariates_or_weights(explain, options):
    with pytest.raises(ValueError, match="without covariates or weights"):
        explain(cl.Panel(simulate(), "y", "unit", "year", "cohort", **options))


def test_balance_and_scores_are_those_of_a_plain_logit():
    data = simulate(n=3000)
    panel = cl.Panel(data, "y", "unit", "year", "cohort", covariates="x")
    units = data.query("year == 3 and cohort > 3").assign(d=lambda rows: (rows.cohort == 4) * 1)
    p = smf.logit("d ~ x", units).fit(disp=False).predict(units)
    scores = cl.propensity_scores(panel)
    assert_allclose(scores.query("cohort == '4'").set_index("unit").score[units.unit], p)

    row, controls = cl.balance(panel).loc["4", "x"], units.d == 0
    reweighted = np.average(units.x[controls], weights=(p / (1 - p))[controls])
    assert_allclose(row.iloc[:3], [units.x[~controls].mean(), units.x[controls].mean(), reweighted])
    assert row["gap_before"] > 0.5 and abs(row["gap_after"]) < 0.1
    assert len(cl.plot_overlap(scores).axes) == 2
    plt.close("all")


def test_balance_still_shows_a_separated_cohort():
    data = simulate().eval("rich = (cohort == 4) * 9 + x")
    panel = cl.Panel(data, "y", "unit", "year", "cohort", covariates="rich")
    row = cl.balance(panel, control="never_treated").loc["4", "rich"]
    assert row["gap_before"] > 5 and np.isnan(row["gap_after"])
    scores = cl.propensity_scores(panel, control="never_treated").query("cohort == '4'")
    assert_allclose(scores.score, scores.treated, atol=1e-6)


@pytest.mark.parametrize("method", ["imputation", "etwfe"])
def test_a_growing_covariate_is_not_read_in_different_years_for_different_units(method):
    data = simulate(noise=0).assign(income=lambda rows: rows.x + rows.year)
    assert_allclose(study(data, method, covariates="income").att.params, 1)
    late = data.query("cohort != 4 or year > 1")
    assert_allclose(study(late, method).att.params, 1)
    assert_allclose(study(late, covariates="income").att.params, 1)
    with pytest.raises(ValueError, match="income changes over time.*different periods"):
        study(late, method, covariates="income")


def test_a_refusal_names_the_period_that_lacks_controls():
    thin = simulate().query("year < 5 or cohort < 5 or unit < 2")
    extra = {"unit": -1, "year": [2, 3, 4, 5], "cohort": np.inf, "x": 0.0, "y": 0.0}
    with pytest.raises(ValueError, match="too few for a model of x, w, in period 5"):
        study(pd.concat([thin, pd.DataFrame(extra).assign(w=1.0)]), covariates=["x", "w"])


def test_a_constant_is_not_out_of_balance():
    data = simulate().assign(k=0.1)
    panel = cl.Panel(data, "y", "unit", "year", "cohort", covariates="k", weights="w")
    assert cl.balance(panel)[["gap_before", "gap_after"]].isna().all(axis=None)


def test_options_that_cannot_apply_are_refused():
    data = simulate()
    with pytest.raises(ValueError, match="adjust= needs covariates"):
        study(data, adjust="ipw", covariates=())
    with pytest.raises(ValueError, match="name of a column"):
        study(data, cluster=data.unit)


def test_units_that_only_add_to_a_cells_size_count_in_the_standard_error():
    data = simulate(n=60, keep=0.5)
    data["y"] += np.where(data.year >= data.cohort, 10 * (data.cohort == 4), 0)

    def att(unit=None, step=0.0):
        weighted = data.assign(w=1 + step * (data.unit == unit))
        return study(weighted, covariates=(), weights="w").att

    influence = [(att(u, 1e-6).params - att(u, -1e-6).params) / 2e-6 for u in data.unit.unique()]
    assert_allclose(att().bse, np.linalg.norm(influence), rtol=1e-6)
