"""Read a roster or an LMS gradebook as a spreadsheet saves it, and write CSV files safely."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from course_tools.errors import CourseError
from course_tools.grading.intake.rows import readings

SHEET_BYTES = 20 << 20
# Headings in lower case, without spaces or signs. The first that a row fills in gives its id.
ID_HEADINGS = """studentid id username userid studentnumber idnumber sisloginid sisuserid
    orgdefinedid login email emailaddress""".split()  # noqa: SIM905
NAME_HEADINGS = ["student", "name", "fullname", "studentname"]
PARTICIPANT = re.compile(r"([A-Z]\D{6,}?|[^\x00-\x7f]\D+?) ?(\d+)")  # "Participant 123", translated
GROUP_HEADINGS = ["group", "groupname", "team"]


@dataclass
class Entry:
    """A student's row."""

    label: str
    ids: list[str]
    names: list[str]
    cells: list[str]
    group: str = ""


@dataclass
class Sheet:
    header: list[str]
    rows: list[list[str]]
    entries: list[Entry]
    is_moodle: bool

    @property
    def headings(self) -> list[str]:
        return [simplified(cell) for cell in self.header]

    @cached_property
    def lists_names(self) -> bool:
        """Under blind marking, the second column of Moodle's worksheet is the status."""
        has_grade_third = all(re.fullmatch(r"[\d.,]*", row[2]) for row in self.rows)
        has_maximum_next = len({row[3] for row in self.rows}) == 1 and self.rows[0][3][:1].isdigit()
        return not (has_grade_third and has_maximum_next)


def simplified(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def read_sheet(path: Path) -> Sheet:
    if not path.is_file():
        raise CourseError(f"There is no file {path}.")
    if path.stat().st_size > SHEET_BYTES:
        raise CourseError(f"{path} is larger than {SHEET_BYTES >> 20} MB, so it is not a roster.")
    tables: list[list[list[str]]] = []
    for lines in readings(path):
        rows = [[cell.strip() for cell in row] for row in lines if "".join(row).strip()]
        tables += [rows[start:] for start in range(min(len(rows), 20))]
    tables = [table for table in tables if header_score(table)[0]]
    if not tables:
        raise CourseError(
            f"{path} has no column of student ids. Give it a heading such as student_id, id, "
            "username or email."
        )
    header, *rows = max(tables, key=header_score)
    rows = [row + [""] * (len(header) - len(row)) for row in rows if row != header]
    sheet = Sheet(header, rows, [], is_worksheet([header, *rows]))
    seen: dict[str, Entry] = {}
    for row in rows:
        if any(row[len(header) :]):
            raise CourseError(
                f"In {path}, the row that begins {row[0]!r} has more cells than there are "
                "headings. A name with a comma in it needs quotation marks."
            )
        if entry := read_entry(sheet, row, path):
            if entry.names[:1] in (["Student, Test"], ["Test Student"]):  # Canvas adds them
                continue
            cells = zip(sheet.headings, row, strict=False)
            entry.group = next((cell for heading, cell in cells if heading in GROUP_HEADINGS), "")
            first = seen.setdefault(entry.ids[0], entry)
            if first.names != entry.names:
                raise CourseError(f"{path} gives the id {entry.ids[0]!r} to two students.")
    sheet.entries = list(seen.values())
    if not sheet.entries:
        raise CourseError(f"{path} lists no students.")
    return sheet


def header_score(table: list[list[str]]) -> tuple[bool, int]:
    """Say whether a table's first row could be its header, and how many headings we know."""
    headings = {simplified(cell) for cell in table[0] if not re.search("[,;\t|]", cell)}
    known = headings & {*ID_HEADINGS, *NAME_HEADINGS}
    return bool(known) or is_worksheet(table), len(known)


def is_worksheet(table: list[list[str]]) -> bool:
    """Recognise Moodle's grading worksheet by its first column, since headings are translated."""
    header, *rows = table
    prefixes = {match[1] if (match := PARTICIPANT.fullmatch(row[0])) else None for row in rows}
    wide = len(header) >= 7 and simplified(header[0]) not in ("studentid", "username")
    return (
        len(prefixes) == 1
        and None not in prefixes
        and not PARTICIPANT.fullmatch(header[0])
        and (wide or simplified(header[0]) == "identifier")
    )


def read_entry(sheet: Sheet, row: list[str], path: Path) -> Entry | None:
    # Brightspace puts # before an id, and a spreadsheet may keep its zeros as ="007" or '007.
    bare = [re.sub(r"""^[#']|^="(.*)"$""", r"\1", cell) for cell in row]
    cells = dict(reversed(list(zip(sheet.headings, bare, strict=False))))
    ids = [cells[heading] for heading in ID_HEADINGS if cells.get(heading)]
    names = [cells[heading] for heading in NAME_HEADINGS if cells.get(heading)]
    surname = cells.get("lastname") or cells.get("surname")
    names += [f"{cells['firstname']} {surname}"] if cells.get("firstname") and surname else []
    if sheet.is_moodle and (match := PARTICIPANT.fullmatch(row[0])):
        ids = [each for each in ids if each != row[0]] + [cell for cell in row[1:5] if "@" in cell]
        names = names or ([row[1]] if len(row) >= 7 and sheet.lists_names else [])
        return Entry([*ids, *names, match[2]][0], [f"participant {match[2]}", *ids], names, row)
    if ids and re.fullmatch(r"\d[.,]\d+E\+\d+", ids[0]):
        raise CourseError(
            f"In {path}, a spreadsheet has rounded an id to {ids[0]}. Export the file again, "
            "or format that column as text."
        )
    has_ids = any(heading in cells for heading in ID_HEADINGS)
    if not ids and (not names or is_points_row(row)):
        return None
    if not ids and has_ids:
        raise CourseError(f"In {path}, {names[0]!r} has no id.")
    ids = [re.sub(r"^(\d+)[.,]0+$", r"\1", each) for each in ids or names]
    return Entry(ids[0], ids, names, row)


def is_points_row(row: list[str]) -> bool:
    return simplified(row[0]) == "pointspossible"  # Canvas's second row


def as_cell(value: object) -> str:
    """Format a number, or keep text from being run as a formula.

    >>> [as_cell(value) for value in (2.0, None, "=1+1")]
    ['2', '', "'=1+1"]
    """
    if isinstance(value, str):
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return f"{round(value, 4):.10g}" if isinstance(value, int | float) else ""


def to_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
