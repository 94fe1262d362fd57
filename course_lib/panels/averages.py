"""Average the effects of cohort-period cells, and work out how uncertain the averages are.

An estimate's error is, to first order, a sum with one term for each unit: that unit's
*influence*. Adding influences within clusters and squaring gives the clustered variance.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from course_lib.group_means import group_sums, one_per_group
from course_lib.inputs import select
from course_lib.panels.panel import Panel


class CellFit:
    """What every method produces: an effect for each cell, and each unit's influence on it."""

    panel: Panel
    rows: np.ndarray  # units x periods: the rows that the method used
    effects: np.ndarray  # cohorts x periods, NaN where there is no estimate
    sizes: np.ndarray  # cohorts x periods: what each cell counts for in an average

    def influence(self, averages: Averages) -> np.ndarray:
        """Each unit's influence on each average (averages x units)."""
        raise NotImplementedError


class Averages:
    """Size-weighted means of the cells' effects.

    Each grouping is a cohorts x periods table of labels. Cells with the same label form one
    average, and NaN means none. `span` says where each grouping lies among the `values`.
    """

    def __init__(self, fit: CellFit, groupings: dict[str, np.ndarray]) -> None:
        self.fit, self.labels, self.span = fit, {}, {}
        cells, columns, count = [], [], 0
        for name, table in groupings.items():
            cells.append(np.flatnonzero(np.isfinite(table + fit.effects)))
            self.labels[name], codes = np.unique(table.flat[cells[-1]], return_inverse=True)
            self.span[name] = slice(count, count + len(self.labels[name]))
            columns.append(count + codes)
            count = self.span[name].stop
        # One entry for each time that a cell enters an average.
        cell, self.column = np.concatenate(cells), np.concatenate(columns)
        self.cohort, self.period = np.divmod(cell, fit.effects.shape[1])
        sizes = fit.sizes.flat[cell]
        self.share = sizes / np.bincount(self.column, sizes)[self.column]
        self.values = np.bincount(self.column, self.share * fit.effects.flat[cell])

    def weights(self, cohort: int) -> np.ndarray:
        """The weight of each of a cohort's cells in each average (periods x averages)."""
        weights = np.zeros((self.fit.effects.shape[1], len(self.values)))
        own = self.cohort == cohort
        weights[self.period[own], self.column[own]] = self.share[own]
        return weights

    def size_weights(self, cohort: int) -> np.ndarray:
        """How far each average moves when one of a cohort's cells grows by one.

        A larger cell pulls the average towards its own effect. Methods that count this
        as noise are estimating the population's average, not the sample's.
        """
        pull = (self.fit.effects[cohort, :, None] - self.values) / self.fit.sizes[cohort, :, None]
        weights = self.weights(cohort)
        return np.where(weights > 0, weights * pull, 0)


def add_influence(total: np.ndarray, weights: np.ndarray, values: np.ndarray) -> None:
    """total += weights.T @ values, skipping the zeros that make up most of `weights`."""
    used = weights.any(axis=0)
    total[used] += sparse.csr_array(weights[:, used].T) @ values


@dataclass(frozen=True)
class Clusters:
    """Each unit's cluster, numbered from 0, or -1 where the data give none."""

    name: str
    codes: np.ndarray

    @classmethod
    def read(cls, panel: Panel, column: str | None) -> Clusters:
        if column is None or column == panel.unit:
            return cls(panel.unit, np.arange(len(panel.units)))
        rows = select(panel.data, labels=[panel.unit, column]).columns
        unit_codes, units = rows[panel.unit].factorize()
        by_unit, moves = one_per_group(rows[column].factorize()[0], unit_codes)
        if len(moves):
            raise ValueError(
                f"Column {column!r} changes within unit {units[moves[0]]}. Cluster by something "
                "that keeps each unit's rows together, such as its first location."
            )
        return cls(column, pd.Series(by_unit, units).reindex(panel.units, fill_value=-1).to_numpy())

    def add_up(self, influence: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Turn averages x units into clusters x averages, for clusters with rows in use."""
        in_use = rows.any(axis=1)
        scores = (influence if in_use.all() else influence.compress(in_use, axis=1)).T
        if np.bincount(self.codes + 1).max() == 1:  # each unit is its own cluster
            return scores
        return group_sums(scores, pd.factorize(self.codes[in_use])[0])

    def by_cohort(self, fit: CellFit) -> np.ndarray:
        """Mark the clusters in which each cohort has rows in use (cohorts x clusters)."""
        in_use = fit.rows.any(axis=1)
        present = np.zeros((len(fit.effects), self.codes.max() + 1), dtype=np.float32)
        present[fit.panel.cohort_of_unit[in_use], self.codes[in_use]] = 1
        return present

    def count(self, averages: Averages, controls: np.ndarray) -> np.ndarray:
        """How many clusters stand behind each average: in its own cells, and in their controls."""
        counts, present = averages.fit.panel.add_up(averages.fit.rows), self.by_cohort(averages.fit)
        later = np.arange(len(counts)) - averages.cohort[:, None]
        spans_cohorts, sides = present.sum(axis=0).max() > 1, []
        for belongs in [later == 0, (later > 0) & controls.T[averages.period]]:
            rows = np.zeros((len(averages.values), len(counts)), dtype=int)
            np.add.at(rows, averages.column, belongs * counts.T[averages.period])
            if spans_cohorts:
                clusters = np.count_nonzero((rows > 0) @ present, axis=1)
            else:  # no cluster can be counted twice
                clusters = (rows > 0) @ np.count_nonzero(present, axis=1)
            sides.append(np.minimum(clusters, rows.sum(axis=1)))
        return np.array(sides)
