"""Read the rows of a CSV file or a workbook, as text."""

import csv
import io
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from bs4 import UnicodeDammit

from course_tools.errors import CourseError

WORKBOOK_ROWS = 20_000


def readings(path: Path) -> list[list[list[str]]]:
    """Return the rows that a file might hold: for each of its sheets, or each likely delimiter."""
    data = path.read_bytes()
    try:
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [workbook_rows(sheet, path) for sheet in workbook.worksheets]
        text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        return [
            list(csv.reader(io.StringIO(text, newline=""), delimiter=each, skipinitialspace=True))
            for each in ",;\t|"
        ]
    except zipfile.BadZipFile, KeyError, OSError:
        raise CourseError(f"{path} is not an .xlsx workbook. Save it as CSV or .xlsx.") from None
    except csv.Error as error:
        raise CourseError(f"{path} is not a CSV file: {error}.") from None


def workbook_rows(sheet: Any, path: Path) -> list[list[str]]:
    rows = list(islice(sheet.iter_rows(values_only=True), WORKBOOK_ROWS + 1))
    if len(rows) > WORKBOOK_ROWS and any(rows[-1]):
        raise CourseError(f"{path} has more than {WORKBOOK_ROWS:,} rows, so it is not a roster.")
    return [["" if cell is None else str(cell) for cell in row] for row in rows]
