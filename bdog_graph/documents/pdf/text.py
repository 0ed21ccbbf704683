"""The text that a PDF's page holds, as far as a person can see it there.

The page is drawn with its text and without it. A character is visible only if the two drawings
differ at its place. That leaves out text that is covered, white on white, clipped or never drawn.
"""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from PIL import Image
from pypdfium2 import raw

from bdog_graph.documents.images import OwnLine, Sample, as_png
from bdog_graph.limits import MAX_FINDINGS, MAX_TEXT_LENGTH

_MOST_SLANT = 0.5  # degrees. With more, the ends of a row no longer line up
_FAR = 1000  # points. PDFium gives whole pixels, so a long step gives the scale more exactly
Box = tuple[int, int, int, int]  # in pixels
_FAINTEST = 72  # the least contrast at which text can be seen, summed over red, green and blue
_MOST_CHARACTERS = 100_000  # on a page. Checking more would take seconds
_LARGEST_SLANTED = 70  # pixels. Smaller slanted text is a label, and larger is a watermark
_LINE_TO_WRITE_ON = re.compile(r"_{3,}|[.·]{4,}|…{2,}")
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LEVEL = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2)
_FRACTION = re.compile(r"(?<![^\W\d]) ?([⁰¹²³⁴-⁹]{1,2})[/\u2044]([0-9₀-₉]{1,2})(?!\d)")
_LONGEST_SAMPLE = 14  # characters
_ENOUGH_LETTERS = 4


@dataclass(slots=True)
class _Character:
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
    text_object: int  # the address of the PDF's text object that it belongs to
    follows_a_space: bool
    is_visible: bool
    is_trusted: bool


class _TextObject(NamedTuple):
    """What the characters of one of the PDF's text objects have in common."""

    turn: int
    is_level: bool
    size: float
    font: int


class _Pixels:
    """Converts a page's points to its picture's pixels. Asking PDFium for each would be slow."""

    def __init__(self, converter: Any) -> None:
        corners = (converter.to_bitmap(*each) for each in ((0, 0), (_FAR, 0), (0, _FAR)))
        (self._x, self._y), across, up = corners
        self._across = (across[0] - self._x) / _FAR, (across[1] - self._y) / _FAR
        self._up = (up[0] - self._x) / _FAR, (up[1] - self._y) / _FAR

    def of(self, x: float, y: float) -> tuple[float, float]:
        across, up = self._across, self._up
        return self._x + x * across[0] + y * up[0], self._y + x * across[1] + y * up[1]

    def of_a_step(self, x: float, y: float) -> tuple[float, float]:
        right, down = self.of(x, y)
        return right - self._x, down - self._y


def _characters_of(text: Any, converter: Any, ink: Image.Image) -> Iterator[_Character]:
    """`text` is PDFium's text page. `ink` is white where any text shows in the picture."""
    pixels, inked, size = _Pixels(converter), ink.tobytes(), ink.size
    objects: dict[int, _TextObject] = {}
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
            letter = "\ufffd"  # the font maps a visible dash or point to a space
        if letter.isspace() or unicodedata.category(letter) == "Cf":
            # PDFium's line breaks are ignored, since it also puts one at a superscript.
            follows_a_space |= letter.isspace() and letter not in "\r\n"
            continue
        address = _address(raw.FPDFText_GetTextObject(text, number))
        if address not in objects:
            objects[address] = _text_object_of(text, number, pixels)
        turn, is_level, height, font = objects[address]
        raw.FPDFText_GetLooseCharBox(text, number, loose)
        raw.FPDFText_GetCharOrigin(text, number, x, y)
        one = _level(pixels.of(loose.left, loose.bottom), turn)[0]
        other = _level(pixels.of(loose.right, loose.top), turn)[0]
        is_visible = _has_ink(inked, size, box)
        # No digit is flat. This one is a minus or a point that its font has named wrongly.
        if letter.isdecimal() and 0 < abs(x2 - x1 if turn % 180 else y2 - y1) < height / 5:
            letter = "\ufffd" if letter.isascii() else letter
        yield _Character(
            number=number,
            text=letter,
            box=box,
            turn=turn if is_level else None,
            start=min(one, other),
            end=max(one, other),
            baseline=_level(pixels.of(x.value, y.value), turn)[1],
            size=height,
            font=font,
            text_object=address,
            follows_a_space=follows_a_space,
            is_visible=is_visible,
            is_trusted=is_level and is_visible and letter.isprintable() and letter != "\ufffd",
        )
        follows_a_space = False


