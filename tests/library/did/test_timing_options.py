"""Anticipation, and the window of event times."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import course_lib as cl

ROBUST = ["etwfe", "sun_abraham", "callaway_santanna", "imputation", "lpdid"]
METHODS = ["twfe", *ROBUST]


def simulate(cohorts=(4, 6, 7), **options):
    return cl.simulate_staggered(
        200, cohorts=cohorts, years=range(1, 10), never_share=0.25, **options
    )


def study(data, method, **options):
    return cl.event_study(cl.Panel(data, "y", "unit", "year", "cohort"), method, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "calendar", [range(1, 12), pd.date_range("2020-01-01", periods=11, freq="MS")]
)
def test_anticipation_keeps_early_effects_out_of_the_baseline_and_controls(method, calendar):
    # The last cohort adopts just after the sample, and so anticipates in its last period.
    data = simulate(cohorts=(2, 4, 6, 10), noise=0, growth=0)
    data["y"] += 0.4 * (data.event_time == -1)
    lookup = dict(enumerate(calendar, 1))
    data = data.assign(year=data.year.map(lookup), cohort=data.cohort.map(lookup))
    fit = study(data, method, anticipation=1)
    times = fit.params.index
    assert_allclose(fit.params, np.select([times >= 0, times == -1], [1, 0.4]), atol=1e-9)
    assert_allclose(fit.att.params, 1)
    assert -1 in times and -2 not in times and fit.reference in (-2, None)
    assert {"always treated or anticipating", "anticipating an adoption after the sample"} == set(
        fit.dropped
    )
    assert abs(study(data, method).att.params["att"] - 1) > 0.05


@pytest.mark.parametrize("method", METHODS)
def test_the_pretrend_test_leaves_out_the_anticipating_periods(method):
    data = simulate().eval("y = y + 3 * (event_time == -1)")
    assert study(data, method).diagnostics["pretrend_p"] < 1e-6
    assert study(data, method, anticipation=1).diagnostics["pretrend_p"] > 0.01


@pytest.mark.parametrize("method", METHODS)
def test_a_window_only_chooses_what_to_report(method):
    whole, part = study(simulate(), method), study(simulate(), method, window=(-3, 2))
    pd.testing.assert_frame_equal(part.tidy(), whole.tidy().loc[-3:2])
    pd.testing.assert_frame_equal(part.cov_params(), whole.cov_params().loc[-3:2, -3:2])
    pd.testing.assert_frame_equal(part.att.tidy(), whole.att.tidy())
    assert part.diagnostics["pretrend_df"] == (2 if method == "twfe" else 6)


@pytest.mark.parametrize("method", ROBUST)
def test_the_same_cohorts_can_stand_behind_every_event_time(method):
    data = simulate(noise=0, growth=0, cohort_scales=[5, 2, 1], equal_states=True)
    assert_allclose(study(data, method, window=(0, 3)).params, [8 / 3, 8 / 3, 8 / 3, 3.5])
    fit = study(data, method, window=(0, 3), same_cohorts=True)
    assert_allclose(fit.params, 3.5)
    assert "the same cohorts: 4, 6." in repr(fit)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("lpdid", {"window": 3}, r"\(first, last\)"),
        ("lpdid", {"window": (2, 1)}, r"\(first, last\)"),
        ("lpdid", {"window": (20, 30)}, "holds no estimate. They run from -6 to 5"),
        ("lpdid", {"window": (-6, 5), "same_cohorts": True}, "narrower window"),
        ("twfe", {"window": (0, 1), "same_cohorts": True}, "every cohort"),
        ("lpdid", {"anticipation": -1}, "0 or more"),
        ("lpdid", {"anticipation": 9}, "less anticipation"),
        ("lpdid", {"weights": "y"}, "belong to the panel"),
    ],
)
def test_refusals_name_the_cause(method, options, message):
    with pytest.raises(ValueError, match=message):
        study(simulate(), method, **options)
