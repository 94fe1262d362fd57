"""Time and memory of every estimator, as the rows grow tenfold and in awkward shapes."""

import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import course_lib as cl
from benchmarks.timing import print_table
from course_lib.did.event_study import METHODS


def make_panel(
    rows: int,
    periods: int = 10,
    cohorts: int = 3,
    regressors: int = 1,
    text_ids: bool = False,
    missing: float = 0.0,
    units_per_site: int = 50,
) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    unit, year = np.divmod(np.arange(rows), periods)
    dates = np.append(np.linspace(3, periods, cohorts).round(), np.inf)
    data = pd.DataFrame({"unit": unit, "site": unit // units_per_site, "year": year + 1})
    data["cohort"] = dates[unit % len(dates)]
    data["d"] = data["year"] >= data["cohort"]
    data["z"] = rng.normal(size=rows)
    for j in range(regressors):
        data[f"x{j}"] = data["z"] + rng.normal(size=rows)
    data["y"] = data["x0"] + data["d"] + np.sin(unit) + np.sin(data["site"]) + rng.normal(size=rows)
    if text_ids:
        data = data.astype({"unit": "str", "site": "str"})
    return data.sample(frac=1 - missing, random_state=0) if missing else data


def jobs(data: pd.DataFrame) -> dict[str, Callable[[], object]]:
    """Each public estimator, from the DataFrame to its result."""
    x = data.filter(regex="^x").columns.tolist()
    model, controls = "y ~ " + " + ".join(x), " + ".join(["1", *x[1:]])
    panel = partial(cl.Panel, data, "y", "unit", "year", cohort="cohort")

    def event_study(method: str) -> object:
        return cl.event_study(panel(), method, cluster="site")

    found: dict[str, Callable[[], object]] = {
        "collapse and grouped_ols": lambda: cl.grouped_ols(
            "y ~ year * d", cl.collapse(data, "y", ["site", "year", "d"])
        ),
        "regression_weights": lambda: cl.regression_weights(data, "y", "d", "site"),
        "mundlak": lambda: cl.mundlak(model, data, "unit"),
        "mundlak, two-way": lambda: cl.mundlak(model, data, "unit", "year"),
        "variance_components": lambda: cl.variance_components(model, data, ["site", "unit"]),
        "mean_group": lambda: cl.mean_group("y ~ x0", data, "unit"),
        "iv": lambda: cl.iv(f"y ~ {controls} | x0 ~ z", data, cluster="site"),
        "twfe_weights": lambda: cl.twfe_weights(panel()),
        **{f"event_study, {method}": partial(event_study, method) for method in METHODS},
    }
    return found | ({"bacon": lambda: cl.bacon(panel())} if panel().balanced else {})


def seconds(job: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(job, number=1, repeat=repeats))


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    shapes = {
        "1,000 rows": partial(make_panel, 1000, units_per_site=5),
        "100,000 rows": partial(make_panel, 100_000),
        "and 100 periods, 40 cohorts": partial(make_panel, 100_000, periods=100, cohorts=40),
        "and text ids, 30% missing": partial(make_panel, 100_000, text_ids=True, missing=0.3),
        "and 5,000 clusters": partial(make_panel, 100_000, units_per_site=2),
        "and 30 regressors": partial(make_panel, 100_000, regressors=30),
    }
    print_table(
        "Estimator",
        {
            shape: {name: f"{seconds(job, 2):.3f} s" for name, job in jobs(make()).items()}
            for shape, make in shapes.items()
        },
    )
    print_table(
        "Estimator",
        {
            f"{rows:,} rows": {
                name: f"{seconds(job, 1):.2f} s, {peak_megabytes(job):,.0f} MB"
                for name, job in jobs(make_panel(rows)).items()
            }
            for rows in (1_000_000, 10_000_000)
        },
    )


if __name__ == "__main__":
    main()
