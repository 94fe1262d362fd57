"""Groups, blind marking and other people's edits, in the files that an LMS really writes."""

import openpyxl
import pytest
from classroom import FULL, NAME, WRONG, Classroom, instructor_cells, read_csv
from nbformat.v4 import new_markdown_cell

from course_tools.grading.intake.sheets import read_sheet

MEMBERS = "id,name,group\n42,Ann Lee,Team 2\n2,Bo Li,The A Team\n7,Cy Ng,Team 2\n9,Di Wu,"
WORKSHEET = "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (grade)\n"


def saved(room, text):
    (room.root / "sheet.csv").write_text(text, encoding="utf-8")
    return room.root / "sheet.csv"


@pytest.mark.parametrize(
    "names",
    [
        ("team_2_42_1001_hw.ipynb", "the_a_team_LATE_2_1002_01_means.ipynb"),
        ("Team 2_2_assignsubmission_file/a.ipynb", "The A Team_7_assignsubmission_file/a.ipynb"),
    ],
)
def test_every_member_of_a_group_is_credited(room, names):
    source = room.zip({names[0]: room.work(), names[1]: room.work(**WRONG)})
    rows = room.grade("--roster", saved(room, MEMBERS), source=source)
    scores = {student: row["auto_score"] for student, row in rows.items()}
    assert scores == {"42": FULL, "7": FULL, "2": "0", "9": ""}
    rows = room.grade(source=room.zip({names[1]: room.work()}))  # the roster is remembered
    assert [row["auto_score"] for row in rows.values()] == [FULL, FULL, FULL, ""]


def test_an_attempt_in_the_lms_replaces_a_file_that_came_first_by_email(room):
    room.hand_in("7", room.work(**WRONG))
    room.grade("--roster", saved(room, MEMBERS))
    rows = room.grade(source=room.zip({"4-5 - Cy Ng - Feb 2, 2027 1022 AM/a.ipynb": room.work()}))
    assert rows["7"]["auto_score"] == FULL and len(rows) == 4


def test_groups_with_unknown_members_are_refused(room, capsys):
    assert room.run("grade", NAME, room.zip({"team_2_42_1001_hw.ipynb": room.work()})) == 1
    source = room.zip({"Team A_7_assignsubmission_file/a.ipynb": room.work(explain=None)})
    worksheet = saved(room, f"{WORKSHEET}Participant 7,Cy Ng,c@x.test,Done,,11.00,-")
    assert room.run("grade", NAME, source, "--roster", worksheet) == 1
    assert capsys.readouterr().err.count("column headed group") == 2 and not room.out.exists()
    room.grade(source=source)  # with nothing to say that it is a group
    assert room.run("export", "--lms", worksheet) == 0
    assert read_csv(room.out / "export" / "moodle_upload.csv")[0]["Grade"] == ""


def test_a_notebook_that_begins_with_a_number_is_not_a_groups(room):
    room.set_assignment(instructor_cells(), "10_means")
    names = ["doejane_41_1000_10_means.ipynb", "studenttest_99_1001_hw.ipynb"]
    names += ["1-2 - N0123 - Jo Doe-Li- Oct 10, 2025 122 PM - hw.ipynb"]
    rows = room.grade(source=room.zip(dict.fromkeys(names, room.work())), name="10_means")
    assert {student: row["note"] for student, row in rows.items()} == {"41": "", "N0123": ""}


def test_blind_marking_goes_by_number(room):
    answers = {5: {}, 6: WRONG}
    files = {
        f"Participant_{n}_assignsubmission_file/a.ipynb": room.work(explain=None, **a)
        for n, a in answers.items()
    }
    assert list(room.grade(source=room.zip(files))) == ["Participant 5", "Participant 6"]
    header = "Identifier,Status,Grade,Maximum Grade,Can be changed,Modified,Last modified (grade)"
    rows = [f"Participant {n},Submitted,,11.00,Yes,-,-" for n in (6, 5)]
    assert room.run("export", "--lms", saved(room, "\n".join([header, *rows]))) == 0
    assert [row["Grade"] for row in read_csv(room.out / "export" / "moodle_upload.csv")] == [
        "0",
        FULL,
    ]


