"""The mean-group estimator, which gives every unit's own slope the same weight."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from course_lib.core.design import make_design
from course_lib.core.estimate import Estimate
from course_lib.core.groups import demean, group_sums
from course_lib.core.least_squares import side_by_side
from course_lib.core.tolerances import NEGLIGIBLE, ROUNDING


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MeanGroup(Estimate):
    """An Estimate that also holds the `slopes` that it averaged, one row for each unit.

    >>> import course_lib as cl
    >>> cl.mean_group("lwage ~ union", cl.load("wagepan"), unit="nr").slopes.shape
    (246, 1)
    """

    slopes: pd.DataFrame


def mean_group(formula: str, data: pd.DataFrame, unit: str, trim: float = 0.0) -> MeanGroup:
    """Run OLS, with an intercept, on each unit alone, and average the slopes b_i.

    The estimate is mean(b_i), and its covariance is cov(b_i) / N. Units whose regressors do not
    vary, or vary only together, have no slopes and are left out. `trim` also leaves out that share
    of the rest: those with the smallest det(X'X) after demeaning, whose slopes are the noisiest.
    Either way, the estimand is the average slope *of the units that remain*.

    >>> import pandas as pd
    >>> import course_lib as cl
    >>> data = pd.DataFrame({"id": [1, 1, 2, 2], "x": [0, 1, 0, 9], "y": [0, 3, 0, 9]})
    >>> cl.mean_group("y ~ x", data, unit="id").params.round(6).to_dict()
    {'x': 2.0}
    """
    if not 0 <= trim < 1:
        raise ValueError(f"trim is a share of the units, such as 0.1, not {trim}.")
    design = make_design(formula, data, labels=[unit])
    if design.terms[0] != "Intercept" or len(design.terms) < 2:
        raise ValueError("Each unit needs an intercept and a slope. Write the formula as 'y ~ x'.")
    terms = design.terms[1:]
    codes, units = pd.factorize(design.sample.columns[unit], sort=True)
    counts = np.bincount(codes)
    means, gaps = demean(side_by_side(design.X[:, 1:], design.y), codes)
    products = np.stack([group_sums(gaps * x[:, None], codes) for x in gaps.T[:-1]], axis=1)
    xx, xy = products[:, :, :-1], products[:, :, -1]  # each unit's X'X and X'y

    # A unit has slopes if each regressor varies in it, and they are not perfectly correlated.
    scale = np.sqrt(np.diagonal(xx, axis1=1, axis2=2))
    varies = scale > ROUNDING * np.abs(means[:, :-1]) * np.sqrt(counts)[:, None]
    scale = np.where(varies, scale, 1)
    correlations = xx / (scale[:, :, None] * scale[:, None, :])
    movers = varies.all(axis=1) & (np.linalg.eigvalsh(correlations)[:, 0] > ROUNDING)
    kept = movers.copy()
    if trim and movers.any():
        movement = np.linalg.slogdet(xx[movers]).logabsdet
        cut = np.sort(movement)[min(int(trim * len(movement) + NEGLIGIBLE), len(movement) - 1)]
        kept[movers] = movement > cut - NEGLIGIBLE  # units that tie at the cut all stay
    if kept.sum() < 2:
        raise ValueError(
            f"The slopes of {', '.join(terms)} can be estimated in {kept.sum()} unit(s) of "
            f"{unit!r}, and two or more are needed. Use fewer regressors, each of which varies "
            "within units, or trim less."
        )
    slopes = np.linalg.solve(correlations[kept], (xy / scale)[kept, :, None])[..., 0] / scale[kept]
    table = pd.DataFrame(slopes, units[kept].rename(unit), terms)
    left_out = {"no slope within the unit": ~movers, "trimmed": movers & ~kept}
    dropped = {why: int(counts[which].sum()) for why, which in left_out.items() if which.any()}
    return MeanGroup(
        title=f"Mean group: {formula}",
        params=table.mean(),
        cov=table.cov().to_numpy() / len(table),
        vcov=f"spread of the slopes across {unit}",
        nobs=int(counts[kept].sum()),
        df=len(table) - 1,
        dropped=design.sample.dropped | dropped,
        diagnostics={"units": len(units), "units_used": len(table)},
        remarks=[f"The average is over {len(table):,} of {len(units):,} units."],
        slopes=table,
    )
