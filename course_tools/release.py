"""Turn an instructor's notebook into the student's, with nbgrader's own preprocessors."""

import copy
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors

from course_tools.errors import CourseError
from course_tools.grading.notebook.images import is_linked


class DropUnusedImages(preprocessors.NbGraderPreprocessor):
    """nbgrader removes a rubric's or a model answer's text, but not what was pasted into it."""

    def preprocess_cell(
        self, cell: NotebookNode, resources: Any, index: int
    ) -> tuple[NotebookNode, Any]:
        for name in list(cell.get("attachments", {})):
            if not is_linked(name, cell.source):
                del cell.attachments[name]
        return cell, resources


# The steps of `nbgrader generate_assignment` that need neither a gradebook nor a header file.
STEPS = [
    preprocessors.LockCells,
    preprocessors.ClearSolutions,
    preprocessors.ClearOutput,
    preprocessors.CheckCellMetadata,
    preprocessors.ClearHiddenTests,
    preprocessors.ClearMarkScheme,
    preprocessors.ComputeChecksums,
    DropUnusedImages,
]
# nbgrader removes exactly spelt regions, so anything like a marker that survives is a leak.
MARKER = re.compile(
    r"^\s*(#+|=+)\W*(?i:(begin|end)\W*(hid|sol|mark)|\w*\W*hidden\W*tests?\W*$)|"
    r"\b(BEGIN|END)\b[ _]*[A-Z]{4}|HIDDEN[ _]*TEST|MARK[ _]*SCHEME",
    re.MULTILINE,
)


def student_version(solution: Path) -> NotebookNode:
    """Return the notebook without solutions, hidden tests, rubrics or outputs."""
    strays = [
        path.name
        for path in solution.parent.iterdir()
        if path != solution and not path.name.startswith(".")
    ]
    if strays:
        raise CourseError(
            f"{solution.parent} should hold only {solution.name}. Move {', '.join(strays)} "
            "elsewhere: nbgrader would hand it to students."
        )
    try:
        source = nbformat.read(solution, as_version=4)
        notebook = copy.deepcopy(source)
        for step in STEPS:
            notebook, _ = step().preprocess(notebook, {})
    except (RuntimeError, ValueError, nbformat.ValidationError) as error:
        raise CourseError(f"{solution.name} cannot be released: {error}") from error

    for number, (before, after) in enumerate(zip(source.cells, notebook.cells, strict=True), 1):
        if marker := MARKER.search(after.source):
            raise CourseError(
                f"Cell {number} of {solution.name} has a misspelt or unpaired marker near "
                f"{marker.group().strip()!r}, so its contents would reach students."
            )
        if before.source.count("BEGIN SOLUTION") != before.source.count("END SOLUTION"):
            raise CourseError(
                f"{solution.name} cannot be released: cell {number} has a misspelt or unpaired "
                "SOLUTION marker."
            )
        if "hidden" in before.metadata.get("nbgrader", {}).get("grade_id", "") and (
            before.source == after.source
        ):
            raise CourseError(
                f"Cell {number} of {solution.name} is named as a hidden test, but has no "
                "'### BEGIN HIDDEN TESTS' line, so its contents would reach students."
            )
    return notebook
