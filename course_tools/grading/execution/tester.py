"""The process that runs the tests. The student's names reach it as plain data and stand-ins."""

import builtins
import traceback
from collections.abc import Callable
from typing import Any

from course_tools import expect
from course_tools.grading.execution.plain import NotPlain, decode, encode, overwrite
from course_tools.grading.execution.wire import Message, Output, Wire

FILENAME = "<test>"


class Failed(BaseException):
    """Ends a test with this message. A test's own `except Exception` cannot catch it."""


class Tester:
    def __init__(self, wire: Wire) -> None:
        self.wire = wire
        self.output = Output()
        self.namespace: dict[str, Any] = {"__name__": "__main__"}
        self.prepared: set[str] = set()

    def serve(self) -> None:
        reply: Message = {"ready": True}
        while True:
            request = self.wire.ask(reply)
            try:
                self.run(request)
                reply = {"passed": True}
            except BaseException as error:
                reply = {"failed": explain(error, request["hidden"])}
            reply["output"] = self.output.take()

    def run(self, request: Message) -> None:
        for name, if_undefined in request["fetch"].items():
            if name == "student_id" and name in self.namespace:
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
        exec(compile(request["source"], FILENAME, "exec"), self.namespace)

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
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            raise Failed(reply["failed"])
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
