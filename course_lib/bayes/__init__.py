"""Bayesian models, and a sampler that checks its own work.

Each model function builds a `pm.Model`. `sample` draws from it, or from a Bambi model.
The library's models keep their coefficients in `beta`, along the dimension `term`.
"""

from course_lib.bayes.gaussian import linear
from course_lib.bayes.instrumental import iv
from course_lib.bayes.latent import latent_mundlak
from course_lib.bayes.sampling import ConvergenceError, convergence, sample
from course_lib.bayes.summaries import icc

__all__ = ["ConvergenceError", "convergence", "icc", "iv", "latent_mundlak", "linear", "sample"]
