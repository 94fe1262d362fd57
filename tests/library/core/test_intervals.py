"""Default intervals hold their level with few clusters, and hardly change with many."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

import course_lib as cl
from benchmarks import placebo

METHODS = [*placebo.METHODS, "mundlak"]
WORLDS = {"castle": placebo.castle, "unequal": partial(placebo.unequal, missing=0.1)}


def fit(method, rows, cluster="state"):
    """Return the result that holds the overall effect, and that term's name."""
    if method == "mundlak":
        return cl.mundlak("y ~ d", rows, "unit", "year", cluster=cluster), "d"
    panel = cl.Panel(rows, "y", "unit", "year", cohort="cohort")
    return cl.event_study(panel, method, cluster=cluster).att, "att"


@pytest.mark.filterwarnings("ignore:.*failed in")  # a gap can leave one treated state
@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("n_treated", [2, 6])
def test_placebo_laws_are_seldom_significant(world, n_treated):
    methods = ["callaway_santanna", "etwfe", "mundlak"]  # one of each kind of jackknife
    table = placebo.study(WORLDS[world], n_treated, methods, reps=400)
    assert (table["default"] <= 0.07).all() and (table["no_interval"] < 0.03).all(), table
    assert table.loc["etwfe", "usual"] > 0.15, table
    assert n_treated < 5 or (table["width"] <= 1.4).all(), table


@pytest.mark.parametrize("method", ["callaway_santanna", "sun_abraham", "twfe", "mundlak"])
def test_the_jackknife_is_what_leaving_each_state_out_gives(method):
    rows = placebo.placebo(placebo.castle, 2, seed=0).sort_values("cohort")
    rows = rows[rows["state"].isin(rows["state"].unique()[:4])]  # so that every state is large
    rows["cohort"] = rows["cohort"].where(rows["cohort"].isna(), 2006)
    rows["d"] = (rows["year"] >= rows["cohort"]).astype(float)
    result, term = fit(method, rows)
    moves = [
        result.params[term] - fit(method, rows[rows["state"] != state])[0].params[term]
        for state in rows["state"].unique()
    ]
    margin = stats.t.isf(0.025, 3) * np.sqrt(3 / 4 * np.square(moves).sum())
    assert_allclose(result.conf_int().loc[term], result.params[term] + np.array([-margin, margin]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [1, 500])
def test_one_treated_cluster_gets_no_interval_however_large_it_is(method, size):
    rows = placebo.placebo(placebo.unequal, 1, seed=1)
    treated = rows[rows["unit"] == rows.dropna()["unit"].iloc[0]]
    copies = [
        treated.assign(unit=-1 - k, y=treated["y"] + np.sin(k * treated["year"]))
        for k in range(size)
    ]
    result, term = fit(method, pd.concat([rows, *copies]))
    assert result.tidy().loc[term].isna().tolist() == [False, False, True, True, True]
    assert "a single cluster's noise" in repr(result)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_units", [600, 6000])
def test_with_many_similar_clusters_little_changes(method, n_units):
    data = cl.simulate_staggered(n_units, cohorts=[3, 5], years=range(1, 8), never_share=0.3)
    result, term = fit(method, data, cluster="unit")
    usual = 2 * stats.t.isf(0.025, result.df) * result.bse[term]
    assert np.ptp(result.conf_int().loc[term]) == pytest.approx(usual, rel=0.02)
    assert "jackknife over clusters" in repr(result)


def test_bands_cover_the_whole_path_with_few_treated_states():
    def misses(seed):
        rows = placebo.placebo(placebo.castle, 5, seed)
        bands = cl.event_study(cl.Panel(rows, "y", "unit", "year", "cohort")).bands()
        return ((bands["conf_low"] > 0) | (bands["conf_high"] < 0)).any()

    assert np.mean([misses(seed) for seed in range(300)]) <= 0.07


def test_two_large_treated_clusters_count_as_two():
    """Their many rows must not pass for many clusters, since a state's rows share its shock."""
    state = np.repeat(np.arange(22), [100, 100, *[5] * 20])

    def p_value(seed):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=22)[state] + rng.normal(size=len(state))
        rows = pd.DataFrame({"state": state, "d": state < 2, "y": y})
        return cl.mundlak("y ~ d", rows, "state").pvalues["d"]

    assert np.mean([p_value(seed) < 0.05 for seed in range(1000)]) <= 0.07


def test_iv_holds_its_level_when_few_clusters_get_the_instrument():
    state = np.repeat(np.arange(22), 8)

    def rejections(seed):
        rng = np.random.default_rng(seed)
        e, v = rng.normal(size=(2, 22))[:, state] + rng.normal(size=(2, len(state)))
        rows = pd.DataFrame({"state": state, "z": state < 3, "y": e}).eval("x = 10 * z + @v")
        result = cl.iv("y ~ 1 | x ~ z", rows, cluster="state")
        usual = smf.ols("y ~ z", rows).fit(cov_type="cluster", cov_kwds={"groups": state})
        return [
            usual.pvalues.iloc[1] < 0.05,
            result.pvalues["x"] < 0.05,
            result.diagnostics["wu_hausman_p"] < 0.05,
            not any(low <= 0 <= high for low, high in result.anderson_rubin()),
        ]

    usual, *ours = np.mean([rejections(seed) for seed in range(400)], axis=0)
    assert usual > 0.14 and max(ours) <= 0.07
