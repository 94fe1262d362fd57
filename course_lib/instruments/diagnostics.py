"""Are the instruments strong, do they agree with each other, and do they disagree with OLS?"""

import numpy as np
from scipy import special

from course_lib.instruments.design import NEGLIGIBLE, IVDesign
from course_lib.instruments.reduced_form import FLAT, ReducedForm, is_singular
from course_lib.linear import least_squares, side_by_side
from course_lib.variance import Variance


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
            names = [str(k) for k in others]
            weights[others] = -least_squares(form.coef[:, others], form.coef[:, j], names).coef
        coef, cov, noise = form.combine(weights)
        exact = noise <= NEGLIGIBLE**2 * (coef @ coef)  # as when everyone complies
        statistics.append(np.inf if exact else _wald(coef, cov, noise))
    result = {"first_stage_f": float(np.min(statistics)) / (n_instruments - n_endogenous + 1)}
    if n_endogenous == 1:
        spread = np.trace(cov) if np.trace(cov) > NEGLIGIBLE * noise else np.nan
        result["effective_f"] = np.inf if exact else float(coef @ coef / spread)
    return result


def overidentification(
    form: ReducedForm, instruments: np.ndarray, residuals: np.ndarray, variance: Variance
) -> dict[str, float]:
    """Sargan's or Hansen's test that the orthonormal instruments all point to the same effect."""
    slopes, moments = form.coef[:, :-1], form.coef[:, -1]
    spare = len(slopes) - slopes.shape[1]
    if not spare:
        return {}
    noise = residuals @ residuals / len(residuals)
    if variance.name == "iid":
        name, statistic = "sargan", moments @ moments / noise
    else:
        name, statistic = "hansen_j", np.nan
        cov = variance.meat(instruments * residuals[:, None])
        if form.is_testable and not is_singular(cov, noise):
            # J is the misfit of efficient GMM, which is least squares on the whitened moments.
            white = np.linalg.solve(np.linalg.cholesky(cov), form.coef)
            names = [str(k) for k in range(slopes.shape[1])]
            statistic = (least_squares(white[:, :-1], white[:, -1], names).residuals ** 2).sum()
    return {name: float(statistic), f"{name}_p": float(special.chdtrc(spare, statistic))}


def endogeneity(
    design: IVDesign,
    explained: np.ndarray,
    unexplained: np.ndarray,
    residuals: np.ndarray,
    variance: Variance,
) -> dict[str, float]:
    """The Wu-Hausman test: do the first-stage residuals belong in the outcome's regression?

    `explained` and `unexplained` are the parts of X that the instruments do and do not predict,
    with the controls partialled out.
    """
    # Test only the combinations of X that the instruments do not fit exactly.
    X = explained + unexplained
    _, lengths, directions = np.linalg.svd(design.shares(slice(design.z.stop, None)))
    tested = directions[lengths > NEGLIGIBLE] / np.linalg.norm(X, axis=0)
    count = len(tested)
    if not count:
        return {}
    augmented = side_by_side(X, unexplained @ tested.T)
    fit = least_squares(augmented, residuals, (design.names[design.x] * 2)[: augmented.shape[1]])
    basis = augmented @ fit.root[:, -count:]
    n_terms = len(design.regressors) + count
    cov = variance.covariance(basis, fit.residuals, n_terms)
    f = _wald(basis.T @ residuals, cov, residuals.var()) / count
    return {"wu_hausman_f": f, "wu_hausman_p": float(special.fdtrc(count, variance.df(n_terms), f))}


def _wald(coef: np.ndarray, cov: np.ndarray, error_variance: float) -> float:
    """The Wald statistic for coefficients on orthonormal columns, or NaN if there is none."""
    variances, directions = np.linalg.eigh(cov)
    squares, flat = (coef @ directions) ** 2, variances <= FLAT * error_variance
    # A direction with no variance is harmless only if the coefficients are zero along it too.
    if squares[flat].sum() > FLAT * error_variance:
        return np.nan
    return float((squares[~flat] / variances[~flat]).sum())
