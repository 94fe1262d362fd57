"""nbgrader's own tools: stock, through our plug-ins, and formgrader in a browser."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import sample_class
from classroom import FULL, NAME, PNG, SECRET, WRONG, instructor_cells, needs_confinement, read_csv
from nbformat.v4 import new_markdown_cell
from nbgrader.api import Gradebook

BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
SCRIPT = "<script>window.owned = 1</script><img src=x onerror='window.owned = 1'>"
MARKUP = (
    f"{SCRIPT}\n\n[a](javascript:owned=1) ![b](b.png)\n\n# {SCRIPT}\n\n```mermaid\n{SCRIPT}\n```"
)


def nbgrader(folder, *words):
    command = [BIN / "nbgrader", *words]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_stock_nbgrader_gives_the_solution_full_marks(tmp_path):
    name = sample_class.NAME
    shutil.copytree(sample_class.COURSE / "solutions" / name, tmp_path / "source" / name)
    (tmp_path / "submitted" / "ann" / name).mkdir(parents=True)
    notebook = sample_class.filled_in(sample_class.solutions())
    (tmp_path / "submitted" / "ann" / name / f"{name}.ipynb").write_text(json.dumps(notebook))
    nbgrader(tmp_path, "generate_assignment", name)
    nbgrader(tmp_path, "autograde", name)
    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}") as book:
        submission = book.find_submission(name, "ann")
        assert submission.code_score == submission.max_code_score > 0


@needs_confinement
def test_nbgraders_commands_take_our_path(room):
    shutil.copy(sample_class.COURSE / "nbgrader_config.py", room.course)
    room.out = room.course / "grading"
    nbgrader(room.course, "generate_assignment", NAME)
    room.inbox = room.out / "submitted"
    # Stock nbgrader would stop at the duplicate, or else give full marks.
    work = room.work(**WRONG).tag_tests("skip-execution").duplicate("mean")
    room.hand_in(f"ann/{NAME}/{NAME}.ipynb", work)
    nbgrader(room.course, "autograde", NAME)
    assert room.grades()["ann"]["auto_score"] == "0"
    page = room.feedback("ann")
    nbgrader(room.out, "generate_feedback", NAME, "--force")
    assert room.feedback("ann") == page


@needs_confinement
def test_nbgrader_in_a_copied_folder_leaves_the_original_alone(room):
    room.hand_in("ann", room.work())
    room.grade()
    original, room.out = room.out, shutil.copytree(room.out, room.root / "copy")
    before = (original / "gradebook.db").read_bytes()
    (room.out / "submitted" / "ann" / NAME / f"{NAME}.ipynb").write_bytes(bytes(room.work(**WRONG)))
    nbgrader(room.out, "autograde", NAME, "--force")
    assert room.grades()["ann"]["auto_score"] == "0"
    assert (original / "gradebook.db").read_bytes() == before


def test_nbgraders_release_drops_a_rubrics_image(room):
    cells = instructor_cells()
    cells[-1].attachments = {"key.png": {"image/png": "CCCC"}}
    room.set_assignment(cells)
    shutil.copy(sample_class.COURSE / "nbgrader_config.py", room.course)
    nbgrader(room.course, "generate_assignment", NAME)
    (released,) = room.course.glob("grading/release/*/*.ipynb")
    assert "CCCC" not in released.read_text()


@contextmanager
def formgrader(room):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [BIN / "course", *room.command("mark", "--no-browser", "--port", port)]
    # A background job ignores Ctrl-C, and would pass that on to the server.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate()
    assert server.returncode == 0


def test_mark_in_formgrader_then_regrade_and_export(room, browser):
    work = room.work(explain=f"My reply. {MARKUP}", **WRONG).add(MARKUP, "setup", new_markdown_cell)
    work.add(f"from IPython.display import HTML; print({SCRIPT!r}); HTML({SCRIPT!r})", "setup")
    work.add(f"![mine](data:image/png;base64,{PNG})", "explain", new_markdown_cell)
    room.hand_in("Doe, Jane", work)
    room.grade()
    with formgrader(room) as address:
        origin = address.partition("/formgrader")[0]
        page = browser.new_page()
        page.route(lambda url: not url.startswith(origin), lambda route: route.abort())
        page.set_default_timeout(40_000)
        page.goto(address)
        page.get_by_role("link", name=NAME).click()
        page.wait_for_url(f"**/gradebook/{NAME}")
        page.locator("table").get_by_role("link", name=NAME).click()
        page.get_by_role("link", name="Submission #1").click()
        page.wait_for_function("window.formgrader?.grades?.loaded && formgrader.comments.loaded")
        shown = page.inner_text("#notebook")
        assert "My reply." in shown and "A point for weights." in shown and SECRET in shown
        assert page.evaluate("window.owned") is None
        assert page.locator("#notebook :is(script, a[href^=javascript])").count() == 0
        assert page.locator("#notebook img").evaluate_all(
            "all => all.map(i => i.naturalWidth)"
        ) == [1]
        for field, text in [("input#explain", "2.5"), ("#explain-comment", "Nearly there.")]:
            with page.expect_response(lambda response: response.request.method == "PUT"):
                page.fill(field, text)
                page.locator(field).blur()

        # The student's corrected notebook is regraded by formgrader's own button.
        (submitted,) = room.out.glob("submitted/*/*/*.ipynb")
        submitted.chmod(0o600)
        submitted.write_bytes(bytes(room.work()))
        page.goto(f"{origin}/formgrader/manage_submissions/{NAME}")
        page.locator("td.autograde a").click()
        assert "Successfully autograded" in page.inner_text(".modal-body")
        page.close()
    row = room.grades()["Doe, Jane"]
    assert (row["auto_score"], row["manual_score"], row["status"]) == (FULL, "2.5", "needs_review")

    room.hand_in("Doe, Jane", room.work(best="best = 'a'"))
    room.grade()
    assert room.run("export") == 0
    assert read_csv(room.out / "export" / "final_grades.csv")[0][NAME] == "8.5"
    assert "Nearly there." in room.feedback("Doe, Jane")
