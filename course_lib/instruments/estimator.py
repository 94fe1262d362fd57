"""Two-stage least squares and limited-information maximum likelihood."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from course_lib.estimate import Estimate
from course_lib.inputs import require_choice
from course_lib.instruments import diagnostics
from course_lib.instruments.design import IVDesign, make_iv_design
from course_lib.instruments.reduced_form import ReducedForm
from course_lib.instruments.result import IVEstimate
from course_lib.linear import least_squares, side_by_side
from course_lib.variance import Variance


def iv(
    formula: str,
    data: pd.DataFrame,
    method: str = "2sls",
    vcov: str = "HC1",
    cluster: str | None = None,
) -> IVEstimate:
    """Fit "y ~ controls | endogenous ~ instruments" by 2SLS or, with method="liml", by LIML.

    Both solve X'(I - kappa M)(y - X b) = 0, where X holds all the regressors and M takes
    residuals on the instruments and controls. 2SLS has kappa = 1. LIML takes the smallest ratio,
    over b, of the residual sums of squares of y - X b without and with the instruments.

    Errors are "HC1" or "iid", or are clustered by the column `cluster`. The tests and
    `anderson_rubin()` use the same choice. `diagnostics` holds first_stage_f, effective_f,
    wu_hausman_f and, given spare instruments, sargan (iid) or hansen_j, with their p-values.

    >>> import course_lib as cl
    >>> fit = iv("loggdp ~ 1 | risk ~ logmort0", cl.load("ajr"))
    >>> print(fit.params["risk"].round(4), round(fit.diagnostics["first_stage_f"], 1))
    0.9295 16.3
    """
    require_choice("method", method, ["2sls", "liml"])
    require_choice("vcov", vcov, ["HC1", "iid"])
    if cluster is None:
        design = make_iv_design(formula, data)
        return fit_design(design, method, Variance(vcov, len(design.columns)))
    if vcov == "iid":
        raise ValueError("Errors cannot be both iid and clustered. Leave out vcov or cluster.")
    design = make_iv_design(formula, data, labels=[cluster])
    return fit_design(design, method, Variance.clustered(design.sample.columns[cluster]))


def fit_design(design: IVDesign, method: str, variance: Variance) -> IVEstimate:
    """Estimate the coefficients from the design's triangle, then their errors from its rows."""
    columns, triangle, names = design.columns, design.triangle, design.names
    x, z, m = design.x, design.z, design.z.stop
    terms = [names[i] for i in design.regressors]
    kappa = _liml_kappa(design) if method == "liml" else 1.0
    coef, root = _k_class(design, terms, kappa)

    weights = np.zeros(len(names))  # the combination of columns that is y - X b
    weights[design.regressors], weights[-1] = -coef, 1
    residuals = columns @ weights
    fitted = design.in_rows(triangle[:m, design.regressors] @ root)
    cov = root @ variance.covariance(fitted, residuals, len(terms)) @ root.T

    basis = design.in_rows(np.eye(m)[:, z])  # orthonormal instruments, free of the controls
    explained = side_by_side(triangle[:m, x], triangle[:m] @ weights)
    leftovers = side_by_side(columns[:, x], residuals) - design.in_rows(explained)
    slopes, joint_cov = explained[z], variance.covariance(basis, leftovers, m)
    residual_cov = leftovers.T @ leftovers / (len(columns) - m)
    form = ReducedForm(slopes, joint_cov.reshape(slopes.T.shape * 2), residual_cov, variance.df(m))
    tests = diagnostics.strength(form)
    tests |= diagnostics.overidentification(form, basis, residuals, variance)
    tests |= diagnostics.endogeneity(
        design, basis @ slopes[:, :-1], leftovers[:, :-1], residuals, variance
    )
    shared: dict[str, Any] = dict(
        vcov=variance.name, nobs=len(columns), dropped=design.sample.dropped
    )

    def on_instruments(title: str, outcomes: list[str], weights: np.ndarray) -> Estimate:
        """Report weighted sums of the form's regressions, in the instruments' own units."""
        change = np.kron(weights, np.linalg.inv(triangle[z, z]))
        labels = [f"{y} ~ {name}" if outcomes[1:] else name for y in outcomes for name in names[z]]
        params = pd.Series(change @ slopes.T.ravel(), index=labels)
        title = f"{title}: {', '.join(outcomes)} on the instruments"
        return Estimate(
            title=title, params=params, cov=change @ joint_cov @ change.T, df=form.df, **shared
        )

    return IVEstimate(
        title=f"{method.upper()}: {names[-1]}, with {', '.join(names[x])} instrumented",
        params=pd.Series(coef, index=terms),
        cov=cov,
        df=variance.df(len(terms)),
        diagnostics=tests | ({"kappa": kappa} if method == "liml" else {}),
        endogenous=names[x],
        first_stage=on_instruments("First stage", names[x], np.eye(slopes.shape[1])[:-1]),
        reduced_form=on_instruments("Reduced form", names[-1:], np.append(-weights[x], 1)),
        _form=form,
        **shared,
    )


def _k_class(design: IVDesign, terms: list[str], kappa: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients, and a root of the inverse of X'(I - kappa M)X."""
    m = design.z.stop
    X, y = design.triangle[:, design.regressors], design.triangle[:, -1]
    two_stage = least_squares(X[:m], y[:m], terms)  # the first m rows are the fitted values
    # LIML takes away kappa - 1 times the cross-products of the other rows, the residuals.
    leftover = X[m:] @ two_stage.root
    reduced = np.eye(len(terms)) - (kappa - 1) * leftover.T @ leftover
    root = two_stage.root @ np.linalg.inv(np.linalg.cholesky(reduced)).T
    # Solving for the step from 2SLS keeps the digits that columns far from zero would cost.
    step = root @ (X[m:] @ root).T @ (y[m:] - X[m:] @ two_stage.coef)
    return two_stage.coef - (kappa - 1) * step, root


def _liml_kappa(design: IVDesign) -> float:
    """Return 1 / (1 - r), where r is the least partial R-squared of any mix of X and y on Z."""
    both = design.triangle[design.w.stop :, design.x.start :]
    explained = design.triangle[design.z, design.x.start :]
    least = linalg.eigvalsh(explained.T @ explained, both.T @ both)[0]
    return float(1 / (1 - least))
