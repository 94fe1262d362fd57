"""Run the notebooks in submitted/ whose scores are out of date, and store what they earn."""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import psutil
from nbgrader import api
from nbgrader.utils import parse_utc
from tqdm import tqdm

from course_tools import layout
from course_tools.files import write
from course_tools.grading.execution.runner import Outcome, run_cells
from course_tools.grading.notebook.assignment import Assignment, Cell
from course_tools.grading.notebook.rebuild import Note, Rebuilt, rebuild
from course_tools.grading.notebook.saved import Unreadable, read_cells
from course_tools.grading.sandbox import confine
from course_tools.grading.sandbox.limits import Limits
from course_tools.grading.sandbox.processes import Launcher
from course_tools.grading.store import gradebook
from course_tools.grading.store.autograded import graded_notebook
from course_tools.grading.store.folder import Folder
from course_tools.release import student_version

# The capstone draws each student's data from this answer, so no two may give the same one.
DECLARED_ID = Cell("test", "print(student_id, end='')")


def load_assignment(course: Path, name: str) -> Assignment:
    path = layout.solution_path(course, name)
    released = json.dumps(student_version(path)).encode()
    return Assignment(read_cells(path.read_bytes()), read_cells(released))


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(min(cores, psutil.virtual_memory().total >> 31), 1)  # 2 GB for each


def with_progress[Run](runs: Iterable[Run], count: int) -> Iterable[Run]:
    pause = 0.1 if sys.stderr.isatty() else 10  # a log needs fewer lines
    return tqdm(runs, "Grading", count, unit=" notebooks", mininterval=pause)


class Grader:
    """Only the thread that made it touches the gradebook."""

    def __init__(
        self, folder: Folder, book: api.Gradebook, name: str, assignment: Assignment
    ) -> None:
        self.folder, self.book, self.name, self.assignment = folder, book, name, assignment
        self.settings = folder.settings(name)
        gradebook.register(book, name, assignment)
        graded = [cell for cell in assignment.cells if cell.is_graded]
        self.settings.tests = {cell.id: cell.points for cell in graded if cell.kind == "test"}
        self.settings.by_hand = {cell.id: cell.points for cell in graded if cell.kind != "test"}
        ours = [(c.id, c.source, c.points) for c in assignment.cells if c.id or c.kind == "given"]
        self.version = hashlib.sha256(repr(ours).encode())
        # Tests lean on the library and its data, and on the helpers that compare results.
        library, tools = confine.PACKAGES
        used = [*library.rglob("*.py"), *library.glob("data/*.csv"), tools / "expect.py"]
        for path in sorted(used):
            self.version.update(path.read_bytes())

    @property
    def limits(self) -> Limits:
        return Limits(self.settings.seconds or self.assignment.seconds)

    def save_settings(self, *, finished: bool) -> None:
        self.settings.finished = finished
        self.folder.save_settings(self.settings, self.name)

    def fingerprint(self, *files: Path) -> str:
        digest = self.version.copy()
        digest.update(repr((self.limits, self.settings.confined)).encode())
        for path in filter(Path.exists, files):
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def files(self, student: str) -> tuple[Path, Path]:
        return self.folder.submitted(student, self.name), self.folder.timestamp(student, self.name)

    def stale(self) -> set[str]:
        scored = gradebook.works(self.book, self.name)
        return {
            record.student
            for record in self.folder.records(self.name)
            if self.folder.submitted(record.student, self.name).exists()
            and not (
                record.fingerprint == self.fingerprint(*self.files(record.student))
                and self.folder.autograded(record.student, self.name).exists()
                and record.student in scored
            )
        }

    def catch_up(self, jobs: int | None = None, also: Sequence[str] = ()) -> int:
        """Run every notebook whose scores are out of date, and return how many there were."""
        students = sorted(self.stale().union(also))
        self.save_settings(finished=False)
        is_tried = self.settings.solution_fingerprint == self.fingerprint()
        if students or not is_tried:
            launcher = Launcher(
                self.assignment.imports, self.limits, confined=self.settings.confined
            )
            # The launcher closes first, which is what stops the threads after Ctrl-C.
            with ThreadPoolExecutor(jobs or default_jobs()) as pool, launcher:
                trial = None if is_tried else pool.submit(self.try_solution, launcher)
                runs = as_completed(pool.submit(self.run, launcher, each) for each in students)
                for run in with_progress(runs, len(students)):
                    if finished := run.result():
                        self.save(*finished)
                if trial:
                    trial.result()
        self.save_settings(finished=True)
        return len(students)

    def try_solution(self, launcher: Launcher) -> None:
        """If the solution itself loses points, the fault is in a test or the machine."""
        cells = self.assignment.cells
        ran = zip(cells, run_cells(launcher, self.assignment, cells), strict=True)
        failures = {cell.id: outcome.error for cell, outcome in ran if outcome.error}
        for cell, error in failures.items():
            tqdm.write(f"Warning: the solution itself fails {cell}: {error}", sys.stderr)
        self.settings.solution_fails = list(failures)
        self.settings.solution_fingerprint = self.fingerprint()

    def run(self, launcher: Launcher, student: str) -> tuple[str, Rebuilt, list[Outcome]] | None:
        try:
            data = self.folder.submitted(student, self.name).read_bytes()
            rebuilt = rebuild(self.assignment, read_cells(data))
        except Unreadable as cause:  # it was not `course grade` that put it there
            record = self.folder.record(student, self.name)
            record.problem = f"The file {cause}."
            self.folder.save_record(record, self.name)
            return None
        extra = [DECLARED_ID] if "student_id" in self.assignment.answer_of else []
        return student, rebuilt, run_cells(launcher, self.assignment, rebuilt.cells + extra)

    def save(self, student: str, rebuilt: Rebuilt, outcomes: list[Outcome]) -> None:
        """Store one run. The fingerprint goes first and returns last, so a kill only repeats it."""
        record = self.folder.record(student, self.name)
        record.fingerprint = ""
        self.folder.save_record(record, self.name)
        ran = list(zip(rebuilt.cells, outcomes, strict=False))
        timestamp = self.folder.timestamp(student, self.name)
        time = parse_utc(timestamp.read_text().strip()) if timestamp.exists() else None
        resubmitted = record.work not in ("", rebuilt.digest)
        gradebook.save_scores(self.book, self.name, student, ran, time, resubmitted=resubmitted)
        write(self.folder.autograded(student, self.name), graded_notebook(ran))
        self.folder.feedback(student, self.name).unlink(missing_ok=True)  # `publish` writes it

        record.work, record.notes = rebuilt.digest, rebuilt.notes + stop_notes(ran)
        record.errors = {
            cell.id: outcome.error.partition("\n")[0]
            for cell, outcome in ran
            if cell.kind == "test" and outcome.error
        }
        declared = outcomes[len(ran) :]
        record.declared_id = declared[0].output[:100] if declared and not declared[0].error else ""
        record.fingerprint = self.fingerprint(*self.files(student))
        self.folder.save_record(record, self.name)


def stop_notes(ran: list[tuple[Cell, Outcome]]) -> list[Note]:
    stops: dict[tuple[str, bool], None] = {}
    for cell, outcome in ran:
        if outcome.stopped:
            where = cell.question or "A cell that you added"
            stops[f"{where}: {outcome.error}", cell.kind != "scratch"] = None
    return [Note(text, review) for text, review in stops]
