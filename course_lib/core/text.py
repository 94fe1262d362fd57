"""Catch text that would silently be read as something that its author did not mean."""

import pandas as pd
from pandas.api import types

from course_lib.core.checks import list_some

NUMBER_MARKS = r"[\s,%$£€¥₹−]"  # what a spreadsheet adds to a number, as in "£1,200"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_FORMS = [
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:[ t].*)?",  # 2020-03-01, 1/3/20, perhaps with a time
    r"(?:19|20)\d\d(?:[-/]|[- ]?[qmw])\d\d?",  # 2020-03, 2020Q1, 2020m3
    r"(?:q\d[-/ ]?|\d\d?[-/])(?:19|20)\d\d",  # Q1 2020, 03/2020
    rf"(?:\d\d?[-/ ]?)?{MONTH}[-/ ]?(?:\d\d?,? )?\d{{2,4}}",  # 01mar2020, March 1, 2020
]


def require_words(column: pd.Series) -> None:
    """Refuse to turn dates, or numbers stored as text, into a dummy for each value."""
    values = column.drop_duplicates().astype(object)
    written = values.astype(str).str.strip().str.lower()
    if types.infer_dtype(values) in ("date", "datetime", "timedelta", "period") or (
        written.str.fullmatch("|".join(DATE_FORMS)).any()
    ):
        kind, remedy = "dates", "Turn them into numbers, such as years since the first"
    elif pd.to_numeric(values.replace(NUMBER_MARKS, "", regex=True), errors="coerce").notna().any():
        kind, remedy = "numbers stored as text", "Convert it with pd.to_numeric"
    else:
        return
    raise ValueError(
        f"Column {column.name!r} holds {kind}, such as {example(column)!r}. {remedy}, or write "
        f"C({column.name}) if you want a dummy for each value."
    )


def require_one_spelling(column: pd.Series) -> None:
    """Refuse labels that would count as two groups but look like one: "Leeds" and "leeds "."""
    labels = pd.Series(column.unique()).dropna().astype(object)
    kind = types.infer_dtype(labels)
    if kind.startswith("mixed"):
        as_numbers = pd.to_numeric(labels, errors="coerce").dropna()
        if len(twice := as_numbers[as_numbers.duplicated()]):
            raise ValueError(
                f"Column {column.name!r} holds {twice.iloc[0]:g} both as a number and as text. "
                "Make its labels all one kind, with pd.to_numeric or .astype(str)."
            )
    elif kind != "string":
        return
    # NFKC gives é one spelling, and makes a non-breaking space an ordinary one.
    plain = labels.astype(str).str.normalize("NFKC").str.lower().str.strip()
    plain = plain.str.replace(r"\s+", " ", regex=True)
    if not plain.is_unique:
        alike = labels[plain.duplicated(keep=False)].groupby(plain)
        sets = [" and ".join(map(repr, spellings)) for _, spellings in alike]
        raise ValueError(
            f"Column {column.name!r} has labels that differ only in case, spacing or encoding: "
            f"{list_some(sets, 5)}. If they mean the same, give them one spelling, as "
            ".str.strip().str.lower() does. If they really differ, number them with pd.factorize."
        )


def example(column: pd.Series) -> object:
    """Pick a value to show, and if possible one that pd.to_numeric could not read."""
    values = column.dropna().drop_duplicates().astype(object)
    unreadable = values[pd.to_numeric(values, errors="coerce").isna()]
    return next(iter(unreadable if len(unreadable) else values), None)
