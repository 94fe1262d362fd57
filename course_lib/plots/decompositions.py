"""Pictures of the tables that `bacon` and `twfe_weights` return."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap

from course_lib.core.columns import select
from course_lib.core.palette import COLORS, label_cells
from course_lib.did.bacon import KINDS
from course_lib.did.calendar import as_text


def plot_bacon(pairs: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot each comparison's estimate against its weight, with a line at their weighted mean.

    `pairs` comes from `bacon`. Crosses mark the comparisons whose control is already treated.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("castle"), "l_homicide", "sid", "year", cohort="effyear")
    >>> ax = cl.plot_bacon(cl.bacon(panel))
    """
    pairs = select(pairs, numbers=["weight", "estimate"], labels=["kind"]).rows
    ax = ax or plt.subplots(layout="constrained")[1]
    for kind, marker, color in zip(KINDS, "o^XP", ["blue", "green", "red", "purple"], strict=True):
        if len(rows := pairs[pairs["kind"] == kind]):
            x, y = rows["weight"], rows["estimate"]
            ax.scatter(x, y, 50, COLORS[color], marker=marker, alpha=0.8, label=kind.capitalize())
    mean = np.average(pairs["estimate"], weights=pairs["weight"])
    ax.axhline(mean, color="black", linewidth=1, label=f"Weighted mean, {mean:.3g}")
    ax.update_datalim([(0, mean)])
    ax.autoscale_view()
    ax.set(xlabel="Weight", ylabel="2×2 estimate")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def plot_twfe_weights(cells: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Colour each treated cell by its weight, and put a minus sign on the negative ones.

    `cells` comes from `twfe_weights`.

    >>> import course_lib as cl
    >>> panel = cl.Panel(cl.load("castle"), "l_homicide", "sid", "year", cohort="effyear")
    >>> ax = cl.plot_twfe_weights(cl.twfe_weights(panel))
    """
    cells = select(cells, numbers=["weight"], labels=["cohort", "time"]).rows
    table = cells.pivot(index="cohort", columns="time", values="weight")
    ax = ax or plt.subplots(layout="constrained")[1]
    colors = LinearSegmentedColormap.from_list("", [COLORS["red"], "#F0F0F0", COLORS["blue"]])
    mesh = ax.pcolormesh(table.to_numpy(), cmap=colors, norm=CenteredNorm())
    ax.figure.colorbar(mesh, ax=ax, label="Weight")
    row, column = np.nonzero(table.to_numpy() < 0)
    dash = min(12, 150 / table.shape[1])
    ax.plot(column + 0.5, row + 0.5, "_", color="black", markersize=dash)
    label_cells(ax, as_text(table.index), as_text(table.columns), room=30)
    ax.set(xlabel="Period", ylabel="Cohort")
    return ax
