"""The characters that a PDF's page holds, each with its place in the page's picture."""

from __future__ import annotations

import ctypes
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from PIL import Image
from pypdfium2 import raw

_MOST_SLANT = 0.5  # degrees. With more, the ends of a row no longer line up
_FAR = 1000  # points. PDFium gives whole pixels, so a long step gives the scale more exactly
Box = tuple[int, int, int, int]  # in pixels


@dataclass(slots=True)
class Character:
    number: int  # in the order of the PDF's text
    text: str
    box: Box
    turn: int | None  # clockwise, in degrees. None if it slants
    # In pixels, as if the page were turned so that this text is level.
    start: float
    end: float
    baseline: float
    size: float
    font: int  # its address in PDFium, which stays while any open page uses it
    piece: int  # which of the PDF's runs of text it belongs to
    follows_a_space: bool
    is_visible: bool
    is_trusted: bool


class _Piece(NamedTuple):
    """What the characters of one run of text have in common."""

    turn: int
    is_level: bool
    size: float
    font: int


class _Pixels:
    """From a page's points to its picture's pixels. Asking PDFium for each would be slow."""

    def __init__(self, places: Any) -> None:
        corners = (places.to_bitmap(*each) for each in ((0, 0), (_FAR, 0), (0, _FAR)))
        (self._x, self._y), across, up = corners
        self._across = (across[0] - self._x) / _FAR, (across[1] - self._y) / _FAR
        self._up = (up[0] - self._x) / _FAR, (up[1] - self._y) / _FAR

    def of(self, x: float, y: float) -> tuple[float, float]:
        across, up = self._across, self._up
        return self._x + x * across[0] + y * up[0], self._y + x * across[1] + y * up[1]

    def of_a_step(self, x: float, y: float) -> tuple[float, float]:
        right, down = self.of(x, y)
        return right - self._x, down - self._y


def characters_of(text: Any, places: Any, ink: Image.Image) -> Iterator[Character]:
    """`text` is PDFium's text page. `ink` is white where any text shows in the picture."""
    pixels, inked, size = _Pixels(places), ink.tobytes(), ink.size
    pieces: dict[int, _Piece] = {}
    left, right, bottom, top, x, y = (ctypes.c_double() for _ in range(6))
    loose, follows_a_space = raw.FS_RECTF(), False
    for number in range(raw.FPDFText_CountChars(text)):
        letter = chr(min(raw.FPDFText_GetUnicode(text, number), 0x10FFFF))
        if letter == "\xad" or (not letter.isprintable() and raw.FPDFText_IsHyphen(text, number)):
            letter = "-"  # PDFium marks a hyphen that ends a line with a control character
        raw.FPDFText_GetCharBox(text, number, left, right, bottom, top)
        (x1, y1), (x2, y2) = pixels.of(left.value, bottom.value), pixels.of(right.value, top.value)
        box = (int(min(x1, x2)), int(min(y1, y2)), int(max(x1, x2)) + 1, int(max(y1, y2)) + 1)
        if letter == " " and min(abs(x2 - x1), abs(y2 - y1)) > 1 and _is_solid(inked, size, box):
            letter = "\ufffd"  # its font calls a dash or a point a space
        if letter.isspace() or unicodedata.category(letter) == "Cf":
            # PDFium also breaks its own lines at a superscript. The places decide that here.
            follows_a_space |= letter.isspace() and letter not in "\r\n"
            continue
        address = _address(raw.FPDFText_GetTextObject(text, number))
        if address not in pieces:
            pieces[address] = _piece_of(text, number, pixels)
        turn, is_level, height, font = pieces[address]
        raw.FPDFText_GetLooseCharBox(text, number, loose)
        raw.FPDFText_GetCharOrigin(text, number, x, y)
        one = _level(pixels.of(loose.left, loose.bottom), turn)[0]
        other = _level(pixels.of(loose.right, loose.top), turn)[0]
        is_visible = _has_ink(inked, size, box)
        yield Character(
            number=number,
            text=letter,
            box=box,
            turn=turn if is_level else None,
            start=min(one, other),
            end=max(one, other),
            baseline=_level(pixels.of(x.value, y.value), turn)[1],
            size=height,
            font=font,
            piece=address,
            follows_a_space=follows_a_space,
            is_visible=is_visible,
            is_trusted=is_level and is_visible and letter.isprintable() and letter != "\ufffd",
        )
        follows_a_space = False


def _piece_of(text: Any, number: int, pixels: _Pixels) -> _Piece:
    raw.FPDFText_GetMatrix(text, number, matrix := raw.FS_MATRIX())
    points = raw.FPDFText_GetFontSize(text, number)
    right, down = pixels.of_a_step(matrix.a * points, matrix.b * points)
    angle = math.degrees(math.atan2(down, right))
    turn = round(angle / 90) * 90
    font = _address(raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(text, number)))
    return _Piece(
        turn=turn % 360,
        is_level=abs(angle - turn) <= _MOST_SLANT,
        size=max(1, math.hypot(*pixels.of_a_step(matrix.c * points, matrix.d * points))),
        font=font,
    )


def _address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def _level(point: tuple[float, float], turn: int) -> tuple[float, float]:
    x, y = point
    return ((x, y), (y, -x), (-x, -y), (-y, x))[turn // 90 % 4]


def _is_solid(ink: bytes, size: tuple[int, int], box: Box) -> bool:
    x, y = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
    return 0 <= x < size[0] and 0 <= y < size[1] and ink[y * size[0] + x] == 255


def _has_ink(ink: bytes, size: tuple[int, int], box: Box) -> bool:
    """Not only at the box's edge, since a neighbour's ink or an uncovered sliver is no sign."""
    (left, top, right, bottom), (width, height) = box, size
    if left < 0 or top < 0 or right > width or bottom > height:
        return False

    def within(across: int, down: int) -> bool:
        rows = range((top + down) * width, (bottom - down) * width, width)
        return any(ink.find(255, row + left + across, row + right - across) >= 0 for row in rows)

    # The very middle of a letter such as L is blank, so the two bands through it are tried apart.
    return within(0, (bottom - top) // 5) and within((right - left) // 5, 0)
