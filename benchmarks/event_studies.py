"""Event studies against pyfixest and diff-diff, from the DataFrame to the intervals."""

import timeit
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyfixest as pf
from diff_diff import CallawaySantAnna, ImputationDiD, WooldridgeDiD

import course_lib as cl
from benchmarks.timing import best_time, compare, report

# Each peer returns its estimates by event time, and its standard errors if they should be ours.
Path = tuple[pd.Series, pd.Series | None]


def pyfixest_twfe(data: pd.DataFrame) -> Path:
    data = data.assign(e=(data["year"] - data["cohort"]).where(data["cohort"] > 0, -1))
    formula = "y ~ i(e, ref=-1) | unit + year"
    fit = pf.feols(formula, data, vcov={"CRV1": "unit"}, fixef_rm="none")
    return fit.coef(), fit.se()


def pyfixest_saturated(data: pd.DataFrame) -> Path:
    fit = pf.event_study(data, "y", "unit", "year", "cohort", estimator="saturated")
    return fit.aggregate()["Estimate"], None


def pyfixest_lpdid(data: pd.DataFrame) -> Path:
    return pf.lpdid(data, "y", "unit", "year", "cohort", att=False).tidy()["Estimate"], None


def diff_diff_path(
    estimator: CallawaySantAnna | ImputationDiD, data: pd.DataFrame, **options: object
) -> pd.DataFrame:
    fit = estimator.fit(data, "y", "unit", "year", "cohort", aggregate="event_study", **options)
    return pd.DataFrame(fit.event_study_effects).T.sort_index().drop(index=-1, errors="ignore")


def diff_diff_callaway_santanna(data: pd.DataFrame) -> Path:
    path = diff_diff_path(CallawaySantAnna("not_yet_treated", base_period="universal"), data)
    return path["effect"], path["se"]


def diff_diff_imputation(data: pd.DataFrame) -> Path:
    return diff_diff_path(ImputationDiD(), data)["effect"], None


def diff_diff_etwfe(data: pd.DataFrame) -> Path:
    fit = WooldridgeDiD().fit(data, "y", "unit", "year", "cohort").aggregate("event")
    path = pd.DataFrame(fit.event_study_effects).T.sort_index()
    return path["att"], path["se"]


PEERS: dict[str, tuple[str, Callable[[pd.DataFrame], Path]]] = {
    "twfe": ("pyfixest", pyfixest_twfe),
    "etwfe": ("diff-diff", diff_diff_etwfe),
    "sun_abraham": ("pyfixest", pyfixest_saturated),
    "lpdid": ("pyfixest", pyfixest_lpdid),
    "callaway_santanna": ("diff-diff", diff_diff_callaway_santanna),
    "imputation": ("diff-diff", diff_diff_imputation),
}


def race(name: str, data: pd.DataFrame, method: str) -> None:
    def ours() -> cl.Estimate:
        panel = cl.Panel(data, "y", "unit", "year", cohort="cohort")
        fit = cl.event_study(panel, method, weights="variance" if method == "lpdid" else "rows")
        fit.conf_int()
        return fit

    peer_name, peer = PEERS[method]
    peer(data[data["unit"].isin(data["unit"].unique()[::50])])  # warms up imports and caches
    paths: list[Path] = []
    repeats = 10 if len(data) < 50_000 or method == "callaway_santanna" else 1
    seconds = min(timeit.repeat(lambda: paths.append(peer(data)), number=1, repeat=repeats))
    fit, (estimates, errors) = ours(), paths[0]
    np.testing.assert_allclose(fit.params, estimates.astype(float), atol=1e-4)
    if errors is not None:
        np.testing.assert_allclose(fit.bse, errors.astype(float), rtol=1e-4)
    report(
        f"{method}, {name}, {len(data):,} rows",
        best_time(ours, max(repeats, 3)),
        peer_name,
        seconds,
    )


def race_doubly_robust(name: str, data: pd.DataFrame, control: str) -> None:
    def ours() -> cl.Estimate:
        panel = cl.Panel(data, "y", "unit", "year", cohort="cohort", covariates=covariates)
        fit = cl.event_study(panel, control=control)
        fit.conf_int()
        return fit

    def peer() -> pd.DataFrame:
        estimator = CallawaySantAnna(control, base_period="universal", estimation_method="dr")
        return diff_diff_path(estimator, data, covariates=covariates)

    covariates = data.filter(regex="^x").columns.tolist()
    np.testing.assert_allclose(ours().params, peer()["effect"].astype(float), atol=1e-5)
    np.testing.assert_allclose(ours().bse, peer()["se"].astype(float), rtol=1e-3)
    job = f"doubly robust, {name}, {control.replace('_', ' ')}"
    compare(job, ours, "diff-diff", peer, repeats=20 if len(data) < 50_000 else 3)


def adjusted_panels() -> dict[str, pd.DataFrame]:
    names = {"lemp": "y", "countyreal": "unit", "first.treat": "cohort", "lpop": "x"}
    large = cl.simulate_staggered(40_000, cohorts=[6, 10, 14], years=range(1, 21), never_share=0.3)
    large.attrs = {}
    x = np.random.default_rng(0).normal(size=(2, 40_000))[:, large["unit"]]
    large = large.assign(x1=x[0] + 0.3 * large["cohort"].isna(), x2=x[1]).fillna(0)
    return {
        "mpdta, 500 units": cl.load("mpdta").rename(columns=names),
        "40,000 units × 20 periods": large.astype({"cohort": int}),
    }


def main() -> None:
    warnings.simplefilter("ignore")  # the peers' notices would break up the table
    large = cl.simulate_staggered(33_334, cohorts=[1990, 2000], never_share=0.3)
    short = cl.simulate_staggered(100_000, cohorts=[4, 6, 8], years=range(1, 11), never_share=0.25)
    many, long = (
        cl.simulate_staggered(
            n_units, cohorts=range(1985, 2035, 2), years=range(1980, 2040), never_share=0.25
        )
        for n_units in (2000, 16_667)
    )
    many["unit"] = "firm " + many["unit"].astype(str)
    panels = {
        "df_het": (cl.load("df_het").rename(columns={"dep_var": "y", "g": "cohort"}), list(PEERS)),
        "2 cohorts": (large, list(PEERS)),
        "3 cohorts, 10 periods": (short, ["twfe", "callaway_santanna"]),
        "25 cohorts, 60 periods": (long, ["twfe", "callaway_santanna"]),
        "25 cohorts, 60 periods, text ids": (many, ["twfe", "callaway_santanna", "imputation"]),
        "the same with 30% missing": (
            many.sample(frac=0.7, random_state=0),
            ["twfe", "imputation"],
        ),
    }
    for name, (data, methods) in panels.items():
        data = data[["y", "unit", "year", "cohort"]].fillna(0).astype({"cohort": int})
        data.attrs = {}  # pandas copies these at every step, which would slow the peers
        for method in methods:
            race(name, data, method)
    for name, data in adjusted_panels().items():
        for control in ["not_yet_treated", "never_treated"]:
            race_doubly_robust(name, data, control)


if __name__ == "__main__":
    main()
