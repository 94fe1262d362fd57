"""Plain data as JSON: all that ever passes between a student's code and the tests.

Decoding builds only the types named here, so unlike unpickling it runs nothing of the sender's.
Arrow would be shorter, but fails on `pd.cut` results, mixed columns and repeated column names.

>>> decode(encode({"n": np.int64(3), "ends": (0.5, None)}))
{'n': np.int64(3), 'ends': (0.5, None)}
"""

import base64
import datetime
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

PLAIN_TYPES = (
    "numbers, strings, dates, None, arrays, Series, DataFrames, "
    "and lists, tuples, sets or dicts of them"
)
COLLECTIONS = (list, tuple, set, frozenset)
RAW_KINDS = "biufcmMSU"  # the NumPy types whose bytes hold no pointer


class NotPlain(TypeError):
    """Its argument names the type that cannot be sent."""


def encode(value: Any) -> Any:
    """Return a JSON scalar as it is, and anything else as [kind, *parts]."""
    if isinstance(value, np.generic):  # first, since np.float64 is also a float
        return ["scalar", encode(np.asarray(value))]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    kind, *parts = take_apart(value)
    return [kind, *map(encode, parts)]


def decode(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    kind, *parts = data
    return BUILDERS[kind](*map(decode, parts))


def take_apart(value: Any) -> tuple[Any, ...]:
    """Return the value's kind, then the arguments with which BUILDERS puts it together again."""
    for collection in COLLECTIONS:
        if isinstance(value, collection):
            return collection.__name__, *value
    match value:
        case dict():
            return "dict", *value.items()
        case range():
            return "range", value.start, value.stop, value.step
        case complex() | Fraction() | Decimal():
            return type(value).__name__, str(value)
        case np.ma.MaskedArray():
            return "masked", value.data, np.ma.getmaskarray(value)
        case np.ndarray() if value.dtype.kind in RAW_KINDS:
            raw = base64.b64encode(value.tobytes()).decode()
            return "array", value.dtype.str, value.shape, value.flags.writeable, raw
        case np.ndarray() if value.dtype.kind in "OT":
            return "objects", value.shape, *value.flat
        case pd.DataFrame():
            return "frame", value.index, value.columns, *(values(c) for _, c in value.items())
        case pd.Series():
            return "series", values(value), value.index, value.name
        case pd.RangeIndex():
            return "range_index", value.start, value.stop, value.step, value.name
        case pd.MultiIndex():
            return "multi_index", list(value.levels), list(value.codes), list(value.names)
        case pd.Index():
            return "index", values(value), value.name
        case pd.Categorical():
            return "categorical", value.codes, value.categories, value.ordered
        case pd.arrays.NumpyExtensionArray() if not isinstance(value.dtype, pd.StringDtype):
            return take_apart(value.to_numpy())
        case pd.api.extensions.ExtensionArray():
            return "extension", str(value.dtype), *value.tolist()
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
        case pd.Period():
            return "period", str(value), value.freqstr
        case _ if value is pd.NA or value is pd.NaT:
            return (str(value),)
        case datetime.datetime():
            return "timestamp", value.isoformat()
        case datetime.date():
            return "date", value.isoformat()
        case datetime.timedelta():
            return "timedelta", pd.Timedelta(value).to_timedelta64()
    raise NotPlain(type(value).__name__)


def values(column: pd.Series | pd.Index) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def build_array(dtype: str, shape: tuple[int, ...], writeable: bool, raw: str) -> np.ndarray:
    if np.dtype(dtype).kind not in RAW_KINDS:
        raise NotPlain(dtype)
    array = np.frombuffer(base64.b64decode(raw), dtype).reshape(shape).copy()
    array.flags.writeable = writeable
    return array


def build_series(data: Any, index: pd.Index | None = None, name: Any = None) -> pd.Series:
    return pd.Series(data, index=index, name=name, dtype=data.dtype, copy=True)


def build_frame(index: pd.Index, labels: pd.Index, *columns: Any) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(build_series, columns))), index=range(len(index)))
    frame.index, frame.columns = index, labels
    return frame


BUILDERS: dict[str, Callable[..., Any]] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *pairs: dict(pairs),
    "range": range,
    "complex": complex,
    "Fraction": Fraction,
    "Decimal": Decimal,
    "scalar": lambda array: array[()],
    "array": build_array,
    "masked": lambda data, mask: np.ma.MaskedArray(data, mask),
    "objects": lambda shape, *items: np.fromiter(items, object, len(items)).reshape(shape),
    "frame": build_frame,
    "series": build_series,
    "range_index": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "multi_index": lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    "index": lambda data, name: pd.Index(data, dtype=data.dtype, name=name, tupleize_cols=False),
    "categorical": pd.Categorical.from_codes,
    "extension": lambda dtype, *items: pd.array(list(items), dtype=dtype),
    "interval": pd.Interval,
    "period": pd.Period,
    "<NA>": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "timestamp": pd.Timestamp,
    "date": datetime.date.fromisoformat,
    "timedelta": pd.Timedelta,
}


def overwrite(original: Any, changed: Any) -> Any:
    """Repeat, on a test's own argument, the changes that a student's function made to its copy."""
    if type(original) is not type(changed):
        return changed
    match original:
        case pd.DataFrame() | pd.Series():
            type(original).__init__(original, changed)
        case np.ndarray() if original.flags.writeable and original.size == changed.size:
            original[...] = changed.reshape(original.shape)
        case list():
            kept = map(overwrite, original, changed, strict=False)
            original[:] = [*kept, *changed[len(original) :]]
        case dict():
            merged = {key: overwrite(original.get(key), item) for key, item in changed.items()}
            original.clear()
            original.update(merged)
        case set():
            original.clear()
            original.update(changed)
        case tuple():
            return tuple(map(overwrite, original, changed, strict=False))
        case _:
            return changed
    return original
