"""Read the time at which work was handed in."""

import re
from contextlib import suppress
from datetime import datetime

from dateutil import parser as dates
from nbgrader.utils import parse_utc


def parse_time(text: str) -> datetime | None:
    """Return None unless the text can mean only one time.

    >>> [parse_time(text) for text in ("Oct 10, 2025 10:22 PM", "10/11/2025 9:00", "9:00")]
    [datetime.datetime(2025, 10, 10, 22, 22), None, None]
    """
    text = text.removeprefix("\N{BYTE ORDER MARK}")
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"\d{4}-[\d-]+ [\d:.]+ \S+", text) and not text.endswith(("AM", "PM")):
            return parse_utc(text)  # with a zone, as nbgrader writes it
        # Read it twice, with other guesses for whatever is missing or could be either way round.
        first = dates.parse(text, default=datetime(2000, 1, 1))
        day_first = not re.match(r"\d{4}", text)
        if first == dates.parse(text, default=datetime(2004, 3, 3), dayfirst=day_first):
            return parse_utc(first)
    return None
