"""Which groups a regression with group dummies listens to (chapter 2)."""

from collections.abc import Sequence

import pandas as pd

from course_lib.core.checks import as_list
from course_lib.core.columns import select
from course_lib.core.tolerances import ROUNDING


def regression_weights(
    data: pd.DataFrame, outcome: str, treatment: str, by: str | Sequence[str]
) -> pd.DataFrame:
    """Split the treatment coefficient in `outcome ~ treatment + group dummies` by group.

    The result is indexed by group, with these columns:

    - `n`, the number of complete rows;
    - `variance`, the treatment's variance in the group (divisor n);
    - `effect`, the group's own slope: for a 0/1 treatment, its difference in means;
    - `weight`, proportional to n * variance and adding up to 1.

    The coefficient is `(weight * effect).sum()`. Where the treatment does not vary, the weight is
    0 and the effect is NaN. `attrs["dropped"]` counts the rows left out for missing values.

    >>> import pandas as pd
    >>> import course_lib as cl
    >>> data = pd.DataFrame({"g": list("aabbb"), "d": [0, 1, 0, 0, 1], "y": [1, 2, 0, 2, 5]})
    >>> cl.regression_weights(data, outcome="y", treatment="d", by="g").round(3).reset_index()
       g  n  variance  effect  weight
    0  a  2     0.250     1.0   0.429
    1  b  3     0.222     4.0   0.571
    """
    by = as_list(by)
    sample = select(data, numbers=[outcome, treatment], labels=by)
    groups = sample.rows.groupby(by, observed=True)
    d = sample.rows[treatment] - groups[treatment].transform("mean")
    y = sample.rows[outcome] - groups[outcome].transform("mean")
    products = pd.DataFrame({"dd": d * d, "dy": d * y})
    sums = products.groupby([sample.rows[name] for name in by], observed=True).sum()

    highest, lowest = groups[treatment].max(), groups[treatment].min()
    varies = highest - lowest > ROUNDING * highest.abs()
    if not varies.any():
        raise ValueError(
            f"{treatment!r} is constant within every group of {by}, so its effect is not "
            "identified. Use broader groups, in which treated and untreated rows meet."
        )
    spread = sums["dd"].where(varies, 0.0)
    n = groups.size()
    table = pd.DataFrame(
        {
            "n": n,
            "variance": spread / n,
            "effect": sums["dy"] / spread.where(varies),
            "weight": spread / spread.sum(),
        }
    )
    table.attrs = {"dropped": sample.dropped}
    return table
