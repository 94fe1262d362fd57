"""Nothing is lost: not to a rerun, a resubmission, a changed test or a kill."""

import subprocess
import sys
import time

import pytest
from classroom import FULL, NAME, WRONG, Classroom, instructor_cells, labelled, question
from nbformat.v4 import new_code_cell

COURSE_COMMAND = [sys.executable, "-c", "from course_tools.cli import main; exit(main())"]


def test_a_rerun_grades_only_what_changed_and_keeps_marks(room, capsys):
    for student in ("ann", "bob", "cat"):
        room.hand_in(student, room.work(**WRONG))
    room.grade()
    for student in ("ann", "bob", "cat"):
        room.mark(student, 3, "Well argued.")
    rows = room.grade()
    assert "Ran 0 " in capsys.readouterr().out
    assert (rows["ann"]["manual_score"], rows["ann"]["total"]) == ("3", "3")
    feedback = room.feedback("cat")
    assert "Well argued." in feedback

    room.hand_in("bob", room.work())
    room.hand_in("cat", b'{"cells": [')
    (room.inbox / "ann.ipynb").unlink()
    rows = room.grade()
    assert "Ran 1 " in capsys.readouterr().out
    assert [(row["status"], row["total"]) for row in rows.values()] == [
        ("graded", "3"),
        ("needs_review", "10"),
        ("needs_review", "3"),
    ]
    assert "marks were kept: explain" in rows["bob"]["note"] and "Well" in room.feedback("bob")
    assert "cut short" in rows["cat"]["note"] and room.feedback("cat") == feedback

    assert room.grade() == rows  # the flag lasts until someone has looked
    room.mark("bob", 4)
    room.hand_in("cat", room.work(**WRONG))
    assert {row["status"] for row in room.grade().values()} == {"graded"}


def test_changed_added_and_removed_tests_regrade_everyone(room, capsys):
    room.hand_in("ann", room.work(best="best = 'c'"))
    assert room.grade()["ann"]["auto_score"] == "6"
    room.mark("ann", 2)
    cells = [cell for cell in instructor_cells() if cell.id != "mean-hidden"]
    cells[-3].source = cells[-3].source.replace("best == 'b'", "best in 'bc'")
    cells.insert(-2, labelled(new_code_cell, "best-extra", "assert best", 5))
    room.set_assignment(cells)
    row = room.grade("--accept-changes")["ann"]
    assert (row["auto_score"], row["auto_max"], row["total"]) == ("10", "10", "12")
    assert row["status"] == "graded"

    room.set_assignment(cells[:-1])
    assert room.run("grade", NAME, room.inbox, "--accept-changes") == 1
    assert "explain has left" in capsys.readouterr().err


def test_a_test_that_the_solution_fails_is_reported(room, capsys):
    cells = instructor_cells()
    cells[3].source = "assert mean([1]) == 2, 'A slip.'"
    room.set_assignment(cells)
    room.hand_in("ann", room.work())
    assert room.grade()["ann"]["status"] == "needs_review"
    assert "solution itself fails mean-visible: A slip." in capsys.readouterr().err


def test_a_killed_run_resumes_to_the_same_grades(room, tmp_path, capsys):
    calm = Classroom(tmp_path / "calm")
    for each in (room, calm):
        for n in range(12):
            work = each.work(**WRONG) if n % 2 else each.work()
            each.hand_in(f"s{n}", work.add("import time; time.sleep(0.2)", "setup"))
    with subprocess.Popen(COURSE_COMMAND + room.command("grade", NAME, room.inbox)) as process:
        while not list(room.out.glob("autograded/*")):
            assert process.poll() is None
            time.sleep(0.01)
        assert room.run("grade", NAME, room.inbox) == 1  # two at once would corrupt each other
        process.kill()
    assert room.run("export") == 1
    assert "Another command" in (errors := capsys.readouterr().err) and "interrupted" in errors
    assert room.grade() == calm.grade()
    assert all(room.feedback(f"s{n}") == calm.feedback(f"s{n}") for n in range(12))


def test_a_kill_between_the_gradebook_and_the_record_loses_nothing(room, monkeypatch):
    room.hand_in("ann", room.work())
    room.grade()
    room.hand_in("ann", room.work(**WRONG))
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("course_tools.grading.grader.graded_notebook", None)
        room.grade()
    room.hand_in("ann", room.work())  # the very file that the record describes
    assert room.grade()["ann"]["auto_score"] == FULL


def test_students_who_declare_one_id_are_all_flagged(tmp_path):
    checks = ["assert student_id.strip(), 'Give your id.'"] * 2
    declare = question("student_id", "", "student_id = 'model'", *checks, (0, 0))
    declare[1].metadata["tags"] = ["student-identity"]
    room = Classroom(tmp_path, instructor_cells() + declare)
    room.hand_in("ann", room.work(student_id="student_id = 'AB12'"))
    room.hand_in("bob", room.work(student_id="student_id = 'cd34'"))
    room.hand_in("dan", room.work())
    room.hand_in("eve", room.work())
    assert {row["status"] for row in room.grade().values()} == {"graded"}

    (room.inbox / "ann.ipynb").unlink()
    copied = room.work(student_id="student_id = ' ab' + '12 '")
    room.hand_in("cat", copied.add("student_id = 'my own'", "student_id-hidden"))
    rows = room.grade()
    assert [student for student in rows if rows[student]["status"] != "graded"] == ["ann", "cat"]
    assert "also declared by cat" in rows["ann"]["note"] and "'cd34'" in rows["bob"]["note"]
    assert "declared by" not in room.feedback("ann")


def test_a_change_to_an_unlabelled_code_cell_regrades(room):
    room.hand_in("ann", room.work(double="def double(x): return TWO * x"))
    for two, score in [(3, "4"), (2, FULL)]:
        setup, *rest = instructor_cells()
        room.set_assignment([setup, new_code_cell(f"TWO = {two}", id="two"), *rest])
        assert room.grade()["ann"]["auto_score"] == score
