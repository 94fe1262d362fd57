"""Comparing estimates across packages, on the group-confounding simulation."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf

import course_lib as cl


@pytest.fixture(scope="module")
def results():
    data = cl.simulate_group_confounding(outcome="linear")
    draws = np.random.default_rng(0).normal([1, -0.5], 0.1, size=(4, 5000, 2))
    ours = az.from_dict(
        {"posterior": {"beta": draws}}, dims={"beta": ["term"]}, coords={"term": ["x", "z"]}
    )
    return {
        "ours": cl.grouped_ols("y ~ x + z", cl.collapse(data, "y", ["x", "z"]), vcov="iid"),
        "statsmodels": smf.ols("y ~ x + z", data).fit(),
        "pyfixest": pf.feols("y ~ x + z", data),
        "within": pf.feols("y ~ x | g", data),
        "beta": ours,
        "scalars": az.from_dict({"posterior": {"x": draws[..., 0], "z": draws[..., 1]}}),
    }


def test_every_kind_of_result_is_read_at_the_level_asked_for(results):
    table = cl.tabulate_estimates(results, ["x", "z"], alpha=0.1).xs("z")
    assert np.allclose(table.loc[["statsmodels", "pyfixest"]], table.loc["ours"])
    assert np.allclose(table.loc[["beta", "scalars"]], [-0.5, -0.6645, -0.3355], atol=0.005)
    assert table.loc["within"].isna().all()


def test_the_plot_marks_the_truth_and_what_is_not_estimated(results):
    left, right = cl.compare_estimates(results, ["x", "z"], truth={"z": -0.5}).axes
    assert [label.get_text() for label in left.get_yticklabels()] == list(results)
    assert (len(left.lines), right.lines[1].get_xdata()[0]) == (1, -0.5)
    assert [text.get_text() for text in right.texts] == ["not estimated"]


def test_a_misspelt_term_and_an_unfitted_model_are_refused(results):
    with pytest.raises(ValueError, match="No model has a term 'X'"):
        cl.compare_estimates(results, "X")
    with pytest.raises(TypeError, match="fitted model"):
        cl.compare_estimates({"a": 1.0}, "x")


@pytest.mark.parametrize(("outcome", "model"), [("linear", smf.ols), ("bernoulli", smf.logit)])
def test_a_regression_that_sees_the_confounder_finds_the_truth(outcome, model):
    data = cl.simulate_group_confounding(200, 50_000, outcome=outcome, confounding=0.5)
    fit = model("y ~ x + z + u", data).fit()
    for term, value in data.attrs["truth"].items():
        assert abs(fit.params[term] - value) < 4 * fit.bse[term]


def test_terms_may_be_event_times_and_labels_tuples():
    panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", "first.treat")
    fit = cl.event_study(panel)
    table = cl.tabulate_estimates({("a", 1): fit, ("a", 2): fit}, [1, 0])
    assert table["estimate"].tolist() == fit.params[[1, 1, 0, 0]].tolist()
    figure = cl.compare_estimates({"a": fit}, [0, 1], truth=pd.Series({0: -0.5}))
    side = plt.rcParams["axes.titlelocation"]
    assert [ax.get_title(side) for ax in figure.axes] == ["0 (truth −0.5)", "1"]
    plt.close(figure)
