"""How often default intervals reject a law that does nothing, and how wide they are.

A width of 1 is the least that a 95% interval could have, if the placebo estimates' distribution
were known. The sandwich interval is the estimate plus or minus t(clusters - 1) times `bse`.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import course_lib as cl
from benchmarks.timing import print_table

METHODS = ["callaway_santanna", "lpdid", "imputation", "etwfe", "sun_abraham", "twfe"]
YEARS, ADOPTIONS = np.arange(2000, 2011), np.arange(2003, 2010)

World = Callable[[np.random.Generator], pd.DataFrame]


def castle(rng: np.random.Generator) -> pd.DataFrame:
    """Log homicide rates in 22 of the 29 states that passed no castle law."""
    rows = cl.load("castle").query("effyear.isna()")
    rows = rows[rows["sid"].isin(rng.choice(rows["sid"].unique(), 22, replace=False))]
    columns = {"unit": "sid", "state": "sid", "year": "year", "y": "l_homicide"}
    return pd.DataFrame({new: rows[old] for new, old in columns.items()})


def unequal(rng: np.random.Generator, missing: float = 0) -> pd.DataFrame:
    """22 states whose numbers of units are lognormal. Each state's shocks are a random walk."""
    state = np.repeat(np.arange(22), np.ceil(6 * rng.lognormal(0, 0.8, 22)).astype(int))
    shocks = 0.3 * rng.normal(size=(22, len(YEARS))).cumsum(axis=1)[state]
    y = shocks + rng.normal(size=shocks.shape) + 3 * rng.normal(size=(len(state), 1))
    unit, year = np.nonzero(rng.random(y.shape) >= missing)
    return pd.DataFrame(
        {"unit": unit, "state": state[unit], "year": YEARS[year], "y": y[unit, year]}
    )


def adjusted(rng: np.random.Generator) -> pd.DataFrame:
    """The unequal states, with weights, and with trends that depend on a covariate."""
    rows = unequal(rng)
    x, weight = rng.normal(size=(2, rows["unit"].max() + 1))[:, rows["unit"]]
    trend = 0.2 * x * (rows["year"] - YEARS[0])
    return rows.assign(x=x, weight=np.exp(weight / 2), y=rows["y"] + trend)


def placebo(world: World, n_treated: int, seed: int, noise: float = 1) -> pd.DataFrame:
    """Give some states a law, each in a year of its own drawing, and scale their `noise`."""
    rng = np.random.default_rng(seed)
    rows = world(rng)
    treated = rng.choice(rows["state"].unique(), n_treated, replace=False)
    cohort = rows["state"].map(dict(zip(treated, rng.choice(ADOPTIONS, n_treated), strict=True)))
    y = rows["y"].where(cohort.isna(), noise * rows["y"])
    return rows.assign(y=y, cohort=cohort, d=(rows["year"] >= cohort).astype(float))


def estimate(method: str, rows: pd.DataFrame) -> pd.Series:
    if method == "mundlak":
        fit, term = cl.mundlak("y ~ d", rows, "unit", "year", cluster="state"), "d"
    else:
        extras: dict = {"covariates": "x", "weights": "weight"} if "x" in rows else {}
        panel = cl.Panel(rows, "y", "unit", "year", cohort="cohort", **extras)
        fit, term = cl.event_study(panel, method, cluster="state").att, "att"
    value = fit.params[term]
    usual = stats.t.isf(0.025, fit.df) * fit.bse[term]
    return pd.Series(
        {
            "size": abs(value),
            "usual": usual,
            "margin": fit.conf_int().loc[term, "conf_high"] - value,
        }
    )


def study(
    world: World, n_treated: int, methods: list[str], reps: int, n_jobs: int = 1, noise: float = 1
) -> pd.DataFrame:
    """For each method: the usual and the default rejection rates, and the median width."""
    estimators = {method: partial(estimate, method) for method in methods}
    simulate = partial(placebo, world, n_treated, noise=noise)
    draws = cl.monte_carlo(simulate, estimators, reps=reps, n_jobs=n_jobs)
    table = {}
    for method, rows in draws.groupby("estimator", sort=False):
        found = rows.pivot(index="rep", columns="term", values="estimate")
        answered = found.dropna(subset="margin")
        table[method] = {
            "usual": (answered["size"] > answered["usual"]).mean(),
            "default": (answered["size"] > answered["margin"]).mean(),
            "width": found["margin"].median() / found["size"].quantile(0.95),
            "no_interval": 1 - len(answered) / reps,
        }
    return pd.DataFrame(table).T


def report(title: str, tables: dict[str, pd.DataFrame]) -> None:
    entry = "{usual:.0%} → {default:.1%}, {width:.2f}".format_map
    print_table(title, {name: t.apply(entry, axis=1).to_dict() for name, t in tables.items()})
    print(f"No interval in at most {pd.concat(tables)['no_interval'].max():.1%}.\n")


def main() -> None:
    warnings.simplefilter("ignore")  # the replications with no interval are counted below
    every_method = [method for method in [*METHODS, "mundlak"] if method != "lpdid"]
    worlds: dict[str, tuple[World, list[str]]] = {
        "Castle": (castle, every_method),
        "Unequal, 20% missing": (partial(unequal, missing=0.2), every_method),
        "Unequal, adjusted": (adjusted, ["callaway_santanna", "imputation", "etwfe"]),
    }
    run = partial(study, reps=1000, n_jobs=2)
    for name, (world, methods) in worlds.items():
        report(name, {f"{n} treated": run(world, n, methods) for n in (2, 3, 5, 11)})
    noisy = {"3 noisy treated": (3, 3), "2 noisy never treated": (20, 1 / 3)}
    methods = ["callaway_santanna", "imputation", "etwfe"]
    report("Noisy", {name: run(unequal, n, methods, noise=by) for name, (n, by) in noisy.items()})


if __name__ == "__main__":
    main()
