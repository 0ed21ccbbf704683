"""How large a file's pages are, without drawing any."""

import io
import os
from base64 import b64decode
from contextlib import closing

from PIL import Image, UnidentifiedImageError

from bdog_graph.documents.images import FORMATS, Excerpt, ImageSource
from bdog_graph.documents.loading import is_pdf
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_IMAGE_BYTES, MAX_IMAGE_EDGE


def page_sizes(source: ImageSource) -> list[tuple[int, int]]:
    """In pixels."""
    import pypdfium2

    if isinstance(source, Excerpt):
        return page_sizes(source.source)[source.pages[0] - 1 : source.pages[-1]]
    if isinstance(source, Image.Image):
        return [source.size]
    try:
        data = _bytes_of(source)
        if not is_pdf(data):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
            return [image.size] * (getattr(image, "n_frames", 1) if image.format == "TIFF" else 1)
        with closing(pypdfium2.PdfDocument(data)) as document:
            sizes = [document.get_page_size(number) for number in range(len(document))]
    except BdogError:
        raise
    except UnidentifiedImageError:
        raise BdogError("it is damaged, or is neither a picture nor a PDF.") from None
    except Exception as error:  # Pillow's readers raise many kinds of error for a damaged file
        raise BdogError(f"it cannot be opened ({error}).") from None
    return [
        (int(MAX_IMAGE_EDGE * w / max(w, h)), int(MAX_IMAGE_EDGE * h / max(w, h))) for w, h in sizes
    ]


def _bytes_of(source: str | os.PathLike[str] | bytes) -> bytes:
    if isinstance(source, str) and source.startswith("data:"):
        source = b64decode(source.partition(",")[2])
    if not isinstance(source, bytes):
        with open(source, "rb") as file:
            source = file.read(MAX_IMAGE_BYTES + 1)
    if not source:
        raise BdogError("it is empty.")
    if len(source) > MAX_IMAGE_BYTES:
        raise BdogError(f"it is over {MAX_IMAGE_BYTES // 10**6} MB.")
    return source
