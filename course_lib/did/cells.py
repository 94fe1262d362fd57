"""What every repair returns: an effect for each cohort and period, and who stands behind it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Cell(NamedTuple):
    """One cohort's effect in one period. Each array has an entry for every unit of the panel."""

    effect: float
    influence: np.ndarray  # the unit's part in the effect's error
    weights: np.ndarray  # in the comparison: adding to 1 over the cohort, and to -1 over controls
    size: np.ndarray  # what the unit adds to the cell's size, which is its weight in averages
    usual_influence: np.ndarray | None = None  # if the method's usual errors leave something out


@dataclass(frozen=True)
class CellEffects:
    """The identified cells, keyed by the positions of their cohort and period.

    `rows` (units x periods) marks the rows behind them. The rest say how to treat them.
    """

    cells: dict[tuple[int, int], Cell]
    rows: np.ndarray
    from_base_period: bool  # or from all untreated periods, which leaves none for leads
    sizes_are_fixed: bool  # so that errors are for this sample's average, not the population's
    n_terms: int | None  # for the small-sample factor, if the method's usual software has one
