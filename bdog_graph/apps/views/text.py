"""Text from users and models as a terminal shows it: never markup, and never an escape code."""

import re

from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# What follows "Waiting for review", by review point.
WHY_IT_WAITS = {
    "blueprint": "of the blueprint",
    "round": "after a round",
    "verdict": "before the answer is final",
    "deadlock": "because the sides did not agree",
    "unsure": "because the answer is in doubt",
    "audit": "as part of an audit's sample",
}


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n")), style)


def short_id(debate_id: str) -> str:
    """A UUID's first 8 digits. A server's (version 7) start with the time, so they stay whole."""
    uuid = re.fullmatch(r"[0-9a-f]{8}-[0-9a-f]{4}-([0-9a-f])[0-9a-f-]{21}", debate_id)
    return debate_id if uuid is None or uuid[1] == "7" else debate_id[:8]


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
