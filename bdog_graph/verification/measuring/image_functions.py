"""The functions that a program may call. prompts/measure.txt describes them to models.

They run outside the sandbox, so each validates its arguments and does a bounded amount of work.
The pixels stay here, and a program holds only their names. All coordinates are those of the whole
picture, even in a crop.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from bdog_graph.limits import MAX_MARKS, MAX_PROGRAM_MEMORY
from bdog_graph.verification.measuring.marks import Marks

Number = Annotated[float, Field(allow_inf_nan=False, ge=-1e6, le=1e6)]
Reach = Annotated[float, Field(gt=0, le=100)]  # pixels. A filter takes longer the wider it is
Point = tuple[Number, Number]
Box = tuple[Number, Number, Number, Number]
Colour = tuple[Number, Number, Number]
Channel = Literal["red", "green", "blue", "grey", "gray", "hue", "saturation", "value"]
_FEW = Field(max_length=MAX_MARKS)
_MOST_VALUES = 250_000  # that `pixels` hands to a program
_GREY = (0.299, 0.587, 0.114)
_WEIGHTS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "grey": _GREY, "gray": _GREY}


@dataclass(frozen=True)
class Layer:
    """Colours, one number a pixel, or a mask of truths. It lies somewhere on one picture."""

    values: NDArray[Any]
    picture: int
    left: int = 0
    top: int = 0

    @property
    def box(self) -> tuple[int, int, int, int]:
        height, width = self.values.shape[:2]
        return self.left, self.top, self.left + width, self.top + height


class ImageFunctions:
    """A program may call each public method."""

    def __init__(self, open_picture: Callable[[int], Image.Image]) -> None:
        self._open_picture = open_picture
        self._layers: dict[str, Layer] = {}
        self._bytes = 0
        self.marks: Marks | None = None
        self._has_shown = False

    def picture(self, number: int = 1) -> str:
        if (name := f"<picture {number}>") not in self._layers:
            self._kept(Layer(np.asarray(self._open_picture(number - 1)), number - 1), name)
        return name

    def size(self, image: str) -> tuple[int, int]:
        height, width = self._layer(image).values.shape[:2]
        return width, height

    def crop(self, image: str, left: Number, top: Number, right: Number, bottom: Number) -> str:
        layer = self._layer(image)
        x, y = max(round(left) - layer.left, 0), max(round(top) - layer.top, 0)
        rows = slice(y, max(round(bottom) - layer.top, 0))
        part = layer.values[rows, x : max(round(right) - layer.left, 0)]
        if not part.size:
            raise ValueError(f"that box has no part of the image, which lies at {layer.box}")
        return self._kept(Layer(part, layer.picture, layer.left + x, layer.top + y))

    def channel(self, image: str, which: Channel | Colour) -> str:
        colours = self._values(image, "colour").astype(np.float32)
        if isinstance(which, str) and which not in _WEIGHTS:
            place = ("hue", "saturation", "value").index(which)
            levels = cv2.cvtColor(colours, cv2.COLOR_RGB2HSV)[..., place]
            return self._made(image, levels * (255 if which == "saturation" else 1))
        weights = _WEIGHTS[which] if isinstance(which, str) else which
        return self._made(image, colours @ np.array(weights, np.float32))

    def blur(self, image: str, radius: Reach) -> str:
        levels = self._layer(image).values.astype(np.float32)
        return self._made(image, cv2.GaussianBlur(levels, (0, 0), radius))

    def difference(self, first: str, second: str) -> str:
        a, b = self._overlap(self._layer(first).values, self._layer(second).values)
        gap = np.abs(a.astype(np.float32) - b)
        return self._made(first, gap.max(axis=2) if gap.ndim == 3 else gap)

    def mask(self, image: str, low: Number | Colour, high: Number | Colour) -> str:
        is_by_colour = isinstance(low, tuple) or isinstance(high, tuple)
        values = self._values(image, "colour") if is_by_colour else self._layer(image).values
        within = (values >= np.array(low)) & (values <= np.array(high))
        return self._made(image, np.asarray(within.all(axis=2) if within.ndim == 3 else within))

    def combine(self, first: str, how: Literal["and", "or", "minus", "xor"], second: str) -> str:
        a, b = self._overlap(self._values(first, "mask"), self._values(second, "mask"))
        return self._made(first, {"and": a & b, "or": a | b, "minus": a & ~b, "xor": a ^ b}[how])

    def grow(self, mask: str, pixels: Number) -> str:
        inside = self._values(mask, "mask")
        grown = _depth(~inside) <= pixels if pixels >= 0 else _depth(inside) > -pixels
        return self._made(mask, grown)

    def fill(self, mask: str) -> str:
        outside = np.pad(~self._values(mask, "mask"), 1, constant_values=True)
        _, parts = cv2.connectedComponents(outside.astype(np.uint8), connectivity=4)
        return self._made(mask, (parts != parts[0, 0])[1:-1, 1:-1])

    def depth(self, mask: str) -> str:
        return self._made(mask, _depth(np.pad(self._values(mask, "mask"), 1))[1:-1, 1:-1].copy())

    def blob_at(self, mask: str, x: Number, y: Number) -> str:
        layer, inside = self._layer(mask), self._values(mask, "mask")
        row, column = round(y) - layer.top, round(x) - layer.left
        if min(row, column) < 0 or not inside[row : row + 1, column : column + 1].any():
            raise ValueError(f"({x:g}, {y:g}) is not in the mask")
        _, parts = cv2.connectedComponents(inside.astype(np.uint8))
        return self._made(mask, parts == parts[row, column])

    def area(self, mask: str) -> int:
        return int(self._values(mask, "mask").sum())

    def mean(self, image: str) -> object:
        return self._layer(image).values.mean(axis=(0, 1), dtype=float).round(3).tolist()

    def pixels(self, image: str, step: Annotated[int, Field(ge=1)] = 1) -> object:
        values = self._layer(image).values[::step, ::step]
        if values.size > _MOST_VALUES:
            raise ValueError(f"that is over {_MOST_VALUES:,} values: crop it, or raise the step")
        return values.tolist()

    def blobs(self, mask: str, min_area: Number = 1) -> list[dict[str, object]]:
        layer, inside = self._layer(mask), self._values(mask, "mask").astype(np.uint8)
        _, _, stats, centres = cv2.connectedComponentsWithStats(inside)
        large = np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= min_area) + 1  # 0 is the background
        _require_few(len(large), "blobs: raise min_area")
        found = []
        for (x, y, width, height, area), (across, down) in zip(
            stats[large].tolist(), centres[large].tolist(), strict=True
        ):
            left, top = layer.left + x, layer.top + y
            centre = {"x": round(layer.left + across, 1), "y": round(layer.top + down, 1)}
            found.append(centre | {"area": area, "box": (left, top, left + width, top + height)})
        return found

    def peaks(self, image: str, apart: Reach, least: Number) -> list[tuple[float, float]]:
        layer, levels = self._layer(image), self._values(image, "one-channel")
        window = np.ones((2 * round(apart) + 1,) * 2, np.uint8)
        tops = (levels == cv2.dilate(levels, window)) & (levels >= least)
        # Neighbours of just the same height are one peak.
        joined = cv2.dilate(tops.astype(np.uint8), np.ones((max(round(apart), 1),) * 2, np.uint8))
        centres = cv2.connectedComponentsWithStats(joined)[3][1:]
        _require_few(len(centres), "peaks: blur the image, or raise apart or least")
        return [(round(layer.left + x, 1), round(layer.top + y, 1)) for x, y in centres.tolist()]

    def outline(self, mask: str, tolerance: Reach = 2) -> list[tuple[int, int]]:
        layer, inside = self._layer(mask), self._values(mask, "mask").astype(np.uint8)
        count, parts, stats, _ = cv2.connectedComponentsWithStats(inside)
        if count == 1:
            raise ValueError("the mask is empty")
        largest = (parts == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()).astype(np.uint8)
        (edge,), _ = cv2.findContours(largest, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        _require_few(len(edge) // 20, "corners: blur or fill the mask first")
        corners = cv2.approxPolyDP(edge, tolerance, closed=True)[:, 0].tolist()
        return [(layer.left + x, layer.top + y) for x, y in corners]

    def show(
        self,
        image: str,
        points: Annotated[list[Point], _FEW] | None = None,
        boxes: Annotated[list[Box], _FEW] | None = None,
        lines: Annotated[list[Box], _FEW] | None = None,
    ) -> None:
        """Only the last call counts. The marks are drawn once the program has ended."""
        self.marks = replace(
            _marks_of(self._layer(image)), points=points or [], boxes=boxes or [], lines=lines or []
        )
        self._has_shown = True

    def _layer(self, name: str) -> Layer:
        if name not in self._layers:
            raise TypeError("give an image that one of these functions returned")
        return self._layers[name]

    def _values(self, name: str, kind: Literal["colour", "one-channel", "mask"]) -> NDArray[Any]:
        if _kind_of(values := self._layer(name).values) != kind:
            raise TypeError(f"this takes a {kind} image, and not a {_kind_of(values)} image")
        return values

    @staticmethod
    def _overlap(a: NDArray[Any], b: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """With their top left corners together, since two crops are seldom of just one size."""
        if a.ndim != b.ndim:
            raise TypeError("only one of the two images is in colour")
        height, width = np.minimum(a.shape[:2], b.shape[:2])
        return a[:height, :width], b[:height, :width]

    def _made(self, source: str, values: NDArray[Any]) -> str:
        layer = replace(self._layer(source), values=values)
        name = self._kept(layer)
        # A model must see what it has measured, even if it forgets to ask.
        if values.dtype == bool and not self._has_shown:
            self.marks = _marks_of(layer)
        return name

    def _kept(self, layer: Layer, name: str | None = None) -> str:
        self._bytes += layer.values.nbytes
        if self._bytes > MAX_PROGRAM_MEMORY:
            raise MemoryError("the program has made too many images: work on crops")
        name = name or f"<{_kind_of(layer.values)} image {len(self._layers)}>"
        self._layers[name] = layer
        return name


def _kind_of(values: NDArray[Any]) -> str:
    return "colour" if values.ndim == 3 else "mask" if values.dtype == bool else "one-channel"


def _marks_of(layer: Layer) -> Marks:
    return Marks(layer.picture, layer.box, layer.values if layer.values.dtype == bool else None)


def _depth(inside: NDArray[Any]) -> NDArray[Any]:
    """How far each pixel is from the nearest one outside the mask."""
    return cv2.distanceTransform(inside.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _require_few(count: int, advice: str) -> None:
    """A list that was cut short would give a wrong count."""
    if count > MAX_MARKS:
        raise ValueError(f"there are too many {advice}")
