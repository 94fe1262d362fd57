"""A formula means what its author meant, or is refused."""

import numpy as np
import pandas as pd
import pytest
from every_estimator import CLASSICAL, tidy_data
from numpy.testing import assert_allclose

import course_lib as cl

DATA = tidy_data()
FITS = {
    "mundlak": lambda right: cl.mundlak(f"y ~ {right}", DATA, "unit"),
    "grouped_ols": lambda right: cl.grouped_ols(f"y ~ {right}", cl.collapse(DATA, "y", ["x", "z"])),
    "iv": lambda right: cl.iv(f"y ~ {right} | d ~ year", DATA),
    "mean_group": lambda right: cl.mean_group(f"y ~ {right}", DATA, "site"),
    "variance_components": lambda right: cl.variance_components(f"y ~ {right}", DATA, "site"),
}
every_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
CUTOFF = 8
C = 3  # a caller's variable that must not hide the formula's own C()


def square(values):
    return values**2


@every_fit
@pytest.mark.parametrize(
    "term", ["x^2", "x**2", "(x)^2", "x:x", "x*x", "np.log(x + 1)^2", "I(x^2)"]
)
def test_a_square_that_would_vanish_is_refused(fit, term):
    with pytest.raises(ValueError, match=r"\*\*"):
        fit(f"x + {term}")


@every_fit
@pytest.mark.parametrize(
    ("right", "same"),
    [
        ("Q('x') + Q(\"z\")", "x + z"),
        ("(x + z)^2", "x + z + x:z"),
        ("x + square(x)", "x + I(x**2)"),
        ("z + I(x > CUTOFF)", "z + I(x > 8)"),
        ("z + C(x > 8)", "I(x > 8) + z"),
        ("x + I((x > 8) | (z > 5))", "x + I(np.maximum(x > 8, z > 5))"),
        ("x + {~(z > 5)}", "x + I(z <= 5)"),
    ],
)
def test_valid_formulas_are_read(fit, right, same):
    assert_allclose(np.sort(fit(right).params), np.sort(fit(same).params))


def test_local_functions_are_seen_but_not_local_data():
    def cube(values):
        return values**3

    x2, w = DATA["x"] ** 2, 5  # noqa: F841
    assert "cube(x)" in cl.mundlak("y ~ cube(x)", DATA, "unit").params
    for formula, name in [
        ("y ~ I(x2 + z)", "x2"),
        ("y ~ w", "w"),
        ("y ~ np.log(absent)", "absent"),
    ]:
        with pytest.raises(ValueError, match=f"no column '{name}'"):
            cl.mundlak(formula, DATA, "unit")


def test_a_bayesian_formula_may_hold_an_or():
    model = cl.bayes.linear("y ~ I((x > 8) | (z > 5)) + (1|site)", DATA)
    assert len(model.coords["term"]) == 2


@every_fit
@pytest.mark.parametrize("term", ["y", "np.sqrt(y)", "x:y"])
def test_the_outcome_is_no_regressor(fit, term):
    with pytest.raises(ValueError, match="y is the outcome"):
        fit(f"x + {term}")


def test_a_change_may_be_regressed_on_its_baseline():
    level, change = (cl.mundlak(f"{left} ~ x", DATA, "unit") for left in ["y", "I(y - x)"])
    assert change.params["x"] == pytest.approx(level.params["x"] - 1)


@pytest.mark.parametrize("name", CLASSICAL)
def test_a_quoted_name_may_hold_a_bar_or_a_tilde(name):
    renamed = {column: f"{column} | ~" for column in DATA}
    estimator = CLASSICAL[name]
    assert_allclose(estimator(DATA.rename(columns=renamed), **renamed), estimator(DATA))


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%Y-%m",
        "%b %Y",
        "%d%b%Y",
        "%B %d, %Y",
        "%YQ1",
        "%Y-%m-%d %H:%M",
    ],
)
def test_dates_written_as_text_never_become_dummies(form):
    data = DATA.assign(day=pd.to_datetime(DATA["year"], format="%Y").dt.strftime(form))
    with pytest.raises(ValueError, match=r"'day' holds dates.*C\(day\)"):
        cl.mundlak("y ~ x + day", data, "unit")
    assert len(cl.mundlak("y ~ x + C(day)", data, "unit").params) == 7


@pytest.mark.parametrize("labels", [["18-24", "25-34"], ["March", "May"], ["Q1", "Q2"]])
def test_bands_and_seasons_are_still_words(labels):
    data = DATA.assign(kind=np.take(labels, DATA["d"]))
    assert f"kind[T.{labels[1]}]" in cl.mundlak("y ~ kind", data, "unit").params


@pytest.mark.parametrize("name", CLASSICAL)
@pytest.mark.parametrize(
    "variant", ["ÉCOLE 0", "école 0 ", "école\u00a00", "école  0", "e\u0301cole 0"]
)
@pytest.mark.parametrize("kind", ["str", "category"])
def test_ids_that_differ_only_in_case_or_spacing_are_named(name, variant, kind):
    for column in {"unit", "site"} & set(CLASSICAL[name].columns.split()):
        labels = ("école " + DATA[column].astype(str)).mask(DATA.index == 1, variant)
        with pytest.raises(ValueError, match=f"'{column}' has labels that differ") as caught:
            CLASSICAL[name](DATA.assign(**{column: labels.astype(kind)}))
        assert f"'école 0' and {variant!r}" in str(caught.value)
