"""`course export`: final grades across assignments, zips of feedback, and a file for the LMS."""

import sys
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from course_tools.errors import CourseError
from course_tools.files import replacing, write
from course_tools.grading.intake.sheets import as_cell, read_sheet, to_csv
from course_tools.grading.reports import pages
from course_tools.grading.reports.publish import publish
from course_tools.grading.reports.results import Result, Results
from course_tools.grading.reports.upload import Filling, fill_in
from course_tools.grading.store import versions
from course_tools.grading.store.folder import Folder
from course_tools.grading.store.gradebook import open_gradebook


def export(folder: Folder, only: str | None, lms_file: Path | None, how: Filling) -> None:
    folder.require_grades()
    names = folder.assignments()
    if only:
        folder.require_graded(only)
    if how != Filling() and not lms_file:
        raise CourseError("--column, --out-of and --overwrite apply to a file. Pass --lms too.")
    sheet = read_sheet(lms_file) if lms_file else None
    target = folder.root / "export"
    with folder.locked(), open_gradebook(folder.root) as book:
        if unfinished := [name for name in names if not folder.settings(name).finished]:
            raise CourseError(f"Grading {unfinished[0]} was interrupted. Run it again first.")
        everything = publish(folder, book)
        chosen = [everything[only]] if only else list(everything.values())
        for results in everything.values():
            warn_of_edits(results)
        if sheet and lms_file:
            upload = target / f"{'moodle' if sheet.is_moodle else 'canvas'}_upload.csv"
            if upload == lms_file.resolve():
                raise CourseError(f"{upload} would be overwritten. Give the LMS's own export.")
            write(upload, fill_in(sheet, chosen, how))
            print(f"For the LMS:  {upload}")
        write(target / "final_grades.csv", final_grades(everything))
        print(f"Final grades: {target / 'final_grades.csv'}")
        for results in chosen:
            archive = target / f"{results.name}_feedback.zip"
            zip_feedback(results, archive)
            print(f"Feedback:     {archive}")
            unmarked = sum(state_of(result) == "not marked" for result in results.rows)
            doubtful = results.statuses["needs_review"] + results.statuses["unreadable"]
            if unmarked or doubtful:
                print(f"  {unmarked} left blank until marked; {doubtful} to look at in grades.csv")


def warn_of_edits(results: Results) -> None:
    if results.settings.is_pinned:
        return
    with suppress(CourseError):  # the grades can be exported without their assignment
        now = versions.load_assignment(results.folder.course, results.name)
        changes = versions.changed_points(results.points, now.points)
        if changes := changes + versions.edited_tests(results.book, results.name, now):
            print(
                f"Warning: {results.name} has changed since it was graded: {'; '.join(changes)}. "
                "These are the grades from before. To update them, run `course grade` again.",
                file=sys.stderr,
            )


def final_grades(table: dict[str, Results]) -> str:
    """Missing work adds nothing to a total. Work that awaits a grade leaves the total empty."""
    students: dict[str, dict[str, Result]] = defaultdict(dict)
    for name, results in table.items():
        for result in results.rows:
            students[result.record.student][name] = result
    rows = [["student_id", *table, "total", "note"]]
    for student, own in sorted(students.items()):
        totals = [own[name].total if name in own else None for name in table]
        states = {name: state_of(own.get(name)) for name in table}
        is_open = {"unreadable", "not marked"} & set(states.values()) or set(totals) == {None}
        total = None if is_open else sum(each or 0 for each in totals)
        note = "; ".join(f"{name}: {state}" for name, state in states.items() if state != "graded")
        rows.append([as_cell(cell) for cell in [student, *totals, total, note]])
    return to_csv(rows)


def state_of(result: Result | None) -> str:
    if result is None:
        return "missing"
    return "not marked" if result.scores and result.total is None else result.status


def zip_feedback(results: Results, path: Path) -> None:
    with replacing(path) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        for result in results.rows:
            if result.status != "missing":
                page = results.folder.feedback(result.record.student, results.name)
                write(page, pages.feedback_page(results, result))
                owner = result.record.feedback_name or result.record.student
                archive.write(page, f"{owner}/{page.name}")
