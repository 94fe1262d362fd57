"""Do the controls resemble each cohort? Tables to read before adjusting for covariates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from course_lib.core.checks import require_choice
from course_lib.core.tolerances import rounding_error
from course_lib.did.comparisons import Comparisons
from course_lib.did.matchup import Matchup
from course_lib.did.panel import Panel, require_panel


def balance(
    panel: Panel, control: str = "not_yet_treated", anticipation: float = 0
) -> pd.DataFrame:
    """Compare each cohort's covariates with its controls', before and after propensity weighting.

    The controls are those at the cohort's adoption, and covariates are read in its base period.
    The columns are three means (treated, controls and reweighted) and then the two gaps from the
    first, in standard deviations: gap_before and gap_after. Where the model of the propensity
    score is refused, the reweighted figures are NaN.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat",
    ...                  covariates=["lpop"])
    >>> cl.balance(panel)["gap_before"].round(2).tolist()
    [0.13, 0.4, 0.22]
    """
    tables = {}
    for base, matchup in _matchups(panel, control, anticipation):
        x = np.nan_to_num(panel.x[:, base])
        sides = {"treated": matchup.treated, "controls": matchup.controls}
        means = {side: np.average(x, axis=0, weights=w) for side, w in sides.items()}
        variances = [np.average((x - means[s]) ** 2, axis=0, weights=w) for s, w in sides.items()]
        table = pd.DataFrame(means, panel.covariates)
        try:
            odds = -matchup.propensity_model[0].clip(max=0)
            table["reweighted"] = np.average(x, axis=0, weights=odds)
        except ValueError:  # this table is how a reader finds out why
            table["reweighted"] = np.nan
        sd = np.sqrt(np.mean(variances, axis=0))
        sd[sd <= [rounding_error(column) for column in x.T]] = np.nan  # a constant has no gap
        table["gap_before"] = (table["treated"] - table["controls"]) / sd
        table["gap_after"] = (table["treated"] - table["reweighted"]) / sd
        tables[matchup.cohort] = table
    return pd.concat(tables, names=["cohort", "covariate"])


def propensity_scores(
    panel: Panel, control: str = "not_yet_treated", anticipation: float = 0
) -> pd.DataFrame:
    """List the propensity score of each unit in each cohort's comparison at its adoption.

    The columns are cohort, unit, treated, weight and score. A cohort's units should have controls
    with scores like their own. Separated units show up here with scores of 0 and 1.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat",
    ...                  covariates=["lpop"])
    >>> cl.propensity_scores(panel).groupby("cohort")["score"].max().round(2).to_dict()
    {'2004': 0.06, '2006': 0.23, '2007': 0.47}
    """
    tables = []
    for _, matchup in _matchups(panel, control, anticipation):
        weight = matchup.treated + matchup.controls
        columns = {"cohort": matchup.cohort, "unit": panel.units, "treated": matchup.is_treated}
        table = pd.DataFrame(columns | {"weight": weight, "score": matchup.logit[0]})
        tables.append(table[weight > 0])
    return pd.concat(tables, ignore_index=True)


def _matchups(panel: Panel, control: str, anticipation: float) -> Iterator[tuple[int, Matchup]]:
    """Yield each cohort's base period and its first comparison after it."""
    require_panel(panel)
    require_choice("control", control, ["not_yet_treated", "never_treated"])
    if not panel.covariates:
        raise ValueError("The panel has no covariates. Give them as cl.Panel(..., covariates=).")
    comparisons, done = Comparisons(panel, control, None, anticipation), set()
    for cohort, period in comparisons.cells():
        base = comparisons.base_period(cohort)
        if cohort not in done and panel.treated[cohort, period]:
            sides = comparisons.sides(cohort, period, comparisons.rows)
            treated, controls = (side & comparisons.rows[:, base] for side in sides)
            if treated.any() and controls.any():
                done.add(cohort)
                yield base, comparisons.matchup(cohort, period, treated, controls, base)
    if not done:
        raise ValueError("No cohort has controls when it adopts. Add units that adopt later.")
