"""Bias, coverage and the pre-trend test's size, where TWFE is biased and trends are parallel."""

import numpy as np
import pandas as pd

import course_lib as cl

COHORTS, SCALES, YEARS = np.array([3, 5, 6]), np.array([2.0, 1.0, 0.5]), np.arange(1, 8)
METHODS = ["etwfe", "sun_abraham", "callaway_santanna", "imputation", "lpdid"]


def draw(seed: int, missing: float, n_states: int | None) -> pd.DataFrame:
    """400 units with random-walk errors. Each state draws its own cohort and its own shocks."""
    rng = np.random.default_rng(seed)
    n_states = n_states or 400
    state = np.arange(400) % n_states
    group = rng.integers(4, size=n_states)[state]
    cohort, scale = np.append(COHORTS, np.inf)[group], np.append(SCALES, 0)[group]
    effect = scale[:, None] * np.maximum(YEARS - cohort[:, None] + 1, 0)
    shocks = rng.normal(size=(n_states, 7))[state].cumsum(axis=1) + rng.normal(size=(400, 7))
    y = effect + shocks - 3 * group[:, None] + np.sin(YEARS)
    unit, year = np.nonzero(rng.random(y.shape) >= missing)
    columns = {"unit": unit, "state": state[unit], "year": YEARS[year], "cohort": cohort[unit]}
    return pd.DataFrame(columns | {"y": y[unit, year], "effect": effect[unit, year]})


def population_att(chance_of_use: np.ndarray) -> float:
    effects = SCALES[:, None] * np.maximum(YEARS - COHORTS[:, None] + 1, 0)
    return float(np.average(effects, weights=(effects > 0) * chance_of_use[:, None]))


def study(missing: float = 0, n_states: int | None = None, reps: int = 2000) -> pd.DataFrame:
    """Judge each method against the estimand that its standard errors target."""
    targets = dict.fromkeys(["callaway_santanna", "lpdid"], population_att(np.ones(3)))
    # Imputation can use a unit only if one of its untreated rows survives.
    targets["imputation"] = population_att(1 - missing ** (COHORTS - 1))
    lines = []
    for seed in range(reps):
        data = draw(seed, missing, n_states)
        panel = cl.Panel(data, "y", "unit", "year", cohort="cohort")
        effects = data["effect"].to_numpy()
        for method in METHODS + ["twfe"] * (seed < 20):  # its bias shows in a few draws
            fit = cl.event_study(panel, method, cluster="state" if n_states else None)
            error = fit.att.params["att"] - targets.get(method, effects[effects > 0].mean())
            margin = np.ptp(fit.att.conf_int().to_numpy()) / 2
            lines.append((method, error, margin, fit.diagnostics["pretrend_p"]))
    draws = pd.DataFrame(lines, columns=["method", "error", "margin", "p"])
    draws["covers"] = draws["error"].abs() < draws["margin"]
    draws["rejects"] = (draws["p"] < 0.05).where(draws["p"].notna()).astype(float)
    return draws.groupby("method", sort=False).agg(
        bias=("error", "mean"),
        mc_error=("error", "sem"),
        coverage=("covers", "mean"),
        pretrend_size=("rejects", "mean"),
    )


def main() -> None:
    print("Balanced", study().round(4), sep="\n")
    print("30% of rows missing", study(missing=0.3).round(4), sep="\n")
    print("Clustered in 50 states", study(n_states=50).round(4), sep="\n")


if __name__ == "__main__":
    main()
