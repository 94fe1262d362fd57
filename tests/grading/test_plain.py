"""Plain data survives the trip between the processes, and nothing else makes it."""

import datetime
import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from course_tools.grading.execution.plain import NotPlain, decode, encode
from course_tools.grading.execution.runner import run_cells
from course_tools.grading.notebook.assignment import Assignment, Cell
from course_tools.grading.sandbox.limits import Limits
from course_tools.grading.sandbox.processes import Launcher

X = pd.Series([1.0, 2.5, 9.0], name="x")
TABLE = pd.DataFrame({"g": ["a", "b", None], "x": X, "n": [1, 2, 3]})
DAYS = pd.date_range("2020-01-01", periods=3, tz="Europe/London")
FRAMES = {
    "ordinary": TABLE,
    "no rows": TABLE[:0],
    "no columns": TABLE[[]],
    "cut": TABLE.assign(bin=pd.cut(X, 2)).set_index(pd.qcut(X, 2)),
    "intervals": TABLE.set_index(pd.interval_range(0, 3)),
    "mixed": pd.DataFrame({"a": [1, "b", (2.0, None)], "b": pd.Series(list("abc"), dtype=object)}),
    "repeated names": pd.concat([TABLE, TABLE], axis=1).set_axis([0, 0, 1]),
    "two levels": TABLE.groupby(["g", "n"], dropna=False).agg({"x": ["mean", "size"]}),
    "nullable": TABLE.convert_dtypes().assign(b=pd.array([True, None, False])),
    "times": pd.DataFrame(
        {"t": DAYS, "d": DAYS - DAYS[0], "p": pd.period_range("2020", periods=3, freq="Y")}
    ),
}


def trip(value):
    return decode(json.loads(json.dumps(encode(value))))


@pytest.mark.parametrize("name", FRAMES)
def test_tables(name):
    pd.testing.assert_frame_equal(trip(FRAMES[name]), FRAMES[name], check_exact=True)
    for _, column in FRAMES[name].items():
        pd.testing.assert_series_equal(trip(column), column, check_exact=True)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()


@given(
    st.recursive(
        scalars,
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(scalars, inner),
    )
)
def test_python_values(value):
    assert repr(trip(value)) == repr(value)


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays(array):
    np.testing.assert_array_equal(trip(array.T), array.T, strict=True)


def test_other_plain_values():
    values = [np.float32(1), np.str_("a"), np.True_, {1}, range(3), 1j, Fraction(1, 3), pd.NA]
    values += [datetime.date(2020, 1, 2), TABLE["g"].unique(), TABLE.columns, X.array.to_numpy()]
    assert repr(trip(values)) == repr(values)


@pytest.mark.parametrize(
    "value", [object(), [len], iter([]), np.array([object()]), TABLE.groupby("g")]
)
def test_anything_else_is_refused(value):
    with pytest.raises(NotPlain):
        encode(value)


def test_bytes_cannot_pose_as_objects():
    with pytest.raises(NotPlain):
        decode(["array", "|O", ["tuple", 1], True, "AAAAAAAAAAA="])


def test_a_test_sees_what_it_would_see_in_one_kernel():
    answer = """def f(table, array, nested):
    if table is None:
        raise np.linalg.LinAlgError("singular")
    table["new"] = 1
    array[0] = 5
    nested["k"].append(2)
    return table"""
    test = """_table, _array, _inner = pd.DataFrame({"x": [1]}), np.zeros(2), [1]
assert f(_table, _array, nested={"k": _inner}) is _table
assert list(_table) == ["x", "new"] and _array[0] == 5 and _inner == [1, 2]
try:
    f(None, None, None)
except ValueError as _error:
    print(_error, given())"""
    assignment = Assignment([], [])
    assignment.cells = [
        Cell("given", "import numpy as np, pandas as pd", "setup"),
        Cell("given", "def given(): return 'ours'", "f-given"),
        Cell("answer", answer, "f"),
        Cell("scratch", "def given(): return 'theirs'"),
        Cell("test", test, "f-visible"),
    ]
    with Launcher([], Limits(), confined=False) as launcher:
        *_, outcome = run_cells(launcher, assignment, assignment.cells)
    assert (outcome.error, outcome.output) == ("", "singular ours\n")
