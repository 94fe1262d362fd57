"""Which rows an event study can use, and which of them may serve as controls."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
import pandas as pd

from course_lib.core.columns import select
from course_lib.core.groups import one_per_group
from course_lib.core.sandwich import Clusters
from course_lib.core.tolerances import rounding_error
from course_lib.did.adjustments import regression
from course_lib.did.calendar import as_text
from course_lib.did.matchup import Matchup
from course_lib.did.panel import Panel
from course_lib.did.timing import closest_times


class Comparisons:
    """The comparisons that a panel allows, given a choice of `control`:

    - "not_yet_treated": every untreated row;
    - "never_treated": only the units that never adopt;
    - "last_cohort": the never treated or, if there are none, the last cohort until it adopts;
    - "all": treated rows too, which is where two-way fixed effects goes wrong.

    `rows` (units x periods) marks the usable rows. Three cohorts x periods tables mark the cells
    that are `affected`, by treatment or by the `anticipation` of it, those that may be `controls`,
    and each cohort's last unaffected period (`is_base`).
    """

    def __init__(
        self, panel: Panel, control: str, cluster: str | None, anticipation: float
    ) -> None:
        if not isinstance(anticipation, int | float | np.number) or not 0 <= anticipation < np.inf:
            raise ValueError(f"anticipation is a length of time, 0 or more, not {anticipation!r}.")
        self.panel, self.control, self.anticipation = panel, control, anticipation
        self.noise = rounding_error(np.array([np.nanmin(panel.y), np.nanmax(panel.y)]))
        self.cluster = panel.unit if cluster is None else cluster
        self.cluster_of_unit = _read_clusters(panel, self.cluster)
        self._period_names = as_text(panel.periods)
        self._last_matchup: tuple[tuple, Matchup] | None = None

        head_start = anticipation + (closest_times(panel.times) if anticipation else 0)
        self.affected = panel.event_times >= -head_start
        self.starts = (~self.affected).sum(axis=1)
        clustered = panel.observed & (self.cluster_of_unit >= 0)[:, None]
        # A unit that adopts just after the sample ends is no control while it is getting ready.
        self.available, late = clustered.copy(order="F"), panel.adoption > panel.times[-1]
        if anticipation:
            self.available[late] &= panel.times < panel.adoption[late, None] - head_start

        has_rows = panel.add_up(self.available) > 0
        untreated = has_rows & ~self.affected
        seen_untreated = untreated.any(axis=1, keepdims=True)
        if not (has_rows & panel.treated & seen_untreated).any():
            raise ValueError(
                "No cohort is seen both before and after it adopts, so no effect is identified. "
                f"The panel's cohorts are: {', '.join(panel.cohort_names)}."
                + (" Try less anticipation." if anticipation else "")
            )
        last = np.flatnonzero(seen_untreated)[-1]
        self.is_last = (np.arange(len(has_rows)) == last)[:, None]
        self.has_never = not panel.treated[last].any()
        if control == "never_treated" and not self.has_never:
            raise ValueError("No unit is never treated. Use control='not_yet_treated'.")
        self.last_only = control in ("never_treated", "last_cohort")
        self.controls = untreated & self.is_last if self.last_only else untreated
        self.is_base = np.arange(len(panel.periods)) == self.starts[:, None] - 1
        self.is_base &= panel.treated[:, -1:]

        # Each step keeps fewer rows, for the reason given.
        adopters = self.available & seen_untreated[panel.cohort_of_unit]
        self.rows = adopters if control == "all" else adopters & self.controls.any(axis=0)
        self.kept = {
            f"missing {self.cluster}": int(np.count_nonzero(clustered)),
            "anticipating an adoption after the sample": int(np.count_nonzero(self.available)),
            "always treated" + " or anticipating" * bool(anticipation): int(
                np.count_nonzero(adopters)
            ),
            "no comparison group in the period": int(np.count_nonzero(self.rows)),
        }

    def cells(self) -> list[tuple[int, int]]:
        """Every adopting cohort, paired with each period but its base."""
        adopts = self.is_base.any(axis=1, keepdims=True)
        return [(cohort, period) for cohort, period in np.argwhere(adopts & ~self.is_base).tolist()]

    def base_period(self, cohort: int) -> int:
        return int(self.starts[cohort]) - 1

    def sides(self, cohort: int, period: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mark the cohort's units and its controls, among those that have `rows` in the period.

        A control is untreated in the period, and adopts later than the cohort does or never.
        """
        panel = self.panel
        is_control = self.controls[:, period] & (self.starts > self.starts[cohort])
        is_own = np.arange(len(is_control)) == cohort
        own, controls = is_own.repeat(panel.sizes), is_control.repeat(panel.sizes)
        return own & rows[:, period], controls & rows[:, period]

    def matchup(
        self,
        cohort: int,
        period: int,
        treated: np.ndarray,
        controls: np.ndarray,
        covariates_from: int | None = None,
    ) -> Matchup:
        """Set two sides against each other, with this period's weights."""
        panel = self.panel
        weights = panel.row_weights[:, period]
        # One period's sides are usually the next one's too, and then its models can serve again.
        key: tuple = cohort, covariates_from, treated, controls, weights if panel.weights else None
        if self._last_matchup is None or not all(
            map(np.array_equal, key, self._last_matchup[0], strict=True)
        ):
            names = panel.covariates, panel.cohort_names[cohort], self._period_names[period]
            about = panel.traits(covariates_from), *names
            self._last_matchup = key, Matchup(treated * weights, controls * weights, *about)
        return self._last_matchup[1]

    def linear_weights(
        self, cohort: int, period: int, treated: np.ndarray, controls: np.ndarray
    ) -> np.ndarray:
        """Each unit's weight in a cell that a regression estimates. Covariates must overlap."""
        matchup = self.matchup(cohort, period, treated, controls)
        if self.panel.covariates and treated.any() and controls.any():
            return regression(np.zeros(len(treated)), matchup).weights
        return matchup.weights

    def untreated_rows(self) -> np.ndarray:
        return self.rows & ~self.affected[self.panel.cohort_of_unit]

    def clusters(self, in_use: np.ndarray) -> Clusters:
        """The clusters of the units that a method used."""
        codes, labels = pd.factorize(self.cluster_of_unit[in_use])
        if len(labels) < 3:
            raise ValueError(
                f"Standard errors need three or more clusters, but {self.cluster!r} has "
                f"{len(labels)} in use. Cluster by something finer, or add units."
            )
        return Clusters(self.cluster, codes, len(labels))

    @cached_property
    def clusters_by_cohort(self) -> np.ndarray:
        """Count the clusters in which each cohort has usable rows."""
        codes = np.where(self.rows.any(axis=1), self.cluster_of_unit, -1)
        return np.array([(pd.unique(codes[units]) >= 0).sum() for units in self.panel.members])

    def dropped(self, nobs: int) -> dict[str, int]:
        """Account for the rows that a fit to `nobs` of them did not use."""
        dropped, before = dict(self.panel.dropped), self.panel.nobs
        for reason, kept in (self.kept | {"gaps leave no comparison": nobs}).items():
            after = max(kept, nobs)
            if after < before:
                dropped[reason] = dropped.get(reason, 0) + before - after
                before = after
        return dropped


def _read_clusters(panel: Panel, column: str) -> np.ndarray:
    """Number each unit's cluster from 0, with -1 where the data give none."""
    if not isinstance(column, Hashable):
        raise ValueError(f"cluster= takes the name of a column, not a {type(column).__name__}.")
    if column == panel.unit:
        return np.arange(len(panel.units))
    rows = select(panel.data, labels=[panel.unit, column]).columns
    unit_of_row, units = pd.factorize(rows[panel.unit])
    by_unit, movers = one_per_group(pd.factorize(rows[column])[0], unit_of_row)
    if len(movers):
        raise ValueError(
            f"Column {column!r} changes within unit {units[movers[0]]}. Cluster by something "
            "that keeps each unit's rows together, such as its first location."
        )
    return pd.Series(by_unit, units).reindex(panel.units, fill_value=-1).to_numpy()
