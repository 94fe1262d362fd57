"""Covariates, weights and anticipation, against R and against row-level regressions."""

import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
from numpy.testing import assert_allclose
from reference_data import reference

import course_lib as cl

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pyfixest

REFERENCE = {name: entry["values"] for name, entry in reference("adjusted").items()}
ADJUST = {"dr": "doubly_robust", "reg": "regression", "ipw": "ipw"}
METHODS = ["twfe", "etwfe", "sun_abraham", "callaway_santanna", "imputation", "lpdid"]


def panel(name="mpdta", **options):
    data = cl.load(name)
    if name == "castle":
        data["pop"] = data.groupby("sid")["popwt"].transform("mean")
        return cl.Panel(data, "l_homicide", "sid", "year", "effyear", **options)
    data["pop"] = np.exp(data["lpop"])
    return cl.Panel(data, "lemp", "countyreal", "year", "first.treat", **options)


def assert_matches(ours, rows, rtol=1e-6):
    table = pd.DataFrame(rows).set_index("at").dropna(subset="se")
    assert_allclose(ours.params[table.index], table["att"], rtol=1e-6)
    assert_allclose(ours.bse[table.index], table["se"], rtol=rtol)


@pytest.mark.parametrize("key", [key for key in REFERENCE if "_cs_" in key])
def test_callaway_santanna_matches_r(key):
    words, theirs = key.split("_"), REFERENCE[key]
    fit = cl.event_study(
        panel(
            words[0],
            covariates=["lpop"] * ("lpop" in words),
            weights="pop" if "pop" in words else None,
        ),
        control="never_treated" if "never" in key else "not_yet_treated",
        adjust=next((ADJUST[word] for word in words if word in ADJUST), None),
        anticipation=int("anticipation1" in words),
    )
    if "path" in theirs:
        assert_matches(fit, theirs["path"])
        assert len(fit.params) == len(theirs["path"]) - 1
        assert_matches(fit.att, [{"at": "att", "att": theirs["att"], "se": theirs["se"]}])
    else:  # these measure each lead from the period before it, so only the lags are ours
        assert_matches(fit, [row for row in theirs["dynamic"]["by"] if row["at"] >= 0])
        assert_matches(fit.by_cohort, theirs["group"]["by"])
        assert_matches(fit.att, [{"at": "att", **theirs["simple"]}])


def test_imputation_and_etwfe_match_r():
    for key, options in [("pop", {"weights": "pop"}), ("lpop_by_year", {"covariates": "lpop"})]:
        for method in ["imputation", "etwfe"]:
            att = cl.event_study(panel(**options), method).att.params
            assert_allclose(att, REFERENCE[f"mpdta_imputation_{key}"]["att"], rtol=1e-6)
    fit, theirs = (
        cl.event_study(panel(covariates="lpop"), "etwfe"),
        REFERENCE["mpdta_etwfe_notyet_lpop"],
    )
    # R's standard errors come from numerical derivatives, which are good to about 1e-5.
    assert_matches(fit, theirs["event"], rtol=1e-5)
    assert_matches(fit.att, [{"at": "att", "att": theirs["att"], "se": theirs["se"]}], rtol=1e-5)


@pytest.fixture(scope="module")
def gappy():
    years = dict(cohorts=(3, 5, 6), years=range(1, 8), cohort_scales=(3, 1, -1))
    data = cl.simulate_staggered(240, **years, never_share=0.25, seed=3)
    data.attrs = {}
    rng = np.random.default_rng(0)
    data["x"], data["w"] = rng.normal(size=240)[data.unit], rng.integers(1, 4, len(data))
    data["y"] += data.x * (data.year + data.d)
    data = data.sample(frac=0.8, random_state=3)
    data = data[data.groupby("unit").d.transform("min") == 0]
    return data.assign(e=data.event_time.fillna(-1).astype(int))


def study(data, method, **options):
    return cl.event_study(
        cl.Panel(data, "y", "unit", "year", "cohort", **options), method, cluster="state"
    )


