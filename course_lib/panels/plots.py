"""Pictures of a panel, and of the tables that `bacon` and `twfe_weights` return."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap, to_rgba_array
from matplotlib.patches import Patch

from course_lib.inputs import select
from course_lib.panels.decompositions import KINDS
from course_lib.panels.panel import Panel, as_text
from course_lib.teaching.style import COLORS


def plot_adoption(panel: Panel, ax: Axes | None = None) -> Axes:
    """The picture behind `Panel.plot`."""
    ax = ax or plt.subplots()[1]
    colors = {"Untreated": COLORS["sky"], "Treated": COLORS["red"]}
    image = to_rgba_array(list(colors.values()))[panel.treated.astype(int)]
    image[..., 3] = panel.counts / panel.sizes[:, None]
    ax.pcolormesh(image, edgecolors="white", linewidth=min(1, 30 / max(image.shape)))
    cohorts = [f"{name} ({n:,})" for name, n in zip(panel.cohort_names, panel.sizes, strict=True)]
    _label_cells(ax, cohorts, as_text(panel.periods), room=40)
    ax.set(xlabel=panel.time, ylabel="Cohort (units)")
    handles = [Patch(color=color, label=label) for label, color in colors.items()]
    ax.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def plot_bacon(pairs: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot each comparison's estimate against its weight, with a line at their weighted mean.

    `pairs` comes from `bacon`. Crosses mark the comparisons whose control is already treated.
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
    _label_cells(ax, as_text(table.index), as_text(table.columns), room=30)
    ax.set(xlabel="Period", ylabel="Cohort")
    return ax


def _label_cells(ax: Axes, cohorts: list[str], periods: list[str], room: int) -> None:
    """Label a cohorts x periods grid, with as many periods as fit in `room` characters."""
    across = max(1, room // max(5, *map(len, periods)))
    for axis, labels, most in [(ax.xaxis, periods, across), (ax.yaxis, cohorts, 12)]:
        step = int(np.ceil(len(labels) / most))
        axis.set_ticks(np.arange(0, len(labels), step) + 0.5, labels[::step])
    ax.set_ylim(len(cohorts), 0)
    ax.grid(False)
