"""Let a sampler move through a parameter's quantiles, where the peaks have no valley between them.

A sampler walks uphill and down, and cannot cross a deep valley. But a valley holds almost no
probability, so on the scale of quantiles it has almost no width, and one step clears it.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy import integrate, ndimage, special

STEP = 0.02
SCORES = np.arange(-5, 5, STEP)  # the normal scores at which the two scales are tied together
SHARP_BEND = 0.3  # a change in log stretch, from one step to the next, that marks a valley


def by_quantiles(name: str, grid: np.ndarray, log_density: np.ndarray) -> TensorVariable:
    """Return a parameter with a flat prior, which the sampler sees as the normal score `name`.

    `log_density` is a guess at its posterior on a fine grid. The guess affects only how easily
    the sampler moves, and never the posterior itself.
    """
    cdf = integrate.cumulative_trapezoid(np.exp(log_density - log_density.max()), grid, initial=0)
    quantiles = np.interp(special.ndtr(SCORES), cdf / cdf[-1], grid)
    log_stretch = np.log(np.diff(quantiles) / STEP)
    bend = np.pad(np.gradient(log_stretch)[1:-1], 1)
    steepest = ndimage.maximum_filter1d(np.abs(bend), size=3)

    score = pm.Flat(name)
    piece = pt.clip(pt.floor((score - SCORES[0]) / STEP), 0, len(bend) - 1).astype(int)
    tables = quantiles, SCORES, log_stretch, bend, steepest < SHARP_BEND
    start, origin, log_stretch, bend, is_smooth = (pt.as_tensor(table)[piece] for table in tables)
    # The sampler steers by gradients, which should follow the smooth curve behind the straight
    # pieces and ignore a valley's walls. `steer` is zero, so it alters nothing but the gradient.
    held = pt.floor(score * 2.0**50) / 2.0**50  # the score, without a gradient
    steer = (score - held) * is_smooth
    towards_zero = -score * (score - held - steer)  # in a valley, steer as a normal score would
    pm.Potential(f"{name}_jacobian", log_stretch + bend / STEP * steer + towards_zero)
    return start + pt.exp(log_stretch) * (held + steer - origin)
