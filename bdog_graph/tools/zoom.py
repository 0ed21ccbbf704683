"""The tool `zoom`: a close-up, cut from the original picture."""

from __future__ import annotations

import math

from PIL import Image, ImageOps

from bdog_graph.blueprint.regions import Region
from bdog_graph.limits import MAX_IMAGE_EDGE
from bdog_graph.question.images import Picture, opened, shrunk

_MARGIN = 0.08  # of the box's own size, since a model's box is seldom exact
_ENLARGED = 384  # pixels. A model spends few tokens on a small picture, and so sees little
_SMALLEST = 32  # pixels a side. Some providers refuse less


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
