"""A panel whose states adopt a treatment in different years."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def simulate_staggered(
    n_units: int = 500,
    *,
    cohorts: Sequence[int] = (1986, 1992, 1998, 2004),
    years: Sequence[int] = range(1980, 2010),
    effect: float = 1.0,
    growth: float = 1.0,
    cohort_scales: Sequence[float] | None = None,
    never_share: float = 0.0,
    trend_gap: float = 0.0,
    noise: float = 1.0,
    n_states: int = 40,
    equal_states: bool = False,
    seed: int | np.random.SeedSequence = 0,
) -> pd.DataFrame:
    """Draw a balanced panel. The default design is Forde's (2024), after Sant'Anna.

        y = unit effect + year effect + d * scale * (effect + growth * event time) + error

    States are shared equally among the `cohorts`, after a `never_share` of them is set aside
    to stay untreated. Each unit falls in a random state, or they are dealt out in turn if
    `equal_states`. Earlier cohorts have higher outcomes throughout. `cohort_scales` has one
    multiplier for each cohort's effects. `trend_gap` breaks parallel trends: each cohort's
    untreated outcome gains that much a year on the next to adopt, and the last on the
    never-treated. Errors are independent, with standard deviation `noise`.

    The columns are unit, state, year, cohort and event_time (both NaN if never treated), d, y
    and effect, the row's true effect. `attrs["truth"]` holds "att" and "event_time" (a dict),
    which are mean effects over this sample's treated rows.

    >>> import course_lib as cl
    >>> data = cl.simulate_staggered(400, equal_states=True)
    >>> data.shape, data.attrs["truth"]["att"]
    ((12000, 8), 9.5)
    """
    scales = np.ones(len(cohorts)) if cohort_scales is None else np.asarray(cohort_scales, float)
    n_adopting = round(n_states * (1 - never_share))
    if len(scales) != len(cohorts):
        raise ValueError(f"cohort_scales needs one number for each of the {len(cohorts)} cohorts.")
    if not 0 < len(cohorts) <= n_adopting <= n_states:
        raise ValueError(
            "Give one or more cohorts, and a never_share from 0 to 1 that leaves a state for each."
        )
    year = np.asarray(years)
    if n_units < 1 or not len(year) or min(cohorts) > year.max():
        raise ValueError("The panel needs one or more units, and a cohort that adopts in `years`.")

    # One row for each cohort and a last for the never-treated, with one column for each year.
    adoption = np.append(np.asarray(cohorts, float), np.nan)
    event_time = year - adoption[:, None]
    treated = event_time >= 0
    effects = np.where(treated, np.append(scales, 0)[:, None] * (effect + growth * event_time), 0)
    head_start = np.nan_to_num(year.max() + 1 - adoption)
    places_from_last = len(cohorts) - adoption.argsort().argsort()
    trend = 0.1 + trend_gap * places_from_last
    untreated = 0.9 * head_start[:, None] + trend[:, None] * (year - year.min())

    rng = np.random.default_rng(seed)
    in_turn = np.arange(n_states)
    group_of_state = rng.permutation(
        np.where(in_turn < n_adopting, in_turn % len(cohorts), len(cohorts))
    )
    state = np.arange(n_units) % n_states if equal_states else rng.integers(n_states, size=n_units)
    group = group_of_state[state]
    y = (untreated + effects + rng.normal(size=len(year)))[group]
    y += rng.normal(state / 5)[:, None] + noise * rng.standard_normal(y.shape)

    columns = {
        "unit": np.repeat(np.arange(n_units), len(year)),
        "state": np.repeat(state, len(year)),
        "year": np.tile(year, n_units),
        "cohort": np.repeat(adoption[group], len(year)),
        "event_time": event_time[group].ravel(),
        "d": treated[group].ravel().astype(int),
        "y": y.ravel(),
        "effect": effects[group].ravel(),
    }
    data = pd.DataFrame(columns, copy=False)
    counts = np.bincount(group, minlength=len(adoption))[:, None] * treated
    totals, used = counts * effects, counts > 0
    times, codes = np.unique(event_time[used].astype(int), return_inverse=True)
    means = np.bincount(codes, totals[used]) / np.bincount(codes, counts[used])
    data.attrs["truth"] = {
        "att": float(totals.sum() / counts.sum()),
        "event_time": dict(zip(times.tolist(), means.tolist(), strict=True)),
    }
    return data
