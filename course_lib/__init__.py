"""Estimators, simulations, plots and data for the course.

>>> import course_lib as cl
>>> cells = cl.collapse(cl.load("wage"), outcome="lhwage", by="educ")
>>> print(cl.grouped_ols("lhwage ~ educ", cells).params.round(4).to_dict())
{'Intercept': 2.2954, 'educ': 0.0529}
"""

import lazy_loader

# __init__.pyi lists the public names, for editors and for this line. Each module loads on first
# use, so that `import course_lib` never waits for matplotlib or PyMC.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
