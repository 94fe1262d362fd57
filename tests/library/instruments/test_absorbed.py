"""IV with absorbed effects and weights."""

import numpy as np
import pyfixest as pf
import pytest
from numpy.testing import assert_allclose
from reference_data import reference

import course_lib as cl

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pyfixest

ERRORS = {"iid": {"vcov": "iid"}, "HC1": {}, "cluster": {"cluster": "state"}}


def simulate(n=600):
    data, rng = cl.simulate_iv(n, seed=1, n_instruments=2), np.random.default_rng(2)
    firm, year, kind = rng.integers(0, [40, 6, 3], (n, 3)).T
    shocks = rng.normal(size=40)[firm] + np.sin(year)
    data = data.assign(firm=firm, year=year, kind=kind, state=firm // 2, w=rng.normal(size=n))
    return data.assign(y=data.y + shocks, z1=data.z1 + shocks, pop=rng.lognormal(0, 0.5, n))


@pytest.mark.parametrize("weights", [None, "employ"])
def test_matches_fixest_on_jtrain(weights):
    key = "jtrain_iv_firm_and_year_effects" + ("_employ" if weights else "")
    theirs, formula = (
        reference("adjusted")[key]["values"],
        "lscrap ~ 1 | fcode + year | hrsemp ~ grant",
    )
    fit = cl.iv(formula, cl.load("jtrain"), cluster="fcode", weights=weights)
    assert fit.nobs == theirs["n"] and fit.nobs + sum(fit.dropped.values()) == 471
    assert_allclose(fit.params, theirs["coef"]["fit_hrsemp"], rtol=1e-6)
    assert_allclose(fit.bse, theirs["se"]["fit_hrsemp"], rtol=1e-6)


def test_firm_dummies_on_jtrain_leave_a_strong_instrument_strong():
    fit = cl.iv("lscrap ~ C(fcode) + C(year) | hrsemp ~ grant", cl.load("jtrain"), cluster="fcode")
    assert round(fit.bse["hrsemp"], 4) == 0.0021 and round(fit.diagnostics["effective_f"]) == 43


@pytest.mark.parametrize("method", ["2sls", "liml"])
@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("weights", [None, "pop"])
@pytest.mark.parametrize("effects", [["firm"], ["firm", "year", "kind"]])
def test_absorbing_is_the_same_as_dummies_throughout(method, errors, weights, effects):
    options = {"method": method, "weights": weights} | ERRORS[errors]
    dummies = " + ".join(f"C({name})" for name in effects)
    ours = cl.iv(f"y ~ w | {' + '.join(effects)} | x ~ z1 + z2", simulate(), **options)
    theirs = cl.iv(f"y ~ w + {dummies} | x ~ z1 + z2", simulate(), **options)
    assert_allclose(ours.tidy(), theirs.tidy().loc[["x", "w"]], rtol=1e-7)
    assert_allclose(ours.first_stage.tidy(), theirs.first_stage.tidy(), rtol=1e-7)
    assert_allclose(ours.anderson_rubin(), theirs.anderson_rubin(), rtol=1e-7)
    assert ours.diagnostics == pytest.approx(theirs.diagnostics)


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("effects", ["firm + year", "firm + kind^year"])
def test_weighted_stages_match_pyfixest(errors, effects):
    vcov = {"CRV1": "state"} if errors == "cluster" else errors
    options = {"vcov": vcov, "weights": "pop", "demeaner": pf.MapDemeaner(fixef_tol=1e-12)}
    formula = f"y ~ w | {effects} | x ~ z1"
    ours = cl.iv(formula, simulate(), weights="pop", **ERRORS[errors])
    second = pf.feols(formula, simulate(), **options)
    first = pf.feols(f"x ~ z1 + w | {effects}", simulate(), **options)
    assert_allclose(ours.params, second.coef()[ours.params.index], rtol=1e-6)
    assert_allclose(ours.bse, second.se()[ours.params.index], rtol=1e-6)
    assert_allclose(ours.diagnostics["effective_f"], first.tstat()["z1"] ** 2, rtol=1e-6)
    if errors != "cluster":
        for b in ours.anderson_rubin()[0]:
            rest = simulate().assign(y=lambda rows, b=b: rows.y - b * rows.x)
            assert_allclose(
                pf.feols(f"y ~ z1 + w | {effects}", rest, **options).pvalue()["z1"], 0.05, 1e-5
            )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ state | firm | x ~ z1", "given the effects of firm.*: state"),
        ("y ~ w | firm | x ~ state", "given the effects of firm.*: state"),
        ("y ~ 1 | firm + year | I(state + kind * 0 + sin_year) ~ z1", "given the effects"),
        ("y ~ w + I(w + state + sin_year) | firm + year | x ~ z1", "given the effects.*: w, I"),
        ("state ~ w | firm | x ~ z1", "fit state exactly"),
        ("y ~ w | pop | x ~ z1", "pop fit every row exactly"),
        ("y ~ w | county | x ~ z1", "no column 'county'"),
        ("y ~ w | x ~ z1 | firm", "go in the middle"),
    ],
)
def test_refusals_name_the_cause(formula, message):
    with pytest.raises(ValueError, match=message):
        cl.iv(formula, simulate().eval("sin_year = sin(year)"))


def test_the_bayesian_model_refuses_to_ignore_effects():
    with pytest.raises(ValueError, match="cannot absorb"):
        cl.bayes.iv("y ~ w | firm | x ~ z1", simulate())
