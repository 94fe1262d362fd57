"""Event studies against R and pyfixest."""

import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
from numpy.testing import assert_allclose
from reference_data import reference

import course_lib as cl

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # inside pyfixest

REFERENCE = {name: entry["values"] for name, entry in reference("event_studies").items()}
COLUMNS = {
    "df_het": ("dep_var", "unit", "year", "g"),
    "castle": ("l_homicide", "sid", "year", "effyear"),
    "mpdta": ("lemp", "countyreal", "year", "first.treat"),
}


def fit(name, method, **options):
    return cl.event_study(cl.Panel(cl.load(name), *COLUMNS[name]), method, **options)


def state(name):
    return "state" if name == "df_het" else None


def assert_matches(ours, table, rtol=1e-7):
    table = pd.DataFrame(table).set_index("at")
    assert_allclose(ours.params[table.index], table["att"], rtol=1e-7, atol=1e-9)
    assert_allclose(ours.bse[table.index], table["se"], rtol=rtol)


def assert_cells_match(ours, cells):
    theirs = pd.DataFrame(cells).query("time != group - 1").set_index(["group", "time"])["att"]
    assert_allclose(ours.cells.set_index(["cohort", "time"]).estimate[theirs.index], theirs, 1e-7)


@pytest.mark.parametrize(
    "key, name, cluster",
    [
        ("df_het_twfe", "df_het", "state"),
        ("df_het_twfe_cluster_unit", "df_het", None),
        ("castle_twfe", "castle", None),
        ("mpdta_twfe", "mpdta", None),
    ],
)
def test_static_twfe_matches_fixest(key, name, cluster):
    (coef,), (se,) = REFERENCE[key]["coef"].values(), REFERENCE[key]["se_cluster"].values()
    assert_matches(fit(name, "twfe", cluster=cluster).att, [{"at": "att", "att": coef, "se": se}])


def test_a_treatment_column_matches_fixest():
    castle = cl.load("castle").eval("later = year > effyear")
    att = cl.event_study(cl.Panel(castle, *COLUMNS["castle"][:3], treatment="later"), "twfe").att
    theirs = REFERENCE["castle_twfe_post_full"]
    assert_allclose(att.params, theirs["coef"]["post_full"])
    assert_allclose(att.bse, theirs["se_cluster"]["post_full"])


@pytest.mark.parametrize(
    "key, name", [("df_het_event_unit_fe", "df_het"), ("castle_event_twfe", "castle")]
)
def test_twfe_event_study_matches_fixest(key, name):
    ours, theirs = fit(name, "twfe", cluster=state(name)), REFERENCE[key]
    assert ours.params.index.tolist() == [int(term.split("::")[1]) for term in theirs["coef"]]
    assert_allclose(ours.params, list(theirs["coef"].values()), rtol=1e-7)
    assert_allclose(ours.bse, list(theirs["se_cluster"].values()), rtol=1e-7)


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("method, key", [("sun_abraham", "sun_abraham"), ("imputation", "did2s")])
def test_matches_fixest_and_did2s(name, method, key):
    ours, theirs = fit(name, method, cluster=state(name)), REFERENCE[f"{name}_{key}"]
    assert_matches(ours, theirs["event"])
    se = theirs.get("att_se") or theirs["se"]
    assert_matches(ours.att, [{"at": "att", "att": theirs["att"], "se": se}])
    assert ours.nobs == theirs["n"] and len(ours.params) == len(theirs["event"])


@pytest.mark.parametrize(
    "key, control", [("notyet", "not_yet_treated"), ("never", "never_treated")]
)
def test_etwfe_matches_r(key, control):
    ours, theirs = fit("mpdta", "etwfe", control=control), REFERENCE[f"mpdta_etwfe_{key}"]
    # R's standard errors come from numerical derivatives, which are good to about 1e-5.
    assert_matches(ours, [row for row in theirs["event"] if row["at"] != -1], rtol=1e-5)
    assert_matches(ours.att, [{"at": "att", "att": theirs["att"], "se": theirs["se"]}], rtol=1e-5)
    assert_cells_match(ours, theirs["cells"])


@pytest.mark.parametrize("key", [key for key in REFERENCE if "_cs_" in key])
def test_callaway_santanna_matches_r(key):
    control = "never_treated" if "never" in key else "not_yet_treated"
    ours, theirs = fit(key.split("_cs_")[0], "callaway_santanna", control=control), REFERENCE[key]
    assert_matches(ours, theirs["dynamic"]["by"])
    assert_matches(ours.by_cohort, theirs["group"]["by"])
    assert_matches(ours.att, [{"at": "att", **theirs["simple"]}])
    assert_cells_match(ours, theirs["att_gt"])
    if "universal" in key:
        assert_allclose(ours.diagnostics["pretrend_chi2"], theirs["pretest_wald"])
    if "castle" in key:
        assert "pretest_wald" not in theirs and "single cluster" in ours.diagnostics["pretrend"]


