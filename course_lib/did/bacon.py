"""The 2x2 comparisons behind the two-way fixed effects coefficient (chapter 7)."""

import numpy as np
import pandas as pd

from course_lib.did.panel import Panel, collinear_treatment, require_plain_panel

# The last two kinds use a control that is already treated.
KINDS = ["treated vs never", "earlier vs later", "later vs earlier", "treated vs always"]


def bacon(panel: Panel) -> pd.DataFrame:
    """Split the TWFE coefficient into its 2x2 comparisons, as Goodman-Bacon (2021) does.

    Each cohort that adopts during the sample is compared with every other cohort, over the
    window of periods around its adoption in which that control's treatment does not change:

        TWFE = sum(weight * estimate),
        weight ∝ treated units * control units * periods before * periods after.

    Returns the columns treated and control (cohorts, with inf or NaT for the never treated),
    kind, weight and estimate. The panel must be balanced.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("castle"), "l_homicide", "sid", "year", cohort="effyear")
    >>> cl.bacon(panel).groupby("kind")["weight"].sum().round(3).to_dict()
    {'earlier vs later': 0.06, 'later vs earlier': 0.032, 'treated vs never': 0.908}
    """
    require_plain_panel(panel)
    if not panel.balanced:
        unit, period = np.unravel_index(panel.observed.argmin(), panel.observed.shape)
        raise ValueError(
            f"The decomposition needs a balanced panel, but unit {panel.units[unit]} has no "
            f"{panel.outcome} in period {panel.periods[period]}. Keep only the complete units, "
            "or use twfe_weights, which allows gaps."
        )
    starts, n_periods = panel.starts, len(panel.periods)
    adopts = (starts > 0) & (starts < n_periods)
    treated, control = np.nonzero(adopts[:, None] & (starts[:, None] != starts))
    if not len(treated):
        raise collinear_treatment(panel)

    switch, control_start = starts[treated], starts[control]
    already_treated = control_start < switch
    first = np.where(already_treated, control_start, 0)
    end = np.where(already_treated, n_periods, control_start)
    # With running totals, the mean over any window takes one subtraction.
    means = panel.means
    totals = np.pad((means - means[:, :1]).cumsum(axis=1), [(0, 0), (1, 0)])

    def change(cohort: np.ndarray) -> np.ndarray:
        after = (totals[cohort, end] - totals[cohort, switch]) / (end - switch)
        before = (totals[cohort, switch] - totals[cohort, first]) / (switch - first)
        return after - before

    shares = panel.sizes / panel.sizes.sum()
    weight = shares[treated] * shares[control] * (switch - first) * (end - switch)
    is_kind = [control_start == n_periods, ~already_treated, control_start > 0, control_start == 0]
    return pd.DataFrame(
        {
            "treated": panel.cohorts[treated],
            "control": panel.cohorts[control],
            "kind": np.select(is_kind, KINDS, default=""),
            "weight": weight / weight.sum(),
            "estimate": change(treated) - change(control),
        }
    )
