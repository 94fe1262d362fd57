"""A picture of the table that `propensity_scores` returns."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from course_lib.core.columns import select
from course_lib.core.palette import COLORS


def plot_overlap(scores: pd.DataFrame) -> Figure:
    """Draw each cohort's propensity scores above the axis, and its controls' below.

    `scores` comes from `propensity_scores`. Look for bars above that have nothing beneath them.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("mpdta"), "lemp", "countyreal", "year", cohort="first.treat",
    ...                  covariates=["lpop"])
    >>> figure = cl.plot_overlap(cl.propensity_scores(panel))
    """
    rows = select(scores, numbers=["score", "weight", "treated"], labels=["cohort"]).rows
    cohorts = rows.groupby("cohort", sort=False)
    figure = plt.figure(figsize=(6.4, 1 + 1.5 * len(cohorts)), layout="constrained")
    axes = figure.subplots(len(cohorts), squeeze=False)[:, 0]
    for ax, (cohort, units) in zip(axes, cohorts, strict=True):
        bins = np.histogram_bin_edges(units["score"], 25)
        for is_treated, sign, color, name in [(1, 1, "red", "Cohort"), (0, -1, "sky", "Controls")]:
            side = units[units["treated"] == is_treated]
            shares = sign * side["weight"] / side["weight"].sum()
            ax.hist(side["score"], bins, weights=shares, color=COLORS[color], label=name)
        ax.axhline(0, color="black", linewidth=1)
        ax.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
        ax.set(title=f"Cohort {cohort}", ylabel="Share")
    ax.set_xlabel("Propensity score")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure
