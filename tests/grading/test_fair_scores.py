"""Helpers, pictures and partial credit reach the grade, and the marker."""

import json

import pytest
from classroom import FULL, NAME, PNG, RIGHT, instructor_cells


def with_test(room, grade_id, source):
    cells = instructor_cells()
    next(cell for cell in cells if cell.id == grade_id).source = source
    room.set_assignment(cells)


def autograded(room, student):
    return json.loads((room.out / "autograded" / student / NAME / f"{NAME}.ipynb").read_bytes())


def test_a_helper_is_found_in_every_layout_and_a_change_to_it_regrades(room):
    starts = ["ann/", "doejane_41_9_", "Bo Li_5_assignsubmission_file_"]
    starts += ["7-8 - Cy Ng - Oct 10, 2025 122 PM - "]
    files = {f"{start}hw.ipynb": room.work(double="from mine import double") for start in starts}
    files |= {f"{start}mine.py": b"import math, more\ndouble = more.double" for start in starts}
    files |= {f"{start}more.py": RIGHT["double"].encode() for start in starts}
    files["doejane_41_9_hw.ipynb"] = room.work(double="%run mine.py")
    rows = room.grade(source=room.zip(files))
    assert [(row["auto_score"], row["status"]) for row in rows.values()] == [(FULL, "graded")] * 4
    rows = room.grade(source=room.zip(files | {"ann/more.py": b"double = abs"}))
    assert (rows["ann"]["auto_score"], rows["ann"]["status"]) == ("4", "graded")


def test_an_answer_may_use_what_a_visible_test_imports(room):
    with_test(room, "double-visible", "import operator as op\nassert double(1) == op.add(1, 1)")
    room.hand_in("ann", room.work(double="def double(x): return op.add(x, x)"))
    assert room.grade()["ann"]["auto_score"] == FULL


def test_a_hidden_test_sees_values_as_they_were_in_its_place(room):
    with_test(room, "best-visible", "assert len(best) == 1")
    room.hand_in("ann", room.work(best="best = ['b']").add("best.clear()", "best-hidden"))
    room.solution.write_text(room.solution.read_text().replace("best == 'b'", "best[0] == 'b'"))
    assert room.grade()["ann"]["auto_score"] == FULL


@pytest.mark.parametrize(
    ("last_line", "points"),
    [("len(best)", ["0", "1", "2"]), ("np.float64(len(best)) - 1", ["0", "0", "1"])]
    + [("len(best) > 1", ["0", "0", "2"]), ("len(best) or np.nan", ["0", "1", "2"])],
)
def test_a_test_that_ends_in_a_number_gives_that_many_points(room, last_line, points):
    with_test(room, "mean-hidden", f"### BEGIN HIDDEN TESTS\n{last_line}\n### END HIDDEN TESTS")
    cells = json.loads(room.solution.read_text())
    cells["cells"].append(cells["cells"].pop(4))  # below the answer that it uses
    room.solution.write_text(json.dumps(cells))
    for student, best in {"a": "", "b": "b", "c": "bc"}.items():
        room.hand_in(student, room.work(best=f"best = {best!r}"))
    assert [str(int(row["mean"]) - 1) for row in room.grade().values()] == points


def test_pasted_photos_reach_the_marker_and_the_student(room):
    large = "A" * 1_100_000
    attachments = {"a b.png": {"image/png": [PNG]}, "c.svg": {"image/svg+xml": "AAAA"}}
    room.hand_in("colab", room.work(explain=f"![a](data:image/jpeg;base64,{large})"))
    for student, link in {"jupyter": "a%20b.png", "svg": "c.svg"}.items():
        work = room.work(explain=f"![a](attachment:{link})")
        room.hand_in(student, work.edit("explain", attachments=attachments))
    rows = room.grade()
    assert [row["status"] for row in rows.values()] == ["graded", "graded", "needs_review"]
    for student, data in {"colab": large, "jupyter": PNG}.items():
        assert data in autograded(room, student)["cells"][-1]["source"]
        assert f'base64,{data}">' in room.feedback(student)
    assert "<img" not in room.feedback("svg")


def test_figures_and_formulas_are_kept_as_jupyter_shows_them(room):
    cells = [
        "import matplotlib.pyplot as plt\nplt.plot([1]); plt.show(); plt.plot([2]); plt.show()",
        "plt.plot([1]); plt.show(); plt.close()",
        "figure = plt.figure(); plt.plot([1]); plt.close(); display(figure)",
        "figure = plt.figure(); plt.plot([1]); figure",
        "from IPython.display import Math; display(Math(r'\\hat\\beta'))",
    ]
    work = room.work()
    for source in reversed(cells):
        work.add(source, "setup")
    room.hand_in("ann", work)
    room.grade()
    outputs = [cell["outputs"] for cell in autograded(room, "ann")["cells"][1:6]]
    assert [sum("data" in output for output in own) for own in outputs] == [2, 1, 1, 1, 0]
    assert outputs[-1][0]["text"].strip() == r"\hat\beta"
