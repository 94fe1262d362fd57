"""A two-period panel in which pooled OLS finds the average effect and fixed effects reverses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import optimize, special

from course_lib.core.checks import require_count
from course_lib.core.sandwich import small_sample_factor
from course_lib.montecarlo.runner import monte_carlo

type Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
UNITS_PER_BATCH = 16_000  # small enough for a batch to stay in the processor's cache


class Regressor(NamedTuple):
    """The normal distribution of (x1, x2) for one type of unit."""

    mean1: float
    mean2: float
    sd1: float
    sd2: float
    rho: float

    def moments(self) -> Arrays:
        """E[x] and E[x²] in each period, and E[(x2 - x1)²]."""
        mean = np.array([self.mean1, self.mean2])
        square = mean**2 + np.array([self.sd1, self.sd2]) ** 2
        product = self.mean1 * self.mean2 + self.rho * self.sd1 * self.sd2
        return mean, square, square.sum() - 2 * product


@dataclass(frozen=True)
class Counterexample:
    """y = α + (effect + α) x + ε, where α is +1 or -1 by a fair coin and ε is standard normal."""

    plus: Regressor
    minus: Regressor
    effect: float = -0.25

    def pooled_conditions(self) -> np.ndarray:
        """E[x (α + α x)] in each period. Pooled OLS is consistent if they add up to zero."""
        (mean_p, square_p, _), (mean_m, square_m, _) = self.plus.moments(), self.minus.moments()
        return (mean_p + square_p - mean_m - square_m) / 2

    def limits(self) -> dict[str, float]:
        """The probability limits of pooled OLS, without an intercept, and of fixed effects."""
        (_, square_p, move_p), (_, square_m, move_m) = self.plus.moments(), self.minus.moments()
        pooled_bias = self.pooled_conditions().sum() / ((square_p + square_m).sum() / 2)
        return {
            "pooled": float(self.effect + pooled_bias),
            "fixed_effects": float(self.effect + (move_p - move_m) / (move_p + move_m)),
        }

    def draw(self, seed: int, reps: int, n_units: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw `reps` panels at once. x and y have the shape (2 periods, reps, n_units)."""
        return self._draw(seed, reps, n_units)[:2]

    def _draw(self, seed: int, reps: int, n_units: int) -> Arrays:
        require_count("n_units", n_units, least=2)
        rng = np.random.Generator(np.random.SFC64(seed))  # NumPy's fastest generator
        kind = rng.integers(2, size=(reps, n_units))
        x, y = rng.standard_normal((2, 2, reps, n_units))  # both begin as pure noise
        mean1, mean2, sd1, sd2, rho = np.array([self.minus, self.plus], dtype=float).T
        x[1] *= (sd2 * np.sqrt(1 - rho**2)).take(kind)
        x[1] += mean2.take(kind) + (sd2 * rho).take(kind) * x[0]
        x[0] *= sd1.take(kind)
        x[0] += mean1.take(kind)
        alpha = 2.0 * kind - 1
        slope = self.effect + alpha
        y += alpha
        y += slope * x
        return x, y, slope


def solve_counterexample(fe_limit: float = 0.36) -> Counterexample:
    """Find a world where the average effect and pooled OLS are -0.25, and FE tends to `fe_limit`.

    Three conditions cannot settle ten parameters, so seven are fixed. The solver chooses the
    standard deviations and the correlation of x for the units with α = -1.

    >>> import course_lib as cl
    >>> {name: round(limit, 6) for name, limit in cl.solve_counterexample().limits().items()}
    {'pooled': -0.25, 'fixed_effects': 0.36}
    """

    def world(free: np.ndarray) -> Counterexample:
        return Counterexample(Regressor(2, 4, 4, 3, 0), Regressor(3, 3, *map(float, free)))

    def conditions(free: np.ndarray) -> list[float]:
        return [*world(free).pooled_conditions(), world(free).limits()["fixed_effects"] - fe_limit]

    bounds = ([0, 0, -1], [np.inf, np.inf, 1])
    solution = optimize.least_squares(conditions, [3, 3, 0], bounds=bounds, gtol=1e-14).x
    if np.abs(conditions(solution)).max() > 1e-9:  # a solver's best try need not be a solution
        raise ValueError(f"No correlation gives a limit of {fe_limit}. Choose from -0.54 to 0.68.")
    return world(solution)


def simulate_sign_flip(n_units: int = 500, seed: int = 0, fe_limit: float = 0.36) -> pd.DataFrame:
    """Draw one panel: unit, period, x, y, and the true_slope that no real survey would show."""
    world = solve_counterexample(fe_limit)
    x, y, slope = world._draw(seed, 1, n_units)
    rows = pd.MultiIndex.from_product([range(n_units), [1, 2]], names=["unit", "period"])
    columns = {"x": x.T.ravel(), "y": y.T.ravel(), "true_slope": slope.repeat(2)}
    data = pd.DataFrame(columns, rows).reset_index()
    data.attrs["truth"] = {"average_effect": world.effect, **world.limits()}
    return data


def sign_flip_study(
    n_units: int | Sequence[int] = 500,
    reps: int = 2000,
    seed: int = 0,
    n_jobs: int = 1,
    *,
    fe_limit: float = 0.36,
    progress: bool = False,
) -> pd.DataFrame:
    """Apply pooled OLS (no intercept) and fixed effects to `reps` panels of each size.

    Returns the draws of `monte_carlo`. The 95% intervals cluster by unit, as pyfixest's CRV1 does.

    >>> import course_lib as cl
    >>> cl.sign_flip_study(reps=2000).groupby("estimator")["estimate"].mean().round(2).to_dict()
    {'fixed_effects': 0.36, 'pooled': -0.25}
    """
    world, sizes = solve_counterexample(fe_limit), np.ravel(n_units).tolist()
    for size in sizes:
        require_count("n_units", size, least=2)
    draws = monte_carlo(
        world.draw,
        {"pooled": _pooled, "fixed_effects": _fixed_effects},
        reps=reps,
        seed=seed,
        vary={"n_units": sizes},
        term="x",
        batch_size=max(1, UNITS_PER_BATCH // max(sizes, default=1)),
        n_jobs=n_jobs,
        progress=progress,
    )
    draws.attrs["truth"] = {"average_effect": world.effect, **world.limits()}
    return draws


def _pooled(panels: tuple[np.ndarray, np.ndarray]) -> Arrays:
    x, y = panels
    return _clustered_slope(x[0] ** 2 + x[1] ** 2, x[0] * y[0] + x[1] * y[1], n_terms=1)


def _fixed_effects(panels: tuple[np.ndarray, np.ndarray]) -> Arrays:
    x, y = panels
    change = x[1] - x[0]  # with two periods, demeaning and differencing give the same slope
    return _clustered_slope(change**2, change * (y[1] - y[0]), n_terms=2)


def _clustered_slope(xx: np.ndarray, xy: np.ndarray, n_terms: int) -> Arrays:
    """Each replication's slope and interval, from its units' sums of x² and of xy."""
    units, total = xx.shape[1], xx.sum(axis=1)
    slope = xy.sum(axis=1) / total
    scores = xy - slope[:, None] * xx
    correction = small_sample_factor(2 * units, n_terms, n_clusters=units)
    error = np.sqrt(correction * np.vecdot(scores, scores)) / total
    margin = special.stdtrit(units - 1, 0.975) * error
    return slope, slope - margin, slope + margin
