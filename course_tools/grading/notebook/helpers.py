"""Find the modules that a student handed in beside their notebook."""

import re
from collections.abc import Iterable, Mapping

LOADS = re.compile(r"(?m)^.{0,200}?(?:\bimport|%run)\b.{0,200}")  # a line that names modules
HELPER_BYTES = 1 << 20
HELPERS = 20


def imported_helpers(code: Iterable[str], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return those of `files` that are imported, under the names that Python will look for.

    >>> imported_helpers(["import tools"], {"doejane_41_9_tools-1.py": b"", "notes.py": b""})
    {'tools.py': b''}
    """
    helpers: dict[str, bytes] = {}
    sources = list(code)
    for source in sources:  # which grows, since one helper may import another
        for module in dict.fromkeys(re.findall(r"\w+", " ".join(LOADS.findall(source)))):
            # An LMS puts the student before the name, and Canvas a count of resubmissions after.
            named = re.compile(rf"(^|\d_|file_| - ){re.escape(module)}(-\d+)?\.py$")
            found = next((data for name, data in files.items() if named.search(name)), None)
            is_new = module.isidentifier() and f"{module}.py" not in helpers
            if is_new and found is not None and len(found) <= HELPER_BYTES:
                helpers[f"{module}.py"] = found
                sources.append(found.decode(errors="replace"))
    return dict(list(helpers.items())[:HELPERS])
