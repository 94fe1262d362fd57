"""Run a rebuilt notebook from top to bottom: its code in one process, its tests in another."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from course_tools.grading.execution.wire import Message, to_line
from course_tools.grading.notebook.assignment import Assignment, Cell
from course_tools.grading.notebook.saved import field as part
from course_tools.grading.notebook.saved import printable
from course_tools.grading.sandbox import limits
from course_tools.grading.sandbox.limits import Meter, Stopped
from course_tools.grading.sandbox.processes import Child, Launcher

SCRATCH_ALLOWANCE = 4  # a student's added cells share this many times the limit for one cell
CRASHED = "ended or crashed Python"


@dataclass
class Outcome:
    error: str = ""  # for the student to read; empty if the cell ran, or the test passed
    output: str = ""
    figures: list[str] = field(default_factory=list)  # PNG, in base 64
    stopped: bool = False


def run_cells(launcher: Launcher, assignment: Assignment, cells: Sequence[Cell]) -> list[Outcome]:
    run = Run(launcher, assignment)
    try:
        return [run.step(cell) for cell in cells]
    finally:
        for role in list(run.children):
            run.end(role)


class Run:
    def __init__(self, launcher: Launcher, assignment: Assignment) -> None:
        self.launcher, self.assignment = launcher, assignment
        self.children: dict[str, Child] = {}
        self.history: list[Cell] = []  # the cells to run again if the student's process is lost
        self.errors: dict[str, str] = {}
        self.figures_left = limits.FIGURES
        self.scratch_seconds = SCRATCH_ALLOWANCE * launcher.limits.seconds

    def step(self, cell: Cell) -> Outcome:
        if cell.kind in ("text", "written", "remark"):
            return Outcome()
        if cell.kind == "scratch" and self.scratch_seconds <= 0:
            return Outcome("Not run: your added cells had used up their time.", stopped=True)
        self.restore()
        if cell.kind == "test":
            return self.test(cell)
        outcome = self.execute(cell)
        self.errors[cell.id] = outcome.error
        del outcome.figures[self.figures_left :]
        self.figures_left -= len(outcome.figures)
        if not outcome.stopped:
            self.history.append(cell)
        return outcome

    def restore(self) -> None:
        """Start the student's process if need be, and bring it back to where it was."""
        while "student" not in self.children:
            self.children["student"] = self.launcher.start("student")
            allowance = self.scratch_seconds  # a repeat is not charged again
            for position, cell in enumerate(self.history):
                if self.execute(cell).stopped:
                    del self.history[position]
                    break
            self.scratch_seconds = allowance

    def execute(self, cell: Cell) -> Outcome:
        meter = Meter(self.launcher.limits)
        try:
            outcome = read_outcome(self.exchange("student", to_line({"cell": cell.source}), meter))
        except Stopped as stop:
            self.end("student")
            outcome, meter.seconds = stopped(stop), meter.limits.seconds
        if cell.kind == "scratch":
            self.scratch_seconds -= meter.seconds
        return outcome

    def test(self, cell: Cell) -> Outcome:
        if "tester" not in self.children:
            self.children["tester"] = self.launcher.start("tester")
        names, prepare = self.assignment.needs(cell)
        fetch = {
            name: self.errors.get(self.assignment.answer_of[name]) or f"`{name}` is not defined."
            for name in names
        }
        request = {"source": cell.python, "hidden": cell.hidden, "fetch": fetch, "prepare": prepare}
        meter, line, stop = Meter(self.launcher.limits), to_line(request), None
        try:
            while (reply := self.exchange("tester", line, meter)).startswith(b'{"ask": '):
                if stop:
                    raise stop
                try:
                    line = self.exchange("student", reply[len(b'{"ask": ') : -2] + b"\n", meter)
                except Stopped as error:
                    # Let the test unwind, so that the tester keeps what earlier tests defined.
                    self.end("student")
                    meter, line, stop = Meter(meter.limits), to_line({"failed": ""}), error
            outcome = stopped(stop) if stop else read_outcome(reply)
        except Stopped as error:
            self.end("student")
            self.end("tester")
            return stopped(stop or error)
        if cell.hidden:
            outcome.output = ""
        return outcome

    def exchange(self, role: str, line: bytes, meter: Meter) -> bytes:
        child = self.children[role]
        watched = [(each.pid, each.scratch) for each in self.children.values()]
        promise = child.send(line)
        slow = False
        while True:
            with suppress(TimeoutError):
                reply = promise.result(limits.POLL_SECONDS)
                break
            if child.has_died() or self.launcher.closed:
                raise Stopped(CRASHED)
            meter.poll(watched, waiting=True)
            slow = True
        if not reply:
            raise Stopped(CRASHED)
        if slow or time.monotonic() > meter.due:
            meter.poll(watched, waiting=False)
        return reply

    def end(self, role: str) -> None:
        if child := self.children.pop(role, None):
            child.close()


def stopped(stop: Stopped) -> Outcome:
    return Outcome(f"Your code {stop}, and was stopped.", stopped=True)


def read_outcome(line: bytes) -> Outcome:
    """Keep only what is well formed and within the limits: a student may have written it."""
    try:
        reply: Message = dict(json.loads(line))
    except ValueError, TypeError, RecursionError:
        raise Stopped("interfered with the grader") from None
    output = part(reply, "output", str)
    if len(output) > limits.OUTPUT_CHARACTERS:
        output = f"{output[: limits.OUTPUT_CHARACTERS]}\n[The rest of the output was truncated.]"
    figures = [
        figure
        for figure in part(reply, "figures", list)
        if isinstance(figure, str)
        and len(figure) <= limits.FIGURE_BYTES
        and re.fullmatch(r"[A-Za-z0-9+/]+=*", figure)
    ]
    error = (part(reply, "failed", str)[:2000] or "Failed.") if "failed" in reply else ""
    return Outcome(printable(error), printable(output), figures)
