"""The sampling distributions that a Monte Carlo study finds."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from course_lib.montecarlo.summary import Truth, label_studies


def plot_draws(draws: pd.DataFrame, truth: Truth) -> Figure:
    """Draw each estimator's density, with a panel for each setting and a dashed line at the truth.

    The arguments are those of `summarise_draws`. The axis leaves out the far tails.

    >>> import course_lib as cl
    >>> figure = cl.plot_draws(cl.sign_flip_study([100, 500], reps=500), truth=-0.25)
    """
    table, keys = label_studies(draws, truth)
    keys.remove("estimator")
    panels = list(table.groupby(keys, sort=False, dropna=False)) if keys else [((), table)]
    size = (6.4, 1.6 + 1.1 * len(panels))
    figure = plt.figure(figsize=size, layout="constrained")
    axes = figure.subplots(len(panels), sharex=True, squeeze=False)
    low, middle, high = (
        table.groupby([*keys, "estimator"], dropna=False)["estimate"].quantile(q)
        for q in (0.25, 0.5, 0.75)
    )
    grid = np.linspace((middle - 3 * (high - low)).min(), (middle + 3 * (high - low)).max(), 500)
    colors = {name: f"C{i}" for i, name in enumerate(table["estimator"].unique())}
    legend = {}
    for ax, (setting, panel) in zip(axes.flat, panels, strict=True):
        title = [f"{key} = {value}" for key, value in zip(keys, setting, strict=True)]
        for name, rows in panel.groupby("estimator", sort=False):
            values = rows["estimate"].dropna()
            if len(values) < rows["_reps"].iloc[0]:
                title.append(f"{rows['_reps'].iloc[0] - len(values):,} failed ({name})")
            if values.nunique() > 1:
                # Silverman's bandwidth, from the IQR because wild draws would inflate the SD.
                factor = 0.9 * len(values) ** -0.2 * (stats.iqr(values) / 1.34 / values.std() or 1)
                density = stats.gaussian_kde(values, factor)(grid)
                (legend[name],) = ax.plot(grid, density, color=colors[name])
            elif len(values):
                legend[name] = ax.axvline(values.iloc[0], color=colors[name])
        legend["truth"] = ax.axvline(panel["_truth"].mean(), color="black", ls="--", lw=1)
        ax.set(title=", ".join(title), ylabel="Density", ylim=(0, None))
    ax.set_xlabel("Estimate")
    figure.legend(legend.values(), legend, loc="outside upper center", ncols=4)
    return figure
