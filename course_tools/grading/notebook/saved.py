"""Read a notebook that may have been through any editor, keeping its text and pictures."""

import json
from dataclasses import dataclass
from typing import Any

from course_tools.grading.notebook.images import take_images

NOTEBOOK_BYTES = 100 << 20
SOURCE_CHARACTERS = 1_000_000
CELLS = 1000


class Unreadable(Exception):
    """A file cannot be graded. The message completes 'The file ...'."""


class OtherAssignment(Unreadable):
    """A sound notebook, but not the one that was asked for."""


@dataclass(frozen=True)
class SavedCell:
    is_code: bool
    source: str
    cell_id: str
    nbgrader: dict[str, Any]
    images: tuple[str, ...] = ()  # as data: addresses
    tags: tuple[str, ...] = ()
    ran_cleanly: bool = False  # when the student last ran it

    @property
    def grade_id(self) -> str:
        return str(self.nbgrader.get("grade_id", ""))


def read_cells(data: bytes) -> list[SavedCell]:
    # Not nbformat: it is slow to import, and refuses faults that do not matter here.
    if len(data) > NOTEBOOK_BYTES:
        raise Unreadable(f"is larger than {NOTEBOOK_BYTES >> 20} MB")
    if not data.strip():
        raise Unreadable("is empty")
    try:
        notebook = json.loads(data)
    except (ValueError, RecursionError) as error:
        if b'"cells"' in data:
            raise Unreadable(f"is cut short or damaged ({error})") from None
        raise Unreadable("is not a notebook: it may be a script, web page or PDF renamed") from None
    cells = field(notebook, "cells", list)
    if not cells:
        raise Unreadable("has no cells in Jupyter's format 4")
    if len(cells) > CELLS:
        raise Unreadable(f"has more than {CELLS:,} cells")
    saved = [read_cell(cell) for cell in cells]
    if sum(len(cell.source) for cell in saved) > SOURCE_CHARACTERS:
        raise Unreadable(f"has more than {SOURCE_CHARACTERS:,} characters of code and text")
    return saved


def read_cell(cell: object) -> SavedCell:
    source = field(cell, "source", str) or "".join(map(str, field(cell, "source", list)))
    metadata, is_code = field(cell, "metadata", dict), field(cell, "cell_type", str) == "code"
    images: tuple[str, ...] = ()
    if not is_code:
        source, images = take_images(source, field(cell, "attachments", dict))
    outputs = [field(output, "output_type", str) for output in field(cell, "outputs", list)]
    return SavedCell(
        is_code=is_code,
        images=images,
        tags=tuple(map(str, field(metadata, "tags", list))),
        ran_cleanly=field(cell, "execution_count", int) > 0 and "error" not in outputs,
        source=printable(source).replace("\r\n", "\n"),
        cell_id=field(cell, "id", str) or field(metadata, "id", str),  # Colab uses the second
        nbgrader=field(metadata, "nbgrader", dict),
    )


def field[T](parent: object, key: str, kind: type[T]) -> T:
    """Return `parent[key]` if it is there and of this type, and otherwise an empty one."""
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, kind) else kind()


def printable(text: str) -> str:
    """Replace the half characters that JSON allows, but that no file or page can hold."""
    return text.encode(errors="replace").decode()
