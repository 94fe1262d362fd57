"""The library's front door: its names, its data and what importing it costs."""

import pkgutil
import subprocess
import sys

import pytest

import course_lib as cl
from course_lib.datasets import NAMES

ROWS = {
    "ajr": 64,
    "card": 3010,
    "castle": 550,
    "chem97": 31022,
    "df_het": 46500,
    "hsb": 7185,
    "mpdta": 2500,
    "star": 5871,
    "wage": 935,
    "wagepan": 4360,
}


def test_every_data_set_loads_whole():
    assert {name: len(cl.load(name)) for name in NAMES} == ROWS


def test_an_unknown_data_set_lists_the_choices():
    with pytest.raises(ValueError, match="no data set 'wages'. Choose from: ajr, card.* wagepan"):
        cl.load("wages")


@pytest.mark.parametrize("package", [cl, cl.bayes])
def test_no_module_can_shadow_a_public_function(package):
    # Importing course_lib.x sets the attribute x, which would replace a function of that name.
    modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
    assert modules & set(package.__all__) <= {"bayes"}
    assert all(getattr(package, name) is not None for name in package.__all__)


def test_estimators_load_no_plotting_sampling_or_course_tools():
    script = (
        "import sys, course_lib as cl\n"
        "cl.grouped_ols, cl.mundlak, cl.event_study, cl.iv, cl.monte_carlo\n"
        "print({'matplotlib', 'pymc', 'course_tools'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
