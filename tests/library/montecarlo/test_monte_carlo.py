"""The runner, its summary and its plot."""

import tracemalloc

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyfixest as pf
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from threadpoolctl import threadpool_limits

import course_lib as cl


def normal(seed, n=20):
    return np.random.default_rng(seed).normal(1, 2, n)


def line(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 4, 40)
    return pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=40)})


def t_interval(x):
    margin = stats.t.isf(0.025, len(x) - 1) * x.std(ddof=1) / np.sqrt(len(x))
    return x.mean(), x.mean() - margin, x.mean() + margin


def notebook_study(**options):
    # Local functions cannot be pickled by name, just like those defined in a notebook.
    def simulate(seed, n):
        return np.random.default_rng(seed).normal(size=n)

    estimators = {"mean": lambda x: x.mean(), "squares": lambda x: x @ x}
    return cl.monte_carlo(simulate, estimators, reps=30, vary={"n": [5, 50_000]}, **options)


def test_estimators_share_the_data_and_cannot_spoil_it():
    def spoil(x):
        x[:] = 0
        return 0

    draws = cl.monte_carlo(normal, {"a": np.mean, "spoil": spoil, "b": np.mean}, reps=10)
    wide = draws.pivot(index="rep", columns="estimator", values="estimate")
    assert wide["a"].equals(wide["b"]) and wide["a"].is_unique


def test_the_seed_column_redraws_the_data():
    draws = cl.monte_carlo(normal, {"mean": np.mean}, reps=5, vary={"n": [3, 8]})
    assert draws["estimate"].tolist() == [normal(r.seed, r.n).mean() for r in draws.itertuples()]


def test_streams_differ_between_settings_and_neighbouring_seeds():
    studies = [
        cl.monte_carlo(normal, {"mean": np.mean}, reps=50, seed=seed, vary={"n": [3, 4]})
        for seed in (0, 1)
    ]
    assert pd.concat(studies)["seed"].is_unique


def test_a_longer_study_extends_a_shorter_one():
    short, long = (cl.monte_carlo(normal, {"mean": np.mean}, reps=reps) for reps in (7, 120))
    pd.testing.assert_frame_equal(short, long.head(7), check_exact=True)


def test_workers_and_threads_do_not_change_the_draws():
    with threadpool_limits(2):
        alone = notebook_study()
    pd.testing.assert_frame_equal(alone, notebook_study(n_jobs=2), check_exact=True)
    batched = [cl.sign_flip_study(reps=100, n_jobs=n_jobs) for n_jobs in (1, 2)]
    pd.testing.assert_frame_equal(*batched, check_exact=True)


def test_a_dask_cluster_gives_the_same_draws():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    # With no dashboard the scheduler still serves a health page, so give it a free loopback port.
    options = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", **options
        ) as c,
        distributed.Client(c),
        joblib.parallel_config(backend="dask"),
    ):
        draws = notebook_study(n_jobs=-1)
        batched = cl.sign_flip_study(reps=100, n_jobs=-1)
        where = cl.monte_carlo(normal, {"remote": lambda _: bool(distributed.get_worker())}, reps=4)
    assert (where["estimate"] == 1).all()
    pd.testing.assert_frame_equal(draws, notebook_study(), check_exact=True)
    pd.testing.assert_frame_equal(batched, cl.sign_flip_study(reps=100), check_exact=True)


def test_fits_from_three_libraries_agree():
    estimators = {
        "ours": lambda d: cl.grouped_ols("y ~ x", cl.collapse(d, "y", "x"), vcov="iid"),
        "statsmodels": lambda d: smf.ols("y ~ x", d).fit(),
        "pyfixest": lambda d: pf.feols("y ~ x", d, vcov="iid"),
    }
    draws = cl.monte_carlo(line, estimators, reps=2)
    values = draws[["estimate", "conf_low", "conf_high"]].to_numpy().reshape(2, 3, 2, 3)
    np.testing.assert_allclose(values[:, 1:], values[:, :2], rtol=1e-8)
    slopes = cl.monte_carlo(line, estimators, reps=2, term="x")
    assert slopes["estimate"].tolist() == draws.query("term == 'x'")["estimate"].tolist()
    with pytest.raises(ValueError, match="no term 'z'.*Intercept, x"):
        cl.monte_carlo(line, estimators, reps=2, term="z")


