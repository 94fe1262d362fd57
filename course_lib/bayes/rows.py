"""Cross-validation and predictions for a model whose likelihood does not read the rows."""

import numpy as np
import pymc as pm
from xarray import Dataset, DataTree

from course_lib.core.design import Design


class SummaryModel(pm.Model):
    """A normal model of group summaries, which keeps its rows aside for the jobs that need them.

    Each job stores a number for every row and draw, so thin a large fit first, with
    `fit.isel(draw=slice(None, None, 4))`.
    """

    design: Design
    group_of_row: dict[str, np.ndarray]  # for each variable that holds group effects

    def compute_log_likelihood(self, fit: DataTree) -> None:
        """Add each row's log-likelihood to `fit`, for `az.loo` and `az.compare`."""
        mean, sigma = self._normal(fit)
        z = (self.design.y - mean) / sigma
        self._store(fit, "log_likelihood", -(z**2) / 2 - np.log(sigma * np.sqrt(2 * np.pi)))

    def predict(self, fit: DataTree, *, seed: int) -> None:
        """Add a new outcome for each row and draw to `fit`, for predictive checks."""
        outcomes = np.random.default_rng(seed).normal(*self._normal(fit))
        self._store(fit, "posterior_predictive", outcomes)

    def _normal(self, fit: DataTree) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each row's outcome, in each draw."""
        posterior = fit["posterior"].dataset
        if tuple(posterior["term"].values) != self.coords["term"]:
            raise ValueError("These draws come from another model, with other terms.")
        mean = posterior["beta"].sel(term=self.design.terms).values @ self.design.X.T
        for name, groups in self.group_of_row.items():
            mean += posterior[name].values[..., groups]
        return mean, posterior["sigma"].values[..., None]

    def _store(self, fit: DataTree, group: str, values: np.ndarray) -> None:
        name, rows = self.design.outcome, {"row": np.arange(len(self.design.y))}
        coords = {dim: fit["posterior"][dim].to_numpy() for dim in ("chain", "draw")} | rows
        fit[group] = Dataset({name: (list(coords), values)}, coords)
        fit["observed_data"] = Dataset({name: ("row", self.design.y)}, rows)
