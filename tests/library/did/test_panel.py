import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import course_lib as cl


@pytest.fixture
def rows():
    rows = pd.DataFrame({"id": np.repeat(list("abcdef"), 4), "t": np.tile([1, 2, 3, 4], 6)})
    rows["g"] = np.repeat([3, 0, 2, 3, 0, 4], 4)
    return rows.assign(d=(rows.g > 0) & (rows.t >= rows.g), y=np.arange(24.0) ** 2)


def make(rows, **timing):
    return cl.Panel(rows, outcome="y", unit="id", time="t", **(timing or {"cohort": "g"}))


def assert_same_cells(ours, theirs):
    for name in ["sizes", "starts", "counts", "means", "treated", "event_times"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), err_msg=name)


def test_cells_equal_a_pivot_table(rows):
    rows = rows.drop(index=[0, 9])
    panel = make(rows)
    cells = rows.replace({"g": {0: np.inf}}).groupby(["g", "t"]).y
    assert_allclose(panel.means, cells.mean().unstack())
    assert_array_equal(panel.counts, cells.size().unstack(fill_value=0))
    assert panel.cohorts.tolist() == [2, 3, 4, np.inf] and panel.starts.tolist() == [1, 2, 3, 4]
    assert panel.sizes.tolist() == [1, 2, 1, 2] and not panel.balanced and panel.nobs == 22


@pytest.mark.parametrize("never", [np.nan, np.inf, 5, 9999, None])
def test_every_code_for_never_means_the_same(rows, never):
    assert_same_cells(make(rows.assign(g=[g or never for g in rows.g])), make(rows))


@pytest.mark.parametrize("dtype", ["Int64", "category", "int64[pyarrow]", object, "float32"])
def test_storage_and_row_order_change_nothing(rows, dtype):
    untidy = rows.astype({"t": dtype, "g": dtype, "id": "category"}).sample(frac=1, random_state=0)
    untidy.index = [0] * len(untidy)
    before = untidy.copy()
    assert_same_cells(make(untidy), make(rows))
    assert_same_cells(make(untidy, treatment="d"), make(rows))
    pd.testing.assert_frame_equal(untidy, before)


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2020-01-01", periods=4, freq="MS"),
        pd.date_range("2020-01-01", periods=4, freq="D", tz="Europe/London"),
        pd.date_range("2020-01-01", periods=4, freq="YS").date,
        pd.period_range("2020Q1", periods=4, freq="Q"),
    ],
)
@pytest.mark.parametrize("never", [None, 0])
def test_dates_are_counted_in_periods(rows, dates, never):
    lookup = [never, *dates]
    panel = make(rows.assign(t=[lookup[t] for t in rows.t], g=[lookup[g] for g in rows.g]))
    assert_same_cells(panel, make(rows))
    assert panel.cohorts[0] == panel.periods[1] and panel.cohort_names[-1] == "never"


def test_a_distant_date_means_never(rows):
    dates = ["9999-12-31", "2020-01-01", "2020-02-01", "2020-03-01", "2020-04-01"]
    dates = np.array(dates, dtype="datetime64[s]")
    dated = rows.assign(t=dates[rows.t].astype("datetime64[ns]"), g=dates[rows.g])
    assert_same_cells(make(dated), make(rows))
    with pytest.raises(ValueError, match="dates of one kind"):
        make(dated.assign(t=dated.t.dt.tz_localize("UTC")))


def test_uneven_years_keep_their_distances(rows):
    years = {0: 0, 1: 1990, 2: 1995, 3: 1997, 4: 2004}
    panel = make(rows.assign(t=rows.t.map(years), g=rows.g.map(years)))
    assert panel.event_times[0].tolist() == [-5, 0, 2, 9]


def test_a_missing_outcome_does_not_move_the_adoption_date(rows):
    rows.loc[2, "y"] = np.nan
    panel = make(rows, treatment="d")
    assert_same_cells(panel, make(rows))
    assert panel.dropped == {"missing y": 1}


def test_a_unit_whose_adoption_falls_in_a_gap_is_left_out(rows):
    panel = make(rows.drop(index=2), treatment="d")
    assert "a" not in panel.units and "3 (a gap hides" in repr(panel)


@pytest.mark.parametrize(
    "spoil, timing, message",
    [
        (lambda r: pd.concat([r, r.iloc[[5]]]), {}, "Unit b has 2 rows for period 2"),
        (lambda r: r.assign(g=r.g.mask(r.index == 9)), {}, "changes within unit c"),
        (lambda r: r.assign(d=r.d & (r.index != 11)), {"treatment": "d"}, "off for unit c in .* 4"),
        (lambda r: r.assign(d=2 * r.d), {"treatment": "d"}, "0 or 1, but it holds 2"),
        (lambda r: r.assign(t=r.t - 1), {}, "ambiguous"),
        (lambda r: r.astype({"t": str}), {}, "'t' must hold numbers or dates"),
        (lambda r: r.astype({"g": str}), {}, "'g' must hold numbers or dates"),
        (lambda r: r.assign(t=pd.to_datetime(r.t, unit="D")), {}, "both as dates"),
        (lambda r: r.assign(y=np.inf), {}, "infinite"),
        (lambda r: r.assign(y=np.nan), {}, "No rows"),
        (lambda r: r, {"cohort": "g", "treatment": "d"}, "either"),
    ],
)
def test_refusals_name_the_cause(rows, spoil, timing, message):
    with pytest.raises(ValueError, match=message):
        make(spoil(rows), **timing)


def test_units_that_share_no_periods_are_refused():
    ids = np.arange(1, 5000)
    with pytest.raises(ValueError, match="share their periods"):
        make(pd.DataFrame({"id": ids, "t": ids, "g": 0, "y": 1.0}))


def test_plot_has_a_row_for_each_cohort(rows):
    ax = make(rows).plot()
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == ["2 (1)", "3 (2)", "4 (1)", "never (2)"]
    plt.close(ax.figure)
