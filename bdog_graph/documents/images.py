"""Any picture, made into the PNG or JPEG that every model takes and a viewer would show."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import io
import logging
import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, cast

import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps
from typing_extensions import TypedDict

from bdog_graph.blueprint.regions import Region
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_EDGE, MAX_IMAGE_PIXELS, MAX_PAGES, MAX_TILES

# Inside compressed data, FF is followed only by 00 or by a restart marker.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START, _END = b"\xff\xd8", b"\xff\xd9"
_NOTES = (*range(0xE0, 0xF0), 0xFE)  # the markers of segments that are not the picture
_ABOUT_COLOUR = (b"ICC_PROFILE\0", b"Adobe")
T = TypeVar("T")
_DECODER = ThreadPoolExecutor(1, "bdog-decoder")
_MARGIN = 0.08  # of the box's own size, since a model's box is seldom exact
_ENLARGED = 384  # pixels. A model spends few tokens on a small picture, and so sees little
_LEGIBLE = 768  # pixels, for a model that is sent a picture at the size that it has
_MOST_ENLARGED = 4  # times. Beyond that there is nothing more to see
_SMALLEST = 32  # pixels a side. Some providers refuse less


class OwnLine(TypedDict):
    text: str
    box: list[float]  # left, top, right and bottom, in fractions of the picture
    turn: int  # how far the text is turned clockwise: 0, 90, 180 or 270 degrees
    fonts: list[int]


class Sample(TypedDict):
    """A font can name other characters than those that it draws. Reading a few words shows that."""

    font: int
    text: str
    picture: str  # of the word, upright, as a PNG in base64


class OwnText(TypedDict):
    lines: list[OwnLine]  # only those that a person can see whole
    samples: list[Sample]
    rest: str | None  # the page without those lines, as a PNG in base64. None if it has only rules


pillow_heif.register_heif_opener()


@dataclass(frozen=True)
class Excerpt:
    """Some pages of a document, counted from 1."""

    source: ImageSource
    pages: range


ImageSource = str | os.PathLike[str] | bytes | Image.Image | Excerpt
Images = ImageSource | Sequence[ImageSource] | None
HASH_PREFIX = "sha256:"
HASH_PATTERN = HASH_PREFIX + "[0-9a-f]{64}"
# Pillow knows more, but some of its readers run other programs.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")
_PHOTO_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF")
_USUAL_WHITES = (1, 2**8 - 1, 2**10 - 1, 2**12 - 1, 2**14 - 1, 2**16 - 1)
# A phone may put a film, or notes of its own, after these.
_LAST_BYTES = {"JPEG": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_PALE = 235
_NARROWEST_LEGIBLE = 400  # pixels across
_LARGEST_PNG = 4_000_000  # bytes, so that a question's images fit one request


@dataclass(frozen=True)
class Picture:
    mime_type: str
    base64: str
    # At its full size, in base64, if it had to be shrunk. Only the tools ever open it.
    original: str | None = None
    page: int | None = None  # its number, from 1, if it is a page of a document
    pdf_text: OwnText | None = None

    @cached_property
    def hash(self) -> str:
        return HASH_PREFIX + hashlib.sha256(self.base64.encode()).hexdigest()

    @property
    def record(self) -> dict[str, str]:
        """As it is stored, without what belongs to it."""
        return {"mime_type": self.mime_type, "base64": self.base64}

    @property
    def data_url(self) -> str:
        return f"data:{self.mime_type};base64,{self.base64}"

    @property
    def fullest_data_url(self) -> str:
        """For a server of ours, whose tools need the original. Never for a model."""
        return f"data:image;base64,{self.original}" if self.original else self.data_url


def sources_in(images: Images) -> list[ImageSource]:
    if isinstance(images, Sequence) and not isinstance(images, str | bytes):
        return list(images)
    return [] if images is None else [images]


def reference_to(image_hash: str, page: int | None) -> str:
    """How a graph's input names a picture, once it is stored."""
    return f"{image_hash}#{page}" if page else image_hash


def referred_to(source: object) -> tuple[str, int | None] | None:
    """The hash and the page that a reference holds. None for anything else."""
    match = isinstance(source, str) and re.fullmatch(rf"({HASH_PATTERN})(?:#(\d{{1,3}}))?", source)
    return (match[1], int(match[2] or 0) or None) if match else None


