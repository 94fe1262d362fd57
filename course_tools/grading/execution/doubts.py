"""Signs that a test failed because of where or how it ran, and not because the work is wrong."""

import re

from course_tools.grading.execution.runner import Outcome
from course_tools.grading.notebook.assignment import Cell
from course_tools.grading.notebook.rebuild import Note, Rebuilt

# What code raises when it needs a package, a file, the network or a keyboard that is not here.
NOT_HERE = re.compile(
    r"Your code raised (ModuleNotFound|Import|FileNotFound|NotADirectory|Permission|OS|URL"
    r"|Connection|EOF)Error(?!: No module named 'google)"  # Colab's mount is harmless alone
    r"|Your code raised Exception: File"  # from %run
)


def doubts(rebuilt: Rebuilt, ran: list[tuple[Cell, Outcome]]) -> list[Note]:
    failed = [cell for cell, outcome in ran if cell.kind == "test" and outcome.error]
    signs = {
        "Did better at the end of the notebook than in its place, so that result counts": [
            cell.question for cell, outcome in ran if outcome.retried
        ],
        "Passed in your notebook, but fails from a clean start": [
            cell.id for cell in failed if cell.id in rebuilt.passed
        ],
        "Lost points, and your copy has another version of the question": [
            cell.question for cell in failed if cell.question in rebuilt.outdated
        ],
    }
    if any(NOT_HERE.match(outcome.error) for _, outcome in ran):
        cause = (
            "Some code needs a file, package or input that the grader lacks, which may have cost"
        )
        signs[cause] = [cell.question for cell in failed if cell.question in rebuilt.attempted]
    notes = [
        Note(f"{sign}: {', '.join(dict.fromkeys(ids))}.", True)
        for sign, ids in signs.items()
        if ids
    ]
    return stop_notes(ran) + notes


def stop_notes(ran: list[tuple[Cell, Outcome]]) -> list[Note]:
    stops: dict[tuple[str, bool], None] = {}
    lost_points = any(cell.kind == "test" and outcome.error for cell, outcome in ran)
    for cell, outcome in ran:
        if outcome.stopped:
            where = cell.question or "A cell that you added"
            # An added cell that was stopped may have held something that an answer needs.
            stops[f"{where}: {outcome.error}", cell.kind != "scratch" or lost_points] = None
    return [Note(text, review) for text, review in stops]