def feols(formula, data):
    options = {"vcov": {"CRV1": "state"}, "fixef_rm": "none", "weights": "w"}
    return pf.feols(formula, data, demeaner=pf.MapDemeaner(fixef_tol=1e-12), **options)


def test_weighted_twfe_matches_pyfixest(gappy):
    ours = study(gappy, "twfe", weights="w")
    for term, estimate in {"i(e, ref=-1)": ours, "d": ours.att}.items():
        theirs = feols(f"y ~ {term} | unit + year", gappy)
        assert_allclose(estimate.params, theirs.coef(), rtol=1e-7)
        assert_allclose(estimate.bse, theirs.se(), rtol=1e-7)


def test_weighted_sun_abraham_matches_pyfixest(gappy):
    data = gappy.assign(cell=(100 * gappy.cohort + gappy.year).where(gappy.e != -1, 0))
    theirs = feols("y ~ C(cell) | unit + year", data)
    shares = data.eval("n = w * d").query("cell > 0").groupby("cell").n.sum() / (data.w @ data.d)
    ours = study(gappy, "sun_abraham", weights="w")
    assert_allclose(ours.att.params, shares.to_numpy() @ theirs.coef())
    assert_allclose(ours.att.cov, shares @ theirs._vcov @ shares.to_numpy())


def test_adjusted_imputation_matches_dense_two_stage_gmm(gappy):
    dummies = pd.get_dummies(gappy[["unit", "year"]].astype(str), dtype=float)
    X = np.hstack([dummies, dummies.filter(like="year").mul(gappy.x, axis=0)])
    d, y, w = gappy[["d", "y", "w"]].to_numpy().T
    root = np.sqrt(w * (1 - d))
    first_stage = np.linalg.pinv(X * root[:, None], rcond=1e-10) * root
    gaps = y - X @ first_stage @ y
    att = np.average(gaps, weights=w * d)
    influence = (w * d * (gaps - att) - (w * d @ X @ first_stage) * gaps) / (w @ d)
    ours = study(gappy, "imputation", covariates="x", weights="w").att
    assert_allclose(ours.params, att)
    assert_allclose(ours.cov, np.square(np.bincount(gappy.state, influence)).sum())


def test_adjusted_etwfe_matches_its_regression(gappy):
    data = gappy.assign(
        cell=(100 * gappy.cohort + gappy.year).where(gappy.d == 1, 0), wx=gappy.w * gappy.x
    )
    totals = data.groupby("cell")[["wx", "w"]].transform("sum")
    cells = pd.get_dummies(data.cell, dtype=float).iloc[:, 1:]
    effects = pd.get_dummies(data[["unit", "year"]].astype(str), dtype=float)
    slopes = [
        cells.mul(data.x - totals.wx / totals.w, axis=0),
        effects.filter(like="year").mul(data.x, axis=0),
    ]
    root = np.sqrt(data.w.to_numpy())
    coef = np.linalg.lstsq(np.hstack([cells, effects, *slopes]) * root[:, None], data.y * root)[0]
    ours = study(gappy, "etwfe", covariates="x", weights="w")
    assert_allclose(ours.cells.estimate, coef[: cells.shape[1]], rtol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_a_whole_weight_is_so_many_copies_of_the_unit(gappy, method):
    data = gappy.assign(w=1 + gappy.unit % 3)
    copies = pd.concat(
        data[data.w > k].assign(unit=lambda rows, k=k: rows.unit + 1000 * k) for k in range(3)
    )
    options = {"covariates": "x"} if method in ("callaway_santanna", "imputation", "etwfe") else {}
    weighted, copied = study(data, method, weights="w", **options), study(copies, method, **options)
    assert_allclose(weighted.params, copied.params, atol=1e-8)
    assert_allclose(weighted.bse, copied.bse, rtol=0.02)  # the copies count as rows in the factor
    assert "Weighted by w" in repr(weighted) and "Weighted by w" in repr(weighted.att)
