"""Downloads and rosters, up to the point where each student's notebook has been chosen."""

import io
import zipfile

import pytest
from classroom import NAME, RIGHT, WRONG, instructor_cells, question

from course_tools.errors import CourseError
from course_tools.grading.intake import downloads, lms
from course_tools.grading.intake.filing import take_in
from course_tools.grading.intake.sheets import read_sheet
from course_tools.grading.store.folder import Folder
from course_tools.grading.store.versions import load_assignment

CLUTTER = ["__MACOSX/._x.ipynb", ".DS_Store", "index.html", "x/.ipynb_checkpoints/x.ipynb"]
BOARD = "Problem_Set 1_j_doe_attempt_2027-01-"
# The id, then the latest attempt's name, then the names of earlier attempts and other files.
LAYOUTS = {
    "flat": ("jane", "jane.ipynb"),
    "folders": ("jane", "jane/work/hw_1_2_final.IPYNB", "jane/notes.pdf"),
    "nbgrader": ("jane", f"jane/{NAME}/{NAME}.ipynb"),
    "canvas": (
        "41",
        "doejane_LATE_41_1000_hw-1.ipynb",
        "doejane_41_999_hw.ipynb",
        "doejane_41_1001_a.pdf",
    ),
    "canvas anonymous": ("aB3x9", "LATE_anon_aB3x9_70_hw.ipynb", "anon_aB3x9_8_hw.ipynb"),
    "moodle": (
        "Jane Doé",
        "Jane Doé_41_assignsubmission_file_/hw.ipynb",
        "Jane Doé_41_assignsubmission_onlinetext/a.html",
    ),
    "moodle flat": ("Jane Doe", "Jane Doe_41_assignsubmission_file_hw.ipynb"),
    "blackboard": (
        "j_doe",
        f"{BOARD}09-08-00-00_hw.ipynb",
        f"{BOARD}08-23-00-00_z.ipynb",
        f"{BOARD}09-08-00-00.txt",
    ),
    "brightspace": (
        "Jane Doe-Li",
        "41-77 - Jane Doe-Li - Oct 10, 2025 122 PM/hw.ipynb",
        "41-77 - Jane Doe-Li - Oct 10, 2025 1022 AM/hw.ipynb",
        "41-77 - Jane Doe-Li - Sep 30, 2025 1159 PM - hw.ipynb",
    ),
}


def file_away(room, source, roster=None):
    """Return each student's record, and the notebook that would be graded."""
    folder, sheet = Folder(room.out, room.course), None
    if roster:
        (room.root / "roster.csv").write_text(roster, encoding="utf-8")
        sheet = read_sheet(room.root / "roster.csv")
    with downloads.open_download(source, skip=room.out) as files:
        who, _ = lms.submitters(files, None if source.is_dir() else source.stem)
        take_in(folder, NAME, load_assignment(room.course, NAME), who, sheet)
    records = {record.student: record for record in folder.records(NAME)}
    paths = {student: folder.submitted(student, NAME) for student in records}
    return records, {student: path.read_bytes() for student, path in paths.items() if path.exists()}


