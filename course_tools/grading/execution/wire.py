"""What the two child processes share: a line of JSON for each message, and captured output."""

import io
import json
import sys
from typing import Any, BinaryIO

from course_tools.grading.sandbox.limits import MESSAGE_BYTES, OUTPUT_CHARACTERS

Message = dict[str, Any]
NOT_ANSWERED = "Not answered yet: the line `raise NotImplementedError()` still runs."


def to_line(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


class Wire:
    """A child's connection to the runner."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def ask(self, message: Message) -> Message:
        """Send a message, and wait for the next one."""
        line = to_line(message)
        if len(line) > MESSAGE_BYTES:
            line = to_line({"failed": f"The result is larger than {MESSAGE_BYTES >> 20} MB."})
        self.outgoing.write(line)
        self.outgoing.flush()
        return json.loads(self.incoming.readline())


class Output(io.TextIOBase):
    """Stands in for stdout and stderr, and keeps only the start of what is printed."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.text = ""
        sys.stdout = sys.stderr = self

    def write(self, text: str) -> int:
        self.text += text[: OUTPUT_CHARACTERS + 1 - len(self.text)]
        return len(text)

    def fileno(self) -> int:
        return 2  # which leads nowhere

    def close(self) -> None:
        """Stay open for the cells that follow."""

    def take(self) -> str:
        text, self.text = self.text, ""
        return text
