"""Every public function that `scaling` leaves out, at its usual size and at ten times that."""

import warnings
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import course_lib as cl
from benchmarks.scaling import make_panel
from benchmarks.timing import best_time, print_table

type Jobs = dict[str, Callable[[], object]]


def drawn(plot: Callable[..., Any], *arguments: Any) -> Callable[[], None]:
    """A figure is not finished until it has been rendered."""

    def job() -> None:
        plot(*arguments).figure.savefig(BytesIO())
        plt.close("all")

    return job


def simulations(k: int) -> Jobs:
    types = dict.fromkeys(["complier", "never_taker"], 0.5)
    return {
        "simulate_group_confounding, 3,000 rows": lambda: cl.simulate_group_confounding(
            30 * k, 3000 * k
        ),
        "simulate_staggered, 500 units": lambda: cl.simulate_staggered(500 * k),
        "simulate_staggered, 30 years and 4 cohorts": lambda: cl.simulate_staggered(
            years=range(30 * k), cohorts=range(5, 5 + 20 * k, 5)
        ),
        "simulate_sign_flip, 500 units": lambda: cl.simulate_sign_flip(500 * k),
        "simulate_iv, 500 rows": lambda: cl.simulate_iv(500 * k, seed=0),
        "simulate_compliance, 5,000 rows": lambda: cl.simulate_compliance(
            5000 * k, seed=0, shares=types, effects=types
        ),
    }


def studies(k: int) -> Jobs:
    def study(settings: int, reps: int) -> pd.DataFrame:
        estimators: dict[str, Any] = {"mean": np.mean, "median": np.median}
        return cl.monte_carlo(normal, estimators, reps=reps, vary={"n": range(9, 9 + settings)})

    def normal(seed: int, n: int) -> np.ndarray:
        return np.random.default_rng(seed).normal(size=n)

    long, wide = study(3, 2000 * k), study(30 * k, 20)
    return {
        "monte_carlo, 3 × 2,000 replications": lambda: study(3, 2000 * k),
        "summarise_draws, the same": lambda: cl.summarise_draws(long, 0),
        "plot_draws, the same": drawn(cl.plot_draws, long, 0),
        "summarise_draws, 30 settings": lambda: cl.summarise_draws(wide, 0),
        "sign_flip_study, 2,000 replications": lambda: cl.sign_flip_study(reps=2000 * k),
    }


def results(k: int) -> Jobs:
    """What a reader does with a fit. The panel has more periods and cohorts as it grows."""
    data = make_panel(6000 * k, periods=20 * k, cohorts=4 * k, units_per_site=5, text_ids=True)
    panel = cl.Panel(data, "y", "unit", "year", cohort="cohort")
    events = cl.event_study(panel)
    wide = make_panel(10_000, regressors=3 * k, missing=0.3)
    terms = wide.filter(regex="^x").columns.tolist()
    formula = "y ~ " + " + ".join(terms)
    fit = cl.mundlak(formula, wide, "unit")
    fits = {f"model {i}": fit for i in range(4 * k)}
    instrumented = cl.simulate_iv(5000, seed=0, n_instruments=3 * k)
    two_stage = cl.iv("y ~ 1 | x ~ " + " + ".join(instrumented.columns[2:]), instrumented)
    long = make_panel(100_000, periods=100, regressors=3 * k)
    return {
        "mean_group, 1,000 units, 3 regressors": lambda: cl.mean_group(formula, long, "unit"),
        "Panel.plot, 20 periods and 4 cohorts": drawn(panel.plot),
        "plot_bacon, the same": drawn(cl.plot_bacon, cl.bacon(panel)),
        "plot_twfe_weights, the same": drawn(cl.plot_twfe_weights, cl.twfe_weights(panel)),
        "event_study and its display, the same": lambda: repr(cl.event_study(panel)),
        "its plot, with bands": drawn(events.plot),
        "Estimate.plot, 3 regressors": drawn(fit.plot),
        "tabulate_estimates, the same in 4 models": lambda: cl.tabulate_estimates(fits, terms),
        "compare_estimates, 4 models": drawn(cl.compare_estimates, fits, terms[:2]),
        "anderson_rubin, 3 instruments": two_stage.anderson_rubin,
    }


def bayesian(k: int) -> Jobs:
    data = make_panel(4000 * k, text_ids=True, missing=0.3, units_per_site=10)
    linear = partial(cl.bayes.linear, "y ~ x0 + (1|site)", data)
    crossed = partial(cl.bayes.linear, "y ~ x0 + (1|year) + (1|site:unit)", data)
    latent = partial(cl.bayes.latent_mundlak, "y ~ x0", data, "site")
    joint = partial(cl.bayes.iv, "y ~ 1 | x0 ~ z", data)

    def sample(build: Callable[[], Any]) -> Any:
        return cl.bayes.sample(build(), seed=0, check=False)

    model, fit = linear(), sample(linear)
    thin = fit.isel(draw=slice(None, None, 4))
    return {
        "bayes.linear and bayes.sample, 2,800 rows in 40 groups": lambda: sample(linear),
        "bayes.latent_mundlak and bayes.sample, the same": lambda: sample(latent),
        "bayes.iv and bayes.sample, the same": lambda: sample(joint),
        "bayes.linear, building only, 400 groups": crossed,
        "bayes.convergence, 40 groups": lambda: cl.bayes.convergence(fit),
        "bayes.icc, the same": lambda: cl.bayes.icc(fit, "site"),
        "tabulate_estimates, the same": lambda: cl.tabulate_estimates({"a": fit}, "x0"),
        "compute_log_likelihood, 1,000 draws": lambda: model.compute_log_likelihood(thin),
        "predict, the same": lambda: model.predict(thin, seed=0),
    }


def teaching(k: int) -> Jobs:
    nodes = {f"X{i}": (float(i), float(i % 2)) for i in range(4 * k)}
    edges = [(f"X{i}", f"X{i + 1}") for i in range(4 * k - 1)]
    options = {f"Option {i}": "Yes. Because $x > 0$." for i in range(4 * k)}

    def frame(value: int) -> Any:
        return plt.subplots()[1].plot([0, value])[0].figure

    return {
        "dag, 4 nodes": drawn(cl.dag, nodes, edges),
        "slider, 4 frames": lambda: cl.slider(frame, range(4 * k), label="", caption="", alt=""),
        "self_check, 4 options": lambda: cl.self_check("Which?", options),
    }


ONE_SIZE: Jobs = {
    "load, the largest data set": lambda: cl.load("df_het"),
    "solve_counterexample": cl.solve_counterexample,
    "simulate_library_records": cl.simulate_library_records,
    "capstone_data": lambda: cl.capstone_data("ab123"),
    "use_style": cl.use_style,
}


def main() -> None:
    plt.switch_backend("agg")
    warnings.simplefilter("error")  # a warning at ten times the size is a fault too
    columns = {}
    for heading, k in [("At that size", 1), ("Ten times that", 10)]:
        jobs = dict(ONE_SIZE) if k == 1 else {}
        for make in (simulations, studies, results, bayesian, teaching):
            jobs |= make(k)
        columns[heading] = {name: f"{best_time(job, 1):.3f} s" for name, job in jobs.items()}
    print_table("Function", columns, missing="")


if __name__ == "__main__":
    main()
