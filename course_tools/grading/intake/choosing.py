"""Of the files in a download, choose the notebooks that are this assignment."""

from collections.abc import Iterator
from itertools import islice

from course_tools.errors import CourseError
from course_tools.grading.intake.downloads import File
from course_tools.grading.intake.lms import Attempt, Submitter
from course_tools.grading.notebook.assignment import Assignment
from course_tools.grading.notebook.rebuild import Note, rebuild
from course_tools.grading.notebook.saved import OtherAssignment, Unreadable, read_cells

SAMPLE = 20  # notebooks


def choose(
    assignment: Assignment, attempts: list[Attempt], problems: list[str]
) -> tuple[Attempt, bytes, list[Note]] | None:
    """Of files handed in together, return the first notebook with the most answers."""
    best, most, versions = None, -1, set()
    damaged: list[str] = []
    unrelated: list[str] = []
    for attempt, file in notebooks(attempts, damaged):
        try:
            data = file.read()
            rebuilt = rebuild(assignment, read_cells(data))
        except Unreadable as cause:
            kind = unrelated if isinstance(cause, OtherAssignment) else damaged
            kind.append(f"The file {file.name} {cause}.")
            continue
        if answered := len(rebuilt.attempted):
            versions.add(rebuilt.digest)
        if answered > most:
            best, most = (attempt, data, file.name), answered
    if best is None:
        problems += damaged or unrelated
        return None
    attempt, data, chosen = best
    notes = [Note(text, review=True) for text in damaged[:3]]
    if len(versions) > 1:
        notes.append(Note(f"Of {len(versions)} notebooks, the fullest was graded: {chosen}.", True))
    return attempt, data, notes


def notebooks(attempts: list[Attempt], damaged: list[str]) -> Iterator[tuple[Attempt, File]]:
    for attempt in attempts:
        if attempt.file.is_notebook:
            yield attempt, attempt.file
        elif attempt.file.is_zip and not any(other.file.is_notebook for other in attempts):
            try:
                yield from ((attempt, file) for file in attempt.file.notebooks_inside())
            except Unreadable as cause:
                damaged.append(f"The file {attempt.file.name} {cause}.")


def require_this_assignment(name: str, assignment: Assignment, who: list[Submitter]) -> None:
    """Look at some of a download before any is filed, in case it is the wrong one."""
    right = wrong = 0
    files = (file for each in who for _, file in islice(notebooks(each.attempts, []), 5))
    for file in islice(files, SAMPLE):
        try:
            rebuild(assignment, read_cells(file.read()))
            right += 1
        except Unreadable as cause:
            wrong += isinstance(cause, OtherAssignment)
    if wrong > 4 * right:
        raise CourseError(
            f"These notebooks are not {name}, so nothing was graded. Check the download. If the "
            "class had an earlier version of the assignment, name it with --as-of."
        )
