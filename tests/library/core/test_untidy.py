"""On untidy data, every estimator gives the clean answer or an error that names the column."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from every_estimator import BAYESIAN, CLASSICAL, LABELS, NUMBERS, tidy_data
from hypothesis import given, settings
from hypothesis import strategies as st

import course_lib as cl

DATA = tidy_data()
every_estimator = pytest.mark.parametrize("name", CLASSICAL)
ROLES = [(name, column) for name, e in CLASSICAL.items() for column in e.columns.split()]
every_role = pytest.mark.parametrize(("name", "column"), ROLES)
every_label = pytest.mark.parametrize(("name", "column"), [r for r in ROLES if r[1] in LABELS])
few = settings(max_examples=12)
seeds = st.integers(0, 2**32 - 1)

NUMBER_TYPES = [
    "int16",
    "float16",
    "float32",
    "Int64",
    "Float64",
    "int64[pyarrow]",
    "double[pyarrow]",
    object,
]
storage = st.fixed_dictionaries(
    {column: st.sampled_from(NUMBER_TYPES) for column in ["y", "x", "z"]}
    | {"d": st.sampled_from([*NUMBER_TYPES, "bool", "boolean", "bool[pyarrow]", "category"])}
    | {column: st.sampled_from([*NUMBER_TYPES, "category"]) for column in LABELS}
)


def assert_same(name, untidy, clean=DATA, rtol=1e-8, **renamed):
    before = untidy.copy(deep=True)
    result = CLASSICAL[name](untidy, **renamed)
    assert np.isfinite(result).all()
    np.testing.assert_allclose(result, CLASSICAL[name](clean), rtol=rtol)
    pd.testing.assert_frame_equal(untidy, before)


@every_estimator
@few
@given(types=storage)
def test_storage_types_change_nothing(name, types):
    assert_same(name, DATA.astype(types))


@every_estimator
@few
@given(seed=seeds, kind=st.sampled_from(["str", object, "category", "large_string[pyarrow]"]))
def test_row_order_index_and_labels_change_nothing(name, seed, kind):
    rng = np.random.default_rng(seed)
    data = DATA.sample(frac=1, random_state=rng).set_axis(rng.integers(0, 5, len(DATA)))
    for column in ["unit", "site"]:
        labels = np.char.add("é ", rng.permutation(36).astype(str))
        data[column] = pd.array(labels[data[column]], dtype="str").astype(kind)
    assert_same(name, data)


@every_estimator
@few
@given(powers=st.tuples(*[st.integers(-9, 9)] * 3), shift=st.sampled_from([0, 1e3, -1e7]))
def test_units_and_origin_change_only_the_units(name, powers, shift):
    scales = dict(zip("yxz", 10.0 ** np.array(powers), strict=True))
    data = DATA.assign(**{c: (DATA[c] + shift) * scale for c, scale in scales.items()})
    estimator = CLASSICAL[name]
    units = (scales["y"] if estimator.in_y else 1) / (scales["x"] if estimator.per_x else 1)
    np.testing.assert_allclose(estimator(data) / units, estimator(DATA), rtol=1e-6)


@every_estimator
@pytest.mark.parametrize("pattern", ["my {}", "first.{}", "{}_año", "{} (£)"])
def test_column_names_change_nothing(name, pattern):
    renamed = {column: pattern.format(column) for column in DATA}
    assert_same(name, DATA.rename(columns=renamed), **renamed)


@every_estimator
def test_unused_categories_change_nothing(name):
    spare = {c: pd.Categorical(DATA[c], [-5, *DATA[c].unique(), 9999]) for c in [*LABELS, "d"]}
    assert_same(name, DATA.assign(**spare))


@every_role
@pytest.mark.parametrize("kind", ["float", "Int64", "double[pyarrow]", object])
def test_missing_values_leave_their_rows_out(name, column, kind):
    # Whole units, so that the panel stays balanced and no adoption date is hidden.
    gone = DATA["unit"].isin([4, 17])
    data = DATA.assign(**{column: DATA[column].mask(gone).astype(kind)})
    assert_same(name, data, clean=DATA[~gone])


@every_role
@pytest.mark.parametrize("kind", ["float", "Float64", object, "category"])
def test_infinite_values_are_refused_by_name(name, column, kind):
    values = DATA[column].astype(float).mask(DATA.index == 7, np.inf).astype(kind)
    with pytest.raises(ValueError, match=f"'{column}' has infinite"):
        CLASSICAL[name](DATA.assign(**{column: values}))


@every_role
def test_numbers_stored_as_text(name, column):
    data = DATA.astype({column: "str"})
    if column in [*NUMBERS, "year"] and (name, column) != ("mundlak", "year"):
        with pytest.raises(ValueError, match=f"'{column}'.*to_numeric"):
            CLASSICAL[name](data)
    else:
        assert_same(name, data)


@pytest.mark.parametrize("name", [n for n, e in CLASSICAL.items() if "x" in e.columns])
@pytest.mark.parametrize("pattern", ["{},000", "£{}", "{} %", "{},5", "−{}"])
@pytest.mark.parametrize("kind", ["str", object, "large_string[pyarrow]"])
def test_numbers_as_a_spreadsheet_shows_them_never_become_dummies(name, pattern, kind):
    data = DATA.assign(x=DATA["x"].map(pattern.format).astype(kind))
    with pytest.raises(ValueError, match=f"'x'.*{pattern.format('[0-9]+')}.*to_numeric"):
        CLASSICAL[name](data)


@pytest.mark.parametrize("name", ["grouped_ols", "mundlak", "2sls"])
@pytest.mark.parametrize("kind", ["str", object, "category", pd.ArrowDtype(pa.string())])
def test_a_text_regressor_becomes_dummies(name, kind):
    assert_same(name, DATA.assign(d=DATA["d"].map({0: "no", 1: "yes"}).astype(kind)))


@pytest.mark.parametrize("kind", ["datetime64[s]", object, "date32[pyarrow]"])
def test_dates_are_not_a_regressor(kind):
    dates = pd.to_datetime(DATA["x"], unit="D").dt.date.astype(kind)
    with pytest.raises(ValueError, match="'x' holds dates"):
        CLASSICAL["mundlak"](DATA.assign(x=dates))


@pytest.mark.parametrize("formula", ["y ~ x + I(year**2):z", "y ~ x + I(year**2):z + C(year)"])
def test_large_whole_numbers_do_not_overflow_in_a_column_with_two_roles(formula):
    data = DATA.assign(year=(DATA["year"] - 2000) * 10**10)
    whole, floats = (
        cl.mundlak(formula, rows, "unit", "year").params["x"] for rows in (data, data.astype(float))
    )
    assert whole == pytest.approx(floats, rel=1e-9)


@pytest.mark.parametrize("name", ["mean_group", "regression_weights"])
def test_rounding_error_is_not_variation(name):
    exact = DATA.assign(x=DATA["x"].mask(DATA["site"] < 4, 7.3 + DATA["site"] / 10))
    hours = 30 + DATA["y"] / 7
    rounded = exact.assign(x=exact["x"] * hours / hours)
    assert not rounded.equals(exact)
    assert_same(name, rounded, clean=exact)
    weights = cl.regression_weights(rounded, "y", "x", "site")
    assert weights["effect"].isna().tolist() == [True] * 4 + [False] * 8


@pytest.mark.parametrize("per_year", [10, 12])
@pytest.mark.parametrize("blur", [np.float32, lambda times: times.round(3)])
@pytest.mark.parametrize("columns", [["year"], ["cohort"], ["year", "cohort"]])
def test_rounded_fractions_of_a_year_keep_their_event_times(per_year, blur, columns):
    whole = cl.simulate_staggered(80, cohorts=[3, 5, 8], years=range(1, 9), never_share=0.25)
    data = whole.assign(**{c: 2000 + whole[c] / per_year for c in ["year", "cohort"]})
    data = data.assign(**{c: blur(data[c]) for c in columns})
    ours, clean = (
        cl.event_study(cl.Panel(d, "y", "unit", "year", "cohort")) for d in (data, whole)
    )
    np.testing.assert_allclose(ours.tidy(), clean.tidy())
    np.testing.assert_allclose(ours.params.index, clean.params.index / per_year, atol=1.1e-3)


def test_misplaced_columns_are_explained():
    with pytest.raises(ValueError, match="its own 'Intercept'"):
        cl.mundlak("y ~ x + Intercept", DATA.assign(Intercept=DATA["z"]), "unit")
    with pytest.raises(TypeError, match="name of one column, not a list"):
        cl.mundlak("y ~ x", DATA, ["site", "unit"])
    with pytest.raises(ValueError, match="y is the outcome"):
        cl.grouped_ols("y ~ x + y", cl.collapse(DATA, "y", "x"))
    assert "No Mundlak test" in repr(cl.mundlak("y ~ x", DATA.assign(y=0), "unit"))


@every_estimator
def test_the_one_value_that_is_not_a_number_is_shown(name):
    with pytest.raises(ValueError, match="'y'.*such as 'n/a'"):
        CLASSICAL[name](DATA.assign(y=DATA["y"].astype(object).mask(DATA.index == 99, "n/a")))


@every_label
@pytest.mark.parametrize("kind", [object, "category"])
def test_a_label_that_is_both_a_number_and_text_is_refused(name, column, kind):
    labels = DATA[column].astype(object).mask(DATA.index == 7, DATA[column].astype(str))
    with pytest.raises(ValueError, match=f"'{column}' holds {DATA[column][7]} both as a number"):
        CLASSICAL[name](DATA.assign(**{column: labels.astype(kind)}))


@every_estimator
def test_labels_may_mix_numbers_and_text(name):
    mixed = {c: DATA[c].astype(object).mask(DATA[c] == 3, "3b") for c in ["unit", "site"]}
    assert_same(name, DATA.assign(**mixed))


@every_label
def test_a_column_that_is_in_the_index_or_has_a_stray_space_is_explained(name, column):
    with pytest.raises(ValueError, match=f"'{column}' is in the index.*reset_index"):
        CLASSICAL[name](DATA.set_index(column))
    with pytest.raises(ValueError, match=f"no column '{column}'.*'{column} '"):
        CLASSICAL[name](DATA.rename(columns={column: f"{column} "}))


@every_role
def test_an_absent_or_empty_column_is_named(name, column):
    with pytest.raises(ValueError, match=f"no column '{column}'"):
        CLASSICAL[name](DATA.drop(columns=column))
    with pytest.raises(ValueError, match=f"missing {column}"):
        CLASSICAL[name](DATA.assign(**{column: np.nan}))


@every_estimator
def test_no_rows(name):
    with pytest.raises(ValueError, match="no rows"):
        CLASSICAL[name](DATA.head(0))


@pytest.mark.parametrize("name", [n for n, e in CLASSICAL.items() if "site" in e.columns])
def test_a_single_cluster(name):
    data = DATA.assign(site="only")
    if name == "regression_weights":  # one group is simply the pooled slope
        assert CLASSICAL[name](data) == pytest.approx(np.polyfit(DATA["x"], DATA["y"], 1)[0])
    else:
        with pytest.raises(ValueError, match="site.*(one|has 1)|one.*site"):
            CLASSICAL[name](data)


@pytest.mark.parametrize(
    "name",
    [n for n in CLASSICAL if n not in ("grouped_ols", "variance_components", "2sls", "liml")],
)
def test_a_one_row_group_adds_no_comparison(name):
    lone = {"y": 500, "x": 3, "z": 1, "d": 0, "unit": 99, "site": 99, "year": 2003}
    data = pd.concat([DATA, pd.DataFrame([lone])])
    if name == "bacon":
        with pytest.raises(ValueError, match="balanced panel, but unit 99"):
            CLASSICAL[name](data)
    else:
        assert CLASSICAL[name](data)[0] == pytest.approx(CLASSICAL[name](DATA)[0], rel=1e-9)


@pytest.mark.parametrize("name", BAYESIAN)
def test_a_bayesian_model_of_untidy_data_has_the_clean_density(name):
    types = {"y": "Int64", "x": "double[pyarrow]", "z": object, "d": "boolean"}
    data = pd.concat([DATA, DATA.head(3).assign(x=np.nan)]).sample(frac=1, random_state=0)
    data = data.astype(types).assign(site=pd.Categorical(data["site"], range(-3, 20)))
    renamed = {column: f"año: {column}.1 (£)" for column in DATA}
    with pytest.warns(UserWarning, match=r"3 \(missing año: x.1 \(£\)\)"):
        result = BAYESIAN[name](data.rename(columns=renamed), **renamed)
    np.testing.assert_allclose(result, BAYESIAN[name](DATA), rtol=1e-9)


@pytest.mark.parametrize("name", BAYESIAN)
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.assign(x=np.inf), "'x' has infinite"),
        (DATA.astype({"y": "str"}), "'y'.*to_numeric"),
        (DATA.head(0), "no rows"),
    ],
)
def test_a_bayesian_model_refuses_what_the_others_do(name, data, message):
    with pytest.raises(ValueError, match=message):
        BAYESIAN[name](data)


@pytest.mark.parametrize("name", ["linear", "latent_mundlak"])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.assign(site="only"), "'site' has only one group"),
        (DATA.assign(y=DATA["site"] ** 2), "y never varies within 'site'"),
    ],
)
def test_a_bayesian_model_needs_variation_between_and_within_groups(name, data, message):
    with pytest.raises(ValueError, match=message):
        BAYESIAN[name](data)
