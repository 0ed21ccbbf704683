"""Any picture, made into the PNG or JPEG that every model takes and a viewer would show."""

from __future__ import annotations

import asyncio
import base64
import hashlib
import io
import math
import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_BYTES, MAX_IMAGE_EDGE, MAX_IMAGE_PIXELS, MAX_IMAGES

pillow_heif.register_heif_opener()

ImageSource = str | os.PathLike[str] | bytes | Image.Image
HASH_PREFIX = "sha256:"
HASH_PATTERN = HASH_PREFIX + "[0-9a-f]{64}"
# Pillow knows more, but some of its readers run other programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")
_PHOTO_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF")
_LARGEST_PNG = 4_000_000  # bytes, so that a question's images fit one request


@dataclass(frozen=True)
class Picture:
    mime_type: str
    base64: str
    # The file itself, in base64, if it had to be shrunk. Only the tools ever open it.
    original: str | None = None

    @cached_property
    def hash(self) -> str:
        return HASH_PREFIX + hashlib.sha256(self.base64.encode()).hexdigest()

    @property
    def data_url(self) -> str:
        return f"data:{self.mime_type};base64,{self.base64}"

    @property
    def fullest_data_url(self) -> str:
        """For a server of ours, whose tools need the original. Never for a model."""
        return f"data:image;base64,{self.original}" if self.original else self.data_url


def load_picture(source: ImageSource, name: str = "the image") -> Picture:
    """From a path, a file's bytes, a data URL or a PIL image."""
    if isinstance(source, Image.Image):
        _check_pixels(source, name)
        whole = _saved(_as_shown(source), "PNG", compress_level=1) if _is_large(source) else None
        return replace(_encode(source), original=whole.base64 if whole else None)
    if isinstance(source, bytes):
        return _from_bytes(source, name)
    if not isinstance(source, str | os.PathLike):
        raise BdogError(f"An image is a path, bytes or a PIL image, not {type(source).__name__}.")
    if isinstance(source, str) and source.startswith(("data:", "http://", "https://")):
        return from_data_url(source, name)
    try:
        with Path(os.path.expanduser(source)).open("rb") as file:
            return _from_bytes(file.read(MAX_IMAGE_BYTES + 1), os.fspath(source))
    except OSError as error:
        raise BdogError(f"Cannot read {os.fspath(source)}: {error.strerror}.") from None


def opened(picture: Picture) -> Image.Image:
    """Upright, and at the fullest resolution that is kept."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        data = base64.b64decode(picture.original or picture.base64)
        return _as_shown(Image.open(io.BytesIO(data), formats=_FORMATS))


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
        png = _saved(image, "PNG")
        if len(png.base64) * 3 // 4 <= _LARGEST_PNG:
            return png
    return _saved(image, "JPEG", quality=92)


def _scale_for(size: tuple[int, int], edge: int, most_pixels: int | None) -> float:
    by_area = math.sqrt(most_pixels / (size[0] * size[1])) if most_pixels else 1
    return min(1, edge / max(size), by_area)


def is_hash(text: str) -> bool:
    return re.fullmatch(HASH_PATTERN, text) is not None


def fingerprint(source: ImageSource) -> bytes:
    """Changes when the content does, and decodes nothing."""
    if isinstance(source, Path):
        try:
            with source.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        except OSError:
            return b""  # it will fail as a picture, with its cause
    return source if isinstance(source, bytes) else str(source).encode(errors="replace")


def is_picture(path: Path) -> bool:
    """By its name, so that a damaged picture is one too, or else by its first bytes."""
    if Image.registered_extensions().get(path.suffix.lower()) in _FORMATS:
        return True
    try:
        with Image.open(path, formats=_FORMATS):
            return True
    except (OSError, ValueError, Image.DecompressionBombError):
        return False


def from_data_url(url: str, name: str = "the image") -> Picture:
    """The one form that a remote caller may use, since it names no file and no host."""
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
    return _from_bytes(data, name)


def _from_bytes(data: bytes, name: str) -> Picture:
    if not data:
        raise BdogError(f"Cannot use {name}: it is empty.")
    if len(data) > MAX_IMAGE_BYTES:
        raise BdogError(f"Cannot use {name}: it is over {MAX_IMAGE_BYTES // 10**6} MB.")
    if data.startswith(b"%PDF"):
        raise BdogError(f"Cannot use {name}: it is a PDF. Save the page as an image first.")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            _check_pixels(image, name)
            original = base64.b64encode(data).decode() if _is_large(image) else None
            image.draft(None, (MAX_IMAGE_EDGE, MAX_IMAGE_EDGE))
            image.load()
        return replace(_encode(image, data), original=original)
    except BdogError:
        raise
    except Image.DecompressionBombError:
        raise _too_many_pixels(name) from None
    except UnidentifiedImageError:
        formats = ", ".join(_FORMATS)
        raise BdogError(f"Cannot use {name}: it is not an image ({formats}).") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise BdogError(f"Cannot use {name}: it is damaged or cut short ({error}).") from None


def _is_large(image: Image.Image) -> bool:
    return max(image.size) > MAX_IMAGE_EDGE


def _too_many_pixels(name: str) -> BdogError:
    return BdogError(f"Cannot use {name}: it has over {MAX_IMAGE_PIXELS // 10**6} megapixels.")


def _check_pixels(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise _too_many_pixels(name)


def _encode(image: Image.Image, original: bytes | None = None) -> Picture:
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
        and all(str(key).startswith(harmless) for key in image.info)
    )


def _saved(image: Image.Image, image_format: str, **options: int) -> Picture:
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return Picture(f"image/{image_format.lower()}", base64.b64encode(buffer.getvalue()).decode())


def _as_shown(image: Image.Image) -> Image.Image:
    """Upright, 8-bit sRGB, and on white where it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        image = image.convert("I").point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if (profile := image.info.get("icc_profile")) and image.mode in ("RGB", "CMYK"):
        try:
            srgb = ImageCms.createProfile("sRGB")
            return (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB")
                or image
            )
        except ImageCms.PyCMSError:
            pass  # viewers also ignore a profile that they cannot read
    return image.convert("RGB")


async def load_all(sources: Sequence[ImageSource]) -> list[Picture]:
    """A question's pictures, decoded off the event loop."""
    require_few_enough(sources)
    return [
        await asyncio.to_thread(load_picture, source, f"image {number}")
        for number, source in enumerate(sources, 1)
    ]


def require_few_enough(sources: Sequence[object]) -> None:
    if len(sources) > MAX_IMAGES:
        raise BdogError(f"A question takes at most {MAX_IMAGES} images, not {len(sources)}.")


def file_names(sources: Sequence[ImageSource]) -> list[str]:
    """Of those that were given as paths, without their folders."""
    paths = (os.fspath(each) for each in sources if isinstance(each, str | os.PathLike))
    return [Path(path).name for path in paths if not path.startswith("data:")]
