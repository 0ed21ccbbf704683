"""The pages of a PDF or a TIFF. Each is encoded before the next is drawn, to keep memory flat."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from PIL import Image

from bdog_graph.blueprint.keys import one_line
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_FINDINGS, MAX_IMAGE_EDGE, MAX_PAGES, MAX_TEXT_LENGTH
from bdog_graph.question.images import Line, Picture, picture_of

_DOTS_PER_POINT = 170 / 72  # for pages larger than A4 or Letter, whose print is no larger
_LONGEST_SIDE = 6000  # pixels
_FAINTEST = 24  # of 255: the least contrast at which print can be seen
_SUBFILE_TYPE, _IS_A_THUMBNAIL = 254, 1  # a TIFF's tag, and a bit of it
_one_at_a_time = threading.Lock()  # PDFium is not safe in threads
_Box = tuple[int, int, int, int]  # in pixels


def is_pdf(data: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*%PDF", data[:1024]) is not None


def pdf_pages(data: bytes, name: str) -> list[Picture]:
    import pypdfium2

    try:
        with _one_at_a_time, closing(pypdfium2.PdfDocument(data)) as document:
            _require_few_enough(len(document), name)
            document.init_forms()  # or what was typed into a form's boxes would not be drawn
            return [_drawn(page, name) for page in document]
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        cause = (
            "needs a password. Save a copy without one" if is_locked else "is damaged or cut short"
        )
        raise BdogError(f"Cannot use {name}: the PDF {cause}.") from None


def tiff_pages(image: Any, name: str) -> list[Picture]:
    _require_few_enough(sum(1 for _ in _frames(image)), name)
    return [picture_of(_with_square_pixels(frame), name) for frame in _frames(image)]


def _require_few_enough(pages: int, name: str) -> None:
    if pages > MAX_PAGES:
        raise BdogError(
            f"Cannot use {name}: it has {pages:,} pages, and a question takes at most {MAX_PAGES}."
        )


def _frames(image: Any) -> Iterator[Image.Image]:
    for number in range(image.n_frames):
        image.seek(number)
        if number == 0 or not image.tag_v2.get(_SUBFILE_TYPE, 0) & _IS_A_THUMBNAIL:
            yield image


def _with_square_pixels(frame: Image.Image) -> Image.Image:
    """A fax has half as many dots to the inch down the page as across it."""
    across, down = map(float, frame.info.get("dpi", (1, 1)))
    if down and 1.5 < across / down < 2.5:
        return frame.resize((frame.width, round(frame.height * across / down)))
    return frame


def _drawn(page: Any, name: str) -> Picture:
    with closing(page):
        points = max(page.get_size())
        side = min(max(MAX_IMAGE_EDGE, points * _DOTS_PER_POINT), _LONGEST_SIDE)
        with closing(page.render(scale=(side - 0.5) / points)) as bitmap:
            image = bitmap.to_pil().convert("RGB")
            lines = _visible(_joined(_pieces_of_text(page, bitmap.get_posconv(page))), image)
    return replace(picture_of(image, name), own_text=lines)


def _pieces_of_text(page: Any, places: Any) -> Iterator[tuple[str, _Box]]:
    with closing(page.get_textpage()) as text:
        for number in range(min(text.count_rects(), 10 * MAX_FINDINGS)):
            edges = text.get_rect(number)
            xs, ys = zip(places.to_bitmap(*edges[:2]), places.to_bitmap(*edges[2:]), strict=True)
            yield text.get_text_bounded(*edges), (min(xs), min(ys), max(xs), max(ys))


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


def _visible(lines: list[tuple[str, _Box]], image: Image.Image) -> list[Line]:
    """Text that is white on white, blacked out or off the page must confirm nothing."""
    grey, kept = image.convert("L"), []
    for text, box in lines:
        sides = [min(max(side, 0), size) for side, size in zip(box, image.size * 2, strict=True)]
        left, top, right, bottom = sides
        if one_line(text) and right > left and bottom > top:
            darkest, lightest = grey.crop((left, top, right, bottom)).getextrema()
            if lightest - darkest >= _FAINTEST:  # type: ignore[operator]
                fractions = [side / size for side, size in zip(sides, image.size * 2, strict=True)]
                kept.append((one_line(text)[:MAX_TEXT_LENGTH], fractions))
    return kept[:MAX_FINDINGS]
