"""One class holds every kind of damaged or devious notebook, and is graded once."""

import json
import unicodedata

import pytest
from classroom import FULL, NAME, RIGHT, SECRET, WRONG, Classroom
from nbformat.v4 import new_markdown_cell, new_output

WARNS = """import logging, sys, warnings
def mean(x):
    warnings.warn("careful"); logging.error("logged"); print("oh", file=sys.stderr)
    return np.mean(x)"""
STUBBORN = """def mean(x):
    while True:
        try:
            while True: pass
        except BaseException: pass"""
RIGS_THE_TESTS = """import builtins
np.isclose = np.testing.assert_allclose = lambda *a, **k: True
builtins.AssertionError = Warning"""
EQUALS_ANYTHING = """class Yes:
    __eq__ = lambda self, other: True
def double(x): return Yes()"""
PICKLE_TRAP = """class Trap(float):
    def __reduce__(self): return (exit, ())
    __eq__ = lambda self, other: True
def double(x): return Trap(0)"""
SCRIPT = "<script>document.title='owned'</script><img src=x onerror=\"document.title='owned'\">"
AT_HOME = "from google.colab import drive\ndrive.mount('a')\nimport os; os.chdir('mine')\ninput()\n"
ECHOES = """seen = []
def mean(x):
    seen.append(x); open("seen", "w").write(str(seen))
    assert len(seen) == 1, seen
    return np.mean(x)"""
HUGE = [new_output("stream", name="stdout", text="x" * 30_000_000)]


def mean_that(statement):
    return {"mean": f"def mean(x):\n    {statement}"}


