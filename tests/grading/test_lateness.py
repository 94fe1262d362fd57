"""A time is used, or the instructor is told why not."""

import pytest
from classroom import FULL, NAME, WRONG

RULE = ("--due", "2027-01-10 17:00", "--late-penalty", 10)


def standing(room, *options, **where):
    (row,) = room.grade(*options, **where).values()
    return row["total"], row["status"]


def test_an_emailed_copy_keeps_the_penalty(room):
    late = room.zip({"HW_ann_attempt_2027-01-11-08-00-00_a.ipynb": room.work(explain=None)})
    assert standing(room, *RULE, source=late) == ("6.3", "graded")
    room.hand_in("ann", room.work(explain=None, best="best = 'a'"))
    assert standing(room) == standing(room, source=late) == ("5.4", "needs_review")
    (room.out / "submitted" / "ann" / NAME / "timestamp.txt").write_text("2027-01-11 09:00")
    assert standing(room) == ("5.4", "graded")


def test_a_time_can_be_corrected_in_the_download_or_the_grading_folder(room):
    room.hand_in("ann/a.ipynb", room.work(explain=None))
    room.hand_in("ann/timestamp.txt", b"2027-01-12 08:00")
    assert standing(room, *RULE) == ("5.6", "graded")
    room.hand_in("ann/timestamp.txt", b"2027-01-11 08:00")
    assert standing(room) == ("6.3", "graded")
    filed = room.out / "submitted" / "ann" / NAME / "timestamp.txt"
    filed.write_text("2027-01-10 08:00")
    assert standing(room) == (FULL, "graded")
    filed.write_text("last week")
    assert standing(room) == (FULL, "needs_review")


def test_an_older_and_different_notebook_is_not_passed_over_in_silence(room):
    for day, answers in {"09": {}, "08": WRONG}.items():
        room.hand_in("ann/a.ipynb", room.work(explain=None, **answers))
        room.hand_in("ann/timestamp.txt", f"2027-01-{day} 08:00".encode())
        found = standing(room)
    assert found == (FULL, "needs_review")


@pytest.mark.parametrize("text", ["12 janvier 2027", "11/01/2027 08:00", "08:00"])
def test_a_time_that_cannot_be_read_is_flagged(room, text):
    room.hand_in("ann/a.ipynb", room.work(explain=None))
    room.hand_in("ann/timestamp.txt", text.encode())
    assert standing(room, *RULE) == (FULL, "needs_review")
    assert text in room.grades()["ann"]["note"]


def test_a_resubmission_dated_in_another_language_is_not_lost(room):
    attempts = {"30 nov. 2026 1022": WRONG, "2 déc. 2026 1022": {}}
    files = {f"4-7 - Jo Li - {time}/a.ipynb": room.work(**a) for time, a in attempts.items()}
    (row,) = room.grade(source=room.zip(files)).values()
    assert row["status"] == "needs_review" and "Of 2 notebooks" in row["note"]


@pytest.mark.parametrize(
    "folder", ["4-7 - Jo Li - Feb 2, 2027 1022 AM", "Jo_4_assignsubmission_file"]
)
def test_a_time_can_be_given_in_an_lms_folder(room, folder):
    room.hand_in(f"{folder}/a.ipynb", room.work(explain=None))
    room.grade(*RULE)
    room.hand_in(f"{folder}/timestamp.txt", b"2027-01-11 08:00")
    assert standing(room) == ("6.3", "graded")
