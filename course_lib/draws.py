"""Summarise and plot the draws of a Monte Carlo study."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from course_lib.estimate import VALUES
from course_lib.inputs import require_choice

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Truth = float | str | Mapping[Any, float] | pd.Series


def summarise_draws(draws: pd.DataFrame, truth: Truth) -> pd.DataFrame:
    """Judge each estimator against the truth, in each setting of `monte_carlo`'s draws.

    `truth` is a number, a dict or Series with one for each term, or the name of a column. The
    columns to the left of rep tell the settings apart.

    The columns are reps, failed, mean, bias, sd, rmse, coverage and wrong_sign, then median_bias
    and iqr, which exist even when an estimator has no mean. Those from bias to wrong_sign each
    have a Monte Carlo standard error, such as bias_mcse = sd / sqrt(reps - failed). Every measure
    describes the replications that did not fail.

    >>> draws = pd.DataFrame({"rep": [0, 1, 2], "estimator": "a", "estimate": [1.0, 3.0, None]})
    >>> summarise_draws(draws, truth=1.5).loc["a", ["failed", "bias", "bias_mcse"]].tolist()
    [1.0, 0.5, 1.0]
    """
    table, keys = _prepare(draws, truth)
    estimate, true_value = table["estimate"], table["_truth"]
    error = estimate - true_value
    covered = true_value.between(table["conf_low"], table["conf_high"]).astype(float)
    studies = [table[key] for key in keys]
    rows = {
        "reps": table["_reps"],
        "estimate": estimate,
        "bias": error,
        "spread": (estimate - estimate.groupby(studies, dropna=False).transform("mean")) ** 2,
        "square": error**2,
        "coverage": covered.mask(true_value.isna() | table[VALUES].isna().any(axis=1)),
        "wrong_sign": (estimate * true_value < 0).where(error.notna() & (true_value != 0)),
    }
    groups = pd.DataFrame(rows, dtype=float).groupby(studies, sort=False, dropna=False)
    mean, mcse, estimates = groups.mean(), groups.sem(), groups["estimate"]
    sd, rmse = estimates.std(), np.sqrt(mean["square"])
    return pd.DataFrame(
        {
            "reps": mean["reps"].astype(int),
            "failed": mean["reps"].astype(int) - estimates.count(),
            "mean": mean["estimate"],
            "bias": mean["bias"],
            "bias_mcse": mcse["bias"],
            # The delta method: a square root's error is its square's, over twice the root.
            "sd": sd,
            "sd_mcse": mcse["spread"] / (2 * sd).replace(0, 1),
            "rmse": rmse,
            "rmse_mcse": mcse["square"] / (2 * rmse).replace(0, 1),
            "coverage": mean["coverage"],
            "coverage_mcse": mcse["coverage"],
            "wrong_sign": mean["wrong_sign"],
            "wrong_sign_mcse": mcse["wrong_sign"],
            "median_bias": groups["bias"].median(),
            "iqr": estimates.quantile(0.75) - estimates.quantile(0.25),
        }
    )


def plot_draws(draws: pd.DataFrame, truth: Truth) -> Figure:
    """Draw each estimator's density, with a panel for each setting and a dashed line at the truth.

    The arguments are those of `summarise_draws`. The axis leaves out the far tails.
    """
    import matplotlib.pyplot as plt
    from scipy import stats

    table, keys = _prepare(draws, truth)
    keys.remove("estimator")
    panels = list(table.groupby(keys, sort=False, dropna=False)) if keys else [((), table)]
    size = (6.4, 1.6 + 1.1 * len(panels))
    figure = plt.figure(figsize=size, layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)
    low, middle, high = (
        table.groupby([*keys, "estimator"], dropna=False)["estimate"].quantile(q)
        for q in (0.25, 0.5, 0.75)
    )
    grid = np.linspace((middle - 3 * (high - low)).min(), (middle + 3 * (high - low)).max(), 500)
    colors = {name: f"C{i}" for i, name in enumerate(table["estimator"].unique())}
    legend = {}
    for ax, (setting, panel) in zip(axes.flat, panels, strict=True):
        title = [f"{key} = {value}" for key, value in zip(keys, setting, strict=True)]
        for name, rows in panel.groupby("estimator", sort=False):
            values = rows["estimate"].dropna()
            if len(values) < rows["_reps"].iloc[0]:
                title.append(f"{rows['_reps'].iloc[0] - len(values):,} failed ({name})")
            if values.nunique() > 1:
                # Silverman's bandwidth, from the IQR because wild draws would inflate the SD.
                factor = 0.9 * len(values) ** -0.2 * (stats.iqr(values) / 1.34 / values.std() or 1)
                density = stats.gaussian_kde(values, factor)(grid)
                (legend[name],) = ax.plot(grid, density, color=colors[name])
            elif len(values):
                legend[name] = ax.axvline(values.iloc[0], color=colors[name])
        legend["truth"] = ax.axvline(panel["_truth"].mean(), color="black", ls="--", lw=1)
        ax.set(title=", ".join(title), ylabel="Density", ylim=(0, None))
    ax.set_xlabel("Estimate")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4)
    return figure


def _prepare(draws: pd.DataFrame, truth: Truth) -> tuple[pd.DataFrame, list[str]]:
    """Add each row's truth and its study's size, and name the columns that define a study."""
    for column in ["rep", "estimator", "estimate"]:
        require_choice("column", column, draws.columns)
    settings = draws.columns[: draws.columns.get_loc("rep")]
    keys = [*settings.drop(["estimator", "term", *VALUES], errors="ignore"), "estimator"]
    table = draws.reset_index(drop=True).reindex(columns=draws.columns.union([*VALUES, "term"]))
    table[VALUES] = table[VALUES].astype(float)
    if table.duplicated([*keys, "rep", "term"]).any():
        raise ValueError("Replications repeat. Put the columns that tell studies apart before rep.")
    studies = table.groupby(keys, dropna=False)
    table = table.assign(
        estimate=table["estimate"].where(np.isfinite(table["estimate"])),
        _truth=_true_values(table, truth),
        _reps=studies["rep"].transform("nunique"),  # so a term that goes missing counts as failed
    )
    if studies["term"].nunique().max() > 1:
        has_terms = studies["term"].transform("count") > 0
        return table[table["term"].notna() | ~has_terms], [*keys, "term"]
    return table, keys


def _true_values(draws: pd.DataFrame, truth: Truth) -> Any:
    if isinstance(truth, str):
        require_choice("column", truth, draws.columns)
        return draws[truth]
    if isinstance(truth, Mapping | pd.Series):
        values = draws["term"].map(dict(truth)).astype(float)
        if values.isna().all():
            terms = draws["term"].dropna().unique().tolist()
            raise ValueError(f"truth names none of the terms {terms}. Give a number instead.")
        return values
    return float(truth)
