"""Summarise the draws of a Monte Carlo study."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from course_lib.core.checks import require_choice
from course_lib.core.tables import VALUES

type Truth = float | str | Mapping[Any, float] | pd.Series


def summarise_draws(draws: pd.DataFrame, truth: Truth) -> pd.DataFrame:
    """Judge each estimator against the truth, in each setting of `monte_carlo`'s draws.

    `truth` is a number, a dict or Series with one for each term, or the name of a column. The
    columns to the left of rep tell the settings apart.

    The columns are reps, failed, mean, bias, sd, rmse, coverage and wrong_sign, then median_bias
    and iqr, which exist even when an estimator has no mean. Those from bias to wrong_sign each
    have a Monte Carlo standard error, such as bias_mcse = sd / sqrt(reps - failed). Every measure
    describes the replications that did not fail.

    >>> import pandas as pd
    >>> import course_lib as cl
    >>> draws = pd.DataFrame({"rep": [0, 1, 2], "estimator": "a", "estimate": [1.0, 3.0, None]})
    >>> summary = cl.summarise_draws(draws, truth=1.5)
    >>> summary.loc["a", ["failed", "bias", "bias_mcse"]].tolist()
    [1.0, 0.5, 1.0]
    """
    table, keys = label_studies(draws, truth)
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


def label_studies(draws: pd.DataFrame, truth: Truth) -> tuple[pd.DataFrame, list[str]]:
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
