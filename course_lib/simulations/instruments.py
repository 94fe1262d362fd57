"""Worlds in which an instrument is strong or weak, valid or not, and obeyed or ignored."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from course_lib.core.checks import require_choice, require_count

# The treatment that each type takes when the instrument is 0, and when it is 1.
TYPES = {"complier": (0, 1), "always_taker": (1, 1), "never_taker": (0, 0), "defier": (1, 0)}


def simulate_iv(
    n: int = 500,
    *,
    seed: int,
    effect: float = 1.0,
    strength: float = 0.5,
    endogeneity: float = 0.8,
    direct_effect: float | Sequence[float] = 0.0,
    n_instruments: int = 1,
) -> pd.DataFrame:
    """Draw x = strength (z1 + ... + zL) / sqrt(L) + v and y = effect x + direct_effect z + e.

    The instruments, v and e are standard normal, and `endogeneity` is the correlation of v with
    e. The first-stage F averages about 1 + n strength**2 / L. A `direct_effect`, one for all the
    instruments or one for each, breaks the exclusion restriction. A lone instrument is called z.

    >>> import course_lib as cl
    >>> cl.simulate_iv(seed=1, n_instruments=2).columns.tolist()
    ['y', 'x', 'z1', 'z2']
    """
    if not -1 <= endogeneity <= 1:
        raise ValueError(f"endogeneity is a correlation, from -1 to 1, not {endogeneity}.")
    require_count("n", n)
    require_count("n_instruments", n_instruments)
    if np.size(direct_effect) not in (1, n_instruments):
        raise ValueError(f"Give one direct_effect, or {n_instruments}: one for each instrument.")
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, n_instruments))
    v, noise = rng.normal(size=(2, n))
    error = endogeneity * v + np.sqrt(1 - endogeneity**2) * noise
    x = strength * z.sum(axis=1) / np.sqrt(n_instruments) + v
    y = effect * x + (z * np.asarray(direct_effect)).sum(axis=1) + error
    names = ["z"] if n_instruments == 1 else [f"z{j + 1}" for j in range(n_instruments)]
    data = pd.DataFrame(np.column_stack([y, x, z]), columns=["y", "x", *names])
    data.attrs["truth"] = {"x": effect, "rho": endogeneity}
    return data


def simulate_compliance(
    n: int = 5000, *, seed: int, shares: Mapping[str, float], effects: Mapping[str, float]
) -> pd.DataFrame:
    """Draw an experiment in which a coin z offers a treatment d, and people do as they please.

    `shares` and `effects` give each type's share and treatment effect. The types are complier,
    always_taker, never_taker and defier. Untreated, always-takers score 1 more than compliers
    and never-takers 1 less, so OLS is confounded. The column `type` is never seen in real data.

    >>> import course_lib as cl
    >>> shares, effects = {"complier": 0.5, "never_taker": 0.5}, {"complier": 2, "never_taker": 0}
    >>> cl.simulate_compliance(seed=1, shares=shares, effects=effects).attrs["truth"]
    {'late': 2.0, 'ate': 1.0}
    """
    require_count("n", n)
    for name in shares:
        require_choice("type", name, TYPES)
        require_choice("effect for the type", name, effects)
    share = np.array(list(shares.values()), dtype=float)
    if (share < 0).any() or abs(share.sum() - 1) > 1e-9 or not shares.get("complier"):
        raise ValueError(f"The shares must add up to 1 and include compliers, not {dict(shares)}.")
    effect = np.array([effects[name] for name in shares], dtype=float)
    takes = np.array([TYPES[name] for name in shares])

    rng = np.random.default_rng(seed)
    kind = rng.choice(len(share), size=n, p=share)
    z = rng.integers(0, 2, n)
    d = takes[kind, z]
    y = takes[kind].sum(axis=1) - 1 + effect[kind] * d + rng.normal(size=n)
    data = pd.DataFrame({"y": y, "d": d, "z": z, "type": np.array(list(shares))[kind]})
    data.attrs["truth"] = {"late": float(effects["complier"]), "ate": float(share @ effect)}
    return data
