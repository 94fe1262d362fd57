import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference_data import reference

import course_lib as cl

REFERENCE = reference("wage")


def simulate(seed, n=120):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.integers(0, 15, n), "g": rng.choice(list("abc"), n)})
    return rows.assign(y=1 + 0.5 * rows.x + (rows.g == "b") + rng.normal(0, 1 + rows.x / 5))


def fit(rows, formula="y ~ x + g", **options):
    return cl.grouped_ols(formula, cl.collapse(rows, "y", ["x", "g"]), **options)


@given(
    seed=st.integers(0, 10**6),
    formula=st.sampled_from(["y ~ x", "y ~ x * g", "y ~ C(x) + g", "y ~ 0 + g + I(x**2)", "y ~ 1"]),
    vcov=st.sampled_from(["iid", "HC1"]),
)
def test_equals_ols_on_the_rows(seed, formula, vcov):
    rows = pd.concat([simulate(seed), pd.DataFrame({"x": [20], "g": ["a"], "y": [9.0]})])
    assert cl.collapse(rows, "y", ["x", "g"])["n"].min() == 1
    ours = fit(rows, formula, vcov=vcov)
    theirs = smf.ols(formula, rows).fit(cov_type=vcov.replace("iid", "nonrobust"), use_t=True)
    terms = [term.replace("x ** 2", "x**2") for term in ours.params.index]
    names = theirs.params.index.str.replace("x ** 2", "x**2")
    order = names.get_indexer(terms)
    assert sorted(terms) == sorted(names) and ours.nobs == len(rows)
    assert_allclose(ours.params, theirs.params.iloc[order], rtol=0, atol=1e-10)
    assert_allclose(ours.bse, theirs.bse.iloc[order], rtol=1e-10)
    assert_allclose(ours.conf_int(0.1), theirs.conf_int(0.1).iloc[order], rtol=0, atol=1e-10)
    assert_allclose(ours.pvalues, theirs.pvalues.iloc[order], rtol=0, atol=1e-10)


@pytest.mark.parametrize("vcov", ["iid", "HC1"])
@pytest.mark.parametrize("name", REFERENCE)
def test_matches_r(name, vcov):
    wage = cl.load("wage")
    wage = wage.assign(hwage=wage.wage / wage.hours, T=wage.educ > 12, IQ_bins=pd.qcut(wage.IQ, 4))
    formula = REFERENCE[name]["spec"]["formula"].replace("factor(", "C(")
    outcome = formula.split()[0]
    by = [column for column in ["educ", "IQ", "T", "IQ_bins"] if column in formula]
    ours = cl.grouped_ols(formula, cl.collapse(wage, outcome, by), vcov=vcov)
    expected = REFERENCE[name]["values"]
    assert_allclose(ours.params, list(expected["coef"].values()), rtol=1e-8)
    assert_allclose(ours.bse, list(expected[f"se_{vcov.lower()}"].values()), rtol=1e-8)
    assert_allclose(ours.diagnostics["residual_sd"], expected["sigma"], rtol=1e-8)


def test_recovers_a_simulated_truth():
    estimate = fit(simulate(0, n=200_000))
    assert (abs(estimate.params - [1, 0.5, 1, 0]) < 4 * estimate.bse).all()
    assert estimate.bse.max() < 0.02


@pytest.mark.parametrize(
    "dtypes",
    [
        {"x": "Int64", "y": "Float64", "g": "string"},
        {"x": "int64[pyarrow]", "y": "double[pyarrow]", "g": "string[pyarrow]"},
        {"x": object, "y": object, "g": object},
        {"x": "int8", "g": pd.CategoricalDtype(["unused", "a", "b", "c"])},
    ],
)
def test_storage_and_index_change_nothing(dtypes):
    rows = simulate(1)
    untidy = rows.astype(dtypes).sample(frac=1, random_state=0).set_axis([7] * len(rows))
    before = untidy.copy()
    formula = "y ~ x + I(x**2) + g"
    pd.testing.assert_frame_equal(fit(untidy, formula).tidy(), fit(rows, formula).tidy())
    pd.testing.assert_frame_equal(untidy, before)


