"""Run a Monte Carlo study: draw data many times, and apply every estimator to each draw."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from course_lib.core.checks import require_count
from course_lib.core.tables import VALUES
from course_lib.core.threads import one_thread
from course_lib.montecarlo.draws import LABELS, Draw, as_rows, read_terms, tabulate_draws

TASKS_PER_SETTING = 100  # enough to share work evenly, few enough that sending them costs little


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

    >>> import numpy as np
    >>> import course_lib as cl
    >>> def sample(seed, n):
    ...     return np.random.default_rng(seed).normal(size=n)
    >>> draws = cl.monte_carlo(sample, {"mean": np.mean}, reps=400, vary={"n": [25, 100]})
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

    def replicate(number: int, rep: int) -> Iterator[Draw]:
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
            if batch_size:
                yield Draw(number, rep, own_seed, name, term, error, as_rows(result, size, name))
            else:
                for label, values in read_terms(result, term, name).items():
                    yield Draw(number, rep, own_seed, name, label, error, values)

    def run(number: int, starts: range) -> list[Draw]:
        with one_thread():  # a sum that is split between threads rounds differently
            return [draw for rep in starts for draw in replicate(number, rep)]

    starts = range(0, reps, step)
    per_task = -(-len(starts) // TASKS_PER_SETTING)
    tasks = [
        delayed(run)(number, starts[i : i + per_task])
        for number in range(len(settings))
        for i in range(0, len(starts), per_task)
    ]
    results = Parallel(n_jobs, batch_size=1, return_as="generator")(tasks)
    finished = tqdm(results, "Simulating", len(tasks), unit="task", disable=not progress)
    draws = tabulate_draws([draw for task in finished for draw in task], settings)
    _report_failures(draws, reps * len(settings))
    return draws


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


def _report_failures(draws: pd.DataFrame, total: int) -> None:
    for name, failed in draws.dropna(subset="error").groupby("estimator", sort=False):
        count = len(failed.drop_duplicates(["seed", "rep"]))
        warnings.warn(
            f"{name!r} failed in {count:,} of {total:,} replications, which are marked in the "
            f"error column. The first: {failed['error'].iloc[0]}",
            stacklevel=3,
        )
