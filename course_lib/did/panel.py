"""A panel with staggered adoption, checked once and laid out as units x periods."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from course_lib.core.checks import as_list, describe_dropped, list_some
from course_lib.core.columns import as_regressor, select
from course_lib.core.palette import COLORS, label_cells
from course_lib.core.tolerances import rounding_error
from course_lib.did import timing
from course_lib.did.calendar import are_dates, as_text, read_calendar

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Panel:
    """Units followed over time, each of which adopts a treatment once or never.

    Give either `cohort`, a column with each unit's first treated period, or `treatment`, a 0/1
    column that stays at 1 once it gets there. A cohort of 0, NaN, inf or a date after the sample
    means never treated. With `treatment`, a unit whose rows are missing just before it is first
    seen treated has no known adoption date, and is left out.

    `covariates` are columns that an event study should adjust for. Text becomes dummies.
    `weights` is a column, or a Series, of sampling or population weights.

    With N units, T periods and G cohorts (earliest first, the never treated last):

    - `units` (N, sorted by cohort), `periods` (T) and `cohorts` (G) hold the labels. The never
      treated have the label inf, or NaT among dates. `cohort_names` are text.
    - `y` (N x T) holds the outcomes, with NaN where `observed` is False.
    - `x` (N x T x K) holds the K `covariates`, and `row_weights` (N x T) the weights.
    - `adoption` (N) is each unit's adoption time, on the scale of `times` (T).
    - `sizes` (G) counts each cohort's units, `members` (G) holds their slice of the units, and
      `cohort_of_unit` (N) numbers the cohorts from 0.
    - `starts` (G) is the position of the first treated period: 0 for always, T for never.
    - `counts`, `means`, `treated` and `event_times` (G x T) describe the cohort-period cells.
    - `balanced` says whether every unit has every period. `dropped` counts the rows left out,
      and `skipped` lists the periods that have none.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat")
    >>> panel
    Panel of lemp: 500 units, 5 periods (2003 to 2007), 2,500 rows, balanced.
    Units by cohort: 2004 (20), 2006 (40), 2007 (131), never (309).
    """

    def __init__(
        self,
        data: pd.DataFrame,
        outcome: str,
        unit: str,
        time: str,
        cohort: str | None = None,
        treatment: str | None = None,
        covariates: str | Sequence[str] = (),
        weights: str | pd.Series | None = None,
    ) -> None:
        if (cohort is None) == (treatment is None):
            raise ValueError(
                "Give either cohort= (each unit's first treated period) or treatment= (0 or 1)."
            )
        covariates = list(dict.fromkeys(as_list(covariates)))
        if reused := {outcome, unit, time, cohort, treatment} & set(covariates):
            raise ValueError(f"{reused.pop()!r} has another role, so it cannot be a covariate.")
        # A row that cannot be used still tells us when its unit adopted, so read the timing apart.
        cohorts = [] if cohort is None else [cohort]
        dated = select(
            data,
            numbers=[] if treatment is None else [treatment],
            labels=[unit, time, *cohorts],
            may_be_missing=cohorts,
        )
        usable = select(data, [outcome], covariates, weights=weights, among=dated.kept)
        rows, self.dropped, self.weights = (
            dated.columns,
            dated.dropped | usable.dropped,
            usable.weights,
        )
        self.data, self.outcome, self.unit, self.time = data.copy(deep=False), outcome, unit, time

        unit_of_row, units = pd.factorize(rows[unit])
        period_of_row, periods = timing.read_periods(rows[time])
        calendar, times = read_calendar(periods)
        place = _place_rows(unit_of_row, period_of_row, units, periods)

        def widen(values: object, places: np.ndarray) -> np.ndarray:
            table = np.full(len(units) * len(periods), np.nan)
            table[places] = values
            return table.reshape(len(units), len(periods))

        if cohort is not None:
            adoption = timing.adoption_from_cohort(rows[cohort], unit_of_row, units, calendar)
        elif treatment is not None:
            on = widen(rows[treatment], place)
            adoption = timing.adoption_from_treatment(on, treatment, units, periods, times)

        place = place[usable.kept[dated.kept]] if usable.dropped else place
        y = widen(usable.columns[outcome], place)
        order, in_use = self._usable(y, adoption)

        def arrange(table: np.ndarray) -> np.ndarray:
            return table[order].T[in_use].T  # stored period by period, as the methods read it

        self.units, self.periods = units[order], periods[in_use].rename(None)
        self.adoption, self.times, self.y = adoption[order], times[in_use], arrange(y)
        self.observed = ~np.isnan(self.y)
        self.nobs = int(np.count_nonzero(self.observed))
        self.balanced = self.nobs == self.y.size
        self.row_weights = np.broadcast_to(1.0, self.y.shape)
        if self.weights:
            self.row_weights = np.nan_to_num(arrange(widen(self.weights.values, place)))
        columns = _as_numbers({name: usable.columns[name] for name in covariates})
        self.covariates, self.x = list(columns), np.empty((*self.y.shape, len(columns)), order="F")
        for k, column in enumerate(columns.values()):
            self.x[:, :, k] = arrange(widen(column, place))
        self._describe_cohorts(calendar)

    def _usable(self, y: np.ndarray, adoption: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """List the units that have usable rows, by adoption, and mark the periods that do."""
        observed = ~np.isnan(y)
        undated = np.isnan(adoption)
        if observed[undated].any():
            reason = "a gap hides the unit's adoption date; cohort= would keep it"
            self.dropped[reason] = int(observed[undated].sum())
            observed[undated] = False
        if not observed.any():
            raise ValueError(f"No rows are left to use: {describe_dropped(self.dropped)}.")
        order = np.argsort(adoption, kind="stable")
        return order[observed.any(axis=1)[order]], observed.any(axis=0)

    def _describe_cohorts(self, calendar: pd.Index) -> None:
        adoption = np.where(self.adoption > self.times[-1], np.inf, self.adoption)
        dates, firsts, self.cohort_of_unit, self.sizes = np.unique(
            adoption, return_index=True, return_inverse=True, return_counts=True
        )
        self.cohorts = pd.Index(dates)
        if are_dates(calendar):
            positions = np.where(np.isfinite(dates), dates, -1).astype(int)
            self.cohorts = calendar.take(positions, allow_fill=True, fill_value=pd.NaT)
        self.event_times = timing.time_since(dates, self.times)
        self.treated = self.event_times >= 0
        self.starts = (~self.treated).sum(axis=1)
        self.members = [slice(a, a + n) for a, n in zip(firsts, self.sizes, strict=True)]
        self.counts = self.add_up(self.observed)
        self.skipped = calendar.difference(self.periods)

    @property
    def means(self) -> np.ndarray:
        """The mean outcome in each cohort-period cell, or NaN if it is empty."""
        sums = self.add_up(np.where(self.observed, self.y, 0))
        return sums / np.where(self.counts > 0, self.counts, np.nan)

    def traits(self, period: int | None = None) -> np.ndarray:
        """A 1 and the standardised covariates for each unit, from this period or its first row."""
        traits = np.ones((len(self.units), 1 + len(self.covariates)), order="F")
        for k in range(len(self.covariates)):
            x = self._first_values(k) if period is None else self.x[:, period, k]
            seen = x[~np.isnan(x)]
            varies = seen.std() > rounding_error(seen)
            traits[:, k + 1] = (
                np.where(np.isnan(x), 0, x - seen.mean()) / seen.std() if varies else 0
            )
        return traits

    def _first_values(self, k: int) -> np.ndarray:
        x, first = self.x[:, :, k], self.observed.argmax(axis=1)
        values = x[np.arange(len(x)), first]
        # Set one unit's income in 2000 against another's in 2005, and growth passes for a trait.
        if first.any() and (np.abs(x - values[:, None]) > rounding_error(values)).any():
            raise ValueError(
                f"{self.covariates[k]} changes over time, and units enter the panel in different "
                "periods, so their first values cannot be compared. Give each unit its value from "
                "one common period before treatment, or use method='callaway_santanna'."
            )
        return values

    def add_up(self, values: np.ndarray) -> np.ndarray:
        """Add up a units x periods table within each cohort."""
        return np.array([values[units].sum(axis=0) for units in self.members])

    @property
    def cohort_names(self) -> list[str]:
        """The cohorts as text, with "never" for the never treated."""
        never = self.starts == len(self.periods)
        return np.where(never, "never", as_text(self.cohorts)).tolist()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw who is treated when: a row for each cohort, paler where units are missing."""
        import matplotlib.pyplot as plt
        from matplotlib.colors import to_rgba_array
        from matplotlib.patches import Patch

        ax = ax or plt.subplots()[1]
        colors = {"Untreated": COLORS["sky"], "Treated": COLORS["red"]}
        image = to_rgba_array(list(colors.values()))[self.treated.astype(int)]
        image[..., 3] = self.counts / self.sizes[:, None]
        ax.pcolormesh(image, edgecolors="white", linewidth=min(1, 30 / max(image.shape)))
        label_cells(ax, self._cohorts_with_sizes(), as_text(self.periods), room=40)
        ax.set(xlabel=self.time, ylabel="Cohort (units)")
        handles = [Patch(color=color, label=label) for label, color in colors.items()]
        ax.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
        return ax

    def _cohorts_with_sizes(self) -> list[str]:
        return [f"{name} ({n:,})" for name, n in zip(self.cohort_names, self.sizes, strict=True)]

    def __repr__(self) -> str:
        periods = as_text(self.periods)
        lines = [
            f"Panel of {self.outcome}: {len(self.units):,} units, {len(periods)} periods "
            f"({periods[0]} to {periods[-1]}), {self.nobs:,} rows, "
            f"{'balanced' if self.balanced else 'unbalanced'}.",
            f"Units by cohort: {', '.join(self._cohorts_with_sizes())}.",
        ]
        if self.covariates:
            lines.append(f"Covariates: {list_some(self.covariates)}.")
        if self.weights:
            lines.append(f"Weights: {self.weights.name}.")
        if len(self.skipped):
            lines.append(f"Empty, but counted in event time: {list_some(as_text(self.skipped))}.")
        if self.dropped:
            lines.append(f"Rows left out: {describe_dropped(self.dropped)}.")
        return "\n".join(lines)


