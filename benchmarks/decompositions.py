"""`bacon` against diff-diff and `twfe_weights` against pyfixest, from DataFrame to table."""

from functools import partial

import numpy as np
import pandas as pd
import pyfixest as pf
from diff_diff import BaconDecomposition

import course_lib as cl
from benchmarks.timing import compare


def ours(data: pd.DataFrame) -> pd.DataFrame:
    return cl.bacon(cl.Panel(data, "y", "unit", "year", cohort="cohort"))


def peer(data: pd.DataFrame) -> pd.DataFrame:
    return BaconDecomposition().fit(data, "y", "unit", "year", "cohort").to_dataframe()


def our_weights(data: pd.DataFrame) -> pd.Series:
    return cl.twfe_weights(cl.Panel(data, "y", "unit", "year", cohort="cohort"))["weight"]


def peer_weights(data: pd.DataFrame) -> pd.Series:
    """diff-diff has these weights too, but this way is far quicker."""
    data = data.assign(d=((data["cohort"] > 0) & (data["year"] >= data["cohort"])) * 1.0)
    data["r"] = pf.feols("d ~ 1 | unit + year", data, fixef_rm="none").resid()
    sums = data[data["d"] == 1].groupby(["cohort", "year"])["r"].sum()
    return sums / sums.sum()


def main() -> None:
    many_cohorts = cl.simulate_staggered(1000, cohorts=range(1990, 2005), never_share=0.25)
    panels = {
        "df_het": cl.load("df_het").rename(columns={"dep_var": "y", "g": "cohort"}),
        "4 cohorts": cl.simulate_staggered(33_334, never_share=0.2),
        "15 cohorts, shuffled": many_cohorts.sample(frac=1, random_state=0),
    }
    for name, data in panels.items():
        data = data[["y", "unit", "year", "cohort"]].fillna(0).astype({"cohort": int})
        data.attrs = {}  # pandas copies these at every step, which would slow the peer
        mine, theirs = (f(data).sort_values("estimate") for f in (ours, peer))
        columns = ["weight", "estimate"]
        np.testing.assert_allclose(mine[columns], theirs[columns], rtol=1e-6)
        job = f"Bacon, {name}, {len(data):,} rows"
        compare(job, partial(ours, data), "diff-diff", partial(peer, data))
        np.testing.assert_allclose(our_weights(data), peer_weights(data), atol=1e-8)
        job = f"twfe_weights, {name}, {len(data):,} rows"
        compare(job, partial(our_weights, data), "pyfixest", partial(peer_weights, data))


if __name__ == "__main__":
    main()
