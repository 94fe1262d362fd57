"""`cl.iv`, with all its diagnostics, against pyfixest and linearmodels fitting 2SLS."""

import logging

import numpy as np
import pandas as pd
import pyfixest as pf
from linearmodels.iv import IV2SLS

import course_lib as cl
from benchmarks.timing import best_time, compare, report

CARD_CONTROLS = ["exper", "expersq", "black", "smsa", "south", "smsa66"]
CARD_CONTROLS += [f"reg66{region}" for region in range(2, 10)]


def race(
    job: str,
    data: pd.DataFrame,
    controls: list[str],
    instruments: list[str],
    cluster: str | None = None,
) -> None:
    """Regress y on x, check that all three agree on its estimate and error, and time them."""
    w, z = " + ".join(["1", *controls]), " + ".join(instruments)

    def ours() -> tuple[float, float]:
        fit = cl.iv(f"y ~ {w} | x ~ {z}", data, cluster=cluster)
        fit.conf_int(), fit.anderson_rubin()
        return fit.params["x"], fit.bse["x"]

    def pyfixest() -> tuple[float, float]:
        fit = pf.feols(f"y ~ {w} | x ~ {z}", data, vcov={"CRV1": cluster} if cluster else "HC1")
        return fit.coef()["x"], fit.se()["x"]

    def linearmodels() -> tuple[float, float]:
        errors = {"cov_type": "clustered", "clusters": data[cluster]} if cluster else {}
        fit = IV2SLS.from_formula(f"y ~ {w} + [x ~ {z}]", data).fit(debiased=True, **errors)
        return fit.params["x"], fit.std_errors["x"]

    repeats = 20 if len(data) < 10_000 else 2
    our_time = best_time(ours, repeats)
    for peer in (pyfixest, linearmodels):
        np.testing.assert_allclose(ours(), peer(), rtol=1e-6)
        report(job, our_time, peer.__name__, best_time(peer, repeats))


def race_absorbed(n_firms: int, n_markets: int) -> None:
    """A million rows, each of which falls in a firm and a market at random."""
    data, _, _ = simulated(1_000_000, 2, 1)
    firm, market = np.random.default_rng(3).integers(0, [n_firms, n_markets], (len(data), 2)).T
    data = data.assign(firm=firm, market=market, y=data["y"] + np.sin(firm) + np.cos(market))
    formula = "y ~ w0 + w1 | firm + market | x ~ z"

    def ours() -> pd.Series:
        return cl.iv(formula, data, cluster="firm").tidy().loc["x"].iloc[:2]

    def pyfixest() -> pd.Series:
        return pf.feols(formula, data, vcov={"CRV1": "firm"}).tidy().loc["x"].iloc[:2]

    np.testing.assert_allclose(ours(), pyfixest(), rtol=1e-5)
    job = f"2SLS, 1,000,000 rows, {n_firms:,} and {n_markets:,} effects"
    compare(job, ours, "pyfixest", pyfixest, repeats=2)


def simulated(n: int, n_controls: int, n_instruments: int) -> tuple[pd.DataFrame, list, list]:
    data = cl.simulate_iv(n, seed=1, n_instruments=n_instruments)
    instruments = data.columns[2:].tolist()
    rng = np.random.default_rng(2)
    controls = {f"w{j}": rng.normal(size=n) for j in range(n_controls)}
    return data.assign(**controls, g=rng.integers(0, 1000, n)), list(controls), instruments


def main() -> None:
    logging.getLogger().setLevel(logging.WARNING)  # importing pyfixest lowers it
    card = cl.load("card").rename(columns={"lwage": "y", "educ": "x"})
    race("2SLS on card", card, CARD_CONTROLS, ["nearc2", "nearc4"])
    race("2SLS, 1,000,000 rows, 5 controls", *simulated(1_000_000, 5, 2))
    race("2SLS, 200,000 rows, 1,000 clusters", *simulated(200_000, 5, 2), cluster="g")
    race("2SLS, 50,000 rows, 40 instruments", *simulated(50_000, 10, 40))
    race("2SLS, 100 rows, no controls", *simulated(100, 0, 1))
    race_absorbed(100_000, 10)
    race_absorbed(100_000, 5_000)


if __name__ == "__main__":
    main()
