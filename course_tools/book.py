"""Build the Jupyter Book."""

import subprocess
import sys
from pathlib import Path

import yaml

from course_tools.errors import CourseError

JUPYTER_BOOK = """
from course_tools.cli import skip_slow_import; skip_slow_import()
from jupyter_book.cli.main import main; main()
"""
RERUN_CHAPTERS = {
    "execute_notebooks": "force",
    "exclude_patterns": ["exercises/*/*"],
    "timeout": -1,
}


def build_book(course: Path, execute: bool = False) -> Path:
    """Build _build/html, treating warnings as errors, and return its front page.

    With `execute`, the pages show fresh outputs. The notebooks themselves never change, since a
    student may have written in them.
    """
    # -P: use the installed packages, not copies that happen to be in the current folder.
    jupyter_book = [sys.executable, "-P", "-c", JUPYTER_BOOK]
    # --all: Sphinx reports a page's warnings only when it rereads that page.
    options = ["--all", "--warningiserror", "--keep-going", "--quiet"]
    if execute:
        settings = yaml.safe_load((course / "_config.yml").read_bytes())
        config = course / "_build" / "execute.yml"
        config.parent.mkdir(exist_ok=True)
        config.write_text(yaml.safe_dump(settings | {"execute": RERUN_CHAPTERS}))
        options += ["--config", str(config)]
    build = subprocess.run(
        [*jupyter_book, "build", str(course), *options], capture_output=True, text=True
    )
    if build.returncode:
        warnings = build.stderr.partition("Traceback (most recent call last)")[0].strip()
        raise CourseError(f"The book did not build.\n{warnings or build.stderr.strip()}")
    return course / "_build" / "html" / "index.html"
