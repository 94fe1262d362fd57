"""One small panel, and every estimator as a function of it, for tests that they must all pass."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import course_lib as cl

NUMBERS = ["y", "x", "z", "d"]
LABELS = ["unit", "site", "year"]


def tidy_data():
    """36 units in 12 sites over 5 years. Whole numbers survive any storage type exactly."""
    rng = np.random.default_rng(0)
    unit, year = np.divmod(np.arange(180), 5)
    d = year >= np.array([2, 3, 9])[unit % 3]
    z = rng.integers(0, 9, 180)
    x = z + rng.integers(0, 9, 180) + unit % 7
    y = 2 * x + 5 * d + 7 * (unit % 5) + 9 * (unit // 3 % 4) + rng.integers(0, 20, 180)
    columns = {"y": y, "x": x, "z": z, "d": d, "unit": unit, "site": unit // 3, "year": 2001 + year}
    return pd.DataFrame(columns).astype(int)


@dataclass(frozen=True)
class Estimator:
    """`fit(data, names)` gives numbers in units of y if `in_y`, divided by x's if `per_x`."""

    columns: str
    fit: Callable
    per_x: bool = False
    in_y: bool = True

    def __call__(self, data, **renamed):
        names = {column: renamed.get(column, column) for column in NUMBERS + LABELS}
        return np.asarray(self.fit(data, names), dtype=float)


def formula(text, names):
    return text.format(**{column: f"`{name}`" for column, name in names.items()})


def slope(fit, position=1):
    return fit.params.iloc[position], fit.bse.iloc[position]


def grouped(data, n):
    cells = cl.collapse(data, n["y"], [n["x"], n["d"]])
    return slope(cl.grouped_ols(formula("{y} ~ {x} + {d}", n), cells))


def weights(data, n):
    table = cl.regression_weights(data, n["y"], n["x"], n["site"])
    return [(table["weight"] * table["effect"]).sum()]


def mundlak(data, n):
    return slope(cl.mundlak(formula("{y} ~ {x} + {d}", n), data, n["unit"], n["year"], n["site"]))


def components(data, n):
    return slope(cl.variance_components(formula("{y} ~ {x}", n), data, [n["site"], n["unit"]]))


def mean_group(data, n):
    return slope(cl.mean_group(formula("{y} ~ {x}", n), data, n["unit"]), 0)


def iv(method):
    def fit(data, n):
        text = formula("{y} ~ {d} | {x} ~ {z}", n)
        result = cl.iv(text, data, method, cluster=n["site"])
        return [*slope(result), *result.anderson_rubin()[0]]

    return fit


def panel(data, n):
    return cl.Panel(data, n["y"], n["unit"], n["year"], treatment=n["d"])


def event_study(method):
    return lambda data, n: slope(cl.event_study(panel(data, n), method, cluster=n["site"]).att, 0)


def bacon(data, n):
    pairs = cl.bacon(panel(data, n))
    return pairs["weight"] * pairs["estimate"]


def twfe_weights(data, n):
    return cl.twfe_weights(panel(data, n))["weight"]


def log_density(build):
    def fit(data, n):
        model = build(data, n)
        point = {name: 0.3 + 0 * value for name, value in model.initial_point().items()}
        return [model.compile_logp(mode="FAST_COMPILE")(point)]  # far quicker than compiling

    return fit


def linear(data, n):
    return cl.bayes.linear(formula("{y} ~ {x} + (1|{site})", n), data)


def latent(data, n):
    return cl.bayes.latent_mundlak(formula("{y} ~ {x}", n), data, n["site"])


def joint(data, n):
    return cl.bayes.iv(formula("{y} ~ {d} | {x} ~ {z}", n), data)


BAYESIAN = {
    "linear": Estimator("y x site", log_density(linear)),
    "latent_mundlak": Estimator("y x site", log_density(latent)),
    "iv": Estimator("y x z d", log_density(joint)),
}
METHODS = ["twfe", "etwfe", "sun_abraham", "callaway_santanna", "imputation", "lpdid"]
CLASSICAL = {
    "grouped_ols": Estimator("y x d", grouped, per_x=True),
    "regression_weights": Estimator("y x site", weights, per_x=True),
    "mundlak": Estimator("y x d unit year site", mundlak, per_x=True),
    "variance_components": Estimator("y x site unit", components, per_x=True),
    "mean_group": Estimator("y x unit", mean_group, per_x=True),
    "2sls": Estimator("y x z d site", iv("2sls"), per_x=True),
    "liml": Estimator("y x z d site", iv("liml"), per_x=True),
    "bacon": Estimator("y d unit year", bacon),
    "twfe_weights": Estimator("y d unit year", twfe_weights, in_y=False),
    **{method: Estimator("y d unit year site", event_study(method)) for method in METHODS},
}
