"""Groups that differ in a way that moves both the regressor and the outcome."""

import numpy as np
import pandas as pd
from scipy.special import expit

from course_lib.core.checks import require_choice, require_count


def simulate_group_confounding(
    n_groups: int = 30,
    n_rows: int = 3000,
    *,
    outcome: str = "bernoulli",
    confounding: float = 1.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate Richard McElreath's example of a group-level confounder, as Forde (2024) sets it.

    Each row joins a group g at random, so sizes differ, and a group may be empty. A group has
    a confounder u ~ N(1.5, 1) and an unrelated trait z ~ N(0, 1). A row has x ~ N(u, 1), and

        index = -2 + x - 0.5 z + confounding * u.

    A "bernoulli" y is 1 with probability logistic(index); a "linear" y is index + N(0, 1).
    The column u is there to check answers with: an analyst would not have it.

    >>> import course_lib as cl
    >>> data = cl.simulate_group_confounding(seed=1)
    >>> list(data), data.attrs["truth"]
    (['g', 'y', 'x', 'z', 'u'], {'Intercept': -2.0, 'x': 1.0, 'z': -0.5, 'u': 1.0})
    """
    require_choice("outcome", outcome, ["bernoulli", "linear"])
    require_count("n_groups", n_groups)
    require_count("n_rows", n_rows)
    truth = {"Intercept": -2.0, "x": 1.0, "z": -0.5, "u": float(confounding)}
    rng = np.random.default_rng(seed)
    g = rng.integers(n_groups, size=n_rows)
    u = rng.normal(1.5, 1, n_groups)[g]
    z = rng.normal(0, 1, n_groups)[g]
    x = rng.normal(u, 1)
    index = truth["Intercept"] + truth["x"] * x + truth["z"] * z + truth["u"] * u
    y = rng.binomial(1, expit(index)) if outcome == "bernoulli" else rng.normal(index, 1)
    data = pd.DataFrame({"g": g, "y": y, "x": x, "z": z, "u": u})
    data.attrs["truth"] = truth
    return data
