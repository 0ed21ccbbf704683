"""From a user's file to its pictures: one for an image, and one for each page of a document."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import io
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_BYTES, MAX_IMAGES, MAX_PAGES
from bdog_graph.question.decoder import on_the_decoder
from bdog_graph.question.documents import (
    Wanted,
    is_a_document,
    is_pdf,
    pdf_pages,
    tiff_pages,
    too_many_pages,
)
from bdog_graph.question.images import (
    FORMATS,
    Excerpt,
    ImageSource,
    picture_of,
    too_many_pixels,
)
from bdog_graph.question.spool import Spool

_ALL = Wanted()


async def load_all(sources: Sequence[ImageSource], most: int = MAX_PAGES) -> Spool:
    """A question's pictures, decoded off the event loop."""
    require_few_enough(len(sources))
    pictures = Spool()
    for number, source in enumerate(sources, 1):
        own = await on_the_decoder(load_file, source, f"image {number}", Wanted(most=most))
        require_few_enough(number, len(pictures) + len(own), most)
        if len(sources) == 1:
            return own
        await asyncio.to_thread(pictures.extend, own)
    return pictures


def require_few_enough(files: int, pictures: int = 0, most: int = MAX_PAGES) -> None:
    if files > MAX_IMAGES:
        raise BdogError(f"A question takes at most {MAX_IMAGES} images, not {files}.")
    if pictures > most:
        raise BdogError(too_many_pages(most))


def load_file(source: ImageSource, name: str = "the image", wanted: Wanted = _ALL) -> Spool:
    """From a path, a file's bytes, a data URL or a PIL image."""
    if isinstance(source, Excerpt):
        return load_file(source.source, name, replace(wanted, pages=source.pages))
    if isinstance(source, Image.Image):
        return Spool([picture_of(source, name)])
    if isinstance(source, bytes):
        return _from_bytes(source, name, wanted)
    if not isinstance(source, str | os.PathLike):
        raise BdogError(f"An image is a path, bytes or a PIL image, not {type(source).__name__}.")
    if isinstance(source, str) and source.startswith(("data:", "http://", "https://")):
        return from_data_url(source, name, wanted)
    try:
        with Path(os.path.expanduser(source)).open("rb") as file:
            return _from_bytes(file.read(MAX_IMAGE_BYTES + 1), os.fspath(source), wanted)
    except OSError as error:
        raise BdogError(f"Cannot read {os.fspath(source)}: {error.strerror}.") from None


def from_data_url(url: str, name: str = "the image", wanted: Wanted = _ALL) -> Spool:
    """The one form that a remote caller may use, since it names no file and no host.

    With a parameter such as `;pages=3-4`, only those pages of a document are taken.
    """
    header, _, encoded = url.partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        raise BdogError(
            f"Cannot use {name}: an address is never fetched, and here text is never a path. Send "
            "a data URL (data:image/png;base64,...) or, from Python, bytes or a Path."
        )
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        raise BdogError(f"Cannot use {name}: its data URL is not valid base64.") from None
    if pages := re.search(r";pages=([1-9]\d{0,5})-(\d{1,6});", header):
        wanted = replace(wanted, pages=range(int(pages[1]), int(pages[2]) + 1))
    return _from_bytes(data, name, wanted)


def _from_bytes(data: bytes, name: str, wanted: Wanted) -> Spool:
    if not data:
        raise BdogError(f"Cannot use {name}: it is empty.")
    if len(data) > MAX_IMAGE_BYTES:
        raise BdogError(f"Cannot use {name}: it is over {MAX_IMAGE_BYTES // 10**6} MB.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            if is_pdf(data):
                return pdf_pages(data, name, wanted)
            image = Image.open(io.BytesIO(data), formats=FORMATS)
            if is_a_document(image):
                return Spool(tiff_pages(image, name, wanted))
            return Spool([picture_of(image, name, data)])
    except BdogError:
        raise
    except Image.DecompressionBombError:
        raise too_many_pixels(name) from None
    except MemoryError:
        raise BdogError(f"Cannot use {name}: there is not enough memory to open it.") from None
    except UnidentifiedImageError:
        formats = ", ".join(FORMATS)
        raise BdogError(f"Cannot use {name}: it is not an image ({formats}) or a PDF.") from None
    except Exception as error:  # Pillow's readers raise many kinds of error for a damaged file
        raise BdogError(f"Cannot use {name}: it is damaged or cut short ({error}).") from None


def has_pictures(path: Path) -> bool:
    """By its name, so that a damaged file counts too, or else by its first bytes."""
    ending = path.suffix.lower()
    if ending == ".pdf" or Image.registered_extensions().get(ending) in FORMATS:
        return True
    try:
        with path.open("rb") as file:
            return is_pdf(file.read(64)) or bool(Image.open(file, formats=FORMATS))
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def fingerprint(source: ImageSource) -> bytes:
    """Changes when the content does, and decodes nothing."""
    if isinstance(source, Path):
        # `hashlib.file_digest` clears a large buffer for each file, which is slow with many.
        digest = hashlib.sha256()
        try:
            with open(source, "rb", buffering=0) as file:
                while part := file.read(2**16):
                    digest.update(part)
        except OSError:
            return b""  # it will fail as a picture, with its cause
        return digest.digest()
    return source if isinstance(source, bytes) else str(source).encode(errors="replace")


def file_names(sources: Sequence[ImageSource]) -> list[str]:
    """Of those that were given as paths, without their folders."""
    paths = (os.fspath(each) for each in sources if isinstance(each, str | os.PathLike))
    return [Path(path).name for path in paths if not path.startswith("data:")]
