"""Several models' estimates, in one figure."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from course_lib.core.checks import as_list
from course_lib.core.tables import tabulate_estimates


def compare_estimates(
    results: Mapping[str, Any],
    terms: str | Sequence[str],
    *,
    truth: float | Mapping[str, float] | None = None,
    alpha: float = 0.05,
) -> Figure:
    """Plot each model's estimate and interval, with a panel for each term.

    `results` is as for `tabulate_estimates`. `truth` is a number, or one for each term, such
    as a simulation's `attrs["truth"]`. It is drawn as a dashed line.

    >>> import course_lib as cl
    >>> hsb = cl.load("hsb")
    >>> fits = {"Mundlak": cl.mundlak("mathach ~ ses", hsb, "school"),
    ...         "Random effects": cl.variance_components("mathach ~ ses", hsb, "school")}
    >>> figure = cl.compare_estimates(fits, "ses")
    """
    terms = as_list(terms)
    table = tabulate_estimates(results, terms, alpha=alpha)
    truths = truth if isinstance(truth, Mapping | pd.Series) else dict.fromkeys(terms, truth)
    size = (6.4, 1.4 + 0.36 * len(results))
    figure, axes = plt.subplots(
        1, len(terms), sharey=True, squeeze=False, figsize=size, layout="constrained"
    )
    positions = np.arange(len(results))
    for term, ax in zip(terms, axes[0], strict=True):
        rows = table.xs(term)
        ax.hlines(positions, rows["conf_low"], rows["conf_high"], color="C0")
        ax.plot(rows["estimate"], positions, "o", color="C0")
        for position in positions[rows["estimate"].notna() & rows["conf_low"].isna()]:
            point = rows["estimate"].iloc[position], position
            ax.annotate("no interval", point, (6, -3), textcoords="offset points", color="dimgrey")
        for position in positions[rows["estimate"].isna()]:
            where = ax.get_yaxis_transform()
            note = ax.text(0.5, position, "not estimated", transform=where, backgroundcolor="white")
            note.set(horizontalalignment="center", verticalalignment="center", color="dimgrey")
        if (true_value := truths.get(term)) is not None:
            ax.axvline(true_value, color="black", linestyle="--", linewidth=1)
        title = str(term) if true_value is None else f"{term} (truth {true_value:.3g})"
        ax.set_title(title.replace("truth -", "truth −"))
    axes[0, 0].set_yticks(positions, list(results))
    axes[0, 0].set_ylim(len(results) - 0.5, -0.5)
    figure.supxlabel(f"Estimate and {100 * (1 - alpha):g}% interval", fontsize="medium")
    return figure