def test_a_workbook_is_a_roster(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [
        ["Econ 101"],
        ["ID", "Name"],
        [20270001, "José"],
        ["007", "Bo"],
        [9, "Student, Test"],
    ]:
        workbook.active.append(row)
    workbook.save(tmp_path / "class.xlsx")
    assert [entry.label for entry in read_sheet(tmp_path / "class.xlsx").entries] == [
        "20270001",
        "007",
    ]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Jane has 7 of 11 points."""
    title = new_markdown_cell("# Assignment 1: Taking averages", id="title")
    room = Classroom(tmp_path_factory.mktemp("class"), [title, *instructor_cells()])
    room.hand_in("Jane Doe_5_assignsubmission_file/a.ipynb", room.work(explain=None))
    room.grade()
    return room


def exported(room, text, *options):
    """Return the cells of Jane's row, or None if the file is refused."""
    if room.run("export", "--lms", saved(room, text), *options):
        return None
    lms = "canvas" if "Points Possible" in text else "moodle"
    return list(read_csv(room.out / "export" / f"{lms}_upload.csv")[-1].values())


def canvas(grade="", maximum="11.00", heading="Means (8)"):
    return f'Student,ID,{heading}\nPoints Possible,,"{maximum}"\n"Doe, Jane",41,{grade}'


def test_grades_entered_in_the_lms_are_kept_and_ours_are_updated(graded, capsys):
    assert exported(graded, canvas("EX"), "--overwrite")[-1] == "EX"
    assert exported(graded, canvas("9.50"))[-1] == "9.50"
    assert "Kept the LMS's 9.50 for Jane Doe, who has 7 here" in capsys.readouterr().out
    assert exported(graded, canvas("9.50"), "--overwrite")[-1] == "7"
    assert exported(graded, canvas("7.00", maximum="22.00"))[-1] == "14"
    assert "Changed Jane Doe from 7.00 to 14." in capsys.readouterr().out


@pytest.mark.parametrize(("maximum", "grade"), [("1,100.00", "700"), ("1.000,00", "636,36")])
def test_a_maximum_in_the_thousands_still_scales(graded, maximum, grade):
    assert exported(graded, canvas(maximum=maximum))[-1] == grade


@pytest.mark.parametrize("maximum", ["1,100", "ten"])
def test_an_unclear_maximum_is_asked_for(graded, maximum):
    assert exported(graded, canvas(maximum=maximum)) is None
    assert exported(graded, canvas(maximum=maximum), "--out-of", 1100)[-1] == "700"


@pytest.mark.parametrize(
    ("heading", "is_ours"),
    [("Assignment 1 (8)", True), ("Assignment 1: Taking averages (8)", True)]
    + [
        ("Taking averages", True),
        ("Assignment 11 (8)", False),
        ("Quiz 1 (8)", False),
        ("Quiz 7: Means", False),
    ],
)
def test_a_column_is_known_by_its_number_or_title(graded, heading, is_ours):
    assert exported(graded, canvas(heading=heading))[2:] == (["7"] if is_ours else ["", "7"])


def test_canvas_with_split_names(graded):
    text = "LastName,FirstName,ID,Means\nPoints Possible,,,11\nStudent,Test,9,\nDoe,Jane,41,"
    assert exported(graded, text) == ["Doe", "Jane", "41", "7"]


@pytest.mark.parametrize(
    ("header", "participant"),
    [
        ("Идентификатор,Полное имя,Почта,Статус,Оценка,Максимальная оценка,Изменение", "Участник5"),
        ("ID,フルネーム,メール,ステータス,評点,最大評点,最終更新日時", "参加者5"),
    ],
)
def test_worksheets_in_other_scripts_with_a_whole_maximum(graded, header, participant):
    assert exported(graded, f"{header}\n{participant},Jane Doe,j@x.test,OK,,110,-")[4] == "70"


def test_a_scale_is_refused(graded, capsys):
    text = (
        WORKSHEET.replace("Maximum Grade", "Scale") + 'Participant 5,Jane Doe,j@x,OK,,"No\nYes",-'
    )
    assert exported(graded, text) is None and "uses a scale" in capsys.readouterr().err