def require_panel(panel: object) -> None:
    if not isinstance(panel, Panel):
        raise TypeError(f"Pass a cl.Panel(data, ...), not a {type(panel).__name__}.")


def require_plain_panel(panel: Panel) -> None:
    require_panel(panel)
    if panel.covariates or panel.weights:
        raise ValueError(
            "This accounts for the unweighted regression on the treatment alone. Make a Panel "
            "without covariates or weights."
        )


def _as_numbers(columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Turn text and categories into a dummy for each value but the first."""
    numbers = {}
    for name, column in columns.items():
        column = as_regressor(column, as_category=False)
        if column.dtype == float:
            numbers[name] = column
        else:
            numbers |= {f"{name}[{value}]": column == value for value in column.cat.categories[1:]}
    return numbers


def _place_rows(
    unit_of_row: np.ndarray, period_of_row: np.ndarray, units: pd.Index, periods: pd.Index
) -> np.ndarray:
    """Give each row its own place in the flattened units x periods table."""
    if len(units) * len(periods) > max(20 * len(unit_of_row), 10**7):
        raise ValueError(
            f"{len(unit_of_row):,} rows fill under 5% of {len(units):,} units x {len(periods):,} "
            "periods. Units must share their periods: round the times to months or years."
        )
    place = unit_of_row * len(periods) + period_of_row
    filled = np.bincount(place)
    if filled.max() > 1:
        unit, period = divmod(int(filled.argmax()), len(periods))
        raise ValueError(
            f"Unit {units[unit]} has {filled.max()} rows for period {periods[period]}. A panel has "
            "at most one: drop the duplicates, average them, or name a finer unit."
        )
    return place


def collinear_treatment(panel: Panel) -> ValueError:
    return ValueError(
        f"The treatment is collinear with the effects of {panel.unit!r} and {panel.time!r}, so "
        "its coefficient is not identified. Some units must be seen to adopt while others do "
        "not: add never-treated units, or a cohort with another date."
    )
