"""Instrumental variables, from the formula to the result (chapter 10)."""

import numpy as np
import pandas as pd

from course_lib.core.checks import require_choice
from course_lib.core.estimate import Estimate
from course_lib.core.least_squares import side_by_side
from course_lib.core.sandwich import Clusters
from course_lib.instruments import diagnostics
from course_lib.instruments.design import make_iv_design
from course_lib.instruments.errors import Errors, Uncertainty
from course_lib.instruments.reduced_form import ReducedForm
from course_lib.instruments.result import IVEstimate
from course_lib.instruments.stages import first_stage, liml, require_identified, two_stages

METHODS = {"2sls": two_stages, "liml": liml}


def iv(
    formula: str,
    data: pd.DataFrame,
    method: str = "2sls",
    vcov: str = "HC1",
    cluster: str | None = None,
    weights: str | pd.Series | None = None,
) -> IVEstimate:
    """Fit "y ~ controls | endogenous ~ instruments" by 2SLS or, with method="liml", by LIML.

        first stage:   x = pi z + controls + v
        second stage:  y = b (fitted x) + controls + error

    To absorb fixed effects, write "y ~ controls | id + year | x ~ z". They, and any `weights`
    (a column or a Series), apply to both stages and to every test.

    Errors are "HC1" or "iid", or are clustered by the column `cluster`. The tests and
    `anderson_rubin()` use the same choice. `diagnostics` holds first_stage_f, effective_f,
    wu_hausman_f and, given spare instruments, sargan (iid) or hansen_j, with their p-values.

    >>> import course_lib as cl
    >>> fit = cl.iv("loggdp ~ 1 | risk ~ logmort0", cl.load("ajr"))
    >>> print(fit.params["risk"].round(4), round(fit.diagnostics["first_stage_f"], 1))
    0.9295 16.3
    """
    require_choice("method", method, METHODS)
    require_choice("vcov", vcov, ["HC1", "iid"])
    if vcov == "iid" and cluster is not None:
        raise ValueError("Errors cannot be both iid and clustered. Leave out vcov or cluster.")
    design = make_iv_design(formula, data, [] if cluster is None else [cluster], weights)
    clusters = None if cluster is None else Clusters.read(design.sample.columns[cluster])
    errors = Errors(design, vcov, clusters)
    design = design.prepared()

    stages = METHODS[method](design)
    require_identified(design, stages)
    first, second = stages.first, stages.second
    instruments = slice(len(design.controls), None)
    of_first = errors.of(first, instruments, side_by_side(design.X, design.y), first_stage)
    of_second = errors.of(second, slice(None), design.y, lambda rows: METHODS[method](rows).second)

    reduced_form = ReducedForm.standardise(first, instruments, of_first)
    tests = diagnostics.strength(reduced_form)
    tests |= diagnostics.overidentification(reduced_form, stages, errors)
    tests |= diagnostics.endogeneity(design, stages, errors)

    remarks = [f"Absorbed effects: {', '.join(design.effects)}."] if design.effects else []
    remarks += [str(design.sample.weights)] if design.sample.weights else []

    def describe(params: pd.Series, uncertainty: Uncertainty, terms: np.ndarray) -> dict:
        cov, df, jackknife = uncertainty
        return {
            "params": params.iloc[terms],
            "cov": cov[terms][:, terms],
            "vcov": str(errors),
            "nobs": len(design.y),
            "df": df,
            "jackknife": jackknife and jackknife[terms],
            "n_clusters": clusters and clusters.count,
            "dropped": design.sample.dropped,
            "remarks": remarks,
        }

    def on_instruments(title: str, outcomes: list[str], terms: np.ndarray) -> Estimate:
        several = len(outcomes) > 1
        names = [f"{y} ~ {z}" if several else z for y in outcomes for z in design.instruments]
        found = describe(pd.Series(first.coef[instruments].T.ravel()), of_first, terms)
        found["params"].index = names
        return Estimate(title=f"{title}: {', '.join(outcomes)} on the instruments", **found)

    params = pd.Series(second.coef, [*design.endogenous, *design.controls])
    by_outcome = np.arange(len(of_first.cov)).reshape(-1, len(design.instruments))
    first_stage_terms, reduced_form_terms = by_outcome[:-1].ravel(), by_outcome[-1]
    instrumented = ", ".join(design.endogenous)
    return IVEstimate(
        title=f"{method.upper()}: {design.outcome}, with {instrumented} instrumented",
        **describe(params, of_second, np.argsort(params.index != "Intercept", stable=True)),
        diagnostics=tests | ({"kappa": stages.kappa} if method == "liml" else {}),
        endogenous=design.endogenous,
        first_stage=on_instruments("First stage", design.endogenous, first_stage_terms),
        reduced_form=on_instruments("Reduced form", [design.outcome], reduced_form_terms),
        _form=reduced_form,
    )
