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
# The start of a range whose end alone says AM or PM. Only that end shows it to be a time at all.
_START_OF_A_RANGE = re.compile(
    r"(?i)(?<![\d:./-])(?P<hours>\d\d?)(?:[:.](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?)?"
    r"(?= *(?:[-\u2013\u2014]|to|until|till?|through) *(?P<end>\d))"
)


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
    clocks = {}
    for found in _CLOCK.finditer(text):
        if (own := _time_of(found, found["half"])) is not None:
            clocks[found.start()] = Clock(*found.span(), own)
    for found in _START_OF_A_RANGE.finditer(text):
        last = _CLOCK.match(text, found.start("end"))
        # A bare number after a word is a day or a room's, as in "March 5 - 7 PM".
        follows_a_word = re.search(r"(?i)[^\W\d_](?<!from)\.? *$", text[: found.start()])
        if last and last["half"] and (found["minutes"] or not follows_a_word):
            alike, end = _time_of(found, last["half"]), _time_of(last, last["half"])
            if alike and end and alike <= end and int(found["hours"]) <= 12:
                clocks[found.start()] = Clock(*found.span(), alike)
    return (clocks[start] for start in sorted(clocks))


def _time_of(found: re.Match[str], half: str | None) -> time | None:
    hours, minutes, seconds = (int(found[each] or 0) for each in ("hours", "minutes", "seconds"))
    if half:
        hours = hours % 12 + 12 * (half in "pP")
    return time(hours, minutes, seconds) if hours < 24 else None
