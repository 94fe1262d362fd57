"""`variance_components` against statsmodels, and `mundlak` against pyfixest."""

import warnings

import numpy as np
import pandas as pd
import pyfixest as pf
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import course_lib as cl
from benchmarks.timing import compare


def compare_reml(name: str, formula: str, data: pd.DataFrame, levels: list[str]) -> None:
    def ours() -> np.ndarray:
        return cl.variance_components(formula, data, levels).variances.to_numpy()

    def peer() -> np.ndarray:
        inner = {level: f"0 + C({level})" for level in levels[1:]}
        model = smf.mixedlm(
            formula, data, groups=levels[0], re_formula="1", vc_formula=inner or None
        )
        with warnings.catch_warnings(action="ignore"):  # of a variance near zero
            # The default optimiser stops short of the answer, and on hsb so does lbfgs.
            fit = model.fit(method="lbfgs" if inner else "nm")
        assert fit.converged
        return np.array([fit.cov_re.iloc[0, 0], *fit.vcomp, fit.scale])

    variances = ours()
    assert_allclose(variances, peer(), rtol=0, atol=1e-3 * variances.sum())
    compare(f"REML, {name}", ours, "statsmodels MixedLM", peer, repeats=2)


def compare_mundlak(name: str, data: pd.DataFrame, time: str | None) -> None:
    terms = data.filter(regex="^x").columns.tolist()
    formula, effects = "y ~ " + " + ".join(terms), f"unit + {time}" if time else "unit"

    def ours() -> pd.Series:
        return cl.mundlak(formula, data, "unit", time).tidy()["estimate"][terms]

    def peer() -> pd.Series:
        vcov = {"CRV1": "unit"}
        return pf.feols(f"{formula} | {effects}", data, vcov=vcov, fixef_rm="none").tidy()[
            "Estimate"
        ]

    assert_allclose(ours(), peer(), rtol=1e-6)
    compare(f"Mundlak, {'two' if time else 'one'}-way, {name}", ours, "pyfixest feols", peer)


def panel(units: int, periods: int, regressors: int = 2) -> pd.DataFrame:
    """A panel from which a fifth of the rows are missing."""
    rng = np.random.default_rng(0)
    unit, period = np.divmod(np.flatnonzero(rng.random(units * periods) < 0.8), periods)
    effect = rng.normal(size=units)[unit] + rng.normal(size=periods)[period]
    noise, *x = rng.normal(size=(1 + regressors, len(unit))) + effect
    columns = {"unit": unit, "period": period, "y": x[0] - x[1] + noise}
    return pd.DataFrame(columns | {f"x{j}": column for j, column in enumerate(x)})


def main() -> None:
    compare_reml("star", "math ~ small", cl.load("star"), ["school", "classroom"])
    compare_reml("chem97", "score ~ gcse", cl.load("chem97"), ["lea", "school"])
    compare_reml("hsb", "mathach ~ ses", cl.load("hsb"), ["school"])
    compare_reml("20 groups of 8,000", "y ~ x0 + x1", panel(20, 10_000), ["unit"])
    wide = "y ~ " + " + ".join(f"x{j}" for j in range(30))
    compare_reml("500 groups of 8, 30 regressors", wide, panel(500, 10, 30), ["unit"])
    panels = {
        "500 × 10": panel(500, 10),
        "125,000 × 10": panel(125_000, 10),
        "1,000 × 1,250": panel(1_000, 1_250),
        "12,500 × 10, text ids": panel(12_500, 10).astype({"unit": "str"}),
        "12,500 × 10, 30 regressors": panel(12_500, 10, 30),
    }
    for name, data in panels.items():
        for time in (None, "period"):
            compare_mundlak(name, data, time)


if __name__ == "__main__":
    main()
