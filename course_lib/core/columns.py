"""The one place where a user's DataFrame is checked and tidied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api import types

from course_lib.core import text
from course_lib.core.checks import describe_dropped, require_choice


@dataclass(frozen=True)
class Weights:
    """Positive weights, scaled to average 1."""

    name: str
    values: np.ndarray

    def __str__(self) -> str:
        return (
            f"Weighted by {self.name}: each row counts in proportion to it, so this describes the "
            "population that the rows stand for, and not the average row."
        )


@dataclass(frozen=True)
class Sample:
    """The usable rows, indexed from 0, and how many were left out for each reason."""

    columns: dict[str, pd.Series]
    dropped: dict[str, int]
    kept: np.ndarray  # a mask over the data's rows
    weights: Weights | None = None

    @cached_property
    def rows(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns, copy=False)


def require_frame(data: object) -> None:
    if not isinstance(data, pd.DataFrame):
        raise TypeError(f"The data must be a pandas DataFrame, not {type(data).__name__}.")


def select(
    data: pd.DataFrame,
    numbers: Sequence[str] = (),
    labels: Sequence[str] = (),
    may_be_missing: Sequence[str] = (),
    weights: str | pd.Series | None = None,
    among: np.ndarray | None = None,
) -> Sample:
    """Copy the named columns, and leave out rows that have a missing value in any of them.

    `numbers` become finite floats. `labels` (groups, categories, dates) keep their values.
    Columns that are also listed in `may_be_missing` keep their missing and infinite values.
    A row whose weight is missing or zero is left out too. `among` marks the rows to start from.

    >>> data = pd.DataFrame({"y": [1, None, 3], "g": ["a", "b", "b"]})
    >>> select(data, numbers=["y"], labels=["g"]).dropped
    {'missing y': 1}
    """
    require_frame(data)
    for name in [*numbers, *labels]:
        if not types.is_hashable(name):
            raise TypeError(f"Give the name of one column, not a {type(name).__name__}.")
    columns, dropped, available = {}, {}, data.columns.tolist()
    index, keep = pd.RangeIndex(len(data)), np.ones(len(data), dtype=bool)
    if among is not None:
        keep &= among
    for name in dict.fromkeys([*numbers, *labels]):
        column = _find(data, name, available)
        column.index, column.attrs = index, {}  # this Series is our own, so `data` keeps its index
        columns[name] = column = _as_floats(column) if name in numbers else _as_labels(column)
        if name in may_be_missing:
            continue
        if _has_infinities(column):
            raise ValueError(
                f"Column {name!r} has infinite values. Correct them, or make them NaN."
            )
        missing = pd.isna(column.array) & keep
        if missing.any():
            dropped[f"missing {name}"] = int(missing.sum())
            keep &= ~missing
    if weights is not None:
        weight = _read_weights(data, weights)
        for reason, gone in [("missing", weight.isna()), ("zero", weight == 0)]:
            if count := int((gone.to_numpy() & keep).sum()):
                dropped[f"{reason} {weight.name}"] = count
                keep &= ~gone.to_numpy()
    if not keep.any():
        cause = describe_dropped(dropped) if dropped else "the data have no rows"
        raise ValueError(f"No rows are left to use: {cause}.")

    if not keep.all():
        columns = dict(pd.DataFrame(columns, copy=False)[keep].reset_index(drop=True).items())
    for name, column in columns.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[name] = column.cat.remove_unused_categories()
    if weights is None:
        return Sample(columns, dropped, keep)
    values = weight.to_numpy()[keep]
    return Sample(columns, dropped, keep, Weights(str(weight.name), values / values.mean()))


def as_regressor(column: pd.Series, as_category: bool) -> pd.Series:
    """Return floats, which cannot overflow in x**2, or categories, which will become dummies."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if _holds_numbers(column):  # as categories, whole numbers keep their labels
        return pd.Series(column.tolist()) if as_category else _as_floats(column)
    if not as_category:
        text.require_words(column)
    return column.astype(object).astype("category")


def _read_weights(data: pd.DataFrame, weights: str | pd.Series) -> pd.Series:
    """Read a column's name, or a Series that has a value for each label of the data's index."""
    if isinstance(weights, pd.Series):
        if not weights.index.equals(data.index):
            if not (weights.index.is_unique and data.index.isin(weights.index).all()):
                raise ValueError(
                    "The weights' index does not match the data's, so it is unclear which row "
                    "each belongs to. Add them to the data as a column, and give its name."
                )
            weights = weights.reindex(data.index)
        column = weights.rename(weights.name or "weight")
    elif types.is_hashable(weights):
        column = _find(data, weights, data.columns.tolist())
    else:
        raise TypeError(
            f"Give weights as a column's name or a Series, not {type(weights).__name__}."
        )
    column = _as_floats(column)
    if (wrong := column[(column < 0) | np.isinf(column)]).size:
        raise ValueError(
            f"The weights {column.name!r} have negative or infinite values, such as "
            f"{wrong.iloc[0]:g}. A weight says how much a row counts, so it must be 0 or more."
        )
    return column


def _find(data: pd.DataFrame, name: str, available: list[str]) -> pd.Series:
    if name not in available and name in data.index.names:
        raise ValueError(f"{name!r} is in the index, not a column. Pass data.reset_index().")
    require_choice("column", name, available)
    if available.count(name) > 1:
        raise ValueError(f"Several columns are called {name!r}. Rename or drop all but one.")
    return data[name]


def _holds_numbers(column: pd.Series) -> bool:
    """Is this a column of numbers or booleans, however they are stored?"""
    if column.dtype == object:
        kinds = {"integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty"}
        return types.infer_dtype(column) in kinds
    return types.is_numeric_dtype(column) or types.is_bool_dtype(column)


def _has_infinities(column: pd.Series) -> bool:
    if types.is_float_dtype(column):
        return bool(np.isinf(column.to_numpy(float)).any())
    may_hide_floats = column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype)
    return may_hide_floats and bool(column.isin([np.inf, -np.inf]).any())


def _as_floats(column: pd.Series) -> pd.Series:
    if column.dtype == float:
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if not _holds_numbers(column):
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but it holds text or dates, such as "
            f"{text.example(column)!r}. If they are numbers stored as text, use pd.to_numeric."
        )
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return pd.Series(values, column.index, name=column.name, copy=False)


def _as_labels(column: pd.Series) -> pd.Series:
    if not _holds_numbers(column):
        text.require_one_spelling(column)
    return column.astype(float) if column.dtype == np.float16 else column  # pandas cannot group it
