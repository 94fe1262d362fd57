"""Fill grades into the file that Canvas or Moodle exported, which is what each imports best."""

import re
from dataclasses import dataclass

from course_tools.errors import CourseError
from course_tools.grading.intake.people import pair
from course_tools.grading.intake.sheets import Sheet, as_cell, to_csv
from course_tools.grading.reports.columns import canvas_column, moodle_column, number
from course_tools.grading.reports.results import Results

CANVAS_STARTS = (["student", "id"], ["lastname", "firstname"])


@dataclass(frozen=True)
class Filling:
    heading: str | None = None  # of the column that takes the grades
    out_of: float | None = None  # in place of the file's own maximum
    overwrite: bool = False  # even grades that were entered in the LMS


def fill_in(sheet: Sheet, assignments: list[Results], how: Filling) -> str:
    """Return the sheet with each assignment's totals. A cell with no total is left alone."""
    if not sheet.is_moodle and sheet.headings[:2] not in CANVAS_STARTS:
        raise CourseError(
            "That is neither a Canvas gradebook, whose first columns are Student and ID, nor a "
            "Moodle grading worksheet, whose first is Identifier."
        )
    if len(assignments) > 1 and (sheet.is_moodle or how.heading or how.out_of):
        names = ", ".join(each.name for each in assignments)
        raise CourseError(f"Name the assignment to fill in. Choose from: {names}.")
    for results in assignments:
        fill_column(sheet, results, how)
    # Students choose their own names. Numbers, such as a grade of -1, stay as they are.
    rows = [sheet.header, *sheet.rows]
    return to_csv(
        [c if c == "-" or number(c) is not None else as_cell(c) for c in row] for row in rows
    )


def fill_column(sheet: Sheet, results: Results, how: Filling) -> None:
    name, maximum = results.name, results.maximum
    if sheet.is_moodle:
        column, stated = moodle_column(sheet, how.heading)
    else:
        column, stated = canvas_column(sheet, how.heading, results)
    out_of = how.out_of or read_maximum(stated) or maximum
    rescaled = f", scaled from {maximum:g} to {out_of:g} points" if out_of != maximum else ""
    print(f"{name} goes in the column {sheet.header[column]!r}{rescaled}.")
    records = [result.record for result in results.rows]
    # Canvas knows its own students by number, so one who has only the same name is someone else.
    pairs = pair(
        sheet.entries,
        records,
        may_match_by_name=lambda j: sheet.is_moodle or not records[j].key.startswith("canvas "),
    )
    decimal = "," if re.search(r",\d*$", stated) else "."
    for i, j in pairs.items():
        if (total := results.rows[j].total) is None:
            continue
        record, cells = records[j], sheet.entries[i].cells
        old, new = cells[column], round(total * out_of / (maximum or 1), 2)
        if old not in ("", "-") and number(old) != new:
            is_ours = number(old) in record.exported
            if old.upper() == "EX" or not (is_ours or how.overwrite):
                advice = "excused" if old.upper() == "EX" else "--overwrite would replace it"
                print(
                    f"  Kept the LMS's {old} for {record.student}, who has {new:g} here ({advice})."
                )
                continue
            print(f"  Changed {record.student} from {old} to {new:g}.")
        cells[column] = as_cell(new).replace(".", decimal)
        if new not in record.exported:
            record.exported.append(new)
            results.folder.save_record(record, name)
    found = set(pairs.values())
    lost = [r.record.student for j, r in enumerate(results.rows) if r.scores and j not in found]
    if lost:
        print(f"  Not found in the file, so enter these by hand: {', '.join(lost)}")


def read_maximum(text: str) -> float | None:
    """Return None if the file states none. 1,000 may be a thousand, or one with three decimals."""
    if text and (not number(text) or re.fullmatch(r"\d{1,3}[.,]\d{3}", text)):
        raise CourseError(f"The file's maximum grade, {text!r}, is unclear. Give it with --out-of.")
    return number(text)
