"""Which rows an event study can use, and which of them may serve as controls."""

from functools import cached_property

import numpy as np
import pandas as pd

from course_lib.core.columns import select
from course_lib.core.groups import one_per_group
from course_lib.core.sandwich import Clusters
from course_lib.core.tolerances import rounding_error
from course_lib.did.panel import Panel


class Comparisons:
    """The comparisons that a panel allows, given a choice of `control`:

    - "not_yet_treated": every untreated row;
    - "never_treated": only the units that never adopt;
    - "last_cohort": the never treated or, if there are none, the last cohort until it adopts;
    - "all": treated rows too, which is where two-way fixed effects goes wrong.

    `rows` (units x periods) marks the usable rows. `controls` and `is_base` (cohorts x periods)
    mark the cells that may be controls, and each cohort's last period before it adopts.
    """

    def __init__(self, panel: Panel, control: str, cluster: str | None) -> None:
        self.panel, self.control = panel, control
        self.cluster = panel.unit if cluster is None else cluster
        self.noise = rounding_error(np.array([np.nanmin(panel.y), np.nanmax(panel.y)]))
        self.cluster_of_unit = _read_clusters(panel, self.cluster)
        self.clustered = panel.observed & (self.cluster_of_unit >= 0)[:, None]

        has_rows = panel.add_up(self.clustered) > 0
        untreated = has_rows & ~panel.treated
        seen_untreated = untreated.any(axis=1, keepdims=True)
        if not (has_rows & panel.treated & seen_untreated).any():
            raise ValueError(
                "No cohort is seen both before and after it adopts, so no effect is identified. "
                f"The panel's cohorts are: {', '.join(panel.cohort_names)}."
            )
        last = np.flatnonzero(seen_untreated)[-1]
        self.is_last = (np.arange(len(has_rows)) == last)[:, None]
        self.has_never = not panel.treated[last].any()
        if control == "never_treated" and not self.has_never:
            raise ValueError("No unit is never treated. Use control='not_yet_treated'.")
        self.last_only = control in ("never_treated", "last_cohort")
        self.controls = untreated & self.is_last if self.last_only else untreated
        self.is_base = np.arange(len(panel.periods)) == panel.starts[:, None] - 1
        self.is_base &= panel.treated[:, -1:]

        # Each step keeps fewer rows, for the reason given.
        adopters = self.clustered & seen_untreated[panel.cohort_of_unit]
        self.rows = adopters if control == "all" else adopters & self.controls.any(axis=0)
        self.kept = {
            f"missing {self.cluster}": int(np.count_nonzero(self.clustered)),
            "always treated": int(np.count_nonzero(adopters)),
            "no comparison group in the period": int(np.count_nonzero(self.rows)),
        }

    def cells(self) -> list[tuple[int, int]]:
        """Every adopting cohort, paired with each period but its base."""
        adopts = self.is_base.any(axis=1, keepdims=True)
        return [(cohort, period) for cohort, period in np.argwhere(adopts & ~self.is_base).tolist()]

    def sides(self, cohort: int, period: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mark the cohort's units and its controls, among those that have `rows` in the period.

        A control is untreated in the period, and adopts later than the cohort does or never.
        """
        panel = self.panel
        is_control = self.controls[:, period] & (panel.starts > panel.starts[cohort])
        is_own = np.arange(len(is_control)) == cohort
        own, controls = is_own.repeat(panel.sizes), is_control.repeat(panel.sizes)
        return own & rows[:, period], controls & rows[:, period]

    def untreated_rows(self) -> np.ndarray:
        return self.rows & ~self.panel.treated[self.panel.cohort_of_unit]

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
    if column == panel.unit:
        return np.arange(len(panel.units))
    rows = select(panel.data, labels=[panel.unit, column]).columns
    unit_of_row, units = rows[panel.unit].factorize()
    by_unit, movers = one_per_group(rows[column].factorize()[0], unit_of_row)
    if len(movers):
        raise ValueError(
            f"Column {column!r} changes within unit {units[movers[0]]}. Cluster by something "
            "that keeps each unit's rows together, such as its first location."
        )
    return pd.Series(by_unit, units).reindex(panel.units, fill_value=-1).to_numpy()
