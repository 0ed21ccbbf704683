"""Times of day, as people print them: 19:30, 7:30 PM, 7 pm, 6.45pm and 19h00."""

import re
from collections.abc import Iterator
from datetime import time
from typing import NamedTuple

_HALF = r" ?[ap]\.?m\b"
_CLOCK = re.compile(
    rf"(?i)(?<![\d:.])(?P<hours>\d\d?)"
    rf"(?:(?:[:h]|\.(?=\d\d{_HALF}))(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?|(?={_HALF}))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?![\d:]|\.\d)"
)
_UNTIL = re.compile(r"(?i) ?(?:[-\u2013\u2014]|to) ?")


class Clock(NamedTuple):
    start: int
    end: int
    time: time


def clock_time(text: str) -> time | None:
    """If the whole text is a time."""
    found = _CLOCK.fullmatch(text)
    return _time_of(found, found["half"]) if found else None


def clocks_in(text: str) -> Iterator[Clock]:
    """In "7:30 - 9:45 PM", both times are in the evening. In "11:30 - 1:00 PM" only the last is."""
    for found in _CLOCK.finditer(text):
        own = _time_of(found, found["half"])
        until = _UNTIL.match(text, found.end())
        if not found["half"] and until and (last := _CLOCK.match(text, until.end())):
            alike, end = _time_of(found, last["half"]), _time_of(last, last["half"])
            own = alike if alike and end and alike <= end else own
        if own is not None:
            yield Clock(found.start(), found.end(), own)


def _time_of(found: re.Match[str], half: str | None) -> time | None:
    hours, minutes, seconds = (int(found[each] or 0) for each in ("hours", "minutes", "seconds"))
    if half:
        hours = hours % 12 + 12 * (half in "pP")
    return time(hours, minutes, seconds) if hours < 24 else None
