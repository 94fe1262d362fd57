"""The staggered simulation has the design and the truth that it claims."""

import numpy as np
import pandas as pd
import pytest

import course_lib as cl


def untreated_gaps(data):
    """Each cohort's mean untreated outcome by year, less the never-treated units'."""
    means = (data["y"] - data["effect"]).groupby([data["year"], data["cohort"].fillna(0)]).mean()
    table = means.unstack()
    return table.sub(table.pop(0), axis=0)


def test_default_design():
    data = cl.simulate_staggered()
    assert data.groupby("cohort")["state"].nunique().to_dict() == dict.fromkeys(
        [1986, 1992, 1998, 2004], 10
    )
    assert data["d"].eq(data["year"] >= data["cohort"]).all()
    assert data["effect"].eq(data.groupby("unit")["d"].cumsum()).all()


def test_truth_is_the_mean_over_treated_rows():
    data = cl.simulate_staggered(90, cohort_scales=[3, 2, 1, -1], never_share=0.2, growth=0.5)
    treated, truth = data.query("d == 1"), data.attrs["truth"]
    assert truth["att"] == pytest.approx(treated["effect"].mean())
    assert truth["event_time"] == pytest.approx(
        treated.groupby("event_time")["effect"].mean().to_dict()
    )


def test_equal_states_give_the_shares_exactly():
    data = cl.simulate_staggered(80, never_share=0.2, equal_states=True)
    assert data["cohort"].value_counts(normalize=True, dropna=False).tolist() == [0.2] * 5


@pytest.mark.parametrize("trend_gap", [0, 0.05])
def test_trends_are_parallel_unless_broken(trend_gap):
    data = cl.simulate_staggered(never_share=0.2, noise=0, trend_gap=trend_gap)
    slopes = untreated_gaps(data).diff().dropna()
    assert np.allclose(slopes, trend_gap * np.array([4, 3, 2, 1]))


def test_the_seed_fixes_the_draw():
    pd.testing.assert_frame_equal(cl.simulate_staggered(seed=3), cl.simulate_staggered(seed=3))
    assert not cl.simulate_staggered(seed=3).equals(cl.simulate_staggered(seed=4))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cohort_scales": [1, 2]}, "cohort_scales"),
        ({"never_share": 20}, "never_share"),
        ({"never_share": -0.5}, "never_share"),
        ({"cohorts": [2050]}, "adopts in"),
    ],
)
def test_impossible_designs_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        cl.simulate_staggered(**settings)
