"""The joint test that an event study's leads are zero."""

from dataclasses import replace
from typing import Any

import numpy as np

from course_lib.core.jackknife import joint_p_value, wald
from course_lib.did.aggregate import Aggregator, Averages
from course_lib.did.cells import CellEffects
from course_lib.did.comparisons import Comparisons

MOST_LEADS = 30  # up to this many cells are tested singly. More are pooled by event time


def pretrend_from_cells(fit: CellEffects, comparisons: Comparisons) -> dict[str, Any]:
    """Test the cells before adoption: singly if there are clusters enough, or else pooled."""
    panel = comparisons.panel
    leads = {key: cell for key, cell in fit.cells.items() if not panel.treated[key]}
    if not leads:
        return _no_test("no cohort can be compared over two periods before it adopts")
    involved = [*{cohort for cohort, _ in leads}, comparisons.is_last.argmax()]
    singly = len(leads) <= min(MOST_LEADS, comparisons.clusters_by_cohort()[involved].min() / 2)
    labels = np.arange(panel.treated.size).reshape(panel.treated.shape)
    averages = Aggregator(replace(fit, cells=leads), comparisons).average(
        labels if singly else panel.event_times
    )
    return pretrend_test(averages, "cohort and period" if singly else "event time")


def pretrend_test(leads: Averages, by: str) -> dict[str, Any]:
    """Test that these estimates, given earliest first, are all zero."""
    n_leads = len(leads.values)
    if not n_leads:
        return _no_test("no cohort can be compared over two periods before it adopts")
    if np.isnan(leads.jackknife.se).any():
        return _no_test("some leads rest on a single cluster, whose noise cannot be measured")
    # Work back from adoption, for as long as there are two effective clusters for each lead.
    fewest = np.minimum.accumulate(leads.jackknife.df[::-1]) + 1
    q = int((2 * np.arange(1, n_leads + 1) <= fewest.round()).sum())
    tested = leads[np.arange(n_leads - q, n_leads)]
    p = joint_p_value(tested.values, tested.jackknife)
    if np.isnan(p):
        return _no_test("the leads' covariance is singular")
    which = f"all {q}" if q == n_leads else f"the last {q} of {n_leads}"
    return {
        "pretrend": f"Pre-trend test of {which} leads, by {by}: p = {p:.3f}.",
        "pretrend_chi2": wald(tested.values, tested.cov),
        "pretrend_df": q,
        "pretrend_p": p,
    }


def _no_test(reason: str) -> dict[str, Any]:
    numbers = dict.fromkeys(["pretrend_chi2", "pretrend_df", "pretrend_p"], np.nan)
    return {"pretrend": f"No pre-trend test: {reason}.", **numbers}
