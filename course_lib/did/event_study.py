"""Event studies: estimate each cell's effect, average the cells, and report the averages."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from course_lib.core.checks import require_choice
from course_lib.did import report
from course_lib.did.adjustments import ADJUSTMENTS
from course_lib.did.aggregate import Aggregator, Averages
from course_lib.did.callaway_santanna import callaway_santanna
from course_lib.did.cells import CellEffects
from course_lib.did.comparisons import Comparisons
from course_lib.did.etwfe import etwfe
from course_lib.did.imputation import imputation
from course_lib.did.lpdid import lpdid
from course_lib.did.panel import Panel, require_panel
from course_lib.did.pretrend import pretrend_apart, pretrend_from_cells, pretrend_test
from course_lib.did.result import EventStudy
from course_lib.did.sun_abraham import sun_abraham
from course_lib.did.twfe import twfe
from course_lib.did.window import Window


class Method(NamedTuple):
    title: str
    estimate_cells: Callable[..., CellEffects] | None
    controls: list[str]  # the kinds that it can use, with its default first
    adjustments: Sequence[str] = ()  # likewise, for covariates


EITHER = ["not_yet_treated", "never_treated"]
METHODS = {
    "twfe": Method("Two-way fixed effects", None, ["all"]),
    "etwfe": Method("Extended two-way fixed effects", etwfe, EITHER, ["regression"]),
    "sun_abraham": Method("Sun-Abraham", sun_abraham, ["last_cohort", "never_treated"]),
    "callaway_santanna": Method("Callaway-Sant'Anna", callaway_santanna, EITHER, list(ADJUSTMENTS)),
    "imputation": Method("Imputation", imputation, ["not_yet_treated"], ["regression"]),
    "lpdid": Method("Local projections", lpdid, EITHER),
}
MOST_WORK = 5e10  # cohorts x periods**3
MOST_MEMORY = 2e8  # cohorts x periods x units


def event_study(
    panel: Panel,
    method: str = "callaway_santanna",
    control: str | None = None,
    cluster: str | None = None,
    weights: str = "rows",
    adjust: str | None = None,
    anticipation: float = 0,
    window: tuple[float, float] | None = None,
    same_cohorts: bool = False,
) -> EventStudy:
    """Estimate the effect at each event time, for each cohort and overall.

    Every method but "twfe" estimates an effect for each cohort g and period t, such as

        ATT(g, t) = (mean change since g's last untreated period) - (the controls' mean change),

    and averages those that are identified, weighting each by its rows (or their total weight).

    - "twfe": one dummy for each event time, which cohorts with different effects contaminate.
      Its `att` is the static coefficient.
    - "etwfe": unit and period effects, and one dummy for each treated cell (Wooldridge).
    - "sun_abraham": dummies for earlier cells too. The controls are the never treated or,
      if there are none, the last cohort.
    - "callaway_santanna": the comparison above, cell by cell.
    - "imputation": predicts y(0) from unit and period effects fitted to untreated rows.
    - "lpdid": local projections. `weights="variance"` keeps OLS's own weights on the cells.

    `control` is "not_yet_treated" or "never_treated". Left out, it is the first that the method
    allows. "sun_abraham" allows only the second, "imputation" the first, and "twfe" neither.
    Errors are clustered by unit, or by a `cluster` column that is constant within units.

    If the panel has covariates, "callaway_santanna" will `adjust` for them by "doubly_robust" (the
    default), "regression" or "ipw". "imputation" and "etwfe" give each its own period effects.

    `anticipation=1` lets effects begin one unit of time before adoption, so the base period and
    the controls move back. `window=(-3, 3)` reports only those event times, and `same_cohorts`
    averages over only the cohorts that are seen at them all. Neither changes `att` or `by_cohort`.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat")
    >>> cl.event_study(panel, "imputation").params.round(3).to_dict()
    {0: -0.031, 1: -0.052, 2: -0.136, 3: -0.105}
    """
    _check_arguments(panel, method, control, weights, adjust)
    title, estimate_cells, controls, adjustments = METHODS[method]
    comparisons = Comparisons(panel, control or controls[0], cluster, anticipation)
    shown = Window(window, same_cohorts)
    adjust = (adjust or adjustments[0]) if panel.covariates else None

    # Each summary labels the cohorts x periods table. Cells with one label share one number.
    adopts, cohort_number = np.isfinite(panel.event_times), np.arange(len(panel.cohorts))[:, None]
    labels = {
        "event_time": np.where(adopts & ~comparisons.is_base, panel.event_times, np.nan),
        "cohort": np.where(panel.treated, cohort_number, np.nan),
        "att": np.where(panel.treated, 0, np.nan),
    }
    if estimate_cells is None:
        findings = _regress(comparisons, labels, shown)
    else:
        options: dict[str, object] = {"by_variance": True} if weights == "variance" else {}
        if adjust and len(adjustments) > 1:
            options["adjust"] = adjust
        findings = _average(estimate_cells(comparisons, **options), comparisons, labels, shown)
    return report.assemble(findings, comparisons, title, weights == "variance", adjust)


def _average(
    fit: CellEffects, comparisons: Comparisons, labels: dict[str, np.ndarray], window: Window
) -> report.Findings:
    """The repairs estimate every cell's effect, and then average them."""
    if not any(comparisons.panel.treated[key] for key in fit.cells):
        raise ValueError(
            "No effect is identified: no cohort can be compared with untreated units both "
            "before and after it adopts. Add units that adopt later or never. If rows are "
            "missing just before adoption, try method='imputation'."
        )
    aggregator = Aggregator(fit, comparisons)
    effects = np.full(comparisons.is_base.shape, np.nan)
    effects[aggregator.cohorts, aggregator.periods] = aggregator.effects
    shown, remarks = window.cells(comparisons.panel, effects)
    labels = labels | {"event_time": np.where(shown, labels["event_time"], np.nan)}
    summaries = {name: aggregator.average(table) for name, table in labels.items()}
    if fit.from_base_period:
        pretrend = pretrend_from_cells(aggregator, shown)
    else:
        pretrend = pretrend_apart(comparisons, shown)
    reference = window.reference(comparisons) if fit.from_base_period else None
    return report.Findings(summaries, effects, pretrend, reference, remarks)


