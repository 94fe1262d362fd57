"""The Monte Carlo runner: speed on one core, gain from a second, and memory."""

import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyfixest as pf
import statsmodels.formula.api as smf

import course_lib as cl
from benchmarks.timing import best_time, compare, report

WORLD = cl.solve_counterexample()


def feols_loop(n_units: int, seeds: list[int]) -> list[list[float]]:
    """The usual way: draw a DataFrame, fit two models, and keep their estimates and intervals."""
    results = []
    for seed in seeds:
        x, y = WORLD.draw(seed, 1, n_units)
        unit = np.tile(np.arange(n_units), 2)
        data = pd.DataFrame({"unit": unit, "x": x.ravel(), "y": y.ravel()})
        for fit in (
            pf.feols("y ~ x", data, drop_intercept=True, vcov={"CRV1": "unit"}),
            pf.feols("y ~ x | unit", data, vcov={"CRV1": "unit"}),
        ):
            results.append([fit.coef()["x"], *fit.confint().loc["x"]])
    return results


def per_core(n_units: int, reps: int, peer_reps: int) -> None:
    one = cl.sign_flip_study(n_units, reps=1)
    ours = one[["estimate", "conf_low", "conf_high"]]
    np.testing.assert_allclose(ours, feols_loop(n_units, [one["seed"][0]]), atol=1e-8)
    report(
        f"sign_flip_study, N = {n_units:,}, per replication",
        best_time(lambda: cl.sign_flip_study(n_units, reps)) / reps,
        "two pf.feols fits",
        best_time(lambda: feols_loop(n_units, list(range(peer_reps)))) / peer_reps,
    )


def small_iv(seed: int) -> pd.DataFrame:
    return cl.simulate_iv(200, seed=seed)


def fit_iv(data: pd.DataFrame) -> cl.Estimate:
    return cl.iv("y ~ 1 | x ~ z", data)


def plain_loop(job: str, simulate: Callable, fit: Callable, reps: int) -> None:
    """The runner against a loop that keeps the same estimates and intervals."""

    def loop() -> list:
        fits = (fit(simulate(seed)) for seed in range(reps))
        return [(one.params, one.conf_int()) for one in fits]

    study = partial(cl.monte_carlo, simulate, {"fit": fit}, reps=reps)
    compare(f"monte_carlo, {reps} {job}", study, "a plain loop", loop, repeats=5)


def second_worker() -> None:
    """A study sized to take ten seconds on one core. The first on two must start its workers."""
    study = partial(cl.monte_carlo, small_iv, {"iv": fit_iv})
    reps = round(10 * 200 / best_time(partial(study, reps=200)))
    alone, first, later = (
        timeit.timeit(partial(study, reps=reps, n_jobs=n_jobs), number=1) for n_jobs in (1, 2, 2)
    )
    report(f"{reps:,} IV fits on two cores, first study", first, "one core", alone)
    report("the same, later studies", later, "one core", alone)


def mean_group(n_units: int) -> None:
    data = cl.simulate_sign_flip(n_units)

    def ours() -> float:
        return cl.mean_group("y ~ x", data, unit="unit").params["x"]

    def loop() -> float:
        return data.groupby("unit").apply(lambda d: np.polyfit(d["x"], d["y"], 1)[0]).mean()

    np.testing.assert_allclose(ours(), loop(), rtol=1e-6)
    compare(f"mean_group, {n_units:,} units", ours, "groupby and polyfit", loop, repeats=1)


def memory(n_units: int, reps: int) -> None:
    tracemalloc.start()
    draws = cl.sign_flip_study(n_units, reps)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    sizes = [32 * n_units * reps, draws.memory_usage().sum(), peak]
    print(f"| {n_units:,} | {reps:,} |", *(f"{size / 1e6:,.1f} MB |" for size in sizes))


def main() -> None:
    for n_units, reps, peer_reps in [(500, 10_000, 30), (50, 50_000, 30), (50_000, 100, 3)]:
        per_core(n_units, reps, peer_reps)
    plain_loop("IV fits", small_iv, fit_iv, 100)
    plain_loop("statsmodels fits", small_iv, lambda data: smf.ols("y ~ x", data).fit(), 200)
    second_worker()
    mean_group(5_000)
    print("\n| Units | Replications | Data drawn | Table returned | Peak |\n" + "|---" * 5 + "|")
    for n_units, reps in [(50_000, 10), (50_000, 1_000), (500, 1_000), (500, 100_000)]:
        memory(n_units, reps)


if __name__ == "__main__":
    main()
