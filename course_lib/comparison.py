"""Estimates from several packages, side by side."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from course_lib.estimate import VALUES, estimates_and_intervals
from course_lib.inputs import as_list, require_alpha

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def tabulate_estimates(
    results: Mapping[str, Any], terms: str | Sequence[str], *, alpha: float = 0.05
) -> pd.DataFrame:
    """Return estimate, conf_low and conf_high, indexed by term and then by model.

    `results` maps a label to an `Estimate`, a statsmodels or pyfixest fit, or a posterior,
    which gives its mean and equal-tailed interval. A model that lacks a term has NaN there.

    >>> import course_lib as cl
    >>> fit = cl.grouped_ols("lhwage ~ educ", cl.collapse(cl.load("wage"), "lhwage", "educ"))
    >>> print(tabulate_estimates({"OLS": fit}, "educ").loc["educ", "OLS"].round(3).tolist())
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


def compare_estimates(
    results: Mapping[str, Any],
    terms: str | Sequence[str],
    *,
    truth: float | Mapping[str, float] | None = None,
    alpha: float = 0.05,
) -> Figure:
    """Plot each model's estimate and interval, with a panel for each term.

    `results` is as for `tabulate_estimates`. `truth` is a number, or one for each term, such
    as a simulation's `attrs["truth"]`. It is drawn as a dashed line.
    """
    import matplotlib.pyplot as plt

    terms = as_list(terms)
    table = tabulate_estimates(results, terms, alpha=alpha)
    truths = truth if isinstance(truth, Mapping | pd.Series) else dict.fromkeys(terms, truth)
    size = (6.4, 1.4 + 0.36 * len(results))
    figure, axes = plt.subplots(
        1, len(terms), sharey=True, squeeze=False, figsize=size, layout="constrained"
    )
    positions = np.arange(len(results))
    for term, ax in zip(terms, axes[0], strict=True):
        rows = table.xs(term)
        ax.hlines(positions, rows["conf_low"], rows["conf_high"], color="C0")
        ax.plot(rows["estimate"], positions, "o", color="C0")
        for position in positions[rows["estimate"].isna()]:
            where = ax.get_yaxis_transform()
            note = ax.text(0.5, position, "not estimated", transform=where, backgroundcolor="white")
            note.set(horizontalalignment="center", verticalalignment="center", color="dimgrey")
        if (true_value := truths.get(term)) is not None:
            ax.axvline(true_value, color="black", linestyle="--", linewidth=1)
        title = str(term) if true_value is None else f"{term} (truth {true_value:.3g})"
        ax.set_title(title.replace("truth -", "truth −"))
    axes[0, 0].set_yticks(positions, list(results))
    axes[0, 0].set_ylim(len(results) - 0.5, -0.5)
    figure.supxlabel(f"Estimate and {100 * (1 - alpha):g}% interval", fontsize="medium")
    return figure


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