def _regress(
    comparisons: Comparisons, labels: dict[str, np.ndarray], window: Window
) -> report.Findings:
    """TWFE runs one regression for each summary."""
    if window.same_cohorts:
        raise ValueError("Each 'twfe' coefficient draws on every cohort. Use another method.")
    panel, path = comparisons.panel, twfe(comparisons, comparisons.rows, labels["event_time"])
    if len(times := path.labels[np.isnan(path.values)]):
        cause = "gaps in the panel" if comparisons.has_never else "no never-treated units"
        raise ValueError(
            f"With {cause}, the dummies for {len(times)} event times ({times[0]:g} to "
            f"{times[-1]:g}) are collinear with the unit and period effects, so they are not "
            "identified. Use method='callaway_santanna' or 'imputation' to see what is."
        )
    effects = pd.Series(path.values, path.labels).reindex(labels["event_time"].ravel()).to_numpy()
    has_rows = panel.add_up(comparisons.rows) > 0
    effects = np.where(has_rows, effects.reshape(has_rows.shape), np.nan)
    shown, remarks = window.cells(panel, effects)
    path = path[np.isin(path.labels, panel.event_times[shown])]

    def static(table: np.ndarray, rows: np.ndarray) -> Averages:
        """Anticipating rows get a dummy of their own, which keeps them out of the baseline."""
        fit = twfe(comparisons, rows, np.where(comparisons.affected & ~panel.treated, -1, table))
        return fit[(fit.labels >= 0) & ~np.isnan(fit.values)]

    summaries = {
        "event_time": path,
        "cohort": static(labels["cohort"], comparisons.rows),
        "att": static(labels["att"], comparisons.available),  # the always treated too
    }
    leads = path[np.isin(path.labels, panel.event_times[~comparisons.affected])]
    pretrend = pretrend_test(leads, by="event time")
    return report.Findings(summaries, effects, pretrend, window.reference(comparisons), remarks)


def _check_arguments(
    panel: Panel, method: str, control: str | None, weights: str, adjust: str | None
) -> None:
    require_panel(panel)
    require_choice("method", method, METHODS)
    if not isinstance(weights, str) or weights not in ("rows", "variance"):
        raise ValueError(
            "Here weights= says how to average the cells: 'rows' or 'variance'. Sampling weights "
            "belong to the panel, as in cl.Panel(..., weights='pop')."
        )
    if weights == "variance" and method != "lpdid":
        raise ValueError("weights='variance' belongs to method='lpdid' only.")
    if control is not None:
        require_choice("control", control, EITHER)
        if control not in METHODS[method].controls:
            able = [name for name, other in METHODS.items() if control in other.controls]
            raise ValueError(
                f"{method!r} has no choice of {control} controls. Drop control=, or use one of: "
                f"{', '.join(able)}."
            )
    if adjust is not None:
        require_choice("adjustment", adjust, ADJUSTMENTS)
        if not panel.covariates:
            raise ValueError("adjust= needs covariates. Give them as cl.Panel(..., covariates=).")
    needed = adjust or "regression"
    if panel.covariates and needed not in METHODS[method].adjustments:
        able = [name for name, other in METHODS.items() if needed in other.adjustments]
        raise ValueError(
            f"{method!r} cannot adjust for {', '.join(panel.covariates)}"
            f"{f' by {adjust}' if adjust else ''}. Use one of: {', '.join(able)}."
        )
    (n_units, n_periods), n_cohorts = panel.y.shape, len(panel.cohorts)
    n_terms = n_periods * (1 + len(panel.covariates) * (method != "callaway_santanna"))
    if n_cohorts * n_terms**3 > MOST_WORK or n_cohorts * n_periods * n_units > MOST_MEMORY:
        raise ValueError(
            f"{n_cohorts:,} cohorts over {n_periods:,} periods are too many for {n_units:,} units. "
            f"Use longer periods, so that cohorts x periods**3 is at most {MOST_WORK:.0e}, and "
            f"cohorts x periods x units at most {MOST_MEMORY:.0e}."
        )
