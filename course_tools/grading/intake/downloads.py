"""List the files in a folder or zip, without unpacking or changing any."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from course_tools.errors import CourseError
from course_tools.grading.notebook.saved import NOTEBOOK_BYTES, Unreadable, printable

ZIP_BYTES = 4 << 30  # once unpacked
ZIP_FILES = 50_000
INNER_NOTEBOOKS = 50
NOT_NOTEBOOKS = (".pdf", ".html", ".zip", ".py")  # as in "hw.ipynb - Colab.pdf"
CLUTTER = re.compile(r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|~\$.*")
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class File:
    parts: tuple[str, ...]  # a folder has an empty last part
    opener: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return printable(self.parts[-1])

    @property
    def is_notebook(self) -> bool:
        return ".ipynb" in self.name.lower() and not self.name.lower().endswith(NOT_NOTEBOOKS)

    @property
    def is_zip(self) -> bool:
        return self.name.lower().endswith(".zip")

    def read(self) -> bytes:
        try:
            with self.opener() as stream:
                data = stream.read(NOTEBOOK_BYTES + 1)
        except DAMAGE as error:
            raise Unreadable(f"cannot be read ({error})") from None
        if len(data) > NOTEBOOK_BYTES:
            raise Unreadable(f"is larger than {NOTEBOOK_BYTES >> 20} MB")
        return data

    def notebooks_inside(self) -> list[File]:
        """Open a zip that a student handed in."""
        try:
            inside = zip_files(zipfile.ZipFile(io.BytesIO(self.read())))
        except DAMAGE as error:
            raise Unreadable(f"cannot be read ({error})") from None
        notebooks = [file for file in inside if file.is_notebook]
        if not 1 <= len(notebooks) <= INNER_NOTEBOOKS:
            raise Unreadable(f"holds {len(notebooks)} notebooks")
        return notebooks


@contextmanager
def open_download(path: Path, skip: Path) -> Iterator[list[File]]:
    """Yield the files in a folder or zip, apart from clutter and the folder `skip`."""
    if path.is_dir():
        yield list(folder_files(path.resolve(), skip))
    elif not path.exists():
        raise CourseError(f"There is no {path}. Give a folder of submissions, or a zip of them.")
    else:
        try:
            archive = zipfile.ZipFile(path)
            files = zip_files(archive)
        except zipfile.BadZipFile:
            raise CourseError(f"{path} is not a folder, nor a complete zip.") from None
        except Unreadable as cause:
            raise CourseError(f"{path} {cause}.") from None
        with archive:
            yield files


def folder_files(root: Path, skip: Path) -> Iterator[File]:
    for parent, folders, names in root.walk():
        folders[:] = sorted(f for f in folders if not CLUTTER.fullmatch(f) and parent / f != skip)
        for name in ["", *sorted(names)]:
            if not CLUTTER.fullmatch(name):
                parts = (*parent.relative_to(root).parts, name)
                yield File(parts, partial(open_ordinary, parent / name))


def open_ordinary(path: Path) -> IO[bytes]:
    if path.is_symlink() or not path.is_file():  # a link could lead to the solutions
        raise OSError("it is a link, or not an ordinary file")
    return path.open("rb")


def zip_files(archive: zipfile.ZipFile) -> list[File]:
    entries = archive.infolist()
    if len(entries) > ZIP_FILES:
        raise Unreadable(f"holds more than {ZIP_FILES:,} files")
    if sum(entry.file_size for entry in entries) > ZIP_BYTES:
        raise Unreadable(f"would unpack to more than {ZIP_BYTES >> 30} GB")
    files = []
    for entry in entries:
        name = entry.filename.replace("\\", "/")
        with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so
            name = name if entry.flag_bits & 0x800 else name.encode("cp437").decode()
        parts = PurePosixPath(name).parts
        if ".." in parts or re.match(r"/|[A-Za-z]:/", name):
            raise Unreadable(f"holds a path that leaves its folder: {name!r}")
        if parts and not any(map(CLUTTER.fullmatch, parts)):
            parts += ("",) if name.endswith("/") else ()
            files.append(File(parts, partial(archive.open, entry)))
    return files
