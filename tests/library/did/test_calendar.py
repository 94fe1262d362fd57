"""Event time counts the periods of the calendar, whether or not the data hold them all."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import course_lib as cl

DATA = cl.simulate_staggered(200, cohorts=[3, 6], years=range(1, 10), never_share=0.25, noise=0)
CALENDARS = {
    "monthly periods": pd.period_range("2019-10", periods=9, freq="M"),
    "every other quarter": pd.period_range("2019Q3", periods=18, freq="Q")[::2],
    "month starts": pd.date_range("2019-11-01", periods=9, freq="MS"),
    "month ends": pd.date_range("2019-02-28", periods=9, freq="ME"),
    "last working days": pd.date_range("2019-02-01", periods=9, freq="BME"),
    "quarter ends": pd.date_range("2019-03-31", periods=9, freq="QE"),
    "years": pd.date_range("2010-07-01", periods=9, freq="YS-JUL"),
    "yearly waves": pd.to_datetime([f"{2010 + k}-{3 + k * k % 7}-{9 + k}" for k in range(9)]),
    "weeks": pd.date_range("2020-03-02", periods=9, freq="7D"),
    "five weeks": pd.date_range("2020-01-01", periods=9, freq="35D"),
    "days as the clocks change": pd.date_range("2020-03-25", periods=9, tz="Europe/London"),
    "working days": pd.bdate_range("2020-03-04", periods=9),
    "hours": pd.date_range("2020-03-28 22:00", periods=9, freq="h", tz="Europe/London"),
}


def dated(dates, data=DATA):
    lookup = dict(enumerate(dates, 1))
    return data.assign(year=data["year"].map(lookup), cohort=data["cohort"].map(lookup))


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("skipped", [None, 4, 6])
@pytest.mark.parametrize("method", ["callaway_santanna", "imputation"])
def test_a_skipped_period_still_counts(calendar, skipped, method):
    data = dated(CALENDARS[calendar], DATA[DATA["year"] != skipped])
    panel = cl.Panel(data, "y", "unit", "year", cohort="cohort")
    effects = cl.event_study(panel, method).params.loc[0:]
    assert_allclose(effects, effects.index + 1)
    assert effects.index.max() == 6 and len(panel.skipped) == (skipped is not None)
    assert ("Empty, but counted" in repr(panel)) == (skipped is not None)


@pytest.mark.parametrize("calendar", [CALENDARS["month starts"], range(2001, 2010)])
def test_a_skipped_period_can_hide_an_adoption(calendar):
    data = dated(calendar, DATA[DATA["year"] != 6])
    fit = cl.event_study(cl.Panel(data, "y", "unit", "year", treatment="d"))
    assert_allclose(fit.params.loc[0:], fit.params.loc[0:].index + 1)
    assert len(fit.by_cohort.params) == 1 and "a gap hides" in repr(fit)


def test_dates_with_no_rhythm_are_refused():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 9, 20, 45, 47, 90, 200, 301, 999], "D")
    with pytest.raises(ValueError, match="'year' are unevenly spaced.*to_period"):
        cl.Panel(dated(days), "y", "unit", "year", cohort="cohort")


QUARTERS, MONTHS = CALENDARS["quarter ends"], CALENDARS["month starts"]


@pytest.mark.parametrize(
    "codes",
    [
        100 * QUARTERS.year + QUARTERS.quarter,
        10 * QUARTERS.year + QUARTERS.quarter,
        100 * MONTHS.year + MONTHS.month,
        MONTHS.strftime("%Y%m%d").astype(int),
        CALENDARS["weeks"].strftime("%Y%m%d").astype(int),
        [201949, 201950, 201951, 201952, 202001, 202002, 202003, 202004, 202005],
        QUARTERS.year + QUARTERS.quarter / 10,
        (QUARTERS.year + QUARTERS.quarter / 10).astype("float32"),
        MONTHS.year + MONTHS.month / 100,
    ],
)
def test_a_year_joined_to_its_part_is_refused(codes):
    with pytest.raises(ValueError, match="'year' seems to join a year.*uneven"):
        cl.Panel(dated(codes), "y", "unit", "year", cohort="cohort")


@pytest.mark.parametrize(
    "numbers", [range(201901, 201910), range(21915, 21924), 2019 + np.arange(9) / 4]
)
def test_numbers_that_only_look_like_codes_stand_for_themselves(numbers):
    effects = cl.event_study(cl.Panel(dated(numbers), "y", "unit", "year", "cohort")).params
    assert_allclose(effects.loc[0:], np.arange(1, 8))
