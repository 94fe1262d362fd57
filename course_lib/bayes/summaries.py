"""Quantities computed from posterior draws."""

from collections.abc import Sequence

import pandas as pd
from xarray import DataTree

from course_lib.core.checks import as_list, require_choice


def icc(
    fit: DataTree, levels: str | Sequence[str], *, residual_sd: float | None = None
) -> pd.DataFrame:
    """Return draws of the correlation between two rows that share each level.

    List nested levels from the outermost. Two pupils in one class also share a school, so

        ICC(school) = var(school) / total,   ICC(class) = (var(school) + var(class)) / total,

    where the total holds each variance once. The fit names its standard deviations as Bambi
    does: `1|school_sigma` and `sigma`. A logistic model has no `sigma`: for the correlation
    on its latent scale, pass `residual_sd=np.pi / np.sqrt(3)`.
    """
    posterior = fit["posterior"].dataset
    levels = as_list(levels)
    names = [str(name) for name in posterior.data_vars]
    fitted = [name[2:-6] for name in names if name.startswith("1|") and name.endswith("_sigma")]
    for level in levels:
        require_choice("random intercept for", level, fitted)
    if len(set(levels)) < len(levels):
        raise ValueError(f"List each level once, not {levels}.")
    if residual_sd is None and "sigma" not in names:
        raise ValueError("The model has no sigma. Pass residual_sd: π/√3 for a logistic model.")

    variances = pd.DataFrame({g: posterior[f"1|{g}_sigma"].values.ravel() ** 2 for g in fitted})
    noise = posterior["sigma"].values.ravel() if residual_sd is None else residual_sd
    return variances[levels].cumsum(axis=1).div(variances.sum(axis=1) + noise**2, axis=0)