def test_batches_fill_every_replication():
    def simulate(seed, reps):
        return np.random.default_rng(seed).normal(size=(reps, 4))

    draws = cl.monte_carlo(simulate, {"mean": lambda x: x.mean(axis=1)}, reps=7, batch_size=3)
    assert draws["rep"].tolist() == list(range(7))
    sizes = draws.groupby("seed", sort=False).size()
    assert sizes.tolist() == [3, 3, 1]
    redrawn = np.vstack([simulate(seed, size) for seed, size in sizes.items()])
    assert draws["estimate"].tolist() == redrawn.mean(axis=1).tolist()
    with pytest.raises(TypeError, match="array of 3 estimates"):
        cl.monte_carlo(simulate, {"forgot the axis": np.mean}, reps=7, batch_size=3)


def test_failures_are_kept_counted_and_reported():
    def fussy(x):
        if x[0] > 2:
            raise ValueError("too large")
        return np.inf if x[0] < 0 else x[0]

    with pytest.warns(UserWarning, match="'fussy' failed in") as caught:
        draws = cl.monte_carlo(normal, {"first": lambda x: x[0], "fussy": fussy}, reps=60)
    first = draws.query("estimator == 'first'")["estimate"]
    failed = (~first.between(0, 2)).sum()
    assert f"{failed} of 60" in str(caught[0].message)
    assert (draws["error"] == "ValueError: too large").sum() == (first > 2).sum() > 0
    summary = cl.summarise_draws(draws, truth=1)
    assert summary["failed"].tolist() == [0, failed] and summary["reps"].tolist() == [60, 60]
    assert summary.loc["fussy", "mean"] == pytest.approx(first[first.between(0, 2)].mean())
    title_side = plt.rcParams["axes.titlelocation"]
    assert f"{failed} failed (fussy)" in cl.plot_draws(draws, 1).axes[0].get_title(title_side)
    plt.close("all")


def test_each_term_has_its_own_truth_and_failures():
    def terms(x):
        if x[0] > 3:
            raise ValueError("no terms")
        return pd.Series({0: 1.0, 1: 5.0} if x[0] > 0 else {0: 1.0})

    with pytest.warns(UserWarning):
        draws = cl.monte_carlo(normal, {"a": terms}, reps=50)
    first = np.array([normal(seed)[0] for seed in draws["seed"].unique()])
    summary = cl.summarise_draws(draws, truth={0: 1.0, 1: 2.0}).loc["a"]
    assert summary["bias"].to_dict() == {0: 0.0, 1: 3.0}
    assert summary["failed"].tolist() == [(first > 3).sum(), ((first > 3) | (first <= 0)).sum()]


def test_an_estimator_that_always_fails_keeps_its_line():
    with pytest.warns(UserWarning, match="3 of 3.*ZeroDivisionError"):
        draws = cl.monte_carlo(normal, {"broken": lambda x: 1 / 0, "mean": np.mean}, reps=3)
    assert cl.summarise_draws(draws, 1)["failed"].to_dict() == {"broken": 3, "mean": 0}


def test_summary_matches_normal_theory():
    reps, sd = 4000, 2 / np.sqrt(20)
    row = cl.summarise_draws(cl.monte_carlo(normal, {"t": t_interval}, reps=reps), 1).loc["t"]
    wrong = stats.norm.cdf(-1 / sd)
    theory = {
        "bias": (0, sd / np.sqrt(reps)),
        "sd": (sd, sd / np.sqrt(2 * reps)),
        "rmse": (sd, sd / np.sqrt(2 * reps)),
        "coverage": (0.95, np.sqrt(0.95 * 0.05 / reps)),
        "wrong_sign": (wrong, np.sqrt(wrong * (1 - wrong) / reps)),
    }
    for name, (value, error) in theory.items():
        assert abs(row[name] - value) < 4 * error, name
        assert row[f"{name}_mcse"] == pytest.approx(error, rel=0.25), name
    assert row["iqr"] == pytest.approx(1.349 * sd, rel=0.06) and abs(row["median_bias"]) < 0.04


