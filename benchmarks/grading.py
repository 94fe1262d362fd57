"""`course grade` on two cores, feedback included, against one stock `nbgrader autograde`.

python -m benchmarks.grading           100 submissions; stock nbgrader needs about five minutes
python -m benchmarks.grading --scale   ours alone on 100 and 1,000, for time and memory
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import psutil
from nbgrader.api import Gradebook

from benchmarks.timing import report

COURSE = Path(__file__).resolve().parent.parent
NAME = "01_grouped_regression"
BIN = Path(sys.executable).parent


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the most that the command and its children held at once


def run(folder: Path, *command: str | Path) -> Cost:
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    start, cpu, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with (folder / "log.txt").open("w") as log:
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(2)
    if process.returncode:
        sys.exit((folder / "log.txt").read_text())
    return Cost(time.perf_counter() - start, sum(os.times()[2:4]) - cpu, peak / 2**20)


def write_class(folder: Path, size: int) -> None:
    sys.path.append(str(COURSE / "tests"))
    for seed in range(size):
        path = folder / "submitted" / f"s{seed:04}" / NAME / f"{NAME}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(import_module("sample_class").random_submission(seed)))


def ours(folder: Path) -> tuple[Cost, dict[str, float]]:
    options = ["--course", str(COURSE), "--out", "ours", "--jobs", "2"]
    cost = run(folder, BIN / "course", "grade", NAME, "submitted", *options)
    with (folder / "ours" / "grades.csv").open() as file:
        return cost, {row["student_id"]: float(row["auto_score"]) for row in csv.DictReader(file)}


def stock(folder: Path) -> tuple[Cost, dict[str, float]]:
    shutil.copytree(COURSE / "solutions" / NAME, folder / "source" / NAME)
    run(folder, BIN / "nbgrader", "generate_assignment", NAME)
    cost = run(folder, BIN / "nbgrader", "autograde", NAME)
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}") as book:
        return cost, {s.student_id: s.code_score for s in book.assignment_submissions(NAME)}


def side_by_side(folder: Path, size: int) -> None:
    write_class(folder, size)
    (our_cost, our_scores), (their_cost, their_scores) = ours(folder), stock(folder)
    assert len(our_scores) == size and our_scores == their_scores, (our_scores, their_scores)
    job = f"Grade {size} submissions"
    report(job, our_cost.seconds, "nbgrader autograde", their_cost.seconds)
    report(f"{job}, CPU time", our_cost.cpu_seconds, "nbgrader autograde", their_cost.cpu_seconds)


def scale(folder: Path, size: int) -> None:
    print("| Submissions | Time | Each | CPU time each | Peak memory |\n|---|---|---|---|---|")
    for count in (size, 10 * size):
        write_class(folder / str(count), count)
        cost, scores = ours(folder / str(count))
        assert len(scores) == count
        print(
            f"| {count:,} | {cost.seconds:.3g} s | {cost.seconds / count:.3g} s "
            f"| {cost.cpu_seconds / count:.3g} s | {cost.megabytes:.0f} MB |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--scale", action="store_true", help="compare with ten times as many")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (scale if args.scale else side_by_side)(Path(folder), args.students)


if __name__ == "__main__":
    main()
