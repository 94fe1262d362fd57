"""Colours and labels that the results' own plots share with the course's other figures."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLORS = {
    "blue": "#0072B2",
    "red": "#D55E00",
    "green": "#009E73",
    "orange": "#E69F00",
    "purple": "#CC79A7",
    "sky": "#56B4E9",
    "grey": "#777777",
}


def label_cells(ax: Axes, cohorts: list[str], periods: list[str], room: int) -> None:
    """Label a cohorts x periods grid, with as many periods as fit in `room` characters."""
    across = max(1, room // max(5, *map(len, periods)))
    for axis, labels, most in [(ax.xaxis, periods, across), (ax.yaxis, cohorts, 12)]:
        step = int(np.ceil(len(labels) / most))
        axis.set_ticks(np.arange(0, len(labels), step) + 0.5, labels[::step])
    ax.set_ylim(len(cohorts), 0)
    ax.grid(False)
