"""Event studies: fit a method's cells, average them and report the averages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from course_lib.estimate import Estimate
from course_lib.inputs import list_some, require_choice
from course_lib.panels.averages import Averages, CellFit, Clusters
from course_lib.panels.cell_regression import CellRegression
from course_lib.panels.comparisons import Comparisons
from course_lib.panels.event_results import EventStudy, pretrend_test
from course_lib.panels.panel import Panel, as_text, require_panel
from course_lib.variance import residual_df

TITLES = {
    "twfe": "Two-way fixed effects",
    "etwfe": "Extended two-way fixed effects",
    "sun_abraham": "Sun-Abraham",
    "callaway_santanna": "Callaway-Sant'Anna",
    "imputation": "Imputation",
    "lpdid": "Local projections",
}
MOST_LEADS = 30  # the pre-trend test takes up to this many cells singly, or else pools them
MOST_WORK = 5e10  # cohorts x periods**3


def event_study(
    panel: Panel,
    method: str = "callaway_santanna",
    control: str = "not_yet_treated",
    cluster: str | None = None,
    weights: str = "rows",
) -> EventStudy:
    """Estimate the effect at each event time, for each cohort and overall.

    Every method but "twfe" estimates an effect for each cohort g and period t, such as

        ATT(g, t) = (mean change since g's last untreated period) - (the controls' mean change),

    and averages those that are identified, weighting each by its number of rows.

    - "twfe": one dummy for each event time, which cohorts with different effects contaminate.
      Its `att` is the static coefficient.
    - "etwfe": unit and period effects, and one dummy for each treated cell (Wooldridge).
    - "sun_abraham": dummies for earlier cells too. The controls are the never treated or,
      if there are none, the last cohort.
    - "callaway_santanna": the comparison above, cell by cell.
    - "imputation": predicts y(0) from unit and period effects fitted to untreated rows.
    - "lpdid": local projections. `weights="variance"` keeps OLS's own weights on the cells.

    `control` is "not_yet_treated" or, except for "twfe" and "imputation", "never_treated".
    Errors are clustered by unit, or by a `cluster` column that is constant within units.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat")
    >>> event_study(panel, "imputation").params.round(3).to_dict()
    {0: -0.031, 1: -0.052, 2: -0.136, 3: -0.105}
    """
    _check_arguments(panel, method, control, weights)
    plan = Comparisons(panel, method, control, Clusters.read(panel, cluster), weights == "variance")
    after = np.where(panel.treated, 0.0, np.nan)
    groupings = {
        "event_time": np.where(plan.is_base, np.nan, panel.event_times),
        "cohort": after + np.arange(len(after))[:, None],
        "att": after,
    }
    summarise: Callable[[str], Estimate]
    if method == "twfe":
        fit = plan.fit_twfe("event_time", groupings["event_time"])
        found = _average(plan, fit, {"event_time": groupings["event_time"]}, with_leads=False)
        found["leads"] = found["event_time"].before_adoption()
        summarise = partial(_refit_twfe, plan, groupings)
    else:
        fit = plan.fit_cells()
        has_leads = method != "imputation" and (method != "etwfe" or plan.never_only)
        found = _average(plan, fit, groupings, with_leads=has_leads)
        if not has_leads:  # they took parallel pre-trends for granted, so test those separately
            found |= _average(plan, plan.fit_leads(), {}, with_leads=True)
        summaries = {name: Estimate(**_describe(plan, found, name)) for name in ("cohort", "att")}
        summarise = summaries.__getitem__

    leads, bases = found["leads"], np.unique(panel.event_times[plan.is_base])
    return EventStudy(
        **_describe(plan, found, "event_time"),
        _summarise=summarise,
        _cells=_list_cells(fit),
        reference=bases[0] if len(bases) == 1 and leads.fit is fit else None,
        diagnostics=pretrend_test(leads.params, leads.scores, leads.clusters),
    )


def _refit_twfe(plan: Comparisons, groupings: dict[str, np.ndarray], name: str) -> Estimate:
    """TWFE needs a regression of its own for each summary, so it runs only those that are read."""
    fit = plan.fit_twfe(name, groupings[name])
    found = _average(plan, fit, {name: groupings[name]}, with_leads=False)
    return Estimate(**_describe(plan, found, name))


def _check_arguments(panel: Panel, method: str, control: str, weights: str) -> None:
    require_panel(panel)
    require_choice("method", method, TITLES)
    require_choice("control", control, ["not_yet_treated", "never_treated"])
    require_choice("weights", weights, ["rows", "variance"])
    if control == "never_treated" and method in ("twfe", "imputation"):
        raise ValueError(f"{method!r} has no choice of controls. Use 'etwfe', or drop control=.")
    if weights == "variance" and method != "lpdid":
        raise ValueError("weights='variance' belongs to method='lpdid' only.")
    if len(panel.cohorts) * len(panel.periods) ** 3 > MOST_WORK:
        raise ValueError(
            f"{len(panel.cohorts):,} cohorts over {len(panel.periods):,} periods are too many. "
            f"Use longer periods, so that cohorts x periods**3 is at most {MOST_WORK:.0e}."
        )


@dataclass(frozen=True)
class _Found:
    """One grouping's averages, and each cluster's influence on them."""

    fit: CellFit
    params: pd.Series
    scores: np.ndarray
    clusters: np.ndarray  # how many are behind each average's own cells, and behind its controls

    def before_adoption(self) -> _Found:
        n = self.params.index.searchsorted(0)
        leads = pd.Series(self.params.array[:n], self.params.index[:n].rename("event time"))
        return _Found(self.fit, leads, self.scores[:, :n], self.clusters[:, :n])


def _average(
    plan: Comparisons, fit: CellFit, groupings: dict[str, np.ndarray], with_leads: bool
) -> dict[str, _Found]:
    """Average a fit's cells in each of these ways, and for the pre-trend test if asked."""
    panel = plan.panel
    if groupings and not np.isfinite(fit.effects[panel.treated]).any():
        raise ValueError(
            "No effect is identified: no cohort can be compared with untreated units both "
            "before and after it adopts. Add units that adopt later or never. If rows are "
            "missing just before adoption, try method='imputation'."
        )
    if with_leads:
        is_lead = ~panel.treated & np.isfinite(fit.effects)
        sizes = plan.clusters.by_cohort(fit).sum(axis=1)[is_lead.any(axis=1) | plan.is_last[:, 0]]
        pooled = is_lead.sum() > min(MOST_LEADS, sizes.min() / 2)
        labels = panel.event_times if pooled else is_lead.cumsum().reshape(is_lead.shape)
        groupings = groupings | {"leads": np.where(is_lead, labels, np.nan)}
    averages = Averages(fit, groupings)
    scores = plan.clusters.add_up(fit.influence(averages), fit.rows)
    clusters = plan.clusters.count(averages, plan.controls)

    found = {}
    for name, span in averages.span.items():
        labels = averages.labels[name]
        if name == "att":
            index = pd.Index(["att"], dtype=object)
        elif name == "leads":
            index = pd.Index(labels, name="event time" if pooled else "cohort and period")
        else:
            terms = panel.cohorts[labels.astype(int)] if name == "cohort" else labels
            index = pd.Index(_whole(terms), name=name)
        params = pd.Series(averages.values[span], index)
        found[name] = _Found(fit, params, scores[:, span], clusters[:, span])
    return found


