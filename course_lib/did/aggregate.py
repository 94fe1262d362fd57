"""Average the cells' effects, and work out how uncertain the averages are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from course_lib.core.jackknife import Jackknife, jackknife
from course_lib.core.sandwich import Clusters, sandwich
from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.cells import CellEffects
from course_lib.did.comparisons import Comparisons

FEW_CLUSTERS = 5  # a cohort with fewer cannot measure its own noise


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
    """Averages of a method's cells, each of which is weighted by its size.

    The tables are cells x units, over the units that the method used.
    """

    def __init__(self, fit: CellEffects, comparisons: Comparisons) -> None:
        in_use = fit.rows.any(axis=1)
        units = slice(None) if in_use.all() else in_use
        self.fit, self.comparisons, self.clusters = fit, comparisons, comparisons.clusters(in_use)
        self.cohorts, self.periods = np.transpose(list(fit.cells))
        cells = list(fit.cells.values())
        self.effects = np.array([cell.effect for cell in cells])
        self.sizes = np.array([cell.size.sum() for cell in cells])
        self.influence = np.array([cell.influence[units] for cell in cells])
        self.weights = np.abs(np.array([cell.weights[units] for cell in cells]))
        self.unit_sizes = np.array([cell.size[units] for cell in cells])
        self.usual_influence = [
            c.usual_influence[units] for c in cells if c.usual_influence is not None
        ]
        self.is_own = comparisons.panel.cohort_of_unit[units] == self.cohorts[:, None]
        # Cohorts of a few clusters can be judged only against each other, so their sizes vary.
        has_enough = comparisons.clusters_by_cohort[self.cohorts] >= FEW_CLUSTERS
        self.size_is_fixed = fit.sizes_are_fixed & has_enough

    @cached_property
    def sides(self) -> np.ndarray:
        """The total weight on each cell's treated side, and on its controls'."""
        own = np.vecdot(self.weights, self.is_own)
        return np.array([own, self.weights.sum(axis=1) - own]).clip(min=NEGLIGIBLE)

    def average(self, table: np.ndarray) -> Averages:
        """Average the cells that share a label in a cohorts x periods table. NaN is no label."""
        of_cells = table[self.cohorts, self.periods]
        cell = np.flatnonzero(~np.isnan(of_cells))
        labels, average = np.unique(of_cells[cell], return_inverse=True)

        def matrix(entries: np.ndarray) -> sparse.csr_array:  # averages x cells
            return sparse.csr_array((entries, (average, cell)), (len(labels), len(of_cells)))

        totals = np.bincount(average, self.sizes[cell])[average]
        shares = matrix(self.sizes[cell] / totals)
        values = shares @ self.effects
        influence = from_effects = self.clusters.add_up((shares @ self.influence).T)
        # A unit also makes its cell larger, which moves the average towards that cell's effect.
        per_size = (self.effects[cell] - values[average]) / totals * ~self.size_is_fixed[cell]
        if per_size.any():
            influence = influence + self.clusters.add_up((matrix(per_size) @ self.unit_sizes).T)
        usual = from_effects if self.fit.sizes_are_fixed else influence
        if self.usual_influence:
            usual = self.clusters.add_up((shares @ np.array(self.usual_influence)).T)

        def refit(left_out: int) -> np.ndarray:
            effects, sizes = self._cells_without(left_out, cell)
            with np.errstate(invalid="ignore"):  # 0 / 0 if the average has lost all its cells
                return np.bincount(average, sizes * effects) / np.bincount(average, sizes)

        weights = (shares @ self.weights).T
        errors = jackknife(values, influence, weights, self.clusters, refit, self.comparisons.noise)
        about = self.clusters, int(np.count_nonzero(self.fit.rows)), self.fit.n_terms
        return Averages(labels, values, sandwich(usual), errors, *about)

    def _cells_without(self, cluster: int, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The effects and sizes of these cells, had one cluster not been there."""
        own = np.ix_(cells, self.clusters.codes == cluster)
        weights, is_own = self.weights[own], self.is_own[own]
        # The cluster's leverage is its share of the cell's treated side, or of its controls.
        held = [np.vecdot(weights, is_own), np.vecdot(weights, ~is_own)]
        leverage = (held / self.sides[:, cells]).max(axis=0)
        survives = leverage < 1 - NEGLIGIBLE
        moves = self.influence[own].sum(axis=1) / np.where(survives, 1 - leverage, 1)
        lost_size = np.where(self.size_is_fixed[cells], 0, self.unit_sizes[own].sum(axis=1))
        return self.effects[cells] - moves, survives * (self.sizes[cells] - lost_size)
