"""Estimators, simulations, plots and data for the course.

>>> import course_lib as cl
>>> cells = cl.collapse(cl.load("wage"), outcome="lhwage", by="educ")
>>> print(cl.grouped_ols("lhwage ~ educ", cells).params.round(4).to_dict())
{'Intercept': 2.2954, 'educ': 0.0529}
"""

from importlib import import_module
from typing import Any

# The public names, by module. A module loads on first use, so that `import course_lib` never
# waits for matplotlib or PyMC.
_NAMES = {
    "datasets": ["load"],
    "estimate": ["Estimate"],
    "comparison": ["compare_estimates", "tabulate_estimates"],
    "grouped": ["collapse", "grouped_ols"],
    "weights": ["regression_weights"],
    "mundlak_device": ["mundlak"],
    "hierarchies": ["variance_components"],
    "panels.panel": ["Panel"],
    "panels.decompositions": ["bacon", "twfe_weights"],
    "panels.plots": ["plot_bacon", "plot_twfe_weights"],
    "panels.events": ["event_study"],
    "replications": ["monte_carlo"],
    "draws": ["summarise_draws", "plot_draws"],
    "unit_slopes": ["mean_group"],
    "instruments.estimator": ["iv"],
    "bayes": ["bayes"],
    "simulations.confounding": ["simulate_group_confounding"],
    "simulations.staggered": ["simulate_staggered"],
    "simulations.counterexample": ["solve_counterexample", "simulate_sign_flip", "sign_flip_study"],
    "simulations.instruments": ["simulate_iv", "simulate_compliance"],
    "simulations.records": ["simulate_library_records"],
    "simulations.capstone": ["capstone_data"],
    "teaching.style": ["COLORS", "use_style"],
    "teaching.graphs": ["dag"],
    "teaching.sliders": ["slider"],
    "teaching.questions": ["self_check"],
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"course_lib has no {name!r}. It has: {', '.join(sorted(__all__))}.")
    module = import_module(f"{__name__}.{_MODULE_OF[name]}")
    is_subpackage = _MODULE_OF[name] == name
    return module if is_subpackage else getattr(module, name)


def __dir__() -> list[str]:
    return __all__
