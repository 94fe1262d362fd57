"""Work out from a download's file names who handed in what, and when."""

import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field, replace

from course_tools.grading.intake.downloads import File
from course_tools.grading.intake.people import student_id
from course_tools.grading.intake.times import parse_time
from course_tools.grading.notebook.saved import Unreadable, printable

MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+")
BLACKBOARD = re.compile(r"(?P<who>.+?)_attempt_(?P<day>\d{4}-\d\d-\d\d)-(?P<time>\d\d-\d\d-\d\d)")
BRIGHTSPACE = re.compile(
    r"(?P<id>\d+)-\d+ - (?:(?P<own_id>[^\s-]*\d\S*) - )?(?P<name>.+?) ?- "
    r"(?P<time>[^-]*\d{4}.*?)( - |$)"
)
TEST_STUDENT = "studenttest"  # whom Canvas adds to every course
CANVAS = re.compile(
    r"(?:(?P<early>LATE_)?anon_(?P<anon>[^_]+)|(?P<name>[^_]*)_(?P<late>(?i:late)_)?(?P<id>\d+))"
    r"_(?P<file>[1-9]\d*)_."
)


@dataclass
class Attempt:
    file: File
    order: str = ""  # later attempts sort later
    time: str = ""
    late: bool = False
    bad_time: str = ""  # one that could not be read
    can_be_corrected: bool = False  # the time is from a timestamp.txt


@dataclass
class Submitter:
    key: str  # the same in every download of this assignment
    label: str  # their id, unless a roster gives another
    ids: list[str]
    names: list[str]
    feedback_name: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    doubt: str = ""  # about whose work it is
    is_blind: bool = False


def submitters(files: list[File], zip_name: str | None) -> tuple[list[Submitter], list[str]]:
    """Return who handed in what, and the names of the files that belong to nobody."""
    files = unwrap(files, zip_name)
    usernames, times = blackboard_usernames(files), nbgrader_times(files)
    found: dict[str, Submitter] = {}
    ignored = []
    for file in files:
        if identified := from_lms(file, usernames) or from_plain_name(file):
            who, attempt = identified
            is_shared_folder = len(file.parts) == 1 and attempt.order  # whose names give the order
            if file.parts[:-1] in times and not is_shared_folder:
                attempt = replace(timed(file, times[file.parts[:-1]]), can_be_corrected=True)
            who = found.setdefault(who.key, who)
            if file.name and file.name != "timestamp.txt":
                who.attempts.append(attempt)
        elif file.name:
            ignored.append(file.name)
    hide_shared_name([who for who in found.values() if who.key.startswith("moodle ")])
    return [who for who in found.values() if who.names != [TEST_STUDENT]], ignored


def hide_shared_name(moodle: list[Submitter]) -> None:
    """Under blind marking everyone is "Participant", in some language, so go by number."""
    names = {who.label for who in moodle}
    if names == {"Participant"} or (len(names) == 1 and len(moodle) > 2):
        for who in moodle:
            number = who.names[1]
            who.label, who.names, who.is_blind = f"{who.label} {number}", [number], True


def from_lms(file: File, usernames: dict[str, str]) -> tuple[Submitter, Attempt] | None:
    top = unicodedata.normalize("NFC", printable(file.parts[0]))
    if match := MOODLE.match(top):
        # The participant's number changes with each assignment, so the name is the better id.
        name, number = match["name"], match["id"]
        back = f"{student_id(name)}_{number}_assignsubmission_file_"
        who = Submitter(f"moodle {number}", name, [f"participant {number}"], [name, number], back)
        return who, Attempt(file)
    if match := BLACKBOARD.match(file.parts[0]):
        username = student_id(usernames[match["who"]])
        time = f"{match['day']} {match['time'].replace('-', ':')}"
        return Submitter(f"blackboard {match['who']}", username, [username], []), timed(file, time)
    if match := BRIGHTSPACE.match(top):
        name, number = match["name"], match["id"]
        time = re.sub(r"(?<=\d{4} )(\d\d?)_?(\d\d)\b", r"\1:\2", match["time"])
        ids = [match["own_id"]] if match["own_id"] else []
        who = Submitter(f"brightspace {number} {name}", [*ids, name][0], ids, [name, number])
        return who, timed(file, time)
    if len(file.parts) == 1 and (match := CANVAS.match(top)):
        name, number = match["name"] or "", match["id"] or match["anon"]
        attempt = Attempt(file, match["file"].zfill(20), late=bool(match["early"] or match["late"]))
        return Submitter(f"canvas {number} {name}", number, [number], [name]), attempt
    return None


def from_plain_name(file: File) -> tuple[Submitter, Attempt] | None:
    if len(file.parts) > 1:
        label = student_id(file.parts[0])
    elif file.is_notebook or file.is_zip:
        label = student_id(re.sub(r"(?i)( \(\d+\))?\.(ipynb.*|zip)$", "", file.parts[0]))
    else:
        return None
    return Submitter(label, label, [label], [label]), Attempt(file)


def timed(file: File, text: str) -> Attempt:
    if time := parse_time(text):
        return Attempt(file, time.isoformat(" "), time.isoformat(" "))
    return Attempt(file, bad_time=text[:100])


def small_text(file: File) -> str:
    with suppress(Unreadable):
        return file.read()[:1000].decode(errors="replace").strip()
    return ""


def nbgrader_times(files: list[File]) -> dict[tuple[str, ...], str]:
    return {file.parts[:-1]: small_text(file) for file in files if file.name == "timestamp.txt"}


def blackboard_usernames(files: list[File]) -> dict[str, str]:
    """Split 'Title_username', although either part may hold underscores."""
    matches = [(file, match) for file in files if (match := BLACKBOARD.match(file.parts[0]))]
    title = os.path.commonprefix([match["who"] for _, match in matches])
    usernames = {match["who"]: match["who"][title.rfind("_") + 1 :] for _, match in matches}
    for file, match in matches:
        if file.name == f"{match[0]}.txt":  # the receipt, which begins "Name: Jane Doe (jdoe)"
            stated = re.search(r"\(([^()]+)\)\s*$", small_text(file).partition("\n")[0])
            if stated and match["who"].endswith(f"_{stated[1]}"):
                usernames[match["who"]] = stated[1]
    return usernames


def unwrap(files: list[File], zip_name: str | None) -> list[File]:
    """Remove a folder that holds the whole class, as zipping or unzipping tends to add."""
    while True:
        work = [file for file in files if file.is_notebook or file.is_zip]
        tops = {file.parts[0] for file in work}
        if len(tops) != 1 or len(work[0].parts) == 1:
            return files
        top = tops.pop()
        if any(pattern.match(top) for pattern in (MOODLE, BLACKBOARD, BRIGHTSPACE)):
            return files
        inside = {}  # whether each entry is a folder
        for file in work:
            if not re.match(r"\d\d_|exercises$|chapters$", file.parts[1]):  # one student's own
                inside[file.parts[1]] = len(file.parts) > 2
        named_by_lms = any(
            pattern.match(name)
            for name in inside
            for pattern in (MOODLE, BLACKBOARD, BRIGHTSPACE, CANVAS)
        )
        several = len(inside) > 1 if zip_name else sum(inside.values()) > 1
        if not (named_by_lms or several or (inside and top in (zip_name, "submissions"))):
            return files
        files = [
            replace(file, parts=file.parts[1:]) for file in files if file.parts[:-1][:1] == (top,)
        ]
