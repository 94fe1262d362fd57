"""The joint test that an event study's leads are zero."""

from typing import Any

import numpy as np

from course_lib.core.jackknife import joint_p_value, wald
from course_lib.did.aggregate import Aggregator, Averages
from course_lib.did.comparisons import Comparisons
from course_lib.did.sun_abraham import sun_abraham

MOST_LEADS = 30  # up to this many cells are tested singly. More are pooled by event time
NO_LEADS = "no cohort can be compared over two periods before it adopts"


def pretrend_apart(comparisons: Comparisons, shown: np.ndarray) -> dict[str, Any]:
    """For a method with no leads, estimate some from the untreated rows alone, and test those."""
    leads = sun_abraham(comparisons, comparisons.untreated_rows())
    return (
        pretrend_from_cells(Aggregator(leads, comparisons), shown)
        if leads.cells
        else no_test(NO_LEADS)
    )


def pretrend_from_cells(fit: Aggregator, shown: np.ndarray) -> dict[str, Any]:
    """Test the leads among the cells that are `shown`: singly if clusters allow, or else pooled."""
    comparisons, panel = fit.comparisons, fit.comparisons.panel
    is_lead = shown & ~comparisons.affected
    cohorts = fit.cohorts[is_lead[fit.cohorts, fit.periods]]  # one entry for each lead
    if not len(cohorts):
        return no_test(NO_LEADS)
    fewest = comparisons.clusters_by_cohort[[*cohorts, comparisons.is_last.argmax()]].min()
    singly = len(cohorts) <= min(MOST_LEADS, fewest / 2)
    each_cell = np.arange(panel.treated.size).reshape(panel.treated.shape)
    labels = np.where(is_lead, each_cell if singly else panel.event_times, np.nan)
    return pretrend_test(fit.average(labels), "cohort and period" if singly else "event time")


def pretrend_test(leads: Averages, by: str) -> dict[str, Any]:
    """Test that these estimates, given earliest first, are all zero."""
    n_leads = len(leads.values)
    if not n_leads:
        return no_test(NO_LEADS)
    if np.isnan(leads.jackknife.se).any():
        return no_test("some leads rest on a single cluster, whose noise cannot be measured")
    # Work back from adoption, for as long as there are two effective clusters for each lead.
    fewest = np.minimum.accumulate(leads.jackknife.df[::-1]) + 1
    q = int((2 * np.arange(1, n_leads + 1) <= fewest.round()).sum())
    tested = leads[np.arange(n_leads - q, n_leads)]
    p = joint_p_value(tested.values, tested.jackknife)
    if np.isnan(p):
        return no_test("the leads' covariance is singular")
    which = f"all {q}" if q == n_leads else f"the last {q} of {n_leads}"
    return {
        "pretrend": f"Pre-trend test of {which} leads, by {by}: p = {p:.3f}.",
        "pretrend_chi2": wald(tested.values, tested.cov),
        "pretrend_df": q,
        "pretrend_p": p,
    }


def no_test(reason: str) -> dict[str, Any]:
    numbers = dict.fromkeys(["pretrend_chi2", "pretrend_df", "pretrend_p"], np.nan)
    return {"pretrend": f"No pre-trend test: {reason}.", **numbers}
