"""Warm PyMC's compiler once, for confined students, who can share no cache on disk."""


def warm_up() -> None:
    """Compile a model that answers no question. Half of the cost is the same for any model.

    Do not sample it: that would start threads, which do not survive a fork.
    """
    import bambi  # noqa: F401
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        line = pm.Normal("a") + pm.Normal("b", shape=2)[[0, 1, 1]] * [0.0, 1.0, 2.0]
        pm.Normal("y", line, pm.HalfNormal("sd"), observed=[0.0, 1.0, 2.0])
    nutpie.compile_pymc_model(model)
