"""Put periods on a number line, on which subtracting one from another gives an event time."""

from typing import Any

import numpy as np
import pandas as pd

# A year and a part of it in one number: the multiple of the year, and the largest part.
YEAR_CODES = [(10, 4), (100, 53), (10_000, 1231)]  # 20194, 201912, 20191231
DECIMAL_CODES = [(10, 4), (100, 12)]  # 2019.4, 2019.12
LEAST_FILLED = 0.1  # dates that fill less of a calendar than this do not really follow it


def are_dates(periods: pd.Index) -> bool:
    return isinstance(periods, pd.DatetimeIndex | pd.PeriodIndex)


def as_text(labels: pd.Index) -> list[str]:
    if are_dates(labels):
        return labels.astype(str).tolist()
    return [f"{label:.12g}" for label in labels]


def read_calendar(periods: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """Return the calendar that these sorted periods belong to, and their times on it.

    Numbers stand for themselves. Dates are counted from 0, and the count includes any period
    that the data skip.

    >>> read_calendar(pd.PeriodIndex(["2019Q3", "2019Q4", "2020Q2"], freq="Q"))[1].tolist()
    [0.0, 1.0, 3.0]
    """
    if not are_dates(periods):
        _refuse_codes(periods)
        return periods, periods.to_numpy(float)
    if len(periods) == 1:
        return periods, np.zeros(1)
    for unit, counts, first in _ways_to_count(periods):
        step = int(np.diff(counts).min())
        if step > 0 and not (np.diff(counts) % step).any():
            times = (counts - counts[0]) // step
            if len(periods) > LEAST_FILLED * times[-1]:
                return _fill_in(periods, times, first, unit * step), times.astype(float)
    raise ValueError(
        f"The dates in {periods.name!r} are unevenly spaced ({', '.join(as_text(periods[:4]))}), "
        "so the length of a period is unclear. Round them, as .dt.to_period('M') does, or number "
        "the periods 1, 2, 3 and so on."
    )


def count_on(calendar: pd.Index, dates: pd.Index) -> np.ndarray:
    """Count to the first period on or after each date, past the calendar's end if need be."""
    last, first = calendar.asi8[[-1, 0]].astype(float)
    period = (last - first) / max(len(calendar) - 1, 1) or 1
    beyond = np.ceil((dates.asi8 - last) / period - 0.1)  # months differ in length by a tenth
    return np.where(
        dates > calendar[-1], len(calendar) - 1 + beyond.clip(1), calendar.searchsorted(dates)
    )


def _ways_to_count(dates: pd.Index) -> list[tuple]:
    """List the units in which the dates might be evenly spaced, each with the dates' counts.

    The last entry is the date from which to step when filling in a skipped period.
    """
    if isinstance(dates, pd.PeriodIndex):
        return [(1, dates.asi8, dates[0])]
    local, ways = dates.tz_localize(None), []
    if (local.time == local.time[0]).all():  # whole days apart, even when the clocks change
        days = local.to_numpy("datetime64[D]")
        if np.is_busday(days).all() and np.diff(days.astype(int)).min() == 1:
            ways.append((pd.offsets.BDay(), np.busday_count(days[0], days), dates[0]))
        ways.append((pd.DateOffset(days=1), days.astype(int), dates[0]))
    ways.append((pd.Timedelta(1, dates.unit), dates.asi8, dates[0]))
    months = (12 * local.year + local.month - 1).to_numpy()
    if (local.day == local.day[0]).all():
        ways.append((pd.DateOffset(months=1), months, dates[0]))
    for length in (1, 3, 12):  # dates that wander stand for their whole month, quarter or year
        rest = length - 1 - months[0] % length
        end = dates[0] + pd.offsets.MonthEnd(0) + pd.offsets.MonthEnd(rest)
        ways.append((pd.offsets.MonthEnd(length), months // length, end))
    return ways


def _fill_in(dates: pd.Index, times: np.ndarray, first: Any, step: Any) -> pd.Index:
    """Add the dates that the data skip."""
    seen = dict(zip(times.tolist(), dates, strict=True))
    every = [seen[time] if time in seen else first + step * time for time in range(max(seen) + 1)]
    return pd.Index(every, dtype=dates.dtype)


def _refuse_codes(periods: pd.Index) -> None:
    """Refuse codes such as 201904 and 202001, which are one quarter apart but differ by 97."""
    values = periods.to_numpy(float)
    codes = YEAR_CODES if (values % 1 == 0).all() else DECIMAL_CODES
    for multiple, largest_part in codes:
        digits = values if codes is YEAR_CODES else values * multiple
        year, part = np.divmod(digits.round(), multiple)
        if (
            np.abs(digits - digits.round()).max() < 0.02  # as much as float32 can blur them
            and ((year >= 1800) & (year <= 2200) & (part >= 1) & (part <= largest_part)).all()
            and len(set(zip(year, part // 100, strict=True))) > 1  # a new year or month begins
            and len(set(np.diff(digits.round()))) > 1
        ):
            jump = np.diff(values).argmax()
            before, after = as_text(periods[jump : jump + 2])
            raise ValueError(
                f"Column {periods.name!r} seems to join a year and a part of it in one number, so "
                f"its steps are uneven: {before} is followed by {after}. Convert the periods and "
                "cohorts to dates, or count them, as 4 * year + quarter does."
            )
