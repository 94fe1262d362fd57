"""A release that would leak is refused, and a refusal changes nothing."""

import nbformat
import pytest
from classroom import NAME, instructor_cells

from course_tools import layout
from course_tools.errors import CourseError
from course_tools.refresh import refresh


def assert_refused(room, cause):
    exercise = layout.exercise_path(room.course, NAME)
    before = exercise.read_bytes()
    with pytest.raises(CourseError, match=cause):
        refresh(room.course)
    assert exercise.read_bytes() == before


@pytest.mark.parametrize(
    "slips",
    [
        {"BEGIN HIDDEN TESTS": "BEGIN HIDEN TESTS"},
        {"END HIDDEN TESTS": "END HIDDEN TEST"},
        {"BEGIN HIDDEN TESTS": "begin hidden tests", "END HIDDEN TESTS": "end hidden tests"},
        {"### BEGIN HIDDEN TESTS": "", "### END HIDDEN TESTS": ""},
        {"BEGIN SOLUTION": "BEGIN SOLUTON"},
    ],
)
def test_a_misspelt_marker(room, slips):
    text = room.solution.read_text()
    for right, wrong in slips.items():
        text = text.replace(right, wrong)
    room.solution.write_text(text)
    assert_refused(room, "reach students|cannot be released")


def test_a_stray_file(room):
    (room.solution.parent / "answers.csv").touch()
    assert_refused(room, "answers.csv")


def test_a_solution_that_does_not_run(room):
    notebook = nbformat.read(room.solution, as_version=4)
    notebook.cells[0].source = "1 / 0"
    nbformat.write(notebook, room.solution)
    assert_refused(room, "ZeroDivisionError")


def test_only_the_questions_own_images_are_released(room):
    cells = instructor_cells()
    prompt, answer = cells[-2:]
    prompt.source += "\n![a](attachment:my%20plot.png)"
    answer.source = answer.source.replace("A point", "![b](attachment:key.png) A point")
    prompt.attachments = {"my plot.png": {"image/png": "AAAA"}, "old.png": {"image/png": "BBBB"}}
    answer.attachments = {"key.png": {"image/png": "CCCC"}}
    room.set_assignment(cells)
    released = layout.exercise_path(room.course, NAME).read_text()
    assert [data in released for data in ("AAAA", "BBBB", "CCCC")] == [True, False, False]
