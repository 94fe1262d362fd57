"""Group work: one file, which the LMS names after the group, and which every member earns."""

import re
from collections import defaultdict

from course_tools.errors import CourseError
from course_tools.grading.intake.lms import Attempt, Submitter
from course_tools.grading.intake.people import name_forms
from course_tools.grading.intake.sheets import Entry, simplified

# Canvas keeps the underscores in a group's name, and drops those in a student's.
CANVAS_GROUP = re.compile(r"(?P<group>.+?)_(?P<late>(?i:late)_)?\d+_(?P<file>[1-9]\d*)_(?!\d+_)")
NEEDS_GROUPS = (
    "This looks like group work, and the download does not say who is in each group. Pass "
    "--roster with a column headed group, which names each student's group as the LMS does."
)


def credit_members(who: list[Submitter], roster: list[Entry], name: str) -> list[Submitter]:
    """Replace each group by its members. Refuse groups whose members are not known."""
    members: dict[str, list[Entry]] = defaultdict(list)
    for entry in roster:
        if entry.group:
            members[simplified(entry.group)].append(entry)
    individuals: list[Submitter] = []
    credited: dict[str, Submitter] = {}
    for each in who:
        own = []
        for attempt in each.attempts:
            group, as_group = read_group(each, attempt, name)
            if simplified(group) not in members:
                own.append(attempt)
            for entry in members.get(simplified(group), []):
                member = Submitter(f"member {entry.label}", entry.label, entry.ids, entry.names)
                credited.setdefault(entry.label, member).attempts.append(as_group)
        if own or not each.attempts:
            each.attempts = own
            individuals.append(each)

    doubtful = [each for each in individuals if may_be_a_group(each, roster, name)]
    if len(doubtful) > len(who) / 2:
        raise CourseError(NEEDS_GROUPS)
    for each in doubtful:
        each.doubt = "The file may be a group's, or another student's. Check whose work it is."
    return [*individuals, *credited.values()]


def read_group(who: Submitter, attempt: Attempt, name: str) -> tuple[str, Attempt]:
    """Return what the group would be called, and the attempt, if this file were a group's."""
    if not who.key.startswith("canvas ") and who.key != who.label:  # another LMS
        return who.label, attempt
    # The notebook's own name may begin with a number, which is not one of Canvas's.
    number, _, title = name.partition("_")
    file_name = re.sub(
        rf"(?i)_{re.escape(number)}_(?={re.escape(title[:3])})", "_", attempt.file.parts[0]
    )
    if len(attempt.file.parts) == 1 and (match := CANVAS_GROUP.match(file_name)):
        order = match["file"].zfill(20)
        return match["group"], Attempt(attempt.file, order, late=bool(match["late"]))
    return "", attempt


def may_be_a_group(who: Submitter, roster: list[Entry], name: str) -> bool:
    if any(name_forms(entry) & name_forms(who) for entry in roster):
        return False
    if who.key.startswith("moodle "):  # a group has its own number, which a student may have too
        return any(entry.names and who.ids[0] in entry.ids for entry in roster) and not who.is_blind
    if who.key.startswith(("blackboard ", "brightspace ")):
        return False
    groups = [read_group(who, attempt, name)[0] for attempt in who.attempts]
    return any("_" in group and not re.match("(LATE_)?anon", group) for group in groups)
