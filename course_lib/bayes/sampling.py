"""Draw from a posterior, and refuse draws that cannot be trusted."""

import logging
import warnings
from typing import TYPE_CHECKING, Any

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
from xarray import DataTree

from course_lib.core.tolerances import ROUNDING

if TYPE_CHECKING:
    import bambi

# The limits that Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021) recommend.
MAX_R_HAT = 1.01
MIN_ESS = 400

# Bambi 0.21 trips this notice from xarray whenever it fits or predicts. No user can act on it.
warnings.filterwarnings("ignore", "DataTree.ds is deprecated", FutureWarning, "bambi")
# This one concerns PyTensor's C backend. nutpie compiles with numba, which uses SciPy's BLAS.
warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS", UserWarning, "pytensor")


class ConvergenceError(RuntimeError):
    """The draws fail a check. They are kept in `fit`, so that the time spent is not lost."""

    fit: DataTree


def sample(
    model: pm.Model | bambi.Model,
    *,
    seed: int,
    draws: int = 1000,
    tune: int = 1000,
    chains: int = 4,
    target_accept: float = 0.9,
    check: bool = True,
) -> DataTree:
    """Sample a PyMC or Bambi model with nutpie, silently, and return ArviZ's usual result.

    Raises `ConvergenceError` unless every parameter has R-hat of at most 1.01 and a bulk
    effective sample size of at least 400, and no transition diverged. To study a fit that
    fails, pass `check=False` and give the result to `convergence`.
    """
    if chains < 2 or draws < 4:
        raise ValueError("Convergence can be checked only with 2 or more chains of 4+ draws.")
    settings: dict[str, Any] = {
        "draws": draws,
        "tune": tune,
        "chains": chains,
        "random_seed": seed,
        "nuts": {"target_accept": target_accept},
        "quiet": True,
        "compute_convergence_checks": False,
    }
    # Fast maths rounds differently in fresh and in cached code, so one seed would give two results.
    with pytensor.config.change_flags(numba__fastmath=False):
        if isinstance(model, pm.Model):
            fit = pm.sample(model=model, nuts_sampler="nutpie", **settings)
        else:
            logging.getLogger("bambi").setLevel(logging.WARNING)  # hides its progress messages
            fit = model.fit(inference_method="nutpie", **settings)
    if check:
        _require_convergence(fit)
    return fit


def convergence(fit: DataTree) -> pd.Series:
    """Return the largest R-hat, the smallest bulk ESS and the number of divergences."""
    table = _diagnose(fit)
    worst = {
        "max_r_hat": float(table["r_hat"].max()),
        "min_ess_bulk": int(table["ess_bulk"].min()),
        "divergences": int(fit["sample_stats"]["diverging"].sum()),
    }
    return pd.Series(worst, dtype=object)  # so that the counts display as whole numbers


def _diagnose(fit: DataTree) -> pd.DataFrame:
    """One row for each variable, with the worst R-hat and bulk ESS among its elements."""
    rows = {}
    for name, draws in fit["posterior"].data_vars.items():
        values = draws.transpose("chain", "draw", ...).to_numpy()
        values = values.reshape(*values.shape[:2], -1)
        # A constant, such as the diagonal of a correlation matrix, has nothing to converge to.
        values = values[:, :, ~(np.ptp(values, axis=(0, 1)) <= ROUNDING * np.abs(values[0, 0]))]
        if values.size:
            with np.errstate(all="ignore"):  # a stuck chain has no variance
                r_hat = az.rhat(values, chain_axis=0, draw_axis=1).max()
                ess = az.ess(values, chain_axis=0, draw_axis=1).min()
            rows[name] = (np.nan_to_num(r_hat, nan=np.inf), np.nan_to_num(ess))
    return pd.DataFrame.from_dict(rows, orient="index", columns=["r_hat", "ess_bulk"])


def _require_convergence(fit: DataTree) -> None:
    table = _diagnose(fit)
    r_hat, ess = table["r_hat"], table["ess_bulk"]
    divergences = int(fit["sample_stats"]["diverging"].sum())
    problems = []
    if r_hat.max() > MAX_R_HAT:
        problems.append(f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()} (limit {MAX_R_HAT})")
    if ess.min() < MIN_ESS:
        problems.append(f"bulk ESS is {int(ess.min())} for {ess.idxmin()} ({MIN_ESS} needed)")
    if divergences:
        problems.append(f"{divergences} transitions diverged")
    if problems:
        error = ConvergenceError(
            f"The draws cannot be trusted: {'; '.join(problems)}. More draws help R-hat and ESS, "
            "and a target_accept nearer 1 helps divergences. If neither does, ask whether the "
            "data identify the model. Pass check=False to study the failed fit."
        )
        error.fit = fit
        raise error
