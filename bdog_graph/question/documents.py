"""The pages of a PDF or a TIFF. Each is encoded before the next is drawn, to keep memory flat."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

from PIL import Image

from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_PAGE_SECONDS, MAX_PAGES, MAX_PDF_MEMORY, MAX_PDF_SECONDS
from bdog_graph.question.images import Picture, picture_of

_REUSE_MEMORY = {"PILLOW_BLOCKS_MAX": "6"}  # every page takes pictures of the same sizes
_processes = threading.Semaphore(2)  # however many files a server is sent at once
_SUBFILE_TYPE, _IS_A_THUMBNAIL = 254, 1  # a TIFF's tag, and a bit of it


def is_pdf(data: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*%PDF", data[:1024]) is not None


def pdf_pages(data: bytes, name: str) -> list[Picture]:
    too_heavy = BdogError(
        f"Cannot use {name}: the PDF is too heavy to draw, or damaged. A page may take "
        f"{MAX_PAGE_SECONDS} seconds and {MAX_PDF_MEMORY / 10**9:g} GB of memory, and a file "
        f"{MAX_PDF_SECONDS} seconds. Save its pages as pictures."
    )
    try:
        with _processes:
            drawn = subprocess.run(
                # With -P, nothing is imported from the folder that the user happens to be in.
                [sys.executable, "-P", "-m", "bdog_graph.question.pdf_process", json.dumps(name)],
                input=data,
                check=False,
                start_new_session=True,  # or Ctrl-C would end it, and the PDF would be blamed
                capture_output=True,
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
    pages = [json.loads(line) for line in drawn.stdout.splitlines()]
    if pages and "refusal" in pages[-1]:
        raise BdogError(pages[-1]["refusal"])
    return [Picture(**page) for page in pages]


def is_a_document(image: Image.Image) -> bool:
    """A TIFF of several pages is one, and so is a fax of one page."""
    return image.format == "TIFF" and (
        getattr(image, "is_animated", False) or _true_size(image) != image.size
    )


def tiff_pages(image: Any, name: str) -> list[Picture]:
    require_few_enough_pages(sum(1 for _ in _frames(image)), name)
    pages = []
    for frame in _frames(image):
        size = _true_size(frame)
        pages.append(picture_of(frame if size == frame.size else frame.resize(size), name))
    return pages


def require_few_enough_pages(pages: int, name: str) -> None:
    if pages > MAX_PAGES:
        raise BdogError(
            f"Cannot use {name}: it has {pages:,} pages, and a question takes at most {MAX_PAGES}."
        )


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
