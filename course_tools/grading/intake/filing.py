"""File a download in the grading folder: one notebook, and one record, for each student."""

from contextlib import suppress
from itertools import count, groupby

from course_tools.files import write
from course_tools.grading.intake.choosing import choose
from course_tools.grading.intake.lms import Attempt, Submitter
from course_tools.grading.intake.people import pair, student_id
from course_tools.grading.intake.sheets import Sheet
from course_tools.grading.notebook.assignment import Assignment
from course_tools.grading.notebook.helpers import imported_helpers
from course_tools.grading.notebook.rebuild import Note
from course_tools.grading.notebook.saved import Unreadable, read_cells
from course_tools.grading.store.folder import Folder, Record


def take_in(
    folder: Folder,
    name: str,
    assignment: Assignment,
    submitters: list[Submitter],
    roster: Sheet | None,
) -> None:
    records = folder.records(name)
    if roster:
        records = apply_roster(folder, name, records, roster)
    has_roster = any(record.on_roster for record in records)
    taken = {record.student for record in records}

    by_key = {record.key: j for j, record in enumerate(records)}
    known = {i: by_key[who.key] for i, who in enumerate(submitters) if who.key in by_key}
    # Someone who has handed in under another key is a namesake, and not the same student.
    pairs = pair(submitters, records, known, may_match_by_name=lambda j: is_unclaimed(records[j]))
    for i, who in enumerate(submitters):
        if i in pairs:
            record = records[pairs[i]]
        else:
            student = unused_id(who.label, taken)
            record = Record(student, ids=[student], on_roster=False if has_roster else None)
        record.key = who.key if is_unclaimed(record) else record.key
        record.feedback_name = who.feedback_name or record.feedback_name
        add_aliases(record, who.ids, who.names)
        file_work(folder, name, assignment, who, record)
        folder.save_record(record, name)


def is_unclaimed(record: Record) -> bool:
    """Say whether a student has handed in nothing, or only a file named by their roster id."""
    return not record.key or bool(record.on_roster and record.key == record.student)


def apply_roster(folder: Folder, name: str, records: list[Record], roster: Sheet) -> list[Record]:
    # Students who came only from an earlier roster are forgotten, so that it can be corrected.
    kept = [r for r in records if r.key or folder.submitted(r.student, name).exists()]
    taken = {record.student for record in kept}
    pairs = pair(roster.entries, kept)
    for record in kept:
        record.on_roster = False
    for i, entry in enumerate(roster.entries):
        if i not in pairs:
            kept.append(Record(unused_id(entry.label, taken)))
        record = kept[pairs.get(i, -1)]
        record.on_roster, record.group = True, entry.group
        add_aliases(record, entry.ids, entry.names)
    for record in kept:
        folder.save_record(record, name)
    for student in {record.student for record in records} - taken:
        folder.record_path(student, name).unlink()
    return kept


def unused_id(label: str, taken: set[str]) -> str:
    label = student_id(label)
    choices = (label if number == 1 else f"{label} ({number})" for number in count(1))
    chosen = next(choice for choice in choices if choice not in taken)
    taken.add(chosen)
    return chosen


def add_aliases(record: Record, ids: list[str], names: list[str]) -> None:
    record.ids = list(dict.fromkeys([*record.ids, *ids]))
    record.names = list(dict.fromkeys([*record.names, *filter(None, names)]))


def file_work(
    folder: Folder, name: str, assignment: Assignment, who: Submitter, record: Record
) -> None:
    """Copy in the latest notebook that can be read. A bad or older file displaces nothing."""
    if record.fingerprint and not record.file and folder.submitted(record.student, name).exists():
        record.file = folder.file_digest(record.student, name)  # version 1 folders kept none
    problems: list[str] = []
    # A time that cannot be read may be the latest, so then no attempt can be passed over.
    is_ordered = not any(attempt.bad_time for attempt in who.attempts)
    newest_first = sorted(who.attempts, key=lambda attempt: attempt.order, reverse=True)
    # Canvas numbers each file of one attempt apart, so only a time marks an attempt's end.
    by_time = groupby(newest_first, key=lambda attempt: is_ordered and attempt.time)
    for position, (_, group) in enumerate(by_time):
        attempts = list(group)
        if is_ordered and is_older(attempts[0], record):
            if position:
                break
            take_corrected_time(folder, name, assignment, attempts, record)
            return
        if chosen := choose(assignment, attempts, problems):
            attempt, data, record.file_notes = chosen
            record.file_notes += [Note(who.doubt, review=True)] if who.doubt else []
            if not is_ordered and len({each.time or each.bad_time for each in attempts}) > 1:
                record.file_notes.append(Note("The attempts' times could not be read.", True))
            write(folder.submitted(record.student, name), data)
            file_helpers(folder, name, record, data, attempts)
            file_time(folder, name, record, attempt, attempts[0].order)
            break
        if not problems:
            names = ", ".join(attempt.file.name for attempt in attempts[:3])
            problems.append(f"No notebook was handed in, only {names}.")
    if who.attempts:
        record.problem = " ".join(problems[:3])


def file_helpers(
    folder: Folder, name: str, record: Record, notebook: bytes, attempts: list[Attempt]
) -> None:
    """Copy in the modules that the notebook imports. If none came, the earlier ones stay."""
    files = {}
    for attempt in attempts:
        if attempt.file.name.endswith(".py"):
            with suppress(Unreadable):
                files[attempt.file.name] = attempt.file.read()
    if files:
        code = [cell.source for cell in read_cells(notebook) if cell.is_code]
        for module, data in imported_helpers(code, files).items():
            write(folder.submitted(record.student, name).with_name(module), data)


def file_time(folder: Folder, name: str, record: Record, attempt: Attempt, order: str) -> None:
    path = folder.timestamp(record.student, name)
    # Filing the same attempt again must not undo a correction made in the grading folder.
    if attempt.time and (attempt.time != record.attempt or not path.exists()):
        write(path, attempt.time)
    filed = path.read_text(errors="replace") if path.exists() else None
    record.time_is_older = not attempt.time and filed == record.attempt.removesuffix("+")
    if filed is None:
        record.bad_time = attempt.bad_time
    record.marked_late = attempt.late if order else record.marked_late
    # A file that came some other way sorts just after the attempt that it replaces.
    record.attempt = order or (record.attempt and record.attempt.removesuffix("+") + "+")


def take_corrected_time(
    folder: Folder, name: str, assignment: Assignment, attempts: list[Attempt], record: Record
) -> None:
    """An earlier timestamp.txt is a correction if the notebook is the same. If not, flag it."""
    if record.attempt == f"{attempts[0].order}+":  # this is what an emailed copy replaced
        return
    if not attempts[0].can_be_corrected or not (chosen := choose(assignment, attempts, [])):
        return
    attempt, data, _ = chosen
    path = folder.submitted(record.student, name)
    if path.exists() and data == path.read_bytes():
        file_time(folder, name, record, attempt, attempt.order)
    else:
        note = Note(f"Another notebook, dated {attempt.time}, is older and was not graded.", True)
        record.file_notes = list(dict.fromkeys([*record.file_notes, note]))


def is_older(attempt: Attempt, record: Record) -> bool:
    comparable = attempt.order and ("-" in attempt.order) == ("-" in record.attempt)
    return bool(comparable) and attempt.order < record.attempt
