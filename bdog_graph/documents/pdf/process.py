"""The program that draws a PDF's pages. It runs in a process of its own.

PDFium ends its process when memory runs out, and cannot be interrupted. So a small file with
millions of strokes would otherwise take a whole batch or server with it.

The PDF comes on standard input. Each line of standard output is JSON: a page, or a refusal.
"""

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, replace
from typing import Any

import pypdfium2
from PIL import Image, ImageChops
from pypdfium2 import raw

from bdog_graph.documents.images import OwnText, Picture, Sample, Wanted, as_png, picture_of
from bdog_graph.documents.pdf.text import samples_of, text_layer_of
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_EDGE, MAX_PAGE_SECONDS, MAX_PDF_MEMORY

_DOTS_PER_POINT = 170 / 72  # for pages larger than A4 or Letter, whose text is no larger
_LONGEST_SIDE = 6000  # pixels
_RECTANGLE = 5  # segments of a path
_LARGEST_CELL = 50  # points
_MARGIN = 3  # pixels, around text that is put back for OCR


def main(name: str, start: int, stop: int, most: int) -> None:
    _bound_memory()
    try:
        for page in _pages(sys.stdin.buffer.read(), name, Wanted(range(start, stop), most)):
            print(json.dumps(asdict(page)))
    except BdogError as error:
        print(json.dumps({"refusal": error.message}))


def _bound_memory() -> None:
    # Windows has no such limit, and macOS refuses it. A lower one that is in force stays.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_PDF_MEMORY, MAX_PDF_MEMORY))


def _restart_timer() -> None:
    """Ends the process after too much processor time. A busy machine therefore fails no file."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, MAX_PAGE_SECONDS)


def _pages(data: bytes, name: str, wanted: Wanted) -> Iterator[Picture]:
    _restart_timer()
    try:
        document = pypdfium2.PdfDocument(data)
        numbers = wanted.among(len(document), name)
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            raise BdogError(
                f"Cannot use {name}: it is a dynamic (XFA) form, whose pages only Adobe's "
                "programs show. Print it to a PDF from one of those."
            )
        document.init_forms()  # or what was typed into a form's boxes would not be drawn
        before, samples = None, list[Sample]()
        for number in numbers:
            _restart_timer()
            picture = _drawn(page := document[number - 1], name, samples)
            yield replace(picture, page=number)
            # The page before has stayed open until now, so that the two share their fonts.
            if before:
                before.close()
            before, samples = page, picture.pdf_text["samples"] if picture.pdf_text else []
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == raw.FPDF_ERR_PASSWORD
        cause = (
            "needs a password. Save a copy without one" if is_locked else "is damaged or cut short"
        )
        raise BdogError(f"Cannot use {name}: the PDF {cause}.") from None


def _drawn(page: Any, name: str, earlier: list[Sample]) -> Picture:
    points = max(page.get_size())
    side = min(max(MAX_IMAGE_EDGE, points * _DOTS_PER_POINT), _LONGEST_SIDE)
    scale = (side - 0.5) / points
    shown, converter = _rendered(page, scale)
    own_text = _own_text(page, converter, shown, scale, earlier)
    return replace(picture_of(shown, name), pdf_text=own_text)


def _rendered(page: Any, scale: float) -> tuple[Image.Image, Any]:
    """The picture, and the converter from the page's points to its pixels."""
    with closing(page.render(scale=scale)) as bitmap:
        image = bitmap.to_pil()  # a copy, if it is RGB
        return image if image.mode == "RGB" else image.convert("RGB"), bitmap.get_posconv(page)


def _own_text(
    page: Any, converter: Any, shown: Image.Image, scale: float, earlier: list[Sample]
) -> OwnText | None:
    objects = list(page.get_objects())
    texts = [each for each in objects if each.type == raw.FPDF_PAGEOBJ_TEXT]
    if not texts:
        return None
    for each in texts:
        raw.FPDFPageObj_SetIsActive(each, False)
    bare, _ = _rendered(page, scale)
    for each in texts:
        raw.FPDFPageObj_SetIsActive(each, True)
    change = ImageChops.difference(shown, bare)
    if not change.getbbox():  # a scan, with the invisible text that a scanner lays over it
        return None
    text = text_layer_of(page, converter, change)
    for left, top, right, bottom in text.doubtful:
        box = (left - _MARGIN, top - _MARGIN, right + _MARGIN, bottom + _MARGIN)
        bare.paste(shown.crop(box), box[:2])
    has_more = text.doubtful or raw.FPDFPage_GetAnnotCount(page) or any(map(_may_be_text, objects))
    rest = bare.convert("L") if has_more else None
    return {
        "lines": text.lines,
        "samples": samples_of(text.words, shown, earlier),
        "rest": None if rest is None or rest.getcolors(1) else as_png(rest).base64,
    }


def _may_be_text(drawn: Any) -> bool:
    """Whether OCR may find text in it: an image, or a letter's outline, but no ruled line."""
    if drawn.type == raw.FPDF_PAGEOBJ_PATH:
        left, bottom, right, top = drawn.get_bounds()
        # A large shape may be filled with a picture.
        is_large = min(right - left, top - bottom) > _LARGEST_CELL
        return bool(is_large or raw.FPDFPath_CountSegments(drawn) > _RECTANGLE)
    return drawn.type not in (raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_FORM)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
