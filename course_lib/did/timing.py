"""Read when each row was observed and when each unit adopted, however the data code them."""

import numpy as np
import pandas as pd

from course_lib.core.groups import one_per_group
from course_lib.did.calendar import are_dates, count_on


def read_periods(time: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return each row's position among the periods, and the periods in order."""
    codes, distinct = pd.factorize(time)
    periods = _numbers_or_dates(distinct.tolist(), time.name).rename(time.name)
    order = periods.argsort()
    return order.argsort()[codes], periods[order]


def closest_times(times: np.ndarray) -> float:
    """Times that are closer than this differ only by rounding, as 2000.083 and 2000 + 1/12 do."""
    return np.diff(times.astype(float)).min(initial=0.1) / 10


def time_since(dates: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the dates x times table of event times, with one value for those within rounding."""
    gaps, tolerance = times - dates[:, None], closest_times(times)
    distinct = np.unique(gaps[np.isfinite(gaps)])
    labels = np.append(-np.inf, distinct[np.diff(distinct, prepend=-np.inf) > tolerance])
    return labels.round(2 - int(np.log10(tolerance)))[labels.searchsorted(gaps, "right") - 1]


def adoption_from_cohort(
    cohort: pd.Series, unit_of_row: np.ndarray, units: pd.Index, calendar: pd.Index
) -> np.ndarray:
    """Return each unit's adoption time on the calendar, with inf for never."""
    codes, distinct = pd.factorize(cohort)  # a missing value gets the code -1
    dated = np.array([value not in (0, np.inf) for value in distinct], dtype=bool)
    spans_zero = not are_dates(calendar) and calendar[0] <= 0 <= calendar[-1]
    if spans_zero and 0 in distinct.tolist():
        raise ValueError(
            f"0 in column {cohort.name!r} is ambiguous: it could mean never treated, or treated "
            "from period 0. Write NaN or inf for never, or pass treatment= instead of cohort=."
        )
    times = np.full(len(distinct), np.inf)
    if dated.any():
        dates = _numbers_or_dates(distinct[dated].tolist(), cohort.name)
        if (are_dates(dates) or are_dates(calendar)) and dates.dtype != calendar.dtype:
            raise ValueError(
                f"Column {cohort.name!r} holds {dates.dtype}, but the periods are "
                f"{calendar.dtype}. Write both as numbers, or both as dates of one kind."
            )
        times[dated] = count_on(calendar, dates) if are_dates(calendar) else dates
    known = np.arange(len(calendar)) if are_dates(calendar) else calendar.to_numpy(float)
    nearest = known.take(known.searchsorted(times - closest_times(known)), mode="clip")
    times = np.where(np.abs(times - nearest) <= closest_times(known), nearest, times)

    times = np.append(times, np.inf)
    code_of_unit, changes = one_per_group(codes, unit_of_row)
    if len(changes):  # but one way of writing never is as good as another
        in_sample = np.where(times > known[-1], np.inf, times)
        changes = one_per_group(in_sample[codes], unit_of_row)[1]
    if len(changes):
        raise ValueError(
            f"Column {cohort.name!r} changes within unit {units[changes[0]]}. It must "
            "give the unit's first treated period in every row. For a 0/1 column, use treatment=."
        )
    return times[code_of_unit]


def adoption_from_treatment(
    treated: np.ndarray, name: str, units: pd.Index, periods: pd.Index, times: np.ndarray
) -> np.ndarray:
    """The same from a units x periods table of 0, 1 and NaN. NaN where a gap hides the date."""
    on, off = treated == 1, treated == 0
    other = ~(on | off | np.isnan(treated))
    if other.any():
        raise ValueError(f"Column {name!r} must hold 0 or 1, but it holds {treated[other][0]:g}.")
    reverts = np.argwhere(np.logical_or.accumulate(on, axis=1) & off)
    if len(reverts):
        unit, period = reverts[0]
        raise ValueError(
            f"Treatment {name!r} switches off for unit {units[unit]} in period {periods[period]}. "
            "These methods need it to stay on. Leave out such units, or their later rows."
        )
    first = np.where(off.any(axis=1), on.argmax(axis=1), 0)
    adoption = times[first]
    # The date is unknown if the unit's row just before it is missing, or that whole period is.
    steps = np.diff(times, prepend=times[0])
    follows_gap = steps > 1.5 * np.median(steps[1:]) if len(times) > 1 else steps > 0
    hidden = ~off[np.arange(len(units)), first - 1] | follows_gap[first]
    adoption[(first > 0) & hidden] = np.nan
    adoption[~on.any(axis=1)] = np.inf
    return adoption


def _numbers_or_dates(values: list, column: object) -> pd.Index:
    index = pd.Index(values)
    if index.inferred_type in ("date", "datetime64"):
        return pd.DatetimeIndex(index).as_unit("us")  # wide enough for 9999-12-31 as "never"
    if not (are_dates(index) or index.dtype.kind in "iufb"):
        raise ValueError(
            f"Column {column!r} must hold numbers or dates, but it holds {values[:3]}. "
            "Convert it with pd.to_numeric or pd.to_datetime."
        )
    return index.astype(int) if index.dtype == bool else index
