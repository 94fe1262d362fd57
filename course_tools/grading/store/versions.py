"""Which version of an assignment a class is graded on, and how it differs from the last."""

import hashlib
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from nbgrader import api

from course_tools import layout
from course_tools.errors import CourseError
from course_tools.grading.notebook.assignment import Assignment
from course_tools.grading.notebook.saved import read_cells
from course_tools.grading.sandbox import confine
from course_tools.grading.store import gradebook
from course_tools.grading.store.folder import Folder
from course_tools.release import student_version


@dataclass(frozen=True)
class Version:
    source: bytes  # the instructor's notebook
    assignment: Assignment
    is_pinned: bool  # to something other than what solutions/ holds


def load_assignment(course: Path, name: str) -> Assignment:
    return read_assignment(layout.solution_path(course, name))


def read_assignment(path: Path) -> Assignment:
    released = json.dumps(student_version(path)).encode()
    return Assignment(read_cells(path.read_bytes()), read_cells(released))


def choose_version(folder: Folder, name: str, as_of: str | None = None) -> Version:
    """`as_of` is "current", "graded", a notebook or a git revision. None keeps the last choice."""
    as_of = as_of or ("graded" if folder.settings(name).is_pinned else "current")
    if as_of == "current":
        path = layout.solution_path(folder.course, name)
        return Version(path.read_bytes(), read_assignment(path), is_pinned=False)
    path = folder.solution(name) if as_of == "graded" else Path(as_of)
    if as_of == "graded" and not path.is_file():
        raise CourseError(
            f"{folder.root} has no copy of {name}. Give --as-of the notebook or the git revision "
            "that you graded on."
        )
    source = path.read_bytes() if path.is_file() else from_git(folder.course, name, as_of)
    if as_of != "graded" and b"BEGIN SOLUTION" not in source:
        raise CourseError(f"{as_of} has no solutions. Give the notebook from solutions/.")
    with tempfile.TemporaryDirectory() as alone:
        (copy := Path(alone, f"{name}.ipynb")).write_bytes(source)
        return Version(source, read_assignment(copy), is_pinned=True)


def from_git(course: Path, name: str, revision: str) -> bytes:
    wanted = f"{revision}:./solutions/{name}/{name}.ipynb"
    command = ["git", "-C", str(course), "show", "--end-of-options", wanted]
    shown = subprocess.run(command, capture_output=True, check=False)
    if shown.returncode:
        raise CourseError(f"{revision!r} is neither a file nor a git revision that has {name}.")
    return shown.stdout


def changed_points(before: dict[str, float], now: dict[str, float]) -> list[str]:
    """Describe how what can be earned has changed.

    >>> changed_points({"a": 4, "b": 1}, {"a": 10, "c": 2})
    ['a went from 4 to 10 points', 'b was removed', 'c was added']
    """
    changes = []
    for cell in before | now:
        if cell not in before or cell not in now:
            changes.append(f"{cell} was {'added' if cell in now else 'removed'}")
        elif before[cell] != now[cell]:
            changes.append(f"{cell} went from {before[cell]:g} to {now[cell]:g} points")
    return changes


def edited_tests(book: api.Gradebook, name: str, assignment: Assignment) -> list[str]:
    before = gradebook.sources(book, name)
    return [
        f"{cell.id} was edited"
        for cell in assignment.of_kind("given", "test")
        if before.get(cell.id, cell.source) != cell.source
    ]


def digest_of_grading(assignment: Assignment) -> bytes:
    """Cover all that a score depends on, but the student's work and the limits."""
    ours = [(c.id, c.source, c.points) for c in assignment.cells if c.id or c.kind == "given"]
    installed = {found.name for entry in sys.path for found in Path(entry).glob("*.dist-info")}
    digest = hashlib.sha256(
        repr((ours, assignment.identity, sys.version, sorted(installed))).encode()
    )
    library, tools = confine.PACKAGES
    used = [*library.rglob("*.py"), *library.glob("data/*.csv"), tools / "expect.py"]
    for path in sorted([*used, *(tools / "grading").rglob("*.py")]):
        digest.update(path.read_bytes())
    return digest.digest()
