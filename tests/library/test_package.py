"""The library's front door: its names, its data and what importing it costs."""

import ast
import pkgutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import course_lib as cl
from course_lib.datasets import NAMES

ROWS = {
    "ajr": 64,
    "branching": 12538,
    "card": 3010,
    "fastfood": 820,
    "jtrain": 471,
    "medicaid": 552,
    "prop99": 1209,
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
    with pytest.raises(
        ValueError, match="no data set 'wages'. Choose from: ajr, branching.* wagepan"
    ):
        cl.load("wages")


def test_no_module_can_shadow_a_public_function():
    # Importing course_lib.x sets the attribute x, which would replace a function of that name.
    for package in [cl, cl.bayes]:
        modules = {module.name for module in pkgutil.iter_modules(package.__path__)}
        assert modules & set(package.__all__) <= {"bayes"}
        assert all(getattr(package, name) is not None for name in package.__all__)


def test_a_type_checker_sees_the_public_names():
    script = "import course_lib as cl\nreveal_type(cl.mundlak('y ~ x', cl.load('wage'), 'g'))"
    options = [
        "--config-file=",
        "--ignore-missing-imports",
        "--follow-imports=silent",
        "-c",
        script,
    ]
    shown = subprocess.run([sys.executable, "-m", "mypy", *options], capture_output=True, text=True)
    assert "course_lib.core.estimate.Estimate" in shown.stdout


def test_imports_point_one_way():
    root, imports = Path(cl.__file__).parent, {}
    for path in root.rglob("*.py"):
        found = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("course_lib"):
                found |= {node.module, *(f"{node.module}.{name.name}" for name in node.names)}
        imports[".".join(path.relative_to(root.parent).with_suffix("").parts)] = found
    TopologicalSorter(imports).prepare()  # raises on a cycle
    for module, found in imports.items():
        package, used = module.split(".")[1], {name.split(".")[1] for name in found}
        assert package != "core" or used <= {"core"}
        assert package == "plots" or "plots" not in used


def test_estimators_load_no_plotting_sampling_or_course_tools():
    script = (
        "import sys, course_lib as cl\n"
        "cl.grouped_ols, cl.mundlak, cl.event_study, cl.iv, cl.monte_carlo\n"
        "print({'matplotlib', 'pymc', 'course_tools'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
