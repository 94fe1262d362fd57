"""Sun and Abraham: interact the event study (chapter 8)."""

import numpy as np

from course_lib.did.cell_regression import regress_on_cells
from course_lib.did.cells import CellEffects
from course_lib.did.comparisons import Comparisons


def sun_abraham(comparisons: Comparisons, rows: np.ndarray | None = None) -> CellEffects:
    """Give each cohort its own dummy for every event time but its base period.

    An adopting cohort can then fit any path, so the period effects must come from the one cohort
    that has no dummies: the never treated or, failing them, the last to adopt.
    """
    has_dummy = ~comparisons.is_base & ~comparisons.is_last
    return regress_on_cells(comparisons, comparisons.rows if rows is None else rows, has_dummy)
