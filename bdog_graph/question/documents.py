"""The pages of a PDF or a TIFF. Each is encoded before the next is drawn, to keep memory flat."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from PIL import Image

from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_EDGE, MAX_PAGES
from bdog_graph.question.images import Picture, picture_of
from bdog_graph.question.pdf_text import own_text

_DOTS_PER_POINT = 170 / 72  # for pages larger than A4 or Letter, whose print is no larger
_LONGEST_SIDE = 6000  # pixels
_SUBFILE_TYPE, _IS_A_THUMBNAIL = 254, 1  # a TIFF's tag, and a bit of it
_one_at_a_time = threading.Lock()  # PDFium is not safe in threads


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
            lines = own_text(page, bitmap.get_posconv(page), image)
    return replace(picture_of(image, name), own_text=lines)