def _title(plan: Comparisons, name: str) -> str:
    effect = "variance-weighted effect" if plan.by_variance else "effect"
    if name == "att":
        return "Static coefficient" if plan.method == "twfe" else f"Overall {effect}"
    last = "never-treated" if plan.has_never else "last-cohort"
    controls = f", {last if plan.last_only else 'not-yet-treated'} controls"
    method = TITLES[plan.method] + ("" if plan.method == "twfe" else controls)
    return f"{method}: {effect}s by {name.replace('_', ' ')}"


def _describe(plan: Comparisons, averages: dict[str, _Found], name: str) -> dict[str, Any]:
    """Everything that an Estimate needs to know about one grouping's averages."""
    found = averages[name]
    fit, n_clusters, nobs = found.fit, len(found.scores), int(np.count_nonzero(found.fit.rows))
    if n_clusters < 3:
        raise ValueError(
            f"Standard errors need three or more clusters, but {plan.clusters.name!r} has "
            f"{n_clusters} in use. Cluster by something finer, or add units."
        )
    cov = found.scores.T @ found.scores
    unmeasured = (found.clusters == 1).all(axis=0)  # a lone cluster fits its own mean exactly
    cov[unmeasured] = cov[:, unmeasured] = np.nan
    # Each small-sample factor is the one that the method's usual software applies.
    if plan.method not in ("callaway_santanna", "imputation"):
        cov *= n_clusters / (n_clusters - 1)
    if isinstance(fit, CellRegression):
        k = fit.n_parameters
        if plan.method == "etwfe":  # as if it had cohort dummies in place of unit effects
            k += int(fit.sizes.any(axis=1).sum()) - 1
        cov *= (nobs - 1) / residual_df(nobs, k)
    return {
        "title": _title(plan, name),
        "params": found.params,
        "cov": cov,
        "vcov": f"clustered by {plan.clusters.name} ({n_clusters:,} clusters)",
        "nobs": nobs,
        "df": n_clusters - 1,
        "dropped": plan.dropped(nobs),
        "remarks": _remarks(found),
    }


def _remarks(found: _Found) -> list[str]:
    panel, remarks = found.fit.panel, []
    unknown = panel.treated & (panel.counts > 0) & np.isnan(found.fit.effects)
    if unknown.any():
        periods = as_text(panel.periods[unknown.any(axis=0)])
        remarks.append(
            f"Not identified, and left out of the averages: {unknown.sum():,} cohort-period "
            f"effects from {periods[0]} to {periods[-1]} ({panel.counts[unknown].sum():,} of "
            f"{panel.counts[panel.treated].sum():,} treated rows)."
        )
    lone = (found.clusters == 1).any(axis=0)
    if lone.any():
        terms = found.params.index[lone].astype(str)
        remarks.append(
            "The standard error misses the noise of a lone treated or comparison cluster for: "
            f"{list_some(terms)}."
        )
    return remarks


def _list_cells(fit: CellFit) -> dict[str, Any]:
    panel = fit.panel
    cohort, period = np.nonzero((panel.treated & (panel.counts > 0)) | np.isfinite(fit.effects))
    return {
        "cohort": _whole(panel.cohorts[cohort]),
        "time": panel.periods[period],
        "event_time": _whole(panel.event_times[cohort, period]),
        "n": panel.counts[cohort, period],
        "estimate": fit.effects[cohort, period],
    }


def _whole(labels: np.ndarray | pd.Index) -> np.ndarray | pd.Index:
    """Write whole numbers as integers."""
    values = np.asarray(labels)
    whole = values.dtype.kind == "f" and np.isfinite(values).all() and (values % 1 == 0).all()
    return values.astype(int) if whole else labels
