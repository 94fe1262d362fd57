"""Read whatever the estimators return, and collect it in one table."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from course_lib.core.checks import require_choice
from course_lib.core.tables import VALUES, estimates_and_intervals

LABELS = ["rep", "seed", "estimator", "term", "error"]


class Draw(NamedTuple):
    """What one estimator said about one term, with a row of VALUES for each replication."""

    setting: int
    rep: int
    seed: int
    estimator: str
    term: object
    error: str | None
    values: Any


def read_terms(result: Any, term: object, name: str) -> dict[Any, Any]:
    """Split one replication's result into its terms, and keep the one asked for."""
    if isinstance(result, float):
        return {term: [(result, np.nan, np.nan)]}
    if isinstance(result, pd.Series):
        estimates, intervals = result, np.full((len(result), 2), np.nan)
    elif fitted := estimates_and_intervals(result):
        estimates, intervals = fitted
    else:
        return {term: as_rows(result, 1, name)}
    labels = estimates.index if isinstance(estimates, pd.Series) else range(len(estimates))
    rows = as_rows((np.asarray(estimates), *np.asarray(intervals).T), len(labels), name)
    terms = dict(zip(labels, rows[:, None], strict=True))
    if term is None:
        return terms
    require_choice("term", term, terms)
    return {term: terms[term]}


def as_rows(result: Any, size: int, name: str) -> np.ndarray:
    """Arrange a result as `size` rows of estimate, conf_low and conf_high."""
    parts = [np.asarray(part) for part in (result if isinstance(result, tuple) else [result])]
    if len(parts) not in (1, 3) or any(p.size != size or p.dtype.kind not in "biuf" for p in parts):
        wanted = "a fit, a Series, a number" if size == 1 else f"an array of {size} estimates"
        raise TypeError(
            f"The estimator {name!r} must return {wanted}, or a tuple "
            f"(estimate, conf_low, conf_high). It returned: {result!r:.200}"
        )
    rows = np.full((size, 3), np.nan)
    for column, part in enumerate(parts):
        rows[:, column] = part.ravel()
    return rows


def tabulate_draws(blocks: list[Draw], settings: list[dict[str, Any]]) -> pd.DataFrame:
    sizes = [len(block.values) for block in blocks]
    labels = pd.DataFrame([block[:-1] for block in blocks], columns=["setting", *LABELS])
    labels["term"] = pd.Series([block.term for block in blocks], dtype=object)
    draws = labels.loc[labels.index.repeat(sizes)].reset_index(drop=True)
    draws["rep"] += np.arange(len(draws)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    draws[VALUES] = np.concatenate([block.values for block in blocks])
    draws["error"] = draws["error"].astype("str")
    unexplained = ~np.isfinite(draws["estimate"]) & draws["error"].isna()
    draws.loc[unexplained, "error"] = "The estimate is not a finite number."
    draws = draws.sort_values(["setting", "rep"], ignore_index=True)
    varied = pd.DataFrame(settings).map(lambda value: value if is_hashable(value) else str(value))
    varied = varied.loc[draws["setting"]].reset_index(drop=True)
    return varied.join(draws[["rep", "estimator", "term", *VALUES, "seed", "error"]])
