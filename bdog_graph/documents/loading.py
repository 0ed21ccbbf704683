"""From a user's file to its pictures: one for an image, and one for each page of a document."""

import asyncio
import base64
import hashlib
import io
import json
import os
import re
import tempfile
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

from PIL import Image, UnidentifiedImageError

from bdog_graph.documents.images import (
    FORMATS,
    Excerpt,
    ImageSource,
    Picture,
    Wanted,
    on_the_decoder,
    picture_of,
    too_many_pages,
    too_many_pixels,
)
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_BYTES, MAX_IMAGES, MAX_PAGES

_MOST_HELD = 6_000_000  # characters of pictures in memory, besides the first
_SUBFILE_TYPE, _IS_A_THUMBNAIL = 254, 1  # a TIFF's tag, and a bit of it


class Spool(Sequence[Picture]):
    def __init__(self, pictures: Iterable[Picture] = ()) -> None:
        self.listed: list[tuple[str, int | None]] = []  # each one's hash and page
        self._places: list[Picture | int] = []
        self._held = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.extend(pictures)

    def extend(self, pictures: Iterable[Picture]) -> None:
        for picture in pictures:
            self.listed.append((picture.hash, picture.page))
            rest = picture.pdf_text and picture.pdf_text["rest"]
            self._held += len(picture.base64) + len(picture.original or "") + len(rest or "")
            is_held = self._held <= _MOST_HELD or not self._places
            self._places.append(picture if is_held else self._written(picture))

    @property
    def is_in_memory(self) -> bool:
        return self._file is None

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        place = self._places[number]
        if isinstance(place, Picture) or self._file is None:
            return place
        with self._lock:
            self._file.seek(place)
            return Picture(**json.loads(self._file.readline()))

    def _written(self, picture: Picture) -> int:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        with self._lock:
            place = self._file.seek(0, 2)
            self._file.write(json.dumps(asdict(picture)).encode() + b"\n")
        return place


def is_pdf(data: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*%PDF", data[:1024]) is not None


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
                return _from_pdf(data, name, wanted)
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


def _from_pdf(data: bytes, name: str, wanted: Wanted) -> Spool:
    from bdog_graph.documents.pdf.pages import pdf_pages  # a question about a photo never loads it

    return Spool(pdf_pages(data, name, wanted))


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
