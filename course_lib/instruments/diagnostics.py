"""Are the instruments strong, do they agree with each other, and do they disagree with OLS?"""

import numpy as np
from scipy import special

from course_lib.core.jackknife import joint_p_value, wald
from course_lib.core.least_squares import LeastSquares, adds_something, least_squares, side_by_side
from course_lib.core.sandwich import sandwich
from course_lib.core.tolerances import NEGLIGIBLE, rounding_error
from course_lib.instruments.design import IVDesign
from course_lib.instruments.errors import Errors
from course_lib.instruments.reduced_form import ReducedForm, is_singular
from course_lib.instruments.stages import Stages, first_stage


def strength(form: ReducedForm) -> dict[str, float]:
    """The first-stage F and Montiel Olea and Pflueger's effective F.

    With several endogenous regressors there is only the first: the smallest of Sanderson and
    Windmeijer's conditional F statistics, each for what the other regressors leave of one.
    """
    n_instruments, n_endogenous = form.coef[:, :-1].shape
    statistics = []
    for j in range(n_endogenous):
        weights = np.eye(n_endogenous + 1)[j]
        if others := [k for k in range(n_endogenous) if k != j]:
            weights[others] = -least_squares(form.coef[:, others], form.coef[:, j]).coef
        coef, cov, noise = form.combine(weights)
        exact = noise <= NEGLIGIBLE**2 * (coef @ coef)  # as when everyone complies
        statistics.append(np.inf if exact else _first_stage_wald(coef, cov, noise))
    result = {"first_stage_f": float(np.min(statistics)) / (n_instruments - n_endogenous + 1)}
    if n_endogenous == 1:
        spread = np.trace(cov) if np.trace(cov) > NEGLIGIBLE * noise else np.nan
        result["effective_f"] = np.inf if exact else float(coef @ coef / spread)
    return result


def overidentification(form: ReducedForm, stages: Stages, errors: Errors) -> dict[str, float]:
    """Sargan's or Hansen's test that the instruments all point to the same effect."""
    n_instruments, n_endogenous = form.coef[:, :-1].shape
    spare = n_instruments - n_endogenous
    if not spare:
        return {}
    residuals = stages.second.residuals
    error_variance = residuals @ residuals / len(residuals)
    if errors.vcov == "iid":
        misfit = form.coef[:, -1] - form.coef[:, :-1] @ stages.second.coef[:n_endogenous]
        name, statistic = "sargan", misfit @ misfit / error_variance
    else:
        name, statistic = "hansen_j", np.nan
        influence = stages.first.row_weights(slice(-n_instruments, None)) * residuals[:, None]
        cov = sandwich(errors.clusters.add_up(influence) if errors.clusters else influence)
        cov = form.rescaled @ cov @ form.rescaled.T
        if form.is_testable and not is_singular(cov, error_variance):
            # J is the misfit of efficient GMM: generalised least squares of the reduced form's
            # coefficients on the first stage's.
            weighted = np.linalg.solve(np.linalg.cholesky(cov), form.coef)
            statistic = (least_squares(weighted[:, :-1], weighted[:, -1]).residuals ** 2).sum()
    return {name: float(statistic), f"{name}_p": float(special.chdtrc(spare, statistic))}


def endogeneity(design: IVDesign, stages: Stages, errors: Errors) -> dict[str, float]:
    """The Wu-Hausman test: do the first-stage residuals belong in the outcome's regression?"""
    residuals = stages.first.residuals[:, :-1]
    # The instruments may fit a regressor, or a sum of regressors, exactly. That leaves no test.
    tested = adds_something(residuals[:, :0], residuals, rounding_error(design.X))
    if not (count := int(tested.sum())):
        return {}

    def regress(rows: IVDesign, first: LeastSquares) -> LeastSquares:
        added = first.residuals[:, :-1][:, tested]
        return rows.regress(side_by_side(added, rows.X, rows.W), rows.y)

    fit, terms = regress(design, stages.first), slice(count)
    cov, df, jackknife = errors.of(fit, terms, design.y, lambda r: regress(r, first_stage(r)))
    f = wald(fit.coef[terms], cov) / count
    p = joint_p_value(fit.coef[terms], jackknife) if jackknife else special.fdtrc(count, df, f)
    return {"wu_hausman_f": f, "wu_hausman_p": float(p)}


def _first_stage_wald(coef: np.ndarray, cov: np.ndarray, error_variance: float) -> float:
    """The Wald statistic for the rescaled instruments, or NaN if there is none."""
    variances, directions = np.linalg.eigh(cov)
    squares, flat = (coef @ directions) ** 2, variances <= NEGLIGIBLE * error_variance
    # A direction with no variance is harmless only if the coefficients are zero along it too.
    if squares[flat].sum() > NEGLIGIBLE * error_variance:
        return np.nan
    return float((squares[~flat] / variances[~flat]).sum())
