"""The pages of a PDF or a TIFF. Each is encoded before the next is drawn, to keep memory flat."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image

from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_PAGE_SECONDS, MAX_PAGES, MAX_PDF_MEMORY, MAX_PDF_SECONDS
from bdog_graph.question.images import Picture, picture_of
from bdog_graph.question.spool import Spool

_REUSE_MEMORY = {"PILLOW_BLOCKS_MAX": "6"}  # every page takes pictures of the same sizes
_processes = threading.Semaphore(2)  # however many files a server is sent at once
_SUBFILE_TYPE, _IS_A_THUMBNAIL = 254, 1  # a TIFF's tag, and a bit of it


def is_pdf(data: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*%PDF", data[:1024]) is not None


@dataclass(frozen=True)
class Wanted:
    """Which pages of a document are drawn. One with more than the `most` is refused unopened."""

    pages: range = range(1, sys.maxsize)
    most: int = MAX_PAGES

    def among(self, count: int, name: str) -> range:
        pages = range(self.pages.start, min(self.pages.stop, count + 1))
        if len(pages) > self.most:
            raise BdogError(
                f"Cannot use {name}: it has {count:,} pages. {too_many_pages(self.most)}"
            )
        if not pages:
            raise BdogError(f"Cannot use {name}: it has no page {self.pages.start}.")
        return pages


def too_many_pages(most: int) -> str:
    if most == MAX_PAGES:
        return f"A question takes at most {most} pages and images in all."
    return (
        f"This method is shown all pages in one call, and takes at most {most}. "
        f"adaptive and bdog read up to {MAX_PAGES} in parts."
    )


def pdf_pages(data: bytes, name: str, wanted: Wanted) -> Spool:
    too_heavy = BdogError(
        f"Cannot use {name}: the PDF is too heavy to draw, or damaged. A page may take "
        f"{MAX_PAGE_SECONDS} seconds and {MAX_PDF_MEMORY / 10**9:g} GB of memory, and a file "
        f"{MAX_PDF_SECONDS} seconds. Save its pages as pictures."
    )
    asked = json.dumps([name, wanted.pages.start, wanted.pages.stop, wanted.most])
    with tempfile.TemporaryFile() as output:
        try:
            with _processes:
                drawn = subprocess.run(
                    # With -P, nothing is imported from the folder that the user happens to be in.
                    [sys.executable, "-P", "-m", "bdog_graph.question.pdf_process", asked],
                    input=data,
                    check=False,
                    start_new_session=True,  # or Ctrl-C would end it, and the PDF would be blamed
                    stdout=output,
                    stderr=subprocess.PIPE,
                    timeout=MAX_PDF_SECONDS,
                    env=os.environ
                    | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
                    | _REUSE_MEMORY,
                )
        except subprocess.TimeoutExpired:
            raise too_heavy from None
        if drawn.returncode:
            last_words = drawn.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if drawn.returncode == 1 and "MemoryError" not in last_words:  # an error in Python
                raise BdogError(f"Cannot use {name}: the PDF could not be drawn ({last_words}).")
            raise too_heavy
        output.seek(0)
        return Spool(map(_page_in, output))


def _page_in(line: bytes) -> Picture:
    page = json.loads(line)
    if "refusal" in page:
        raise BdogError(page["refusal"])
    return Picture(**page)


def is_a_document(image: Image.Image) -> bool:
    """A TIFF of several pages is one, and so is a fax of one page."""
    return image.format == "TIFF" and (
        getattr(image, "is_animated", False) or _true_size(image) != image.size
    )


def tiff_pages(image: Any, name: str, wanted: Wanted) -> Iterator[Picture]:
    pages = wanted.among(sum(1 for _ in _frames(image)), name)
    for number, frame in enumerate(_frames(image), 1):
        if number in pages:
            size = _true_size(frame)
            picture = picture_of(frame if size == frame.size else frame.resize(size), name)
            yield replace(picture, page=number)


def _frames(image: Any) -> Iterator[Image.Image]:
    for number in range(image.n_frames):
        image.seek(number)
        if number == 0 or not image.tag_v2.get(_SUBFILE_TYPE, 0) & _IS_A_THUMBNAIL:
            yield image


def _true_size(frame: Image.Image) -> tuple[int, int]:
    """A fax has half as many dots to the inch down the page as across it, or twice as many."""
    across, down = map(float, frame.info.get("dpi", (1, 1)))
    if down and 1.5 < across / down < 2.5:
        return frame.width, round(frame.height * across / down)
    if across and 1.5 < down / across < 2.5:
        return round(frame.width * down / across), frame.height
    return frame.size
