"""The course's one figure style."""

import matplotlib as mpl
import pandas as pd
from cycler import cycler

from course_lib.core.palette import COLORS


def use_style() -> None:
    """Style figures and tables. "C0" to "C6" then name the COLORS, in order."""
    mpl.rcParams.update(
        {
            # Narrow figures with large type stay legible when a phone shrinks them.
            "figure.figsize": (6.4, 3.8),
            "figure.dpi": 110,
            "font.size": 11,
            "figure.constrained_layout.use": True,
            "figure.facecolor": "white",  # also behind the labels, for dark themes
            "axes.prop_cycle": cycler(color=list(COLORS.values())),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "axes.titlelocation": "left",
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#EBEBEB",
            "lines.linewidth": 2,
            "legend.frameon": False,
            "legend.fontsize": 10,
            "image.cmap": "cividis",
        }
    )
    pd.set_option("display.precision", 4)
