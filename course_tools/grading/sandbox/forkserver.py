"""The warm process from which the others are forked, so that imports are paid for once.

It starts with a clean environment and never sees a notebook, so a child's memory holds no test
and no other student's work. Where forking is unsafe, it becomes a single child itself.
"""

import gc
import importlib
import json
import os
import shutil
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import course_lib
from course_lib import datasets
from course_tools.grading import internals
from course_tools.grading.execution import student_side
from course_tools.grading.execution.tester import Tester
from course_tools.grading.execution.wire import Message, Wire
from course_tools.grading.sandbox import compiler
from course_tools.grading.sandbox.confine import confine
from course_tools.grading.sandbox.limits import Limits


def main() -> None:
    settings = json.loads(sys.argv.pop())
    # Messages use the standard streams' pipes. Whatever else reads or prints must not.
    incoming, outgoing = os.dup(0), os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    shell = student_side.make_shell()
    warm_up(settings["imports"])
    if settings["readable"] and "nutpie" in settings["imports"]:
        compiler.warm_up()
    os.dup2(nowhere, 2)
    if "role" in settings:
        become_child(settings, incoming, outgoing, shell)
    os.close(outgoing)
    gc.freeze()  # or each child's collector would copy every shared page
    children: set[int] = set()
    try:
        serve(socket.socket(fileno=incoming), settings, shell, children)
    finally:  # also reached when the grader is killed
        for pid in children:
            end(pid)
        shutil.rmtree(settings["root"], ignore_errors=True)
        os._exit(0)


def warm_up(imports: list[str]) -> None:
    for name in imports:
        with suppress(Exception):  # the cell that needs it will report the error
            if name.startswith("cl."):
                getattr(course_lib, name.removeprefix("cl."))
            else:
                importlib.import_module(name)
    for name in datasets.NAMES:
        if name != "df_het":  # which is large, and seldom used
            datasets.load(name)
    # pandas and statsmodels load much of their code on first use.
    men = datasets.load("wage").head(40)
    repr(men.groupby("educ", as_index=False).agg(n=("wage", "size")).query("n > 1"))
    if formulas := sys.modules.get("statsmodels.formula.api"):
        formulas.ols("wage ~ educ + C(urban)", men).fit(cov_type="HC1")


def serve(
    control: socket.socket, settings: Message, shell: student_side.Shell, children: set[int]
) -> None:
    while True:
        data, pipes, _, _ = socket.recv_fds(control, 65536, 2)
        if not data:
            return
        request = json.loads(data)
        if pid := request.get("end"):
            end(pid)
            children.remove(pid)
            os.waitpid(pid, 0)
        elif pid := os.fork():
            children.add(pid)
            for pipe in pipes:
                os.close(pipe)
        else:
            control.close()
            os.setsid()
            become_child(settings | request, pipes[0], pipes[1], shell)
        control.send(str(pid).encode())


def end(pid: int) -> None:
    for kill in (os.kill, os.killpg):  # a very new child does not lead its group yet
        with suppress(ProcessLookupError):
            kill(pid, signal.SIGKILL)


def become_child(
    settings: Message, incoming: int, outgoing: int, shell: student_side.Shell
) -> NoReturn:
    try:
        wire = Wire(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"))
        scratch = settings["scratch"]
        os.chdir(scratch)
        os.environ["TMPDIR"] = tempfile.tempdir = scratch
        if settings["readable"]:
            os.environ["HOME"] = scratch
            internals.move_compiler_cache(Path(scratch, ".numba"))
            try:
                readable = [Path(path) for path in settings["readable"]]
                confine(Path(scratch), readable, Limits(**settings["limits"]))
            except OSError as error:
                wire.ask({"failed": str(error)})
                raise
        if settings["role"] == "student":
            student_side.serve(wire, shell)
        else:
            Tester(wire).serve()
    finally:
        os._exit(0)