@pytest.mark.parametrize("wrapper", ["", "download/"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_latest_attempt_counts(room, layout, wrapper):
    student, latest, *others = LAYOUTS[layout]
    files = {name: room.work(**WRONG) for name in others + CLUTTER} | {latest: room.work()}
    files |= {name: b"Name: Jane Doe (j_doe)\r\n" for name in others if name.endswith(".txt")}
    records, notebooks = file_away(room, room.zip({wrapper + k: v for k, v in files.items()}))
    assert notebooks == {student: bytes(room.work())} and list(records) == [student]
    assert not records[student].problem
    # Canvas does not say which files were handed in together, so a person should look.
    assert bool(records[student].file_notes) == layout.startswith("canvas")
    assert records[student].marked_late == ("LATE" in latest)


def test_a_damaged_latest_attempt_falls_back_and_an_old_download_changes_nothing(room):
    first, second, third = (f"HW_jd_attempt_2027-01-0{day}-08-00-00_hw.ipynb" for day in "123")
    old = {first: room.work(**WRONG)}
    records, notebooks = file_away(room, room.zip(old | {second: room.work(), third: b""}))
    assert "is empty" in records["jd"].problem and notebooks["jd"] == bytes(room.work())
    assert file_away(room, room.zip(old)) == (records, notebooks)


def test_what_students_hand_in_instead(room):
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("work/hw.ipynb", bytes(room.work()))
    room.hand_in("zipped/hw.zip", inner.getvalue())
    room.hand_in("printed/hw.ipynb - Colab.pdf", b"%PDF")
    room.hand_in("two/a.ipynb", room.work(mean=None))
    room.hand_in("two/b.ipynb", room.work())
    (room.inbox / "absent").mkdir()
    (room.inbox / "linked.ipynb").symlink_to(room.solution)
    expected = bytes(room.work())
    other = [c for name in "xyz" for c in question(name, "", "0", "0", "0", (1, 1))]
    room.set_assignment(instructor_cells()[:5] + other, "02_other")
    room.hand_in("confused", room.work())
    records, notebooks = file_away(room, room.inbox)
    assert notebooks == {"zipped": expected, "two": expected}
    assert records["two"].file_notes[0].review and not records["absent"].problem
    assert "No notebook" in records["printed"].problem and "link" in records["linked"].problem
    assert "not this assignment" in records["confused"].problem


def test_namesakes_stay_apart(room):
    files = {f"Wei Li_{n}_assignsubmission_file/a.ipynb": room.work(best=f"{n}") for n in (1, 2)}
    records, notebooks = file_away(room, room.zip(files), "id,name\nw1,Wei Li")
    assert len(set(notebooks.values())) == 2 and "w1" not in notebooks
    assert [record.on_roster for record in records.values()] == [False, False, True]
    assert file_away(room, room.zip(dict(reversed(files.items()))))[1] == notebooks


def test_a_roster_gives_ids_and_finds_the_missing(room):
    names = ["007.ipynb", "ANN.ipynb", "José Núñez_5_assignsubmission_file/a.ipynb", "zed.ipynb"]
    source = room.zip(dict.fromkeys(names, room.work()))
    file_away(room, source, 'id,name\n7,Bond\nann,Ann\nj1,"Nunez, Jose"\ntypo,Bob')
    records, notebooks = file_away(
        room, source, 'id,name\n7,Bond\nann,Ann\nj1,"Nunez, Jose"\nb,Bob'
    )
    assert set(notebooks) == {"7", "ann", "j1", "zed"} and set(records) - set(notebooks) == {"b"}
    assert [student for student in records if not records[student].on_roster] == ["zed"]


@pytest.mark.parametrize(
    "saved",
    [
        "student_id,name\n007,José\nb2,Bo\n".encode(),
        "Name;Student ID\r\nJosé;007\r\n;\r\n\r\nBo;b2\r\n".encode("utf-8-sig"),
        "Econ 101, spring;;\n;;\nSTUDENT_ID ;Name;\n007;José;\nb2 ;Bo;".encode("cp1252"),
        'ID\tName\n="007"\tJosé\nb2\tBo\nb2\tBo\n'.encode("utf-16"),
        "Student,ID,SIS User ID\n  Points Possible,,\nJosé,007,s1\nBo,b2,\n".encode(),
    ],
)
def test_rosters_as_spreadsheets_save_them(tmp_path, saved):
    (tmp_path / "roster.csv").write_bytes(saved)
    entries = read_sheet(tmp_path / "roster.csv").entries
    assert [(entry.label, entry.names) for entry in entries] == [("007", ["José"]), ("b2", ["Bo"])]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "no column of student ids"),
        (b"ann\nbob\n", "no column of student ids"),
        (b"id\n", "no students"),
        (b"PK\x03\x04", "Save it as CSV"),
        (b"id\n1.23457E+11\n", "rounded"),
        (b"id,name\n1,Ann\n1,Bob\n", "two students"),
        (b"id,name\n1,Ann\n,Bob\n", "has no id"),
        (b"name,id\nDoe, Jane,1\n", "quotation marks"),
    ],
)
def test_an_ambiguous_roster_names_the_cause(tmp_path, saved, cause):
    (tmp_path / "roster.csv").write_bytes(saved)
    with pytest.raises(CourseError, match=cause):
        read_sheet(tmp_path / "roster.csv")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../ann.ipynb": b""}, "leaves its folder"),
        ({"a\\..\\..\\ann.ipynb": b""}, "leaves its folder"),
        ({"/ann.ipynb": b""}, "leaves its folder"),
        ({"ann.ipynb": bytes(2000)}, "would unpack to more than"),
        ({"notes.txt": b""}, "holds no submissions"),
    ],
)
def test_a_bad_zip_is_refused_before_anything_is_written(room, files, cause, capsys, monkeypatch):
    monkeypatch.setattr(downloads, "ZIP_BYTES", 1000)
    assert room.run("grade", NAME, room.zip(files)) == 1
    assert cause in capsys.readouterr().err and not room.out.exists()


def test_bad_arguments_name_the_choices(room, capsys):
    assert room.run("grade", "01_mean", room.inbox) == 1
    assert room.run("grade", NAME, room.root / "nowhere") == 1
    assert room.run("grade", NAME, room.solution) == 1
    assert room.run("export") == 1
    errors = capsys.readouterr().err
    for message in [f"Choose from: {NAME}", "There is no", "complete zip", "holds no grades"]:
        assert message in errors


def test_a_roster_of_the_lms_numbers_alone(room):
    source = room.zip({"Jane Doe_41_assignsubmission_file/a.ipynb": room.work()})
    assert list(file_away(room, source, "id\n41\n42")[1]) == ["41"]


def test_a_blank_copy_beside_the_work_in_canvas_does_not_displace_it(room):
    blank = room.work(**dict.fromkeys(RIGHT))
    source = room.zip({"doejane_41_7_hw.ipynb": room.work(), "doejane_41_8_original.ipynb": blank})
    assert file_away(room, source)[1] == {"41": bytes(room.work())}


def test_a_file_sent_by_email_outlasts_the_old_download_but_not_a_new_attempt(room):
    download = {"doejane_41_7_hw.ipynb": room.work(**WRONG), "doejane_41_8_a.pdf": b""}
    file_away(room, room.zip(download))
    room.hand_in("41", room.work())
    file_away(room, room.inbox)
    assert file_away(room, room.zip(download))[1] == {"41": bytes(room.work())}
    newer = room.work(best="best = 'c'")
    assert file_away(room, room.zip({"doejane_41_9_hw.ipynb": newer}))[1] == {"41": bytes(newer)}


def test_a_file_named_by_a_students_id_is_theirs(room):
    file_away(room, room.zip({"Jane Doe_5_assignsubmission_file/a.ipynb": room.work(**WRONG)}))
    room.hand_in("Jane Doe", room.work())
    assert file_away(room, room.inbox)[1] == {"Jane Doe": bytes(room.work())}
