"""The marked picture, which shows a model and a reader what a program has measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

_SMALLEST, _LARGEST = 768, 1280  # pixels, of its longer side
_COLOURS = ((255, 0, 255), (0, 255, 0), (0, 255, 255), (255, 0, 0), (255, 255, 0))
_TINT = 130  # of 255
_MOST_NUMBERED = 150  # more numbers would hide the picture


@dataclass(frozen=True)
class Marks:
    """All in pixels of the whole picture."""

    picture: int
    view: tuple[int, int, int, int]  # the part that is shown
    mask: NDArray[Any] | None = None  # as large as the view
    points: Sequence[Sequence[float]] = ()
    boxes: Sequence[Sequence[float]] = ()
    lines: Sequence[Sequence[float]] = ()


def drawn_on(picture: Image.Image, marks: Marks) -> Image.Image:
    part = picture.crop(marks.view)
    edge = max(part.size)
    scale = min(max(edge, _SMALLEST), _LARGEST) / edge
    part = part.resize((max(round(part.width * scale), 1), max(round(part.height * scale), 1)))
    colour = _rarest_colour(part)
    if marks.mask is not None:
        tint = Image.fromarray(marks.mask.astype(np.uint8) * _TINT).resize(part.size)
        part.paste(colour, mask=tint)

    def placed(numbers: Sequence[float]) -> list[float]:
        # Drawing takes time even for what lies outside the picture.
        moved = ((each - marks.view[n % 2]) * scale for n, each in enumerate(numbers))
        return [min(max(each, -4 * _LARGEST), 4 * _LARGEST) for each in moved]

    draw, font = ImageDraw.Draw(part), ImageFont.load_default(14)
    for line in map(placed, marks.lines):
        draw.line(line, colour, 2)
    for left, top, right, bottom in map(placed, marks.boxes):
        corners = min(left, right), min(top, bottom), max(left, right), max(top, bottom)
        draw.rectangle(corners, outline=colour, width=2)
    for number, (x, y) in enumerate(map(placed, marks.points), 1):
        draw.circle((x, y), 3.5, colour, "black")
        if len(marks.points) <= _MOST_NUMBERED:
            draw.text((x + 5, y - 14), str(number), colour, font, stroke_width=2, stroke_fill=0)
    return part


def _rarest_colour(picture: Image.Image) -> tuple[int, int, int]:
    """Green marks would not show on a plant, nor pink ones on a stained slide."""
    sample = np.asarray(picture.resize((200, 200), Image.Resampling.NEAREST), float).reshape(-1, 3)
    return max(_COLOURS, key=lambda each: np.quantile(np.abs(sample - each).sum(axis=1), 0.001))
