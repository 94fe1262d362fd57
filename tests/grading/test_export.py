"""Late work, final grades, and the files that go back to an LMS."""

import zipfile

import pytest
from classroom import NAME, WRONG, Classroom, instructor_cells, read_csv

CANVAS = """Student;ID;SIS User ID;SIS Login ID;Section;Quiz (7);Means (8);Current Score
    Points Possible;;;;;5,00;22,00;(read only)
Doe, Jane;41;007;jd;A;4;;80
=Roe, Rex;42;008;rr;A;3;1;60
Poe, Pat;43;009;pp;A;2;;40
"""
MOODLE = {
    "Grade": "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)\n"
    "Participant 5,Jane Doe,j@x.test,Done,,22.00,-\nParticipant 6,Rex Roe,r@x.test,Done,,22.00,-",
    "Note": "Identifiant;Nom complet;Courriel;Statut;Note;Note maximale;Modification (note)\n"
    "Participant5;Jane Doe;j@x.test;Remis;;22,00;-\nParticipant6;Rex Roe;r@x.test;Remis;;22,00;-",
}


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """Jane is marked on both assignments. Rex is unmarked on one, and missed the other."""
    room = Classroom(tmp_path_factory.mktemp("term"))
    room.grade(
        source=room.zip({f"{n}_9_a.ipynb": room.work() for n in ("doejane_41", "roerex_42")})
    )
    room.mark("41", 2.5, "Say more.")
    room.set_assignment(instructor_cells(), "02_more")
    room.grade(source=room.zip({"doejane_41_9_a.ipynb": room.work(**WRONG)}), name="02_more")
    room.mark("41", 1, name="02_more")
    return room


def test_final_grades_and_feedback(term):
    assert term.run("export") == 0
    assert [list(row.values()) for row in read_csv(term.out / "export" / "final_grades.csv")] == [
        ["41", "9.5", "1", "10.5", ""],
        ["42", "", "", "", f"{NAME}: not marked; 02_more: missing"],
    ]
    with zipfile.ZipFile(term.out / "export" / f"{NAME}_feedback.zip") as archive:
        assert archive.namelist() == [f"41/{NAME}.html", f"42/{NAME}.html"]
        assert b"Say more." in archive.read(f"41/{NAME}.html")


def test_canvas_file_is_filled_in(term):
    (term.root / "canvas.csv").write_text(CANVAS, encoding="utf-8-sig")
    assert term.run("export", "--lms", term.root / "canvas.csv") == 0
    points, jane, rex, pat = read_csv(term.out / "export" / "canvas_upload.csv")
    assert list(jane.values()) == ["Doe, Jane", "41", "007", "jd", "A", "4", "19", "80", "1"]
    assert (rex["Student"], rex["Means (8)"], pat["Means (8)"]) == ("'=Roe, Rex", "1", "")
    assert points["02_more"] == "11"


@pytest.mark.parametrize("column", MOODLE)
def test_moodle_worksheet_is_filled_in(term, column, capsys):
    (term.root / "moodle.csv").write_text(MOODLE[column])
    assert term.run("export", "--lms", term.root / "moodle.csv") == 1
    assert "Name the assignment" in capsys.readouterr().err
    assert term.run("export", NAME, "--lms", term.root / "moodle.csv") == 0
    rows = read_csv(term.out / "export" / "moodle_upload.csv")
    assert [row[column] for row in rows] == ["19", ""] and list(rows[0].values())[-1] == "-"


def test_late_work_is_flagged_and_a_penalty_is_optional(room):
    for student, time in {"ann": "10-16-59-00", "bob": "11-17-30-00"}.items():
        room.hand_in(f"HW_{student}_attempt_2027-01-{time}_a.ipynb", room.work())
    room.hand_in("doejane_LATE_41_9_a.ipynb", room.work())
    room.grade("--due", "2027-01-10 17:00")
    for student in ("41", "ann", "bob"):
        room.mark(student, 3)

    def standing(*options):
        return [(row["total"], row["status"]) for row in room.grade(*options).values()]

    assert standing() == [("10", "graded")] * 3
    notes = [row["note"] for row in room.grades().values()]
    assert notes == ["Late, according to the LMS.", "", "Late by 24 h 30 min."]
    assert standing("--late-penalty", 10) == [
        ("10", "needs_review"),
        ("10", "graded"),
        ("8", "graded"),
    ]
    assert "costs 2 points" in room.feedback("bob")
    with room.gradebook() as book:
        assert book.find_submission(NAME, "bob").late_submission_penalty == 2

    config = 'get_config().LateSubmissionPlugin.penalty_method = "zero"'
    (room.course / "nbgrader_config.py").write_text(config)
    assert standing("--late-penalty", 0)[1:] == [("10", "graded"), ("0", "graded")]


@pytest.mark.parametrize(
    ("heading", "is_ours"),
    [("HW 1: Means (8)", True), ("Weighted means (8)", False), ("Means quiz (8)", False)],
)
def test_another_assignments_column_is_left_alone(term, heading, is_ours):
    (term.root / "canvas.csv").write_text(CANVAS.replace("Means (8)", heading))
    assert term.run("export", NAME, "--lms", term.root / "canvas.csv") == 0
    jane = read_csv(term.out / "export" / "canvas_upload.csv")[1]
    assert (jane[heading], jane.get(NAME)) == (("19", None) if is_ours else ("", "9.5"))


@pytest.mark.parametrize(("points", "grade"), [("11,00", "9,5"), ("11.00", "9.5")])
def test_a_grade_is_written_as_the_file_writes_numbers(term, points, grade):
    (term.root / "canvas.csv").write_text(CANVAS.replace("22,00", points))
    assert term.run("export", NAME, "--lms", term.root / "canvas.csv") == 0
    assert read_csv(term.out / "export" / "canvas_upload.csv")[1]["Means (8)"] == grade


def test_a_namesake_does_not_get_the_grade_of_one_who_left(term, capsys):
    (term.root / "canvas.csv").write_text(CANVAS.replace("Jane;41", "Jane;77"))
    assert term.run("export", NAME, "--lms", term.root / "canvas.csv") == 0
    assert read_csv(term.out / "export" / "canvas_upload.csv")[1]["Means (8)"] == ""
    assert "by hand: 41" in capsys.readouterr().out


def test_namesakes_are_flagged_since_their_ids_may_swap_between_assignments(room):
    names = ["Wei Li_1", "Wei Li_2", "Ann Lee_3"]
    rows = room.grade(
        source=room.zip({f"{name}_assignsubmission_file/a.ipynb": room.work() for name in names})
    )
    assert [each for each in rows if rows[each]["status"] != "graded"] == ["Wei Li", "Wei Li (2)"]