@pytest.mark.parametrize("name", ["mpdta", "castle"])
def test_variance_weighted_lpdid_matches_pyfixest(name):
    y, unit, time, cohort = COLUMNS[name]
    data = cl.load(name).assign(g=lambda rows: rows[cohort].fillna(0).astype(int))
    theirs = pf.lpdid(data, y, unit, time, "g", att=False).tidy()
    ours = fit(name, "lpdid", weights="variance")
    assert [f"time_to_treatment::{e}" for e in ours.params.index] == theirs.index.tolist()
    assert_allclose(ours.params, theirs["Estimate"].astype(float), rtol=1e-8)
    # The variances are equal once each side's small-sample factor is taken out. pyfixest's counts
    # the rows, periods and units of each horizon's own regression.
    first, last = data[time].min(), data[time].max()
    adopts = data.groupby(unit).g.first().replace(0, np.inf)
    for e, n, se in zip(ours.params.index, theirs["N"], theirs["Std. Error"], strict=True):
        years = range(first + max(1, -e), last + 1 - max(e, 0))
        units = (adopts.isin(years) | (adopts > years[0] + max(e, 0))).sum()
        factor = units / (units - 1) * (n - 1) / (n - 1 - len(years))
        assert_allclose(ours.bse[e] ** 2 * ours.df / (ours.df + 1), se**2 / factor)


@pytest.fixture(scope="module")
def gappy():
    years = dict(cohorts=(3, 5, 6), years=range(1, 8), cohort_scales=(3, 1, -1))
    data = cl.simulate_staggered(200, **years, never_share=0.25, seed=3)
    data = data.sample(frac=0.7, random_state=3)
    return data.assign(e=data.event_time.fillna(-1).astype(int))


def feols(formula, data, **options):
    options = {"vcov": {"CRV1": "state"}, "fixef_rm": "none"} | options
    return pf.feols(formula, data, demeaner=pf.MapDemeaner(fixef_tol=1e-12), **options)


def fit_gappy(data, method, **options):
    panel = cl.Panel(data, "y", "unit", "year", "cohort")
    return cl.event_study(panel, method, cluster="state", **options)


def test_unbalanced_twfe_matches_pyfixest(gappy):
    ours = fit_gappy(gappy, "twfe")
    data = gappy.assign(treated_cohort=gappy.cohort.where(gappy.d == 1, 0))
    terms = {"i(e, ref=-1)": ours, "d": ours.att, "C(treated_cohort)": ours.by_cohort}
    for term, estimate in terms.items():
        theirs = feols(f"y ~ {term} | unit + year", data)
        assert_allclose(estimate.params, theirs.coef(), rtol=1e-7)
        assert_allclose(estimate.bse, theirs.se(), rtol=1e-7)


@pytest.mark.parametrize(
    "method, free, extra", [("sun_abraham", "e != -1", 0), ("etwfe", "d > 0", 3)]
)
def test_unbalanced_saturated_regressions_match_pyfixest(gappy, method, free, extra):
    data = gappy.assign(cell=(100 * gappy.cohort + gappy.year).where(gappy.eval(free), 0))
    theirs = feols("y ~ C(cell) | unit + year", data)
    shares = data.query("cell > 0").groupby("cell").d.sum() / data.d.sum()
    ours = fit_gappy(gappy, method)
    assert_allclose(ours.cells.estimate, theirs.coef(), rtol=1e-7)
    assert_allclose(ours.att.params, shares.to_numpy() @ theirs.coef())
    df = len(data) - len(shares) - 7
    assert_allclose(ours.att.cov, shares @ theirs._vcov @ shares.to_numpy() * df / (df - extra))


def test_unbalanced_imputation_matches_dense_two_stage_gmm(gappy):
    data = gappy[gappy.groupby("unit").d.transform("min") == 0]
    X = pd.get_dummies(data[["unit", "year"]].astype(str), dtype=float).to_numpy()
    d, y = data.d.to_numpy(), data.y.to_numpy()
    first_stage = np.linalg.pinv(X * (1 - d)[:, None], rcond=1e-10)
    gaps = y - X @ first_stage @ y
    att = gaps[d == 1].mean()
    scores = (d * (gaps - att) - (d @ X @ first_stage) * gaps) / d.sum()
    ours = fit_gappy(gappy, "imputation").att
    assert_allclose(ours.params, att)
    assert_allclose(ours.cov, np.square(np.bincount(data.state, scores)).sum())
    assert sum(ours.dropped.values()) == len(gappy) - len(data) > 0


@pytest.mark.parametrize("horizon", [-3, 0, 1])
def test_unbalanced_lpdid_matches_its_stacked_regression(gappy, horizon):
    y = gappy.pivot(index=["unit", "state", "cohort"], columns="year", values="y")
    stack = pd.concat(
        (y[g + horizon] - y[g - 1]).rename("change").reset_index().assign(g=g)
        for g in (3, 5, 6)
        if g + horizon >= 1
    ).dropna(subset="change")
    stack["adopts"] = (stack.cohort == stack.g).astype(int)
    stack = stack[(stack.adopts == 1) | ~(stack.cohort <= stack.g + max(horizon, 0))]
    theirs = feols("change ~ adopts | g", stack, ssc=pf.ssc(k_adj=False, G_adj=False))
    ours = fit_gappy(gappy, "lpdid", weights="variance")
    assert_allclose(ours.params[horizon], theirs.coef())
    assert_allclose(ours.bse[horizon] ** 2, theirs.se() ** 2 * (ours.df + 1) / ours.df)
