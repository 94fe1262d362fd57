"""Fill grades into the file that Canvas or Moodle exported, which is what each imports best."""

import re

from course_tools.errors import CourseError
from course_tools.grading.intake.people import pair
from course_tools.grading.intake.sheets import Sheet, as_cell, is_points_row, simplified, to_csv
from course_tools.grading.reports.results import Results


def fill_in(sheet: Sheet, assignments: list[Results], heading: str | None) -> str:
    """Return the sheet with each assignment's totals. A cell with no total is left alone."""
    if not sheet.is_moodle and sheet.headings[:2] != ["student", "id"]:
        raise CourseError(
            "That is neither a Canvas gradebook, whose first columns are Student and ID, nor a "
            "Moodle grading worksheet, whose first is Identifier."
        )
    if len(assignments) > 1 and (sheet.is_moodle or heading):
        names = ", ".join(each.name for each in assignments)
        raise CourseError(f"Name the assignment to fill in. Choose from: {names}.")
    for results in assignments:
        fill_column(sheet, results, heading)
    # Students choose their own names. Numbers, such as a grade of -1, stay as they are.
    rows = [sheet.header, *sheet.rows]
    return to_csv(
        [c if c == "-" or number(c) is not None else as_cell(c) for c in row] for row in rows
    )


def fill_column(sheet: Sheet, results: Results, heading: str | None) -> None:
    name, maximum = results.name, results.maximum
    if sheet.is_moodle:
        column, out_of = moodle_column(sheet, heading)
    else:
        column, out_of = canvas_column(sheet, heading, name, maximum)
    scale = (number(out_of) or maximum) / maximum if maximum else 1
    rescaled = f", scaled from {maximum:g} to {maximum * scale:g} points" if scale != 1 else ""
    print(f"{name} goes in the column {sheet.header[column]!r}{rescaled}.")
    records = [result.record for result in results.rows]
    # Canvas knows its own students by number, so one who has only the same name is someone else.
    pairs = pair(
        sheet.entries,
        records,
        may_match_by_name=lambda j: sheet.is_moodle or not records[j].key.startswith("canvas "),
    )
    for i, j in pairs.items():
        if (total := results.rows[j].total) is not None:
            text = as_cell(round(total * scale, 2))
            sheet.entries[i].cells[column] = text.replace(".", ",") if "," in out_of else text
    found = set(pairs.values())
    lost = [r.record.student for j, r in enumerate(results.rows) if r.scores and j not in found]
    if lost:
        print(f"  Not found in the file, so enter these by hand: {', '.join(lost)}")


def number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", text) else None


def titles(sheet: Sheet) -> list[str]:
    """Return the headings without the number that Canvas adds to each."""
    return [simplified(re.sub(r" \(\d+\)$", "", cell)) for cell in sheet.header]


def named_column(sheet: Sheet, heading: str) -> int:
    for choices in (sheet.headings, titles(sheet)):
        if choices.count(simplified(heading)) == 1:
            return choices.index(simplified(heading))
    raise CourseError(
        f"The file has no single column {heading!r}. Pass --column with one of: "
        f"{', '.join(sheet.header)}."
    )


def moodle_column(sheet: Sheet, heading: str | None) -> tuple[int, str]:
    """Return the column of grades, and the maximum grade, which Moodle puts next to it."""
    constants = {
        column: values[0]
        for column, values in enumerate(zip(*sheet.rows, strict=False))
        if len(set(values)) == 1 and re.fullmatch(r"\d+[.,]\d+", values[0])
    }
    if heading or "grade" in sheet.headings or len(constants) != 1:
        column = named_column(sheet, heading or "Grade")
    else:  # in another language
        column = min(constants) - 1
    if "maximumgrade" in sheet.headings:
        return column, sheet.rows[0][sheet.headings.index("maximumgrade")]
    return column, constants.get(column + 1, "")


def canvas_column(sheet: Sheet, heading: str | None, name: str, maximum: float) -> tuple[int, str]:
    """Return the assignment's column and its points possible, adding a column if it has none."""
    points = next(filter(is_points_row, sheet.rows), None)
    if points is None:
        sheet.rows.insert(0, points := ["Points Possible"] + [""] * (len(sheet.header) - 1))
    # "HW 3: Mundlak" is 03_mundlak's column, but "Bayesian Mundlak" is not.
    title = re.compile(r"(\D*\d+)?" + simplified(name.partition("_")[2]))
    columns = [
        column
        for column, text in enumerate(titles(sheet))
        if title.fullmatch(text) and "read only" not in points[column]
    ]
    if heading or len(columns) > 1:
        columns = [named_column(sheet, heading or name)]
    if columns:
        return columns[0], points[columns[0]]
    print(f"No column is named after {name}, so Canvas will offer to add one. Or pass --column.")
    for row in sheet.rows:
        row[len(sheet.header) :] = [as_cell(maximum) if row is points else ""]
    sheet.header.append(name)
    return len(sheet.header) - 1, as_cell(maximum)
