"""When a number is too small to be anything but rounding error.

A float carries about 16 digits, and a long calculation loses a few of them.
"""

import numpy as np

ROUNDING = 1e-12  # a difference this small, next to the values themselves, is no difference
NEGLIGIBLE = 1e-9  # a part this small, next to the whole, is no part


def rounding_error(columns: np.ndarray) -> np.ndarray:
    """For each column, the spread that rounding alone could leave once it is fully explained."""
    highest, lowest = columns.max(axis=0), columns.min(axis=0)
    return NEGLIGIBLE * (highest - lowest) + ROUNDING * np.maximum(highest, -lowest)


def typical_size(columns: np.ndarray) -> np.ndarray:
    """The root mean square of each column, to compare with its `rounding_error`."""
    return np.sqrt(np.vecdot(columns.T, columns.T) / len(columns))
