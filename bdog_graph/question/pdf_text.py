"""The text that a PDF's page holds and shows, in lines with their places."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from PIL import Image

from bdog_graph.blueprint.keys import one_line
from bdog_graph.limits import MAX_FINDINGS, MAX_TEXT_LENGTH
from bdog_graph.question.images import PrintedLine

_FAINTEST = 24  # of 255: the least contrast at which print can be seen
_MOST_CHARACTERS = 50_000  # on a page. Checking more would take seconds
_Box = tuple[int, int, int, int]  # in pixels


def own_text(page: Any, places: Any, image: Image.Image) -> list[PrintedLine]:
    """`image` is the page as it was drawn, and `places` turns the page's points into its pixels."""
    return [
        (
            one_line(text)[:MAX_TEXT_LENGTH],
            [side / size for side, size in zip(box, image.size * 2, strict=True)],
        )
        for text, box in _joined(_visible_pieces(page, places, image.convert("L")))
        if one_line(text) and box[2] > box[0] and box[3] > box[1]
    ][:MAX_FINDINGS]


def _visible_pieces(page: Any, places: Any, grey: Image.Image) -> Iterator[tuple[str, _Box]]:
    """Text that is white on white, blacked out or off the page must confirm nothing.

    A piece with any such character is left out whole, since the rest of it could mislead.
    """

    def box_of(edges: tuple[float, ...]) -> _Box:
        xs, ys = zip(places.to_bitmap(*edges[:2]), places.to_bitmap(*edges[2:]), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    with closing(page.get_textpage()) as text:
        if text.count_chars() > _MOST_CHARACTERS:
            return
        hidden = Image.new("1", grey.size)
        for number in _inked_characters(text):
            box = box_of(text.get_charbox(number))
            if _is_never_drawn(text, number) or not _has_contrast(grey, box):
                hidden.paste(1, _within(grey, box))
        for number in range(min(text.count_rects(), 10 * MAX_FINDINGS)):
            edges = text.get_rect(number)
            box = box_of(edges)
            if box == _within(grey, box) and not hidden.crop(box).getbbox():
                yield text.get_text_bounded(*edges), box


def _inked_characters(text: Any) -> Iterator[int]:
    from pypdfium2 import raw

    for number in range(text.count_chars()):
        character = chr(min(raw.FPDFText_GetUnicode(text, number), 0x10FFFF))
        if character.isprintable() and not character.isspace():
            yield number


def _is_never_drawn(text: Any, number: int) -> bool:
    """As the text that a scanner lays over its picture is. Nothing says that the two agree."""
    from pypdfium2 import raw

    mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(text, number))
    return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def _has_contrast(grey: Image.Image, box: _Box) -> bool:
    """The box is widened, since a dash or a full stop fills its own with ink."""
    around = grey.crop(_within(grey, (box[0] - 1, box[1] - 1, box[2] + 2, box[3] + 2)))
    darkest, lightest = around.getextrema() or (0, 0)
    return bool(lightest - darkest >= _FAINTEST)  # type: ignore[operator]


def _within(image: Image.Image, box: _Box) -> _Box:
    sides = (min(max(side, 0), size) for side, size in zip(box, image.size * 2, strict=True))
    left, top, right, bottom = sides
    return left, top, right, bottom


def _joined(pieces: Iterator[tuple[str, _Box]]) -> list[tuple[str, _Box]]:
    """A PDF starts a new piece wherever it likes, even in the middle of a word."""
    lines: list[tuple[str, _Box]] = []
    for text, box in pieces:
        if lines:
            before, (left, top, right, bottom) = lines[-1]
            height, gap = max(bottom - top, box[3] - box[1]), box[0] - right
            is_level = box[1] <= bottom and top <= box[3]
            if is_level and -height / 2 < gap < height:
                whole = (left, min(top, box[1]), box[2], max(bottom, box[3]))
                lines[-1] = (before + " " * (gap > height / 3) + text, whole)
                continue
        lines.append((text, box))
    return lines