def _text_object_of(text: Any, number: int, pixels: _Pixels) -> _TextObject:
    raw.FPDFText_GetMatrix(text, number, matrix := raw.FS_MATRIX())
    points = raw.FPDFText_GetFontSize(text, number)
    right, down = pixels.of_a_step(matrix.a * points, matrix.b * points)
    angle = math.degrees(math.atan2(down, right))
    turn = round(angle / 90) * 90

    return _TextObject(
        turn=turn % 360,
        is_level=abs(angle - turn) <= _MOST_SLANT,
        size=max(1, math.hypot(*pixels.of_a_step(matrix.c * points, matrix.d * points))),
        font=_address(raw.FPDFTextObj_GetFont(raw.FPDFText_GetTextObject(text, number))),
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
    """Whether there is ink inside the box. Ink at its edge may be a neighbour's, or a sliver."""
    (left, top, right, bottom), (width, height) = box, size
    if left < 0 or top < 0 or right > width or bottom > height:
        return False

    def within(across: int, down: int) -> bool:
        rows = range((top + down) * width, (bottom - down) * width, width)
        return any(ink.find(255, row + left + across, row + right - across) >= 0 for row in rows)

    # The very middle of a letter such as L is blank, so the two bands through it are tried apart.
    return within(0, (bottom - top) // 5) and within((right - left) // 5, 0)


@dataclass(frozen=True)
class TextLayer:
    lines: list[OwnLine]
    words: list[list[_Character]]  # of those lines, each in one font and size
    doubtful: list[Box]  # where text is visible but cannot be trusted, so that OCR must read it


def text_layer_of(page: Any, converter: Any, change: Image.Image) -> TextLayer:
    """`change` is the difference between the page as it is drawn and the page without its text.

    `converter` turns the page's points into its pixels.
    """
    ink = change.convert("L", (1, 1, 1, 0)).point(lambda level: 255 * (level >= _FAINTEST))
    with closing(page.get_textpage()) as text:
        if text.count_chars() > _MOST_CHARACTERS:
            return TextLayer([], [], [(0, 0, *change.size)])
        characters = _without_lines_to_write_on(list(_characters_of(text.raw, converter, ink)))
    _distrust_overprinted(characters)
    trusted, doubtful = [], []
    for line in _lines(characters):
        # A line is left out whole, since the rest of a half-hidden one could mislead.
        if all(each.is_trusted for each in line):
            trusted.append(line)
        elif any(each.is_visible for each in line) and not _is_a_watermark(line[0]):
            doubtful.append(_box_of(line))
    return TextLayer(
        [_as_stored(line, change.size) for line in trusted[:MAX_FINDINGS]],
        [word for line in trusted for word in _words(line)],
        doubtful,
    )


def _is_a_watermark(character: _Character) -> bool:
    return character.turn is None and character.size > _LARGEST_SLANTED


def _without_lines_to_write_on(characters: list[_Character]) -> list[_Character]:
    """Drops rows of underscores or dots, so that what is typed on them is not overprinted text."""
    rows = _LINE_TO_WRITE_ON.finditer("".join(each.text for each in characters))
    dropped = {number for row in rows for number in range(*row.span())}
    return [each for number, each in enumerate(characters) if number not in dropped]


def _distrust_overprinted(characters: Sequence[_Character]) -> None:
    """A value that was whited out and typed again leaves two texts at one place.

    The ink there does not tell which of them is on top, so the place is read from the picture.
    """
    rows: defaultdict[object, list[_Character]] = defaultdict(list)
    for each in characters:
        # Accents and other marks are set over letters on purpose.
        if each.turn is not None and unicodedata.category(each.text) in ("Lu", "Ll", "Lo", "Nd"):
            for row in range(int(each.baseline - each.size / 2) // 8, int(each.baseline) // 8 + 1):
                rows[each.turn, row].append(each)
    for row_of_characters in rows.values():
        for one, other in pairwise(sorted(row_of_characters, key=lambda each: each.start)):
            narrower = min(one.end - one.start, other.end - other.start)
            is_kerned = abs(one.number - other.number) <= 2 and (one.text + other.text).isalpha()
            if (
                one.text_object != other.text_object
                and not is_kerned
                and min(one.end, other.end) - other.start > narrower * 0.6
                and abs(one.baseline - other.baseline) < min(one.size, other.size) / 2
                and 0.4 < one.size / other.size < 2.5
            ):
                one.is_trusted = other.is_trusted = False


def _lines(characters: Sequence[_Character]) -> list[list[_Character]]:
    """A line ends at a gap as wide as its text is high, so each cell of a table is one."""
    lines: list[list[_Character]] = []
    start = end = 0.0
    for each in characters:
        before = lines[-1][-1] if lines else None
        size = max(each.size, before.size if before else 0)
        if (
            before
            and before.turn == each.turn
            and abs(before.baseline - each.baseline) < size * 0.6
            and min(each.size, before.size) > size * 0.3
            and max(each.start - end, start - each.end) < size * 0.8
        ):
            each.follows_a_space |= max(each.start - end, start - each.end) > size / 4
            start, end = min(start, each.start), max(end, each.end)
            lines[-1].append(each)
        else:
            start, end = each.start, each.end
            lines.append([each])
    return lines


def _text_of(line: Sequence[_Character]) -> str:
    """Small raised digits, such as a footnote's, become superscripts, so as to join no number."""
    parts, last_on_the_line = list[str](), line[0]
    for each in line:
        rise = (last_on_the_line.baseline - each.baseline) / last_on_the_line.size
        if each.size < last_on_the_line.size * 0.85 and abs(rise) > 0.1:
            letter = each.text.translate(_RAISED if rise > 0 else _LOWERED)
        else:
            if -rise > 0.1 and each.size * 0.85 > last_on_the_line.size:  # it began raised
                parts = [part.translate(_RAISED) for part in parts]
            letter, last_on_the_line = each.text, each
        parts.append(" " * each.follows_a_space + letter)
    # A raised figure before a slash is a fraction's, as in five and a quarter.
    return _FRACTION.sub(lambda e: f" {e[1]}/{e[2]}".translate(_LEVEL), "".join(parts)).strip()


def _words(line: Sequence[_Character]) -> Iterator[list[_Character]]:
    breaks = [n for n, each in enumerate(line) if n == 0 or each.follows_a_space]
    for first, last in pairwise([*breaks, len(line)]):
        for _, word in groupby(line[first:last], lambda each: (each.font, round(each.size))):
            yield list(word)


def _box_of(line: Sequence[_Character]) -> Box:
    left, top, right, bottom = zip(*(each.box for each in line), strict=True)
    return min(left), min(top), max(right), max(bottom)


def _as_stored(line: Sequence[_Character], size: tuple[int, int]) -> OwnLine:
    return {
        "text": _text_of(line)[:MAX_TEXT_LENGTH],
        "box": [round(a / b, 4) for a, b in zip(_box_of(line), size * 2, strict=True)],
        "turn": line[0].turn or 0,
        "fonts": sorted({each.font for each in line}),
    }


def samples_of(
    words: Sequence[list[_Character]], page: Image.Image, earlier: Sequence[Sample]
) -> list[Sample]:
    """For each font, pictures of words that show all its digits and some of its Latin letters.

    OCR checks these against the text layer. The previous page's are reused, since that is cached.
    """
    by_font: defaultdict[int, dict[str, list[_Character]]] = defaultdict(dict)
    for word in words:
        text, known = "".join(each.text for each in word), by_font[word[0].font]
        if text.isascii() and 1 < len(text) <= _LONGEST_SAMPLE:
            known[text] = word
    samples = [each for each in earlier if each["font"] in by_font]
    for font, known in by_font.items():
        for kind in (str.isalpha, str.isdigit):
            seen = {c for e in samples if e["font"] == font for c in filter(kind, e["text"])}
            while (kind is str.isdigit or len(seen) < _ENOUGH_LETTERS) and (
                best := _with_most_unseen(known, kind, seen)
            ):
                seen.update(filter(kind, best))
                samples.append({"font": font, "text": best, "picture": _cropped(known[best], page)})
    return samples


def _with_most_unseen(
    words: dict[str, list[_Character]], kind: Callable[[str], bool], seen: set[str]
) -> str | None:
    counts = {text: len(set(filter(kind, text)) - seen) for text in words}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _cropped(word: list[_Character], page: Image.Image) -> str:
    (left, top, right, bottom), margin = _box_of(word), word[0].size / 7
    box = (max(0, left - margin), max(0, top - margin), right + margin, bottom + margin)
    return as_png(page.crop(box).rotate(word[0].turn or 0, expand=True)).base64