def test_a_regressor_far_from_zero():
    rows = simulate(2)
    shifted, plain = fit(rows.assign(x=rows.x + 10**9)), fit(rows)
    assert_allclose(shifted.tidy().iloc[1:, :2], plain.tidy().iloc[1:, :2], rtol=1e-6)


def test_awkward_column_names():
    rows = simulate(3)
    renamed = rows.rename(columns={"y": "log wage", "x": "first.treat", "g": "région"})
    cells = cl.collapse(renamed, "log wage", ["first.treat", "région"])
    ours = cl.grouped_ols("`log wage` ~ first.treat + C(région)", cells)
    assert_allclose(ours.params, fit(rows).params)


def test_displays_name_the_variance_estimator_and_the_rows_left_out():
    rows = simulate(4).replace({"g": {"b": "<b>"}})
    rows.loc[:2, "y"] = np.nan
    rows.loc[2:3, "g"] = None
    estimate = fit(rows)
    assert_allclose(estimate.params, fit(rows.dropna()).params)
    for display in [repr(estimate), estimate._repr_html_()]:
        assert "HC1" in display and "3 (missing y), 1 (missing g)" in display
    assert "<b>" not in fit(rows.replace({"g": {"a": "0a"}}))._repr_html_()
    assert "HC1" in estimate.plot().get_xlabel()


@pytest.mark.parametrize(
    ("change", "formula", "message"),
    [
        ({}, "y ~ z", "no column 'z'. Choose from: x, g, y"),
        ({}, "y ~ x + I(2 * x) + g", r"not identified: x, I\(2 \* x\)\."),
        ({}, "np.abs(y) ~ x", "do not summarise"),
        ({}, "x ~ g", "do not summarise"),
        ({}, "y ~ center(x)", "whole sample"),
        ({}, "y ~ I(x - x.mean())", "whole sample"),
        ({}, "y ~ np.log(x)", r"np.log\(x\) is infinite"),
        ({}, "y ~ x +", "Cannot read"),
        ({}, "y", "outcome ~ regressors"),
        ({"y": np.inf}, "y ~ x", "'y' has infinite"),
        ({"y": np.nan}, "y ~ x", "No rows are left"),
        ({"y": "1.5"}, "y ~ x", "'y' must hold numbers"),
        ({"x": lambda rows: rows.x.astype(str)}, "y ~ x", "'x' holds numbers stored"),
    ],
)
def test_refusals_name_the_cause(change, formula, message):
    with pytest.raises(ValueError, match=message):
        fit(simulate(5).assign(**change), formula)


def test_refuses_bad_cells_and_options():
    rows = simulate(6)
    cells = cl.collapse(rows, "y", "x")
    for bad, message in [
        (rows, "Make them with collapse"),
        (cells.assign(n=0.5), "'n' must count"),
        (cells.assign(var=np.nan), "'var' must hold"),
        (cells.head(2).assign(n=1), "fit 2 terms exactly"),
    ]:
        with pytest.raises(ValueError, match=message):
            cl.grouped_ols("y ~ x", bad)
    with pytest.raises(ValueError, match="Choose from: HC1, iid"):
        cl.grouped_ols("y ~ x", cells, vcov="HC3")
    with pytest.raises(ValueError, match="no name twice"):
        cl.collapse(rows.rename(columns={"x": "n"}), "y", "n")


@given(seed=st.integers(0, 10**6), binary=st.booleans())
def test_regression_weights_rebuild_the_coefficient(seed, binary):
    rows = simulate(seed)
    rows["d"] = (rows.x > 9) * 1.0 if binary else rows.x / 10
    rows.loc[rows.g == "c", "d"] = 0.0 if binary else 0.1
    table = cl.regression_weights(rows, outcome="y", treatment="d", by="g")
    coefficient = smf.ols("y ~ d + g", rows).fit().params["d"]
    assert_allclose((table.weight * table.effect).sum(), coefficient, rtol=1e-10)
    assert_allclose(table.weight, table.n * table.variance / (table.n * table.variance).sum())
    assert table.weight["c"] == 0 and np.isnan(table.effect["c"])


def test_regression_weights_refuse_a_treatment_set_by_the_group():
    rows = simulate(7)
    with pytest.raises(ValueError, match="'d' is constant within every group"):
        cl.regression_weights(rows.assign(d=rows.g == "a"), "y", "d", "g")
