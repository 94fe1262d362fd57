"""Causal diagrams, drawn with matplotlib so that nobody has to install Graphviz."""

from collections.abc import Collection, Mapping, Sequence

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from course_lib.core.checks import require_choice
from course_lib.core.palette import COLORS

Edge = tuple[str, str]


def dag(
    nodes: Mapping[str, tuple[float, float]],
    edges: Sequence[Edge],
    *,
    unobserved: Collection[str] = (),
    highlight: Collection[Edge] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw labelled nodes at the given (x, y) positions, and an arrow for each (cause, effect).

    Unobserved nodes and their arrows are dashed. Highlighted arrows are thick and red.
    """
    for name in [*(name for edge in edges for name in edge), *unobserved]:
        require_choice("node", name, nodes)
    ax = ax or plt.subplots(figsize=(5.6, 2.6))[1]
    ax.update_datalim(list(nodes.values()))
    ax.margins(0.25)
    ax.autoscale_view()
    ax.set_axis_off()

    boxes = {}
    for name, (x, y) in nodes.items():
        box = {"boxstyle": "round,pad=0.5", "facecolor": "#E3F0F8", "edgecolor": COLORS["blue"]}
        if name in unobserved:
            box |= {"facecolor": "white", "edgecolor": COLORS["grey"], "linestyle": "--"}
        boxes[name] = ax.text(x, y, name, ha="center", va="center", bbox=box).get_bbox_patch()
    for cause, effect in edges:
        stressed = (cause, effect) in highlight
        arrow = {
            "arrowstyle": "-|>",
            "mutation_scale": 16,
            "color": COLORS["red"] if stressed else "#333333",
            "linewidth": 2.4 if stressed else 1.3,
            "linestyle": "--" if cause in unobserved else "-",
            "patchA": boxes[cause],  # arrows stop at the boxes' edges
            "patchB": boxes[effect],
        }
        ax.annotate("", xy=nodes[effect], xytext=nodes[cause], arrowprops=arrow)
    return ax
