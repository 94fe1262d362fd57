"""Check a function's arguments, and word its messages."""

from collections.abc import Iterable, Sequence

import numpy as np
from pandas.api import types


def require_choice(what: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a value that is not among the choices, and list them."""
    choices = list(choices)
    if value not in choices:
        # Quotation marks show up a stray space.
        listed = ", ".join(repr(c) if str(c) != str(c).strip() else str(c) for c in choices)
        raise ValueError(f"There is no {what} {value!r}. Choose from: {listed}.")


def require_count(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but a whole number that is large enough."""
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}.")


def require_alpha(alpha: float) -> None:
    """Refuse a significance level that is not a probability."""
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1 (0.05 gives 95%), not {alpha}.")


def require_groups(name: str, count: int) -> None:
    """Refuse to measure the spread among groups, or clusters, of which there is only one."""
    if count < 2:
        raise ValueError(
            f"{name!r} has only one group, but a variance needs two or more clusters of rows. "
            "Use a finer grouping, or none."
        )


def as_list(columns: str | Sequence[str]) -> list[str]:
    """Let an argument be one column name or several."""
    return list(columns) if types.is_list_like(columns) else [columns]  # type: ignore[list-item]


def list_some(names: Sequence[object], most: int = 12) -> str:
    """Join names for a message, without letting a long list swamp it."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def describe_dropped(dropped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} ({reason})" for reason, count in dropped.items())