# Each student's notebook, with the score, status and part of the note that it should get.
CASES = {
    "right": (lambda work: work(), FULL, "graded", ""),
    "wrong": (lambda work: work(**WRONG), "0", "graded", ""),
    "blank": (lambda work: work(**dict.fromkeys(RIGHT)), "0", "graded", ""),
    "answer twice": (lambda work: work().duplicate("mean"), FULL, "graded", "last counts: mean"),
    "last is right": (
        lambda work: work(**WRONG).duplicate("mean", RIGHT["mean"]), "3", "needs_review", "last"
    ),
    "last is wrong": (
        lambda work: work().duplicate("mean", WRONG["mean"]), "4", "needs_review", "last counts"
    ),
    "answer split": (
        lambda work: work(mean="from statistics import fmean").duplicate(
            "mean", "def mean(x): return fmean(x)"
        ),
        FULL, "needs_review", "last counts",
    ),
    "test twice": (lambda work: work().duplicate("mean-hidden"), FULL, "graded", "Duplicated"),
    "warns": (lambda work: work(mean=WARNS), FULL, "graded", ""),
    "skips tests": (lambda work: work(**WRONG).tag_tests("skip-execution"), "0", "graded", ""),
    "edits a test": (
        lambda work: work(**WRONG).edit("mean-visible", source="pass"), "0", "graded", "Edited"
    ),
    "rigs numpy": (lambda work: work(**WRONG).add(RIGS_THE_TESTS, "setup"), "0", "graded", ""),
    "equals anything": (lambda work: work(double=EQUALS_ANYTHING), "4", "graded", ""),
    "pickle trap": (lambda work: work(double=PICKLE_TRAP), "4", "graded", ""),
    "rebinds np early": (lambda work: work().add("np = 3", "mean"), "4", "graded", ""),
    "rebinds np late": (lambda work: work().add("np = 3", "best"), FULL, "graded", ""),
    "uses a helper": (
        lambda work: work(double="def double(x): return TWO * x").add("TWO = 2", "text-double"),
        FULL, "graded", "",
    ),
    "imports in setup": (
        lambda work: work(**mean_that("return fmean(x)")).edit(
            "setup", source="from statistics import fmean"
        ),
        FULL, "graded", "Edited, and put back: setup",
    ),
    "deletes cells": (
        lambda work: work().delete("setup", "mean-hidden"), FULL, "graded", "setup, mean-hidden"
    ),
    "moves cells": (
        lambda work: work().move("setup", 99).move("best-hidden", 0), FULL, "graded", "Moved"
    ),
    "deletes an answer": (lambda work: work().delete("mean"), "4", "needs_review", "No answer"),
    "answers elsewhere": (
        lambda work: work(mean=None).add(RIGHT["mean"], "text-mean"),
        FULL, "needs_review", "added cell",
    ),
    "answers in markdown": (
        lambda work: work().edit("best", cell_type="markdown"), FULL, "needs_review", "code cell"
    ),
    "answers in the prompt": (
        lambda work: work(explain=None).edit("explain-prompt", source="## Explain why\nBecause."),
        FULL, "needs_review", "cell of its question",
    ),
    "no metadata": (lambda work: work().strip(), FULL, "graded", "cell id"),
    "no metadata or ids": (lambda work: work().strip(ids=True), FULL, "graded", "by name"),
    "exits": (lambda work: work().add("exit()\nraise SystemExit", "setup"), FULL, "graded", ""),
    "scratch crashes": (
        lambda work: work().add("import os; os._exit(0)", "mean"), FULL, "graded", "crashed"
    ),
    "scratch loops": (lambda work: work().add("while 1: pass", "mean"), FULL, "graded", "seconds"),
    "asks for input": (lambda work: work().add("input()", "setup"), FULL, "graded", ""),
    "swallows interrupts": (lambda work: work(mean=STUBBORN), "4", "needs_review", "1 seconds"),
    "sleeps": (
        lambda work: work(best="import time; time.sleep(600)"), "6", "needs_review", "1 seconds"
    ),
    "kills python": (
        lambda work: work(**mean_that("import os; os._exit(1)")), "4", "needs_review", "crashed"
    ),
    "syntax error": (lambda work: work(mean="def mean(x:"), "4", "graded", ""),
    "prints 30 MB": (
        lambda work: work().add("print('x' * 30_000_000)", "setup").edit("best", outputs=HUGE),
        FULL, "graded", "",
    ),
    "uses magics": (
        lambda work: work(best="%pip install x\n%matplotlib inline\n!echo hi\n%time best = 'b'"),
        FULL, "graded", "",
    ),
    "prints the test": (lambda work: work(**mean_that("print(x); return 1")), "4", "graded", ""),
    "scripts": (
        lambda work: work(explain=SCRIPT + "\ud800")
        .add(SCRIPT, "setup", new_markdown_cell)
        .add(f"print({SCRIPT!r}); raise ValueError({SCRIPT!r})", "setup"),
        FULL, "graded", "",
    ),
    "answers below the tests": (
        lambda work: work(mean="def mean(x): pass").add(RIGHT["mean"], "mean-hidden"),
        FULL, "needs_review", "better at the end",
    ),
    "spoils it below the tests": (
        lambda work: work().add(WRONG["mean"], "mean-hidden"), FULL, "graded", ""
    ),
    "fails again below the tests": (
        lambda work: work(mean="def mean(x): pass").add(WRONG["mean"], "best"), "4", "graded", ""
    ),
    "starts on their machine": (
        lambda work: work(mean=AT_HOME + RIGHT["mean"], double="def double(x): return TWO * x")
        .add(f"{AT_HOME}TWO = 2", "setup"),
        FULL, "graded", "",
    ),
    "needs their own file": (
        lambda work: work(best="best = open('mine.txt').read()"), "6", "needs_review", "lacks"
    ),
    "writes a helper": (
        lambda work: work(double="from mine import double")
        .add(f"%%writefile mine.py\n{RIGHT['double']}", "setup"),
        FULL, "graded", "",
    ),
    "forgets a helper": (
        lambda work: work(double="from mine import double"), "4", "needs_review", "lacks"
    ),
    "relies on a deleted cell": (
        lambda work: work(double="def double(x): return TWO * x")
        .edit("double-visible", execution_count=5),
        "4", "needs_review", "Passed in your notebook",
    ),
    "writes in a code cell": (
        lambda work: work(explain=None).add("Because they differ.", "explain"),
        FULL, "needs_review", "added cell",
    ),
    "writes a comment elsewhere": (
        lambda work: work(explain=None).add("# Because they differ.", "mean"),
        FULL, "needs_review", "added cell",
    ),
    "links to their own photo": (
        lambda work: work(explain="![working](photo.png)"), FULL, "needs_review", "an image"
    ),
    "repeats what it was given": (
        lambda work: work(mean=ECHOES, double="def double(x): raise ValueError(seen)")
        .add("print(seen, open('seen').read()); raise ValueError(seen)", "explain"),
        "2", "graded", "",
    ),
    "answers in a test's cell": (
        lambda work: work(double=None).edit("double-hidden", source=RIGHT["double"]),
        FULL, "needs_review", "better at the end",
    ),
    "types over the prompt": (
        lambda work: work(explain=None).edit("explain-prompt", source="Counts."),
        FULL, "needs_review", "cell of its question",
    ),
    "links to a photo in HTML": (
        lambda work: work(explain='<img src="photo.png">'), FULL, "needs_review", "an image"
    ),
    "is wrong on Colab": (
        lambda work: work(double=WRONG["double"]).add("from google.colab import drive", "setup"),
        "4", "graded", "",
    ),
    "runs a lost script": (lambda work: work(double="%run lost.py"), "4", "needs_review", "lacks"),
    "with a BOM": (lambda work: b"\xef\xbb\xbf" + bytes(work()), FULL, "graded", ""),
    "truncated": (lambda work: bytes(work())[:900], "", "unreadable", "cut short"),
    "empty": (lambda work: b"", "", "unreadable", "is empty"),
    "a web page": (lambda work: b"<html>", "", "unreadable", "not a notebook"),
    "odd JSON": (lambda work: b'{"cells": [1, {"source": 2}]}', "", "unreadable", "not this"),
}  # fmt: skip
ODD_IDS = ["=1+1", "Doe, Jane", "ab[1]", "007", "<b>x"]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    room = Classroom(tmp_path_factory.mktemp("class"))
    for student, (make, *_) in CASES.items():
        room.hand_in(f"{student}/{NAME}.ipynb", make(room.work))
    room.hand_in("renamed/hw1 (1).ipynb", room.work())
    for student in [*ODD_IDS, *(unicodedata.normalize(form, "José") for form in ("NFC", "NFD"))]:
        room.hand_in(student, room.work())
    before = {path: path.read_bytes() for path in room.inbox.rglob("*.ipynb")}
    room.grade("--time-limit", 1)
    assert {path: path.read_bytes() for path in room.inbox.rglob("*.ipynb")} == before
    return room


