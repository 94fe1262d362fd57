"""Run a Monte Carlo study: draw data many times, and apply every estimator to each draw."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from pandas.api.types import is_hashable
from tqdm import tqdm

from course_lib.core.checks import require_choice, require_count
from course_lib.core.tables import VALUES, estimates_and_intervals
from course_lib.core.threads import one_thread

LABELS = ["rep", "seed", "estimator", "term", "error"]
TASKS_PER_SETTING = 50  # enough to share work evenly, few enough that sending them costs little


def monte_carlo(
    simulate: Callable[..., Any],
    estimators: Mapping[str, Callable[[Any], Any]],
    *,
    reps: int = 1000,
    seed: int = 0,
    vary: Mapping[str, Iterable[Any]] | None = None,
    term: object = None,
    batch_size: int | None = None,
    n_jobs: int = 1,
    progress: bool = False,
) -> pd.DataFrame:
    """Call `simulate(seed=...)` `reps` times, and give each estimator a copy of each data set.

    An estimator returns a number, a tuple (estimate, conf_low, conf_high), a Series with one
    number for each term, or a fit from this library, statsmodels or pyfixest. `term` keeps one of
    a fit's terms. `vary={"n": [100, 400]}` repeats the study for each value of an argument of
    `simulate`. With `batch_size`, `simulate(seed=..., reps=...)` draws that many replications
    at once, and estimators return arrays in place of numbers.

    The result has a column for each varied argument, then rep, estimator, term, estimate,
    conf_low, conf_high, the seed that redraws the data, and error. A replication that raises or
    is not finite keeps its row, with the reason under error, and a warning counts them.

    `n_jobs` processes share the work (-1 for one per core), and never change the draws.

    >>> def sample(seed, n):
    ...     return np.random.default_rng(seed).normal(size=n)
    >>> draws = monte_carlo(sample, {"mean": np.mean}, reps=400, vary={"n": [25, 100]})
    >>> draws.groupby("n")["estimate"].std().round(1).to_dict()
    {25: 0.2, 100: 0.1}
    """
    if not isinstance(estimators, Mapping) or not estimators:
        raise ValueError('Give the estimators as a dict of functions, such as {"mean": np.mean}.')
    require_count("reps", reps)
    require_count("seed", seed, least=0)
    if batch_size is not None:
        require_count("batch_size", batch_size)
    settings, step = _settings(vary or {}), batch_size or 1

    def replicate(number: int, rep: int) -> Iterator[_Block]:
        # The stream depends on its place in the study, not on which worker reaches it.
        stream = np.random.SeedSequence(seed, spawn_key=(number, rep))
        own_seed = int(stream.generate_state(1, np.uint64)[0]) >> 1  # fits an int64 column
        size = min(step, reps - rep)
        data = simulate(seed=own_seed, **({"reps": size} if batch_size else {}), **settings[number])
        for name, estimator in estimators.items():
            try:
                result, error = estimator(deepcopy(data)), None  # so none can spoil another's data
            except Exception as failure:
                result, error = np.full(size, np.nan), f"{type(failure).__name__}: {failure}"
            for label, value in ({term: result} if batch_size else _by_term(result, term)).items():
                yield _Block(number, rep, own_seed, name, label, error, _as_rows(value, size, name))

    def run(number: int, starts: range) -> list[_Block]:
        with one_thread():  # a sum that is split between threads rounds differently
            return [block for rep in starts for block in replicate(number, rep)]

    starts = range(0, reps, step)
    per_task = -(-len(starts) // TASKS_PER_SETTING)
    tasks = [
        delayed(run)(number, starts[i : i + per_task])
        for number in range(len(settings))
        for i in range(0, len(starts), per_task)
    ]
    results = Parallel(n_jobs, return_as="generator")(tasks)
    finished = tqdm(results, "Simulating", len(tasks), unit="task", disable=not progress)
    draws = _tidy([block for blocks in finished for block in blocks], settings)
    _report_failures(draws, reps * len(settings))
    return draws


class _Block(NamedTuple):
    """What one estimator said about one term, with a row of values for each replication."""

    setting: int
    rep: int
    seed: int
    estimator: str
    term: object
    error: str | None
    values: np.ndarray


def _by_term(result: Any, term: object) -> dict[Any, Any]:
    """Split a fit or a Series into its terms, and keep the one asked for."""
    if fitted := estimates_and_intervals(result):
        estimates, intervals = fitted
    elif isinstance(result, pd.Series):
        estimates, intervals = result, np.full((len(result), 2), np.nan)
    else:
        return {term: result}
    rows = map(tuple, np.column_stack([estimates, intervals]))
    terms = dict(zip(pd.Series(estimates).index, rows, strict=True))
    if term is None:
        return terms
    require_choice("term", term, terms)
    return {term: terms[term]}


def _as_rows(result: Any, size: int, name: str) -> np.ndarray:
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


def _settings(vary: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """List every combination of the varied arguments."""
    choices = {}
    for name, values in vary.items():
        if name in [*LABELS, *VALUES]:
            raise ValueError(f"The draws already have a column {name!r}. Rename that argument.")
        choices[name] = list(values) if np.iterable(values) and not isinstance(values, str) else []
        if not choices[name]:
            raise ValueError(f"Give vary a list of one or more values for {name!r}.")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _tidy(blocks: list[_Block], settings: list[dict[str, Any]]) -> pd.DataFrame:
    sizes = [len(block.values) for block in blocks]
    labels = pd.DataFrame([block[:-1] for block in blocks], columns=["setting", *LABELS])
    labels["term"] = pd.Series([block.term for block in blocks], dtype=object)
    draws = labels.loc[labels.index.repeat(sizes)].reset_index(drop=True)
    draws["rep"] += np.concatenate([np.arange(size) for size in sizes])
    draws[VALUES] = np.concatenate([block.values for block in blocks])
    draws["error"] = draws["error"].astype("str")
    unexplained = ~np.isfinite(draws["estimate"]) & draws["error"].isna()
    draws.loc[unexplained, "error"] = "The estimate is not a finite number."
    draws = draws.sort_values(["setting", "rep"], ignore_index=True)
    varied = pd.DataFrame(settings).map(lambda value: value if is_hashable(value) else str(value))
    varied = varied.loc[draws["setting"]].reset_index(drop=True)
    return varied.join(draws[["rep", "estimator", "term", *VALUES, "seed", "error"]])


def _report_failures(draws: pd.DataFrame, total: int) -> None:
    for name, failed in draws.dropna(subset="error").groupby("estimator", sort=False):
        count = len(failed.drop_duplicates(["seed", "rep"]))
        warnings.warn(
            f"{name!r} failed in {count:,} of {total:,} replications, which are marked in the "
            f"error column. The first: {failed['error'].iloc[0]}",
            stacklevel=3,
        )
