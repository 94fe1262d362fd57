"""A tiny course, and ways to spoil its submissions, for the tests of grading."""

import copy
import csv
import json
import zipfile
from contextlib import contextmanager

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.api import Gradebook

from course_tools import cli, layout
from course_tools.grading.sandbox import confine
from course_tools.kernel import KERNELSPEC
from course_tools.release import student_version

NAME = "01_means"
SECRET = "7391"  # appears only in the hidden tests
RIGHT = {
    "mean": "def mean(x):\n    return np.mean(x)",
    "double": "def double(x):\n    return 2 * x",
    "best": "best = 'b'",
    "explain": "Because the counts differ.",
}
WRONG = {"mean": "def mean(x):\n    return -1.0", "double": "def double(x):\n    return 0"}
WRONG |= {"best": "best = 'a'"}
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
FULL = "7"  # mean 3, double 3 and best 1; the written answer adds 4

needs_confinement = pytest.mark.skipif(
    bool(confine.obstacle()), reason=f"Code cannot be confined here: {confine.obstacle()}"
)


def labelled(new_cell, grade_id, source, points=None, solution=False):
    nbgrader = {"grade_id": grade_id, "grade": points is not None, "solution": solution}
    nbgrader |= {"locked": not solution, "schema_version": 3, "task": False}
    nbgrader |= {} if points is None else {"points": points}
    return new_cell(source, id=grade_id, metadata={"nbgrader": nbgrader})


def question(name, stub, solution, visible, hidden, points):
    indent = "    " if stub else ""
    lines = ["### BEGIN SOLUTION", solution, "### END SOLUTION"]
    answer = stub + "\n".join(indent + line for line in lines)
    hidden = f"# Hidden.\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"
    return [
        new_markdown_cell(f"## The question on {name}", id=f"text-{name}"),
        labelled(new_code_cell, name, answer, solution=True),
        labelled(new_code_cell, f"{name}-visible", visible, points[0]),
        labelled(new_code_cell, f"{name}-hidden", hidden, points[1]),
    ]


def instructor_cells():
    rubric = "=== BEGIN MARK SCHEME ===\n\nA point for weights.\n\n=== END MARK SCHEME ==="
    return [
        labelled(new_code_cell, "setup", "import numpy as np"),
        *question(
            "mean",
            "def mean(x):\n",
            "return np.mean(x)",
            "assert np.isclose(mean([1, 3]), 2), 'Not the mean.'",
            f"np.testing.assert_allclose(mean([{SECRET}, {SECRET}]), {SECRET})",
            (1, 2),
        ),
        *question(
            "double",
            "def double(x):\n",
            "return 2 * x",
            "assert np.isclose(double(2), 4), 'Not twice as much.'",
            f"assert double({SECRET}) == 2 * {SECRET}, 'Wrong on a large number.'",
            (1, 2),
        ),
        *question(
            "best",
            "",
            "best = 'b'",
            "assert best in 'abc', 'Give a letter.'",
            "assert best == 'b', 'Think about the counts.'",
            (0, 1),
        ),
        labelled(new_markdown_cell, "explain-prompt", "## Explain why"),
        labelled(new_markdown_cell, "explain", f"The model reply.\n\n{rubric}", 4, solution=True),
    ]


class Classroom:
    def __init__(self, root, cells=None):
        self.root, self.course = root, root / "course"
        self.inbox, self.out = root / "inbox", root / "out"
        (self.course / "chapters").mkdir(parents=True)
        (self.course / "_toc.yml").touch()
        self.inbox.mkdir()
        self.set_assignment(cells or instructor_cells())

    def set_assignment(self, cells, name=NAME):
        self.solution = self.course / "solutions" / name / f"{name}.ipynb"
        exercise = layout.exercise_path(self.course, name)
        for path in (self.solution, exercise):
            path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(new_notebook(cells=cells, metadata=KERNELSPEC), self.solution)
        self.released = student_version(self.solution)
        nbformat.write(self.released, exercise)

    def work(self, **answers):
        return Work(copy.deepcopy(self.released), RIGHT | answers)

    def hand_in(self, path, work):
        path = self.inbox / (path if "." in path else f"{path}.ipynb")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(work))

    def zip(self, files):
        path = self.root / "download.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, bytes(content))
        return path

    def command(self, *words):
        confinement = ["--unconfined"] if words[0] == "grade" and confine.obstacle() else []
        return [*map(str, [*words, "--course", self.course, "--out", self.out]), *confinement]

    def run(self, *words):
        return cli.main(self.command(*words))

    def grade(self, *options, source=None, name=NAME):
        assert self.run("grade", name, source or self.inbox, "--jobs", 2, *options) == 0
        return self.grades(name)

    def grades(self, name=NAME):
        rows = read_csv(self.out / "grades.csv")
        return {row["student_id"]: row for row in rows if row["assignment"] == name}

    def feedback(self, student):
        return (self.out / "feedback" / student / NAME / f"{NAME}.html").read_text(encoding="utf-8")

    @contextmanager
    def gradebook(self):
        with Gradebook(f"sqlite:///{self.out / 'gradebook.db'}") as book:
            yield book
            book.db.commit()

    def mark(self, student, score, comment=None, name=NAME):
        """Do what formgrader does when a mark is typed in."""
        with self.gradebook() as book:
            grade = book.find_grade("explain", name, name, student)
            grade.manual_score, grade.needs_manual_grade = score, False
            book.find_comment("explain", name, name, student).manual_comment = comment


class Work:
    """A student's notebook. Each method changes it, and returns it."""

    def __init__(self, notebook, answers):
        self.notebook, self.cells = notebook, notebook.cells
        for cell in self.cells:
            cell.source = answers.get(cell.id) or cell.source

    def __bytes__(self):
        return json.dumps(self.notebook).encode()

    def at(self, cell_id):
        return [cell.get("id") for cell in self.cells].index(cell_id)

    def add(self, source, after, new_cell=new_code_cell):
        self.cells.insert(self.at(after) + 1, new_cell(source))
        return self

    def edit(self, cell_id, **fields):
        self.cells[self.at(cell_id)].update(fields)
        return self

    def duplicate(self, cell_id, source=None):
        twin = copy.deepcopy(self.cells[self.at(cell_id)])
        twin.source = source or twin.source
        self.cells.insert(self.at(cell_id) + 1, twin)
        return self

    def delete(self, *cell_ids):
        for cell_id in cell_ids:
            del self.cells[self.at(cell_id)]
        return self

    def move(self, cell_id, to):
        self.cells.insert(to, self.cells.pop(self.at(cell_id)))
        return self

    def tag_tests(self, tag):
        for cell in self.cells:
            cell.metadata["tags"] = [tag] if cell.id.endswith(("visible", "hidden")) else []
        return self

    def strip(self, ids=False):
        for cell in self.cells:
            cell.metadata = {}
            if ids:
                del cell["id"]
        return self


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