def test_summary_by_hand_with_a_truth_for_each_setting():
    draws = pd.DataFrame({"beta": [2, 2, 2, 0, 0, 0], "rep": [0, 1, 2] * 2, "estimator": "a"})
    draws["estimate"] = [-1.0, 2.0, 8.0] * 2
    draws = draws.assign(conf_low=draws["estimate"] - 3, conf_high=np.inf)
    summary = cl.summarise_draws(draws, truth="beta").xs("a", level="estimator")
    measures = ["bias", "rmse", "coverage", "wrong_sign", "median_bias", "iqr"]
    np.testing.assert_allclose(summary.loc[2, measures], [1, 15**0.5, 2 / 3, 1 / 3, 0, 4.5])
    assert np.isnan(summary.loc[0, "wrong_sign"])
    with pytest.raises(ValueError, match="Replications repeat"):
        cl.summarise_draws(draws.drop(columns="beta"), truth=0)


def test_plot_survives_an_estimator_with_no_moments():
    estimators = {"ratio": lambda x: (x[0] - 1) / (x[1] - 1), "constant": lambda x: 0.5}
    draws = cl.monte_carlo(normal, estimators, reps=1500, vary={"n": [2, 3]})
    figure = cl.plot_draws(draws, truth=0)
    assert len(figure.axes) == 2
    grid, density = figure.axes[0].lines[0].get_data()
    assert np.abs(density - stats.cauchy.pdf(grid)).max() < 0.07 and np.ptp(grid) < 20
    plt.close(figure)


def test_progress_bar_is_shown_only_when_asked(capsys):
    cl.monte_carlo(normal, {"mean": np.mean}, reps=3)
    assert not capsys.readouterr().err
    cl.monte_carlo(normal, {"mean": np.mean}, reps=3, progress=True)
    assert "100%" in capsys.readouterr().err


def test_data_sets_are_not_kept():
    def peak(reps):
        tracemalloc.start()
        cl.sign_flip_study(n_units=20_000, reps=reps)
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    peak(1)
    assert peak(200) < 1.25 * peak(10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reps": 0}, "reps must be"),
        ({"reps": 1e3}, "reps must be"),
        ({"seed": None}, "seed must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"vary": {"n": 5}}, "list of one or more"),
        ({"vary": {"n": []}}, "list of one or more"),
        ({"vary": {"seed": [1]}}, "already have a column"),
        ({"estimators": np.mean}, "dict of functions"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        cl.monte_carlo(normal, **{"estimators": {"mean": np.mean}} | options)


@pytest.mark.parametrize("result", [None, "1.5", (1.0, 0.1), np.zeros(3)])
def test_a_result_of_the_wrong_kind_is_refused(result):
    with pytest.raises(TypeError, match="'odd' must return"):
        cl.monte_carlo(normal, {"odd": lambda x: result}, reps=2)


def test_a_setting_may_be_a_list():
    draws = cl.monte_carlo(normal, {"mean": np.mean}, reps=3, vary={"n": [[2, 2], [3]]})
    assert cl.summarise_draws(draws, 1).index.tolist() == [("[2, 2]", "mean"), ("[3]", "mean")]


def test_hand_made_draws_may_have_any_order_types_and_half_an_interval():
    rows = {"estimator": "a", "estimate": [1, 3], "rep": [0, 1], "conf_low": 0}
    draws = pd.DataFrame(rows | {"conf_high": [2, None]}, dtype=object)
    assert cl.summarise_draws(draws, 1).loc["a", ["bias", "coverage"]].tolist() == [1, 1]
