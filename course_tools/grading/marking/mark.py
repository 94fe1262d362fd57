"""`course mark`: serve formgrader until Ctrl-C, then bring the results up to date."""

import contextlib

from jupyter_server.serverapp import ServerApp

from course_tools.grading.reports.publish import publish
from course_tools.grading.store.folder import Folder
from course_tools.grading.store.gradebook import open_gradebook


def mark(folder: Folder, port: int | None, browser: bool) -> None:
    folder.require_grades()
    folder.write_config()
    # Formgrader alone: without JupyterLab, no click can run a student's code unconfined.
    server = ServerApp.instance(
        root_dir=str(folder.root),
        default_url="/formgrader/gradebook",
        jpserver_extensions={"nbgrader.server_extensions.formgrader": True},
        open_browser=browser,
        allow_root=True,
        answer_yes=True,
        log_level="WARN",
    )
    # The course does not use nbgrader's exchange, whose absence it reports on every page.
    server.log.addFilter(lambda record: "Unwritable directory" not in record.getMessage())
    with contextlib.chdir(folder.root):
        server.initialize([] if port is None else [f"--port={port}"], find_extensions=False)
        advice = "Marks are saved as you go. Press Ctrl-C when you have finished."
        # The server listens only once its loop runs, so the address waits until then.
        server.io_loop.add_callback(
            print, f"Formgrader is at {server.local_url}\n{advice}", flush=True
        )
        server.start()
    with folder.locked(), open_gradebook(folder.root) as book:
        publish(folder, book)
    print(f"Updated {folder.root / 'grades.csv'}. Next: course export")
