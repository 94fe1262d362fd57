"""File a download in the grading folder: one notebook, and one record, for each student."""

from collections.abc import Iterator
from itertools import count, groupby

from course_tools.files import write
from course_tools.grading.intake.downloads import File
from course_tools.grading.intake.lms import Attempt, Submitter
from course_tools.grading.intake.people import pair, student_id
from course_tools.grading.intake.sheets import Sheet
from course_tools.grading.notebook.assignment import Assignment
from course_tools.grading.notebook.rebuild import Note, rebuild
from course_tools.grading.notebook.saved import OtherAssignment, Unreadable, read_cells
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
    pairs = pair(submitters, records, known, may_match_by_name=lambda j: not records[j].key)
    for i, who in enumerate(submitters):
        if i in pairs:
            record = records[pairs[i]]
        else:
            student = unused_id(who.label, taken)
            record = Record(student, ids=[student], on_roster=False if has_roster else None)
        record.key = record.key or who.key
        record.feedback_name = who.feedback_name or record.feedback_name
        add_aliases(record, who.ids, who.names)
        file_work(folder, name, assignment, who, record)
        folder.save_record(record, name)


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
        record.on_roster = True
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
    problems: list[str] = []
    newest_first = sorted(who.attempts, key=lambda attempt: attempt.order, reverse=True)
    if newest_first and is_older(newest_first[0], record):
        return
    # Canvas numbers each file of one attempt apart, so only a time marks an attempt's end.
    for _, group in groupby(newest_first, key=lambda attempt: attempt.time):
        attempts = list(group)
        if is_older(attempts[0], record):
            break
        if chosen := choose(assignment, attempts, problems):
            attempt, data, record.file_notes = chosen
            # A file that came some other way sorts just after the attempt that it replaces.
            after = record.attempt and record.attempt.removesuffix("+") + "+"
            record.attempt, record.marked_late = attempts[0].order or after, attempt.late
            write(folder.submitted(record.student, name), data)
            if attempt.time:
                write(folder.timestamp(record.student, name), attempt.time)
            else:
                folder.timestamp(record.student, name).unlink(missing_ok=True)
            break
        if not problems:
            names = ", ".join(attempt.file.name for attempt in attempts[:3])
            problems.append(f"No notebook was handed in, only {names}.")
    if who.attempts:
        record.problem = " ".join(problems[:3])


def is_older(attempt: Attempt, record: Record) -> bool:
    comparable = attempt.order and ("-" in attempt.order) == ("-" in record.attempt)
    return bool(comparable) and attempt.order < record.attempt


def choose(
    assignment: Assignment, attempts: list[Attempt], problems: list[str]
) -> tuple[Attempt, bytes, list[Note]] | None:
    """Of files handed in together, return the first notebook with the most answers."""
    best, most, versions = None, -1, set()
    damaged: list[str] = []
    unrelated: list[str] = []
    for attempt, file in notebooks(attempts, damaged):
        try:
            data = file.read()
            rebuilt = rebuild(assignment, read_cells(data))
        except Unreadable as cause:
            kind = unrelated if isinstance(cause, OtherAssignment) else damaged
            kind.append(f"The file {file.name} {cause}.")
            continue
        if rebuilt.answered:
            versions.add(rebuilt.digest)
        if rebuilt.answered > most:
            best, most = (attempt, data, file.name), rebuilt.answered
    if best is None:
        problems += damaged or unrelated
        return None
    attempt, data, chosen = best
    notes = [Note(text, review=True) for text in damaged[:3]]
    if len(versions) > 1:
        notes.append(Note(f"Of {len(versions)} notebooks, the fullest was graded: {chosen}.", True))
    return attempt, data, notes


def notebooks(attempts: list[Attempt], damaged: list[str]) -> Iterator[tuple[Attempt, File]]:
    for attempt in attempts:
        if attempt.file.is_notebook:
            yield attempt, attempt.file
        elif attempt.file.is_zip and not any(other.file.is_notebook for other in attempts):
            try:
                yield from ((attempt, file) for file in attempt.file.notebooks_inside())
            except Unreadable as cause:
                damaged.append(f"The file {attempt.file.name} {cause}.")
