"""Regenerate executed chapters, the solutions' stored outputs, and exercises/."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_tools import layout
from course_tools.chapters import execute_chapter
from course_tools.errors import CourseError
from course_tools.files import replacing
from course_tools.kernel import running
from course_tools.release import student_version


def refresh(course: Path, name: str | None = None, only: str | None = None) -> None:
    """Refresh one chapter and its assignment, or all of them. A failure changes no file."""
    if not layout.assignment_names(course):
        raise CourseError(
            f"{course} has no solutions/, so it is a student's copy. Refreshing would overwrite "
            "your notes in the chapters. To rerun them for the book, use: course book --execute"
        )
    chapters = layout.chapter_names(course) if only != "assignment" else []
    assignments = layout.assignment_names(course) if only != "chapter" else []
    if name is not None:
        names = sorted({*chapters, *assignments})
        if name not in names:
            raise CourseError(f"There is no {name!r} to refresh. Choose from: {', '.join(names)}.")
        chapters = [chapter for chapter in chapters if chapter == name]
        assignments = [assignment for assignment in assignments if assignment == name]

    fresh: dict[Path, NotebookNode] = {}
    for assignment in assignments:
        print(f"Running solutions/{assignment}", flush=True)
        solution = layout.solution_path(course, assignment)
        fresh[layout.exercise_path(course, assignment)] = student_version(solution)
        fresh[solution] = execute_solution(solution)
    for chapter in chapters:
        print(f"Running chapters/{chapter}.md", flush=True)
        source = course / "chapters" / f"{chapter}.md"
        fresh[source.with_suffix(".ipynb")] = execute_chapter(source)
    for path, notebook in fresh.items():
        with replacing(path) as draft:
            nbformat.write(notebook, draft)


def execute_solution(solution: Path) -> NotebookNode:
    notebook = nbformat.read(solution, as_version=4)
    with running(solution) as kernel:
        for cell in notebook.cells:
            if cell.cell_type == "code":
                kernel.run(cell)
    return notebook
