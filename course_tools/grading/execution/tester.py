"""The process that runs the tests. The student's names reach it as plain data and stand-ins."""

import ast
import builtins
import numbers
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from course_tools import expect
from course_tools.grading.execution.plain import NotPlain, decode, encode, overwrite
from course_tools.grading.execution.wire import NOT_ANSWERED, Message, Output, Wire

FILENAME = "<test>"
ROUNDING = 1e-9  # ten tenths of a point make one


class Failed(BaseException):
    """Ends a test with this message. A test's own `except Exception` cannot catch it."""


class Tester:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.output = Output()
        self.namespace: dict[str, Any] = {"__name__": "__main__"}
        self.prepared: set[str] = set()
        self.is_secret = False  # whether the student's code may have seen a hidden test's data
        # For each test that waits until the end: the names bound since the last one was set aside.
        self.waiting: dict[int, dict[str, Any]] = {}
        self.earlier: dict[str, Any] = {}

    def serve(self) -> None:
        reply: Message = {"ready": True}
        while True:
            request = self.wire.ask(reply)
            self.is_secret = request["secret"]
            try:
                reply = self.set_aside(request) if "keep" in request else self.run(request)
            except BaseException as error:
                reply = {"failed": explain(error, self.is_secret or "keep" in request)}
            reply["output"] = self.output.take()

    def set_aside(self, request: Message) -> Message:
        """Note the answers as they are now, for a test that will run later."""
        self.prepare(request)
        self.waiting[request["keep"]] = {
            name: value
            for name, value in self.namespace.items()
            if name not in self.earlier or self.earlier[name] is not value
        }
        self.earlier = self.namespace.copy()
        return {}

    def run(self, request: Message) -> Message:
        """Run a test. As in nbgrader, one that ends in a number earns that many points."""
        if request["place"] in self.waiting:
            self.namespace.update(self.waiting.pop(request["place"]))
        else:
            self.prepare(request)
        tree, value = ast.parse(request["source"], FILENAME), None
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, FILENAME, "exec"), self.namespace)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), FILENAME, "eval"), self.namespace)
        if isinstance(value, bool | np.bool_):
            return {} if value else {"failed": "Wrong result."}
        if isinstance(value, numbers.Real) and not float(value) >= request["points"] - ROUNDING:
            score = float(value) if float(value) > 0 else 0
            return {"failed": f"Earned {score:g} of {request['points']:g} points.", "score": score}
        return {}

    def prepare(self, request: Message) -> None:
        """Fetch the student's names that a test uses, and run the code that it relies on."""
        for name, if_undefined in request["fetch"].items():
            if name == request["identity"] and name in self.namespace:
                continue  # the id on record must be the one that drew the data for every test
            reply = self.ask({"name": name})
            if "undefined" in reply:
                raise Failed(if_undefined)
            is_function = "function" in reply
            self.namespace[name] = self.stand_in(name) if is_function else decode(reply["value"])
        for source in request["prepare"]:
            if source not in self.prepared:
                # A read-only cell may define the name that the student then redefines.
                fetched = {name: self.namespace[name] for name in request["fetch"]}
                exec(compile(source, FILENAME, "exec"), self.namespace)
                self.namespace.update(fetched)
                self.prepared.add(source)
                self.output.take()

    def stand_in(self, name: str) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                arguments = encode((args, kwargs))
            except NotPlain as error:
                raise Failed(f"This test is at fault: its {error} is not plain data.") from None
            reply = self.ask({"name": name, "arguments": arguments})
            given = [*args, *kwargs.values()]
            if "arguments" in reply:
                overwrite((args, kwargs), decode(reply["arguments"]))
            return given[reply["same_as"]] if "same_as" in reply else decode(reply["value"])

        call.__name__ = name
        return call

    def ask(self, request: Message) -> Message:
        reply = self.wire.ask({"ask": request})
        self.output.write(str(reply.get("output", "")))
        if "failed" not in reply:
            return reply
        # A test may be waiting for a built-in exception, such as ValueError.
        kind = getattr(builtins, str(reply.get("raised")), None)
        # Words that the student's code chose could spell out what a hidden test passed to it.
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            vague = "Your code exited, or gave a result that is too large or is not plain data."
            raise Failed(vague if self.is_secret else reply["failed"])
        if self.is_secret:
            reply["failed"] = f"Your code raised {kind.__name__}."
            if kind is NotImplementedError:
                reply["failed"] = NOT_ANSWERED
        error = kind.__new__(kind)
        error.args = (str(reply["text"]),)
        error.__cause__ = Failed(reply["failed"])
        raise error


def explain(error: BaseException, hidden: bool) -> str:
    """Say why a test failed. Of a hidden test, repeat only what its author wrote for students."""
    for cause in (error, error.__cause__):
        if isinstance(cause, Failed):
            return str(cause)
    if isinstance(error, AssertionError):
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        # np.testing and its like put the expected value in their messages.
        by_author = frame.f_code.co_filename in (FILENAME, expect.__file__)
        return str(error).strip() if str(error) and (by_author or not hidden) else "Wrong result."
    detail = type(error).__name__ if hidden else f"{type(error).__name__}: {error}"
    return f"The test could not use your result ({detail}). Check its type, shape and labels."
