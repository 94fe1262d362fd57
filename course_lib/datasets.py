"""The course's data sets. data/README.md gives their origin and licences."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import pandas as pd

from course_lib.core.checks import require_choice

FOLDER = Path(__file__).parent / "data"
NAMES = sorted([path.stem for path in FOLDER.glob("*.csv")] + ["df_het"])


def load(name: str) -> pd.DataFrame:
    """Return a fresh copy of a data set, without using the network.

    >>> import course_lib as cl
    >>> cl.load("wage").shape
    (935, 16)
    """
    require_choice("data set", name, NAMES)
    return _read(name).copy()


@cache
def _read(name: str) -> pd.DataFrame:
    if name == "df_het":  # pyfixest ships it; finding the file spares us a slow import
        path = distribution("pyfixest").locate_file("pyfixest/did/data/df_het.csv")
        return pd.read_csv(str(path))
    return pd.read_csv(FOLDER / f"{name}.csv")
