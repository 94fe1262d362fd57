"""Give an event study's numbers their labels, titles and notes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from course_lib.core.checks import list_some
from course_lib.core.estimate import Estimate
from course_lib.core.sandwich import small_sample_factor
from course_lib.core.tolerances import NEGLIGIBLE
from course_lib.did.aggregate import Averages
from course_lib.did.calendar import as_text
from course_lib.did.comparisons import Comparisons
from course_lib.did.panel import Panel
from course_lib.did.result import EventStudy


class Findings(NamedTuple):
    summaries: dict[str, Averages]  # by event_time, by cohort, and the overall att
    effects: np.ndarray  # cohorts x periods
    pretrend: dict[str, Any]
    reference: float | None
    remarks: list[str]  # on the event times alone


def assemble(
    findings: Findings, comparisons: Comparisons, method: str, by_variance: bool, adjust: str | None
) -> EventStudy:
    panel, is_twfe = comparisons.panel, comparisons.control == "all"
    if not is_twfe:
        last = "never-treated" if comparisons.has_never else "last-cohort"
        method += f", {last if comparisons.last_only else 'not-yet-treated'} controls"
    effect = "variance-weighted effect" if by_variance else "effect"
    path, cohorts, att = (findings.summaries[name] for name in ["event_time", "cohort", "att"])
    choices = _describe_choices(comparisons, adjust, method)
    remarks = choices + _unidentified(panel, findings.effects)

    def describe(averages: Averages, index: pd.Index) -> dict[str, Any]:
        return {
            "params": pd.Series(averages.values, index),
            "cov": _usual_covariance(averages),
            "vcov": str(averages.clusters),
            "nobs": int(averages.nobs),
            "df": averages.clusters.count - 1,
            "jackknife": averages.jackknife,
            "n_clusters": averages.clusters.count,
            "dropped": comparisons.dropped(int(averages.nobs)),
        }

    cohort_labels = _whole(panel.cohorts[cohorts.labels.astype(int)])
    return EventStudy(
        title=f"{method}: {effect}s by event time",
        **describe(path, pd.Index(_whole(path.labels), name="event_time")),
        remarks=remarks + findings.remarks,
        by_cohort=Estimate(
            title=f"{method}: {effect}s by cohort",
            **describe(cohorts, pd.Index(cohort_labels, name="cohort")),
            remarks=remarks,
        ),
        att=Estimate(
            title="Static coefficient" if is_twfe else f"Overall {effect}",
            **describe(att, pd.Index(["att"], dtype=object)),
            remarks=choices if is_twfe else remarks,
        ),
        cells=_list_cells(panel, findings.effects),
        reference=findings.reference,
        diagnostics=findings.pretrend,
    )


def _describe_choices(comparisons: Comparisons, adjust: str | None, method: str) -> list[str]:
    panel, remarks = comparisons.panel, []
    if adjust:
        when = "the base period" if method.startswith("Callaway") else "each unit's first row"
        remarks.append(f"Adjusted ({adjust}) for {list_some(panel.covariates)}, as of {when}.")
    if panel.weights:
        remarks.append(str(panel.weights))
    if comparisons.anticipation:
        remarks.append(
            f"Effects may begin at event time {-comparisons.anticipation:g}. Those before 0 are "
            "in neither the overall effect nor the pre-trend test."
        )
    return remarks


def _usual_covariance(averages: Averages) -> np.ndarray:
    """The sandwich, with the small-sample factor that the method's usual software applies."""
    cov = averages.cov.copy()
    if averages.n_terms is not None:
        cov *= small_sample_factor(averages.nobs, averages.n_terms, averages.clusters.count)
    # One cluster against one leaves no residual at all, and 0 would be a false standard error.
    no_residual = np.sqrt(np.diag(cov)) <= NEGLIGIBLE * np.abs(averages.values)
    unmeasured = no_residual & np.isnan(averages.jackknife.se)
    cov[unmeasured] = cov[:, unmeasured] = np.nan
    return cov


def _unidentified(panel: Panel, effects: np.ndarray) -> list[str]:
    unknown = panel.treated & (panel.counts > 0) & np.isnan(effects)
    if not unknown.any():
        return []
    periods = as_text(panel.periods[unknown.any(axis=0)])
    return [
        f"Not identified, and left out of the averages: {unknown.sum():,} cohort-period "
        f"effects from {periods[0]} to {periods[-1]} ({panel.counts[unknown].sum():,} of "
        f"{panel.counts[panel.treated].sum():,} treated rows)."
    ]


def _list_cells(panel: Panel, effects: np.ndarray) -> pd.DataFrame:
    cohort, period = np.nonzero((panel.treated & (panel.counts > 0)) | np.isfinite(effects))
    columns = {
        "cohort": _whole(panel.cohorts[cohort]),
        "time": panel.periods[period],
        "event_time": _whole(panel.event_times[cohort, period]),
        "n": panel.counts[cohort, period],
        "estimate": effects[cohort, period],
    }
    return pd.DataFrame(columns)


def _whole(labels: np.ndarray | pd.Index) -> np.ndarray | pd.Index:
    """Write whole numbers as integers."""
    values = np.asarray(labels)
    whole = values.dtype.kind == "f" and np.isfinite(values).all() and (values % 1 == 0).all()
    return values.astype(int) if whole else labels
