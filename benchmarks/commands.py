"""What a user waits for: importing the library, and each `course` command, from a cold start."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from http.cookiejar import CookieJar
from importlib import import_module
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from course_tools import layout

COURSE = Path(__file__).resolve().parent.parent
COMMAND = Path(sys.executable).with_name("course")
FIRST = "01_grouped_regression"
OTHERS = ["03_mundlak", "07_twfe_breakdown"]
SAMPLING = "11_bayesian_iv"

sys.path.append(str(COURSE / "tests"))
sample_class = import_module("sample_class")
Notebook = dict[str, Any]


def course(*words: str | Path, folder: Path = COURSE) -> float:
    """Run the command, and return how many seconds it took."""
    start = time.perf_counter()
    done = subprocess.run([COMMAND, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - start


def show(job: str, taken: float) -> None:
    print(f"| {job} | {taken:.2f} s |", flush=True)


def after_pandas(code: str) -> float:
    timed = f"import pandas, time; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(3))


def solved(name: str) -> Notebook:
    return sample_class.filled_in(sample_class.solutions(name), name)


def with_more_cells(notebook: Notebook) -> Notebook:
    blank: Notebook = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    added = [
        blank | {"id": f"added-{n}", "source": f"np.arange({n}).sum()"}
        for n in range(9 * len(notebook["cells"]))
    ]
    return notebook | {"cells": notebook["cells"] + added}


def with_outputs(notebook: Notebook) -> Notebook:
    output = {"output_type": "stream", "name": "stdout", "text": ["x" * 99 + "\n"] * 50_000}
    next(cell for cell in notebook["cells"] if "outputs" in cell)["outputs"] = [output]
    return notebook


def time_init_and_book(copy: Path) -> None:
    show("`course init`", course("init", copy))
    show("the same again, over that copy", course("init", copy))
    show("`course book`, in a new copy", course("book", folder=copy))


def time_check(copy: Path) -> None:
    notebooks = {name: solved(name) for name in layout.assignment_names(COURSE)}
    notebooks[f"{FIRST} with ten times the cells"] = with_more_cells(solved(FIRST))
    notebooks[f"{FIRST} with 5 MB of output"] = with_outputs(solved(FIRST))
    for label, notebook in notebooks.items():
        (copy / "mine.ipynb").write_text(json.dumps(notebook))
        show(f"`course check`, {label}", course("check", "mine.ipynb", folder=copy))


def time_refresh(copy: Path) -> None:
    solution = layout.solution_path(COURSE, FIRST)
    shutil.copytree(solution.parent, copy / "solutions" / FIRST)
    words = ["refresh", FIRST, "--only", "assignment"]
    show(f"`course refresh`, assignment {FIRST}", course(*words, folder=copy))
    longer = with_more_cells(json.loads(solution.read_bytes()))
    layout.solution_path(copy, FIRST).write_text(json.dumps(longer))
    show("the same, with ten times the cells", course(*words, folder=copy))
    header = (copy / "chapters" / f"{FIRST}.md").read_text().partition("# 1.")[0]
    for size in (30, 300):
        cell = "```{code-cell} ipython3\nxN = N / 7\n```\n\nIt is {{ xN:.2f }}.\n\n"
        text = "".join(cell.replace("N", str(n)) for n in range(size))
        (copy / "chapters" / "99_long.md").write_text(header + text)
        job = f"`course refresh`, a chapter of {size} quick cells and quoted numbers"
        show(job, course("refresh", "99_long", folder=copy))


def canvas_zip(path: Path, notebooks: list[Notebook]) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for n, notebook in enumerate(notebooks, 1):
            archive.writestr(f"student{n}_{n}_{7000 + n}_hw.ipynb", json.dumps(notebook))
    return path


def time_class(work: Path, size: int) -> None:
    """A class with a spread of right and wrong answers, of whom one hands in late."""
    notebooks = [sample_class.random_submission(seed) for seed in range(size)]
    roster, out = work / "roster.csv", f"--out={work / f'class{size}'}"
    roster.write_text("Student,ID\n" + "".join(f"Student {n},{n}\n" for n in range(1, size + 1)))
    grade = ["grade", FIRST, str(work / "download.zip"), f"--roster={roster}", out]
    canvas_zip(work / "download.zip", notebooks[:-1])
    show(f"`course grade`, a Canvas zip and a roster of {size}", course(*grade))
    show("the same again, with nothing changed", course(*grade))
    canvas_zip(work / "download.zip", notebooks)
    show("the same again, with one late submission", course(*grade))
    time_mark(out, size)
    show(f"`course export --lms`, {size} students", course("export", "--lms", roster, out))


def time_mark(out: str, size: int) -> None:
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
    command = [str(COMMAND), "mark", "--no-browser", out]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=COURSE, stdout=PIPE, stderr=DEVNULL, text=True) as server:
        try:
            assert server.stdout
            (address,) = re.findall(r"http\S+", server.stdout.readline())
            browser.open(address).read()
            site = address.partition("/gradebook")[0]
            listed = json.load(browser.open(f"{site}/api/submitted_notebooks/{FIRST}/{FIRST}"))
            assert len(listed) == size
            show(f"`course mark`, until it lists {size} submissions", time.perf_counter() - start)
            for job, work in zip(["the first submission", "the next"], listed, strict=False):
                start = time.perf_counter()
                assert b"Rubric" in browser.open(f"{site}/submissions/{work['id']}").read()
                for part in ("grades", "comments"):
                    browser.open(f"{site}/api/{part}?submission_id={work['id']}").read()
                show(f"then to open {job}", time.perf_counter() - start)
        finally:
            server.terminate()
            server.communicate()


def time_other_shapes(work: Path) -> None:
    def grade(name: str, notebooks: list[Notebook], out: str) -> float:
        download = canvas_zip(work / "download.zip", notebooks)
        return course("grade", name, download, "--out", work / out)

    for shape, notebook in {
        "": solved(FIRST),
        " with ten times the cells": with_more_cells(solved(FIRST)),
        " with 5 MB of output": with_outputs(solved(FIRST)),
    }.items():
        show(f"`course grade`, 4 notebooks{shape}", grade(FIRST, [notebook] * 4, f"four{shape}"))
    taken = grade(SAMPLING, [solved(SAMPLING)] * 4, "sampling")
    show(f"`course grade`, 4 notebooks that sample ({SAMPLING})", taken)
    for name in OTHERS:
        taken = grade(name, [solved(name)] * 30, "class30")
    show("`course grade`, a third assignment in the folder of 30", taken)
    show("`course export`, those three assignments", course("export", "--out", work / "class30"))


def main() -> None:
    print("| Job | Time |\n|---|---|")
    show("`import course_lib`, after pandas", after_pandas("import course_lib"))
    show("the same, and loading `cl.mundlak`", after_pandas("from course_lib import mundlak"))
    show("`course --help`", min(course("--help") for _ in range(3)))
    with tempfile.TemporaryDirectory() as name:
        copy, work = Path(name, "copy"), Path(name)
        time_init_and_book(copy)
        time_check(copy)
        time_refresh(copy)
        time_class(work, 300)
        time_class(work, 30)
        time_other_shapes(work)


if __name__ == "__main__":
    main()
