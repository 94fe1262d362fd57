"""Find an assignment's column in Canvas's or Moodle's file, and what it is out of."""

import re

from course_tools.errors import CourseError
from course_tools.grading.intake.sheets import Sheet, as_cell, is_points_row, simplified
from course_tools.grading.reports.results import Results

OTHER_WORK = re.compile(r"\D*(quiz|exam|test|midterm|reading|discussion)\d|$")


def number(text: str) -> float | None:
    """Read a number in any country's style. The last point or comma is the decimal one.

    >>> [number(text) for text in ("9,5", "1,000.00", "1.000,00", "1 000", "EX")]
    [9.5, 1000.0, 1000.0, 1000.0, None]
    """
    match = re.fullmatch(r"(-?\d+(?:[.,'\s]\d{3})*?)(?:[.,](\d+))?", text)
    return float(f"{re.sub(r'[^-\d]', '', match[1])}.{match[2] or 0}") if match else None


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
        if len(set(values)) == 1 and number(values[0])
    }
    if "scale" in sheet.headings or not constants:
        raise CourseError(
            "This worksheet has no maximum grade, so its assignment uses a scale, and Moodle would "
            "skip numbers. Set its grade type to Point, and download the worksheet again."
        )
    if heading or "grade" in sheet.headings:
        column = named_column(sheet, heading or "Grade")
    else:  # in another language
        column = max(constants) - 1
    if "maximumgrade" in sheet.headings:
        return column, sheet.rows[0][sheet.headings.index("maximumgrade")]
    return column, constants.get(column + 1, "unknown")


def canvas_column(sheet: Sheet, heading: str | None, results: Results) -> tuple[int, str]:
    """Return the assignment's column and its points possible, adding a column if it has none."""
    name, maximum = results.name, as_cell(results.maximum)
    points = next(filter(is_points_row, sheet.rows), None)
    if points is None:
        sheet.rows.insert(0, points := ["Points Possible"] + [""] * (len(sheet.header) - 1))
    # "HW 3: Mundlak" and "Assignment 3" are 03_mundlak's column, but "Bayesian Mundlak" is not.
    position, _, topic = name.partition("_")
    topics = filter(None, map(simplified, [topic, results.settings.title.rpartition(":")[2]]))
    title = re.compile(
        rf"(\D*\d+)?({'|'.join(topics)})|assignment0*{re.escape(position.lstrip('0'))}"
    )
    columns = [
        column
        for column, text in enumerate(titles(sheet))
        if title.fullmatch(text)
        and not OTHER_WORK.match(text)
        and "read only" not in points[column]
    ]
    if heading or len(columns) > 1:
        columns = [named_column(sheet, heading or name)]
    if columns:
        return columns[0], points[columns[0]]
    print(f"No column is named after {name}, so Canvas will offer to add one. Or pass --column.")
    for row in sheet.rows:
        row[len(sheet.header) :] = [maximum if row is points else ""]
    sheet.header.append(name)
    return len(sheet.header) - 1, maximum
