"""Estimates from several packages, side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from course_lib.core.checks import as_list, require_alpha

VALUES = ["estimate", "conf_low", "conf_high"]  # what tables of several results hold for each


def tabulate_estimates(
    results: Mapping[str, Any], terms: str | Sequence[str], *, alpha: float = 0.05
) -> pd.DataFrame:
    """Return estimate, conf_low and conf_high, indexed by term and then by model.

    `results` maps a label to an `Estimate`, a statsmodels or pyfixest fit, or a posterior,
    which gives its mean and equal-tailed interval. A model that lacks a term has NaN there.

    >>> import course_lib as cl
    >>> fit = cl.grouped_ols("lhwage ~ educ", cl.collapse(cl.load("wage"), "lhwage", "educ"))
    >>> print(cl.tabulate_estimates({"OLS": fit}, "educ").loc["educ", "OLS"].round(3).tolist())
    [0.053, 0.04, 0.066]
    """
    require_alpha(alpha)
    terms = list(dict.fromkeys(as_list(terms)))
    tables = {label: _intervals(result, alpha) for label, result in results.items()}
    known = list(dict.fromkeys(term for table in tables.values() for term in table.index))
    for term in terms:
        if term not in known:
            raise ValueError(f"No model has a term {term!r}. Their terms include: {known[:20]}.")
    values = np.stack([table.reindex(terms) for table in tables.values()], axis=1)
    models = pd.Index(list(results), tupleize_cols=False)
    index = pd.MultiIndex.from_product([terms, models], names=["term", "model"])
    return pd.DataFrame(values.reshape(-1, len(VALUES)), index, VALUES)


def estimates_and_intervals(result: Any, **level: float) -> tuple[Any, Any] | None:
    """Read a fit from this library, statsmodels or pyfixest. Anything else gives None."""
    if hasattr(result, "conf_int"):
        return result.params, result.conf_int(**level)
    if hasattr(result, "confint"):  # pyfixest
        return result.coef(), result.confint(**level)
    return None


def _intervals(result: Any, alpha: float) -> pd.DataFrame:
    """One row for each term of one result."""
    if hasattr(result, "posterior"):
        draws = _draws_by_term(result.posterior)
        parts = [draws.mean(), draws.quantile([alpha / 2, 1 - alpha / 2]).T]
    elif fitted := estimates_and_intervals(result, alpha=alpha):
        parts = [pd.DataFrame(part) for part in fitted]
    else:
        raise TypeError(f"Expected a fitted model or a posterior, not {type(result).__name__}.")
    return pd.concat(parts, axis=1).set_axis(VALUES, axis=1)


def _draws_by_term(posterior: Any) -> pd.DataFrame:
    """Name a scalar as it is, an element of `beta` by its term, and any other as `name[label]`."""
    columns = {}
    for name, variable in posterior.data_vars.items():
        if variable.ndim == 2:
            columns[name] = variable.values.ravel()
        elif variable.ndim == 3:
            dim = variable.dims[-1]
            for label, draws in zip(variable[dim].values, variable.values.T, strict=True):
                term = label if (name, dim) == ("beta", "term") else f"{name}[{label}]"
                columns[term] = draws.ravel()
    return pd.DataFrame(columns)
