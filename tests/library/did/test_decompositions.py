"""Both decompositions reproduce TWFE, match R, and refuse what is not identified."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference_data import reference

import course_lib as cl

REFERENCE = reference("bacon")
COLUMNS = {
    "castle": ("l_homicide", "sid", "year", "effyear"),
    "mpdta": ("lemp", "countyreal", "year", "first.treat"),
    "df_het": ("dep_var", "unit", "year", "g"),
}
R_KINDS = {
    "Treated vs Untreated": "treated vs never",
    "Earlier vs Later Treated": "earlier vs later",
    "Later vs Earlier Treated": "later vs earlier",
}
seeds = st.integers(0, 10**6)


def random_rows(seed, keep=1.0):
    """Uneven years, with cohorts that may be always treated, never treated or between years."""
    rng = np.random.default_rng(seed)
    years = [2000, 2001, 2003, 2004, 2008, 2009, 2010]
    cohorts = [2003, 2008, *rng.choice([1990, 2000, 2001, 2002, 2005, 2010, np.inf], 3)]
    cohort = np.repeat(cohorts, rng.integers(3, 7, len(cohorts)))
    rows = pd.DataFrame({"unit": range(len(cohort)), "cohort": cohort})
    rows = rows.merge(pd.DataFrame({"year": years}), how="cross")
    rows["d"] = (rows.year >= rows.cohort) * 1.0
    rows["y"] = rng.normal(size=len(rows))
    return rows.sample(frac=keep, random_state=rng)


def panel_of(rows):
    return cl.Panel(rows, "y", "unit", "year", cohort="cohort")


def twfe_by_dummies(rows):
    dummies = pd.get_dummies(rows[["d", "unit", "year"]], columns=["unit", "year"], dtype=float)
    return np.linalg.lstsq(dummies, rows.y)[0][0]


@pytest.mark.parametrize("name", ["castle_bacon", "castle_bacon_post_full", "mpdta_bacon"])
def test_bacon_matches_r(name):
    entry = REFERENCE[name]
    data = cl.load(entry["dataset"])
    if name.endswith("post_full"):
        data["effyear"] += 1
    ours = cl.bacon(cl.Panel(data, *COLUMNS[entry["dataset"]]))
    theirs = pd.DataFrame(entry["values"]["comparisons"]).sort_values(["treated", "untreated"])
    assert_allclose(ours[["treated", "control"]].clip(upper=99999), theirs.iloc[:, :2])
    assert ours.kind.tolist() == theirs["type"].map(R_KINDS).tolist()
    assert_allclose(ours[["weight", "estimate"]], theirs[["weight", "estimate"]], rtol=1e-8)


@pytest.mark.parametrize("name", COLUMNS)
def test_bacon_rebuilds_the_coefficient_from_r(name):
    panel = cl.Panel(cl.load(name), *COLUMNS[name])
    (coefficient,) = REFERENCE[f"{name}_twfe"]["values"]["coef"].values()
    pairs = cl.bacon(panel)
    assert pairs.weight @ pairs.estimate == pytest.approx(coefficient, rel=1e-8)


@given(seeds)
def test_bacon_is_a_convex_average_equal_to_twfe(seed):
    rows = random_rows(seed)
    pairs = cl.bacon(panel_of(rows))
    assert pairs.weight.min() > 0 and pairs.weight.sum() == pytest.approx(1)
    assert pairs.weight @ pairs.estimate == pytest.approx(twfe_by_dummies(rows))
    assert pairs.kind.eq("treated vs always").equals(pairs.control <= 2000)


@given(seeds, st.sampled_from([1.0, 0.9, 0.6]))
def test_cell_weights_give_twfe_for_any_effects(seed, keep):
    rows = random_rows(seed, keep)
    cells = cl.twfe_weights(panel_of(rows))
    cells["effect"] = np.random.default_rng(seed).normal(size=len(cells))
    rows = rows.merge(cells.rename(columns={"time": "year"}), how="left")
    assert rows.effect.notna().equals(rows.d == 1)
    rows["y"] = np.sin(rows.unit) + np.cos(rows.year) + rows.effect.fillna(0)
    assert cells.weight.sum() == pytest.approx(1)
    assert cells.weight @ cells.effect == pytest.approx(twfe_by_dummies(rows))


def test_cell_weights_of_two_panels_that_share_no_period():
    first, second = random_rows(1), random_rows(2)
    second[["unit", "year", "cohort"]] += 100
    rows = pd.concat([first, second]).assign(y=lambda rows: rows.d * rows.year)
    cells = cl.twfe_weights(panel_of(rows))
    assert cells.weight @ cells.time == pytest.approx(twfe_by_dummies(rows))


@given(seeds)
def test_order_labels_and_levels_change_nothing(seed):
    rows = random_rows(seed)
    relabelled = rows[::-1].assign(unit="u" + rows.unit.astype(str), y=rows.y + 1e4 * rows.unit)
    for decompose in (cl.bacon, cl.twfe_weights):
        pd.testing.assert_frame_equal(decompose(panel_of(rows)), decompose(panel_of(relabelled)))


def test_the_default_simulation_without_noise():
    data = cl.simulate_staggered(40, noise=0, equal_states=True)
    pairs, cells = cl.bacon(panel_of(data)), cl.twfe_weights(panel_of(data))
    assert pairs.weight @ pairs.estimate == pytest.approx(0.5)
    assert cells.weight @ (cells.time - cells.cohort + 1) == pytest.approx(0.5)
    assert data.attrs["truth"]["att"] == 9.5


def test_a_weight_of_zero_is_not_negative():
    # The early cohort's last residual is 1 - 2/3 - 2/3 + 1/3.
    data = cl.simulate_staggered(
        21, cohorts=[2, 3], years=[1, 2, 3], never_share=1 / 3, n_states=3, equal_states=True
    )
    assert_allclose(cl.twfe_weights(panel_of(data)).weight, [0.5, 0, 0.5], atol=0)


@pytest.mark.parametrize("decompose", [cl.bacon, cl.twfe_weights])
@pytest.mark.parametrize("cohorts", [[2003], [np.inf], [1990, np.inf], [2002, 2003]])
def test_no_comparison_is_refused(decompose, cohorts):
    rows = random_rows(0)
    rows["cohort"] = np.take(cohorts, rows.unit % len(cohorts))
    with pytest.raises(ValueError, match="'unit' and 'year', so its coefficient is not identified"):
        decompose(panel_of(rows))


def test_bacon_names_a_gap():
    rows = random_rows(0).query("not (unit == 4 and year == 2008)")
    with pytest.raises(ValueError, match="unit 4 has no y in period 2008.*twfe_weights"):
        cl.bacon(panel_of(rows))


@pytest.mark.parametrize("decompose", [cl.bacon, cl.twfe_weights])
def test_a_data_frame_is_not_a_panel(decompose):
    with pytest.raises(TypeError, match="cl.Panel"):
        decompose(random_rows(0))


@pytest.mark.parametrize("dates", [False, True])
def test_plots_show_every_comparison_and_negative_weight(dates):
    data = cl.simulate_staggered(40, never_share=0.1, equal_states=True)
    plain = cl.bacon(panel_of(data))
    if dates:
        for column in ["year", "cohort"]:
            data[column] = pd.to_datetime(data[column].astype("Int64").astype(str), format="%Y")
    pairs, cells = cl.bacon(panel_of(data)), cl.twfe_weights(panel_of(data))
    assert_allclose(pairs.estimate, plain.estimate)
    points = np.vstack([dots.get_offsets() for dots in cl.plot_bacon(pairs).collections])
    assert_allclose(np.sort(points[:, 1]), np.sort(pairs.estimate))
    ax = cl.plot_twfe_weights(cells)
    assert len(ax.lines[0].get_xdata()) == (cells.weight < 0).sum() > 0
    assert ax.get_yticklabels()[0].get_text() == ("1986-01-01" if dates else "1986")
    plt.close("all")
