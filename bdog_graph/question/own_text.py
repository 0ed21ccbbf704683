"""What a PDF says is printed on one of its pages, as it is stored beside the page's picture."""

from __future__ import annotations

from typing_extensions import TypedDict


class OwnLine(TypedDict):
    text: str
    box: list[float]  # left, top, right and bottom, in fractions of the picture
    turn: int  # how far the text is turned clockwise: 0, 90, 180 or 270 degrees
    fonts: list[int]


class Sample(TypedDict):
    """A font can name other characters than those that it draws. Reading a few words shows that."""

    font: int
    text: str
    picture: str  # of the word, upright, as a PNG in base64


class OwnText(TypedDict):
    lines: list[OwnLine]  # only those that a person can see whole
    samples: list[Sample]
    rest: str | None  # the page without those lines, as a PNG in base64. None if it has only rules
