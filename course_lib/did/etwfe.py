"""Wooldridge: extend the regression (chapter 8)."""

from dataclasses import replace

from course_lib.did.cell_regression import regress_on_cells
from course_lib.did.cells import CellEffects
from course_lib.did.comparisons import Comparisons
from course_lib.did.sun_abraham import sun_abraham


def etwfe(comparisons: Comparisons) -> CellEffects:
    """y = unit effect + period effect + a dummy for each treated cell.

    Every untreated row is then a control. To use only the never treated, give the other cohorts'
    untreated cells dummies too, which makes it Sun and Abraham's regression. Any covariates get
    a slope in each period, and another in each cell that has a dummy.
    """
    panel = comparisons.panel
    if comparisons.control == "never_treated":
        fit = sun_abraham(comparisons)
    else:
        fit = regress_on_cells(comparisons, comparisons.rows, has_dummy=comparisons.affected)
        fit = replace(fit, from_base_period=False)
    # R's etwfe has cohort dummies where we have unit effects, and counts them among its terms.
    n_cohorts = int(panel.add_up(fit.rows).any(axis=1).sum())
    cohort_terms = n_cohorts * (1 + len(panel.covariates)) - 1
    return replace(fit, n_terms=cohort_terms + (fit.n_terms or 0))
