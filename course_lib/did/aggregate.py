"""Average the cells' effects, and work out how uncertain the averages are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from course_lib.core.jackknife import Jackknife, jackknife, without_rounding_error
from course_lib.core.sandwich import Clusters, sandwich
from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.cells import CellEffects
from course_lib.did.comparisons import Comparisons

FEW_CLUSTERS = 5  # a cohort with fewer cannot measure its own noise
MANY_CLUSTERS = 1000  # with more on each side of every cell, the jackknife is the sandwich


@dataclass(frozen=True)
class Averages:
    """Some estimates and their errors. `cov` is the sandwich, with no small-sample factor."""

    labels: np.ndarray
    values: np.ndarray
    cov: np.ndarray
    jackknife: Jackknife
    clusters: Clusters
    nobs: int
    n_terms: int | None

    def __getitem__(self, which: np.ndarray) -> Averages:
        cov, errors = self.cov[which][:, which], self.jackknife[which]
        about = self.clusters, self.nobs, self.n_terms
        return Averages(self.labels[which], self.values[which], cov, errors, *about)


class Aggregator:
    """Averages of a method's cells, each of which is weighted by its size."""

    def __init__(self, fit: CellEffects, comparisons: Comparisons) -> None:
        self.fit, self.comparisons, self.cells = fit, comparisons, list(fit.cells.values())
        self.cohorts, self.periods = np.transpose(list(fit.cells))
        self.effects = np.array([cell.effect for cell in self.cells])
        self.sizes = np.array([cell.size.sum() for cell in self.cells])
        in_use = fit.rows.any(axis=1)
        if not in_use.all():  # a unit that is in no comparison may still add to its cell's size
            in_use |= sum(cell.size for cell in self.cells) > 0
        self.units, self.clusters = (
            slice(None) if in_use.all() else in_use,
            comparisons.clusters(in_use),
        )
        # Cohorts of a few clusters can be judged only against each other, so their sizes vary.
        has_enough = comparisons.clusters_by_cohort[self.cohorts] >= FEW_CLUSTERS
        self.size_is_fixed = fit.sizes_are_fixed & has_enough
        # One over the largest share that a cluster could have of any cell's treated, or controls.
        heaviest = max(np.abs(cell.weights).max() for cell in self.cells)
        self.min_clusters = 1 / (heaviest * np.bincount(self.clusters.codes).max())

    def average(self, table: np.ndarray) -> Averages:
        """Average the cells that share a label in a cohorts x periods table. NaN is no label."""
        of_cells = table[self.cohorts, self.periods]
        chosen = np.flatnonzero(~np.isnan(of_cells))
        labels, label_of_cell = np.unique(of_cells[chosen], return_inverse=True)
        totals = np.bincount(label_of_cell, self.sizes[chosen])
        values = np.bincount(label_of_cell, (self.sizes * self.effects)[chosen]) / totals

        # Some packages take the cells' sizes as given. `bse` follows them, and intervals do not.
        bse_fixes_sizes = self.fit.sizes_are_fixed
        influence, influence_for_bse, weights = np.zeros((3, len(labels), len(self.fit.rows)))
        for k, label in zip(chosen, label_of_cell, strict=True):
            cell, share = self.cells[k], self.sizes[k] / totals[label]
            influence[label] += share * cell.influence
            if self.min_clusters < MANY_CLUSTERS:
                weights[label] += share * np.abs(cell.weights)
            if not self.size_is_fixed[k] and share < 1:
                # A unit also makes its cell larger, which moves the average towards that cell.
                influence[label] += cell.size * ((cell.effect - values[label]) / totals[label])
            if bse_fixes_sizes:
                influence_for_bse[label] += share * (
                    cell.influence if cell.usual_influence is None else cell.usual_influence
                )

        def refit(left_out: int) -> np.ndarray:
            effects, sizes = (table[chosen, left_out] for table in self.without_each_cluster)
            with np.errstate(invalid="ignore"):  # 0 / 0 if the average has lost all its cells
                sums = np.bincount(label_of_cell, sizes * effects)
                return sums / np.bincount(label_of_cell, sizes)

        noise = self.comparisons.noise
        influence, weights = self._by_cluster(influence), weights[:, self.units].T
        cov = sandwich(self._by_cluster(influence_for_bse) if bse_fixes_sizes else influence)
        if self.min_clusters < MANY_CLUSTERS:
            errors = jackknife(values, influence, weights, self.clusters, refit, noise)
        else:
            large_sample = sandwich(influence) if bse_fixes_sizes else cov
            df = np.full(len(values), self.min_clusters - 1)
            errors = without_rounding_error(large_sample, df, noise / self.min_clusters**0.5)
        nobs = int(np.count_nonzero(self.fit.rows))
        return Averages(labels, values, cov, errors, self.clusters, nobs, self.fit.n_terms)

    @cached_property
    def without_each_cluster(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's effect and size, had a cluster not been there (cells x clusters)."""
        effects, sizes = [], []
        for cell, cohort, is_fixed in zip(
            self.cells, self.cohorts, self.size_is_fixed, strict=True
        ):
            is_own, weights = self.comparisons.panel.cohort_of_unit == cohort, np.abs(cell.weights)
            by_unit = np.array([weights * is_own, weights * ~is_own, cell.influence, cell.size])
            own, others, influence, size = self._by_cluster(by_unit).T
            # A cluster's leverage is its share of the cell's treated side, or of its controls.
            leverage = np.maximum(own / (own.sum() or 1), others / (others.sum() or 1))
            survives = leverage < 1 - NEGLIGIBLE
            effects.append(cell.effect - influence / np.where(survives, 1 - leverage, 1))
            sizes.append(survives * (cell.size.sum() - (0 if is_fixed else size)))
        return np.array(effects), np.array(sizes)

    def _by_cluster(self, table: np.ndarray) -> np.ndarray:
        """Add up a table that has a column for each unit. The result has a row for each cluster."""
        return self.clusters.add_up(table[:, self.units].T)