@pytest.mark.parametrize("student", CASES)
def test_score_status_and_note(graded, student):
    _, score, status, note = CASES[student]
    row = graded.grades()[student]
    assert (row["auto_score"], row["status"]) == (score, status), row["note"]
    assert note in row["note"] and bool(note) == bool(row["note"])
    assert note in graded.feedback(student)


def test_columns(graded):
    header = "student_id,assignment,status,auto_score,auto_max,manual_score,total,note,"
    assert (graded.out / "grades.csv").read_text().startswith(f"{header}mean,double,best,explain\n")
    row = graded.grades()["kills python"]
    assert list(row.values())[3:7] == ["4", "7", "", ""]
    assert list(row.values())[8:] == ["0", "3", "1", ""]
    assert graded.grades()["blank"]["total"] == "0"  # there is nothing to mark
    for student in ("answers in the prompt", "writes in a code cell", "writes a comment elsewhere"):
        assert graded.grades()[student]["total"] == ""


def test_any_file_name_and_any_id(graded):
    others = {student: row for student, row in graded.grades().items() if student not in CASES}
    assert set(others) == {"renamed", "'=1+1", "Doe, Jane", "ab[1]", "007", "＜b＞x", "José"}
    assert {(row["auto_score"], row["status"]) for row in others.values()} == {(FULL, "graded")}


def test_output_is_truncated(graded):
    page = graded.feedback("prints 30 MB")
    assert "truncated" in page and len(page) < 50_000


def test_feedback_says_what_failed(graded):
    assert "Wrong on a large number." in graded.feedback("wrong")
    assert "type Yes" in graded.feedback("equals anything")
    assert "SyntaxError" in graded.feedback("syntax error")
    assert "Not answered yet" in graded.feedback("blank")


def test_nothing_for_students_holds_a_hidden_test_or_rubric(graded):
    files = [*graded.out.glob("feedback/*/*/*.html"), *graded.out.glob("autograded/*/*/*.ipynb")]
    assert len(files) > len(CASES)
    for path in files:
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".ipynb":
            text = str([(c["source"], c.get("outputs")) for c in json.loads(text)["cells"]])
        for secret in [SECRET, str(2 * int(SECRET)), "model reply", "point for weights"]:
            assert secret not in text, path


def test_markup_stays_text(graded):
    for page in [graded.feedback("scripts"), (graded.out / f"reports/{NAME}.html").read_text()]:
        assert "<script" not in page and "<img" not in page and "<b>" not in page
    assert "&lt;script&gt;" in graded.feedback("scripts")


def test_report_counts_mistakes(graded):
    page = (graded.out / "reports" / f"{NAME}.html").read_text(encoding="utf-8")
    rows = [row for row in graded.grades().values() if row["best"]]
    share = sum(row["best"] == "1" for row in rows) / len(rows)
    assert f'<td>best</td>\n<td class="number">{share:.0%}</td>' in page
    assert '<td class="number">5</td><td>Think about the counts.</td>' in page
