"""The process that runs a student's cells, and calls their functions when a test asks.

The student can alter anything in here, so the runner and the tester trust nothing that it sends.
"""

import base64
import importlib
import os
import random
import subprocess
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from course_tools.grading.execution import display
from course_tools.grading.execution.plain import PLAIN_TYPES, NotPlain, decode, encode
from course_tools.grading.execution.wire import NOT_ANSWERED, Message, Output, Wire


class Shell(InteractiveShell):
    """IPython, so that magics work as they did in the student's notebook."""

    errors: list[BaseException]  # those of the cell that is running
    kept: dict[int, dict[str, Any]]  # the names as they stood at some places in the notebook

    async def run_code(self, code_obj: Any, result: Any = None, *, async_: bool = False) -> bool:
        """Run one statement. Go on after an error, which the student's machine may not have."""
        if await super().run_code(code_obj, result, async_=async_) and result:
            self.errors.append(result.error_in_exec)
        return False

    def ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    # Errors are described more briefly below, and exit() must not cost the later answers.
    showtraceback = showsyntaxerror = showindentationerror = ask_exit = ignore

    def system(self, command: str) -> None:  # type: ignore[override]
        print(subprocess.getoutput(self.var_expand(command, depth=1), errors="replace"))


def make_shell() -> Shell:
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}), colors="nocolor")
    shell.display_formatter.active_types = ["text/plain"]  # type: ignore[union-attr]
    display.teach(shell.display_formatter.formatters["text/plain"])  # type: ignore[union-attr]
    shell.errors, shell.kept = [], {}
    for magic in ["pip", "conda", "mamba", "micromamba", "uv", "matplotlib"]:
        shell.register_magic_function(shell.ignore, magic_name=magic)  # type: ignore[call-arg, arg-type]
    warnings.filterwarnings("ignore", message=".*non-interactive, and thus cannot be shown")
    return shell


def serve(wire: Wire, shell: Shell) -> None:
    output, pid = Output(), os.getpid()
    # Even an answer that forgets its seed then gets the same grade each time.
    random.seed(0)
    np.random.seed(0)
    sys.path.append(os.getcwd())  # for the student's own modules
    reply: Message = {"ready": True}
    while os.getpid() == pid:  # a copy that the student forked must not answer too
        request = wire.ask(reply)
        try:
            reply = respond(shell, request)
        except NotPlain as error:
            reply = {
                "failed": f"`{request['name']}` gave a value of type {error}, which the tests "
                f"cannot receive. Use plain data: {PLAIN_TYPES}."
            }
        except BaseException as error:
            builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
            reply = {"raised": builtin.__name__, "text": str(error)[:500]}
            reply["failed"] = describe(error, shell)
        reply["output"] = output.take()


def respond(shell: Shell, request: Message) -> Message:
    match request:
        case {"cell": source}:
            return run_cell(shell, source)
        case {"files": files}:
            for name, data in files.items():
                Path(name).write_bytes(base64.b64decode(data))
        case {"keep": place}:
            shell.kept[place] = shell.user_ns.copy()
        case {"recall": place}:
            shell.user_ns.clear()
            shell.user_ns.update(shell.kept[place])
        case _:
            return use(shell, request)
    return {}


def run_cell(shell: Shell, source: str) -> Message:
    importlib.invalidate_caches()  # the last cell may have written a module
    shell.errors = []
    result = shell.run_cell(source)
    # Of several errors, one for a missing file says most: the others often follow from it.
    first = sorted(shell.errors, key=lambda error: not isinstance(error, OSError))
    error = result.error_before_exec or next(iter(first), None)
    reply: Message = {"figures": display.take_figures()}
    if error is not None:
        reply["failed"] = describe(error, shell)
    return reply


def use(shell: Shell, request: Message) -> Message:
    """Look up a name, or call it if the request has arguments."""
    if request["name"] not in shell.user_ns:
        return {"undefined": True}
    value = shell.user_ns[request["name"]]
    if "arguments" not in request:
        return {"function": True} if callable(value) else {"value": encode(value)}
    args, kwargs = arguments = decode(request["arguments"])
    before = encode(arguments)
    result = value(*args, **kwargs)
    reply = {"value": encode(result)}
    if (after := encode(arguments)) != before:
        reply["arguments"] = after
    for position, argument in enumerate([*args, *kwargs.values()]):
        if result is argument:
            reply["same_as"] = position
    return reply


def describe(error: BaseException, shell: Shell) -> str:
    if isinstance(error, NotImplementedError) and not str(error):
        return NOT_ANSWERED
    # Python has private kinds of SyntaxError, whose names would mean nothing to a student.
    kind = next(kind.__name__ for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
    text = f"Your code raised {kind}: {str(error)[:200]}".removesuffix(": ")
    own = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is shell.user_ns
    ]
    line = traceback.StackSummary.extract(iter(own))[-1].line if own else None
    return f"{text}\nin the line: {line[:200]}" if line else text