def opened(picture: Picture) -> Image.Image:
    """Upright, and at the fullest resolution that is kept."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        data = base64.b64decode(picture.original or picture.base64)
        return _as_shown(Image.open(io.BytesIO(data), formats=FORMATS))


def size_of(picture: Picture) -> tuple[int, int]:
    return Image.open(io.BytesIO(base64.b64decode(picture.base64))).size


def resized(picture: Picture, edge: int, most_pixels: int | None = None) -> Picture:
    """Within those bounds. An edge above the usual one is served from the original."""
    if picture.original is None or edge <= MAX_IMAGE_EDGE:
        picture, size = Picture(picture.mime_type, picture.base64), size_of(picture)
        if _scale_for(size, edge, most_pixels) == 1:
            return picture
    return shrunk(opened(picture), edge, most_pixels, is_photo=picture.mime_type == "image/jpeg")


def shrunk(
    image: Image.Image, edge: int, most_pixels: int | None = None, *, is_photo: bool
) -> Picture:
    """It changes `image`, which must be upright and in sRGB."""
    longest = max(1, int(max(image.size) * _scale_for(image.size, edge, most_pixels) + 1e-6))
    image.thumbnail((longest, longest), Image.Resampling.LANCZOS)
    image.info.clear()  # camera, place and comments are not sent on
    if not is_photo:
        # On a whole page, the usual level takes twice as long and saves little.
        png = _saved(image, "PNG", compress_level=3 if longest == MAX_IMAGE_EDGE else -1)
        if len(png.base64) * 3 // 4 <= _LARGEST_PNG:
            return png
    return _saved(image, "JPEG", quality=92)


def enlarged(picture: Picture) -> Picture:
    """A small picture at a size at which a model attends to its details. Any other as it is."""
    width, height = size_of(picture)
    scale = min(_LEGIBLE / max(width, height), _MOST_ENLARGED)
    if scale < 1.25:
        return picture
    larger = opened(picture).resize((round(width * scale), round(height * scale)))
    return shrunk(larger, MAX_IMAGE_EDGE, is_photo=picture.mime_type == "image/jpeg")


def on_a_square(picture: Picture) -> Picture:
    """For a model that would stretch one line of text to fill its square."""
    image = opened(picture)
    return as_png(ImageOps.pad(image, (max(image.size),) * 2, color="white"))


def as_png(image: Image.Image) -> Picture:
    """Quickly, for a picture that never goes to a provider."""
    return _saved(image, "PNG", compress_level=1)


def as_jpeg(picture: Picture, quality: int) -> Picture:
    return _saved(opened(Picture(picture.mime_type, picture.base64)), "JPEG", quality=quality)


def _scale_for(size: tuple[int, int], edge: int, most_pixels: int | None) -> float:
    by_area = math.sqrt(most_pixels / (size[0] * size[1])) if most_pixels else 1
    return min(1, edge / max(size), by_area)


def picture_of(image: Image.Image, name: str, file: bytes | None = None) -> Picture:
    """`file` is what `image` was opened from, if that holds no other picture."""
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise too_many_pixels(name)
    if max(image.size) <= MAX_IMAGE_EDGE:
        return _encode(image, file)
    narrow = min(image.size) * MAX_IMAGE_EDGE * MAX_TILES // max(image.size)
    if narrow < min(_NARROWEST_LEGIBLE, min(image.size) / 2):
        logging.getLogger("bdog_graph").warning(
            "%s is so long that a model sees it only %s pixels across, and cannot read its text. "
            "The tools still get all of it. For the model's sake, cut it into parts.",
            name,
            narrow,
        )
    if file is None or image.format not in ("JPEG", "MPO"):
        is_photo, whole = image.format in _PHOTO_FORMATS, _as_shown(image)
        whole.info.clear()
        kept = _saved(whole, "JPEG", quality=95) if is_photo else as_png(whole)
        return replace(shrunk(whole, MAX_IMAGE_EDGE, is_photo=is_photo), original=kept.base64)
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    bare = bare_jpeg(file, orientation if orientation in range(1, 9) else 1)
    image.draft(None, (MAX_IMAGE_EDGE, MAX_IMAGE_EDGE))
    return replace(_encode(image, file), original=base64.b64encode(bare).decode())


def too_many_pixels(name: str) -> BdogError:
    return BdogError(f"Cannot use {name}: it has over {MAX_IMAGE_PIXELS // 10**6} megapixels.")


def _encode(image: Image.Image, original: bytes | None = None) -> Picture:
    image.load()
    if original is not None and _needs_no_change(image, original):
        return Picture(Image.MIME[str(image.format)], base64.b64encode(original).decode())
    return shrunk(_as_shown(image), MAX_IMAGE_EDGE, is_photo=image.format in _PHOTO_FORMATS)


def _needs_no_change(image: Image.Image, original: bytes) -> bool:
    harmless = ("jfif", "dpi", "progressi", "gamma", "srgb", "chromaticity", "interlace")
    return (
        image.format in ("PNG", "JPEG")
        and image.mode == "RGB"
        and max(image.size) <= MAX_IMAGE_EDGE
        and image.size == Image.open(io.BytesIO(original)).size  # not decoded at a smaller scale
        and len(original) <= _LARGEST_PNG
        and not original.partition(_LAST_BYTES[image.format])[2].strip(b"\0\r\n ")
        and all(str(key).startswith(harmless) for key in image.info)
        # Pillow lists the metadata that it does not know, such as a record of provenance, apart.
        and all(name == "APP0" for name, _ in getattr(image, "applist", ()))
        and not getattr(image, "private_chunks", None)
    )


def _saved(image: Image.Image, image_format: str, **options: int) -> Picture:
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return Picture(f"image/{image_format.lower()}", base64.b64encode(buffer.getvalue()).decode())


def _as_shown(image: Image.Image) -> Image.Image:
    """Upright, 8-bit sRGB, and with nothing transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = _in_eight_bits(image)
    if image.has_transparency_data:
        return _on_a_background(image if image.mode == "RGBA" else image.convert("RGBA"))
    if (profile := image.info.get("icc_profile")) and image.mode in ("RGB", "CMYK"):
        try:
            srgb = ImageCms.createProfile("sRGB")
            return (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
        except ImageCms.PyCMSError:
            pass  # viewers also ignore a profile that they cannot read
    return image if image.mode == "RGB" else image.convert("RGB")


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Such a file does not say how much of its range the camera or the program used."""
    levels = image.convert("F")
    lowest, highest = cast("tuple[float, float]", levels.getextrema())
    white = next((each for each in _USUAL_WHITES if highest <= each), highest)
    black = min(lowest, 0)
    if lowest < 0 or white == highest > _USUAL_WHITES[-1]:
        black, white = (lowest, highest) if lowest < highest else (black, white)
    scale = 255 / (white - black) if math.isfinite(white - black) else 1
    return levels.point(lambda level: level * scale + (0.5 - black * scale)).convert("L")


def _on_a_background(image: Image.Image) -> Image.Image:
    """White, unless all that is drawn is so pale that it would vanish on white."""
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    is_pale = all(low >= _PALE for low, _ in cast("list[tuple[int, int]]", flat.getextrema()))
    least_alpha, most_alpha = cast("list[tuple[int, int]]", image.getextrema())[3]
    if is_pale and least_alpha < most_alpha:
        flat.paste("#333", (0, 0, *flat.size))
        flat.paste(image, mask=image)
    return flat


def bare_jpeg(file: bytes, orientation: int) -> bytes:
    upright = Image.Exif()
    upright[ExifTags.Base.Orientation] = orientation
    tags = upright.tobytes()
    parts, position = [_START, b"\xff\xe1", (len(tags) + 2).to_bytes(2), tags], len(_START)
    while (marker := _MARKER.search(file, position)) and marker[0] != _END:
        end = marker.end() + max(2, int.from_bytes(file[marker.end() : marker.end() + 2]))
        is_a_note = marker[0][1] in _NOTES and not file.startswith(_ABOUT_COLOUR, marker.end() + 2)
        parts.append(file[position : marker.start() if is_a_note else end])
        position = end
    # Whatever follows the end, such as a second picture or a film, is left out.
    return b"".join([*parts, file[position : marker.start() if marker else None], _END])


def opened_aside(picture: Picture) -> Image.Image:
    """For code that runs in a thread of its own already."""
    return _DECODER.submit(opened, picture).result()


async def on_the_decoder(work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(_DECODER, work, *arguments)


def close_up(picture: Picture, region: Region) -> Picture:
    part = _cut(opened(picture), region)
    return shrunk(part, MAX_IMAGE_EDGE, is_photo=picture.mime_type == "image/jpeg")


def _cut(picture: Image.Image, region: Region) -> Image.Image:
    across = max(region.width * _MARGIN, (_SMALLEST / picture.width - region.width) / 2)
    down = max(region.height * _MARGIN, (_SMALLEST / picture.height - region.height) / 2)
    left, top, right, bottom = region.widened(across, down).box
    part = picture.crop(
        (
            math.floor(left * picture.width),
            math.floor(top * picture.height),
            math.ceil(right * picture.width),
            math.ceil(bottom * picture.height),
        )
    )
    is_small = max(part.size) < _ENLARGED
    return ImageOps.contain(part, (_ENLARGED, _ENLARGED)) if is_small else part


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
