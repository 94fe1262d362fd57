"""Regressions with unit effects, period effects and dummies for cohort-period cells.

All the units of a cohort have the same regressors, so the normal equations need only a
periods x periods matrix from each cohort. No row-level design matrix is ever built.
"""

from dataclasses import dataclass

import numpy as np

from course_lib.panels.averages import Averages, CellFit
from course_lib.panels.panel import Panel


class Within:
    """Some of a panel's rows, with the unit effects taken out."""

    def __init__(self, panel: Panel, rows: np.ndarray) -> None:
        self.panel, self.rows, self.counts = panel, rows, panel.add_up(rows)
        # Each row's share in its unit's mean.
        mask = rows.astype(float)
        self.shares = mask / np.maximum(mask @ np.ones(mask.shape[1]), 1)[:, None]
        self.y = np.where(rows, panel.y, 0)
        self.unit_means = np.einsum("it,it->i", self.y, self.shares)
        self.y -= self.unit_means[:, None]
        self.y *= mask
        # Each cohort's X'X and X'y, where X holds the demeaned period dummies.
        self.grams = [
            np.diag(counts) - self.shares[units].T @ mask[units]
            for counts, units in zip(self.counts, panel.members, strict=True)
        ]
        self.moments = panel.add_up(self.y)

    def residuals(self, units: slice, path: np.ndarray) -> np.ndarray:
        """What is left of these units' outcomes after a common path and their own levels."""
        residuals = self.y[units] - path
        residuals += (self.shares[units] @ path)[:, None]
        residuals *= self.rows[units]
        return residuals

    def invert(self, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the pseudo-inverse, and the directions about which the data say nothing."""
        values, vectors = np.linalg.eigh(gram)
        known = values > 1e-10 + 1e-13 * self.counts.sum()  # anything less is rounding error
        return (vectors[:, known] / values[known]) @ vectors[:, known].T, vectors[:, ~known]


@dataclass(frozen=True)
class Block:
    """Dummies that only some cohorts have, solved for as if the period effects were known."""

    dummies: dict[int, np.ndarray]  # for each cohort, a periods x dummies table of 0 and 1
    inverse: np.ndarray
    unknown: np.ndarray
    coef: np.ndarray  # if the period effects were zero
    overlap: np.ndarray  # how far each coefficient falls when a period effect rises by one


class CellRegression(CellFit):
    """Fit y = unit effect + period effect + the dummy that `terms` names for the row's cell.

    `terms` is a cohorts x periods table of labels, NaN for no dummy. If `shared`, cohorts with
    the same label have the same dummy. Otherwise each has its own, and is solved apart, which
    keeps thousands of dummies cheap. A coefficient that is not identified is left as NaN.
    """

    def __init__(self, within: Within, terms: np.ndarray, shared: bool) -> None:
        self.within, self.panel = within, within.panel
        self.rows, self.sizes = within.rows, within.counts
        terms = np.where(self.sizes > 0, terms, np.nan)
        n_cohorts, n_periods = terms.shape

        # By Frisch-Waugh-Lovell, partial out the dummies to get the period effects first.
        self.gram, self.moment = np.asarray(sum(within.grams)), within.moments.sum(axis=0)
        groups = [range(n_cohorts)] if shared else [range(g, g + 1) for g in range(n_cohorts)]
        self.blocks = [self._partial_out(cohorts, terms) for cohorts in groups]
        self.inverse, unknown = self.within.invert(self.gram)
        period_effects = self.inverse @ self.moment

        self.effects, self.paths = np.empty(terms.shape), np.empty(terms.shape)
        self.n_parameters = 1 + n_periods - unknown.shape[1]
        for block in self.blocks:
            coef = block.coef - block.overlap @ period_effects
            free = np.hstack([block.unknown, block.overlap @ unknown])
            identified = np.linalg.norm(free, axis=1) < 1e-6
            self.n_parameters += len(coef) - block.unknown.shape[1]
            for cohort, dummies in block.dummies.items():
                self.paths[cohort] = period_effects + dummies @ coef
                self.effects[cohort] = np.where(dummies @ identified, dummies @ coef, np.nan)

    def _partial_out(self, cohorts: range, terms: np.ndarray) -> Block:
        labels = np.unique(terms[cohorts])
        dummies = (terms[cohorts, :, None] == labels[np.isfinite(labels)]).astype(float)
        own = list(zip(cohorts, dummies, strict=True))
        crosses = [d.T @ self.within.grams[g] for g, d in own]
        inverse, unknown = self.within.invert(np.hstack(crosses) @ np.vstack(dummies))
        cross, moment = sum(crosses), sum(d.T @ self.within.moments[g] for g, d in own)
        block = Block(dict(own), inverse, unknown, inverse @ moment, inverse @ cross)
        self.gram -= block.overlap.T @ cross
        self.moment -= block.coef @ cross
        return block

    def influence(self, averages: Averages) -> np.ndarray:
        # Each average is a weighted sum of each block's coefficients.
        sums = [
            (block, sum(d.T @ averages.weights(g) for g, d in block.dummies.items()))
            for block in self.blocks
        ]
        via_periods = self.inverse @ sum(block.overlap.T @ weights for block, weights in sums)
        influence = np.empty((len(averages.values), len(self.rows)))
        for block, weights in sums:
            via_dummies = block.inverse @ weights + block.overlap @ via_periods
            for cohort, dummies in block.dummies.items():
                units = self.panel.members[cohort]
                residuals = self.within.residuals(units, self.paths[cohort])
                influence[:, units] = (dummies @ via_dummies - via_periods).T @ residuals.T
        return influence
