"""What a line's text does not tell: that it is struck through, is in red, or has a box to tick.

These are read from the pixels around each line, so a scan and a PDF are treated alike.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bdog_graph.base.findings import Finding
from bdog_graph.blueprint.regions import Region

EMPTY_BOX, TICKED_BOX = "\u2610", "\u2612"
_CONTRAST = 70  # of 255, between ink and its background
_SMALLEST = 7  # pixels of a line's height, below which nothing can be told
_MOST_STROKES = 4
_LONGEST_OPTION, _LONGEST_PRICE = 120, 16  # characters
Mask = NDArray[Any]
Box = tuple[int, int, int, int]  # in pixels


def with_ink(findings: Sequence[Finding], picture: Image.Image) -> list[Finding]:
    """The lines with their marks, and then a finding of its own for each box that is drawn."""
    page = picture.convert("RGB")
    grey, lines, boxes = np.asarray(page.convert("L")), [], dict[Box, str]()
    for line in findings:
        left, top, right, bottom = box = _in_pixels(line.region, page.size)
        if line.turn or bottom - top < _SMALLEST or right <= left:
            lines.append(line)
            continue
        paper = int(np.median(grey[top:bottom, left:right]))
        ink = _ink_in(grey, box, paper)
        has_digits = any(map(str.isdecimal, line.text))
        is_red = has_digits and _is_red(np.asarray(page.crop(box))[ink])
        lines.append(line.model_copy(update={"struck": _struck(ink, line.text), "is_red": is_red}))
        if len(line.text) <= _LONGEST_OPTION and re.search(r"\w", line.text):
            boxes |= dict(_boxes_beside(grey, box, paper))
    return lines + list(_as_findings(boxes, lines, page.size))


def _in_pixels(region: Region, size: tuple[int, int]) -> Box:
    left, top, right, bottom = (a * b for a, b in zip(region.box, size * 2, strict=True))
    return int(left), int(top), math.ceil(right), math.ceil(bottom)


def _ink_in(grey: Mask, box: Box, paper: int) -> Mask:
    left, top, right, bottom = box
    return np.asarray(np.abs(grey[top:bottom, left:right].astype(int) - paper) > _CONTRAST)


def _runs_in(marks: Any) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _is_red(colours: Mask) -> bool:
    red, green, blue = np.median(colours, axis=0) if len(colours) else (0, 0, 0)
    return bool(red > 130 and red > 2 * max(green, blue) - 30 and red - max(green, blue) > 70)


def _struck(ink: Mask, text: str) -> tuple[int, int] | None:
    """The characters that one thin, unbroken stroke runs through, with ink above and below it."""
    inked = np.flatnonzero(ink.any(axis=1))
    if len(inked) < _SMALLEST:
        return None
    ink = ink[inked[0] : inked[-1] + 1]
    height, width = ink.shape
    for row in range(round(0.3 * height), round(0.72 * height)):
        if ink[row].sum() < 1.3 * height:
            continue
        start, end = max(_runs_in(ink[row]), key=lambda run: run[1] - run[0])
        away = max(round(height / 5), 2)
        if end - start < 1.3 * height or not away <= row < height - away:
            continue
        above, below = ink[: row - away + 1, start:end], ink[row + away :, start:end]
        is_thin = max(above[-1].mean(), below[0].mean()) < 0.7
        if is_thin and min(above.any(axis=0).mean(), below.any(axis=0).mean()) > 0.35:
            return round(len(text) * start / width), round(len(text) * end / width)
    is_a_price = len(text) <= _LONGEST_PRICE and any(map(str.isdecimal, text))
    return (0, len(text)) if is_a_price and _is_slashed(ink) else None


def _is_slashed(ink: Mask) -> bool:
    """Whether an unbroken stroke slants across all of it. Characters alone leave gaps."""
    height, width = ink.shape
    if width < 2.5 * height or ink.mean() > 0.45:
        return False
    ends = np.linspace(0, height - 1, min(height, 16))
    pairs = np.array([(a, b) for a in ends for b in ends if abs(a - b) > 0.4 * height])
    rows = np.linspace(pairs[:, 0], pairs[:, 1], width, axis=1).round().astype(int)
    return bool(ink[rows, np.arange(width)].mean(axis=1).max() > 0.97)


def _boxes_beside(grey: Mask, line: Box, paper: int) -> Iterator[tuple[Box, str]]:
    """The nearest mark on either side of a line, if it is a square or a circle of its size."""
    left, top, right, bottom = line
    height = bottom - top
    top, bottom = max(top - height, 0), min(bottom + height, len(grey))
    sides = (max(left - 5 * height, 0), left - 1, -1), (right + 1, right + 5 * height, 0)
    for start, end, nearest in sides:
        ink = _ink_in(grey, (start, top, max(end, start), bottom), paper)
        middle = (line[1] + line[3]) // 2 - top
        across = _runs_in(ink[max(middle - height // 4, 0) : middle + height // 4].any(axis=0))
        across = across[::-1] if nearest else across
        # Through its middle, a box is two sides with whatever a tick puts between them.
        for other in across[:_MOST_STROKES]:
            first, last = min(across[0][0], other[0]), max(across[0][1], other[1])
            if not 0.6 * height <= last - first <= 3 * height:
                continue
            down = [e for e in _runs_in(ink[:, first:last].any(axis=1)) if e[0] <= middle < e[1]]
            if down and (kind := _kind_of(ink[down[0][0] : down[0][1], first:last])):
                yield (start + first, top + down[0][0], start + last, top + down[0][1]), kind
                break


def _kind_of(mark: Mask) -> str | None:
    """ "empty", "ticked" or, of a circle, "ring" or "dot". None for any other shape."""
    height, width = mark.shape
    if min(height, width) < _SMALLEST or not 0.8 < width / height < 1.25:
        return None
    rim = max(round(width / 7), 1)
    edges = [mark[:rim].any(0), mark[-rim:].any(0), mark[:, :rim].any(1), mark[:, -rim:].any(1)]
    inside = mark[height // 4 : -(height // 4), width // 4 : -(width // 4)].mean()
    ends = slice(2), slice(-2, None)
    has_corners = all(mark[down, across].any() for down in ends for across in ends)
    if min(each.mean() for each in edges) > 0.9 and has_corners:
        # A solid square is a bullet, or the key of a chart.
        return None if mark.mean() > 0.9 else "ticked" if inside > 0.08 else "empty"
    rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    away = np.hypot(rows, columns)
    ring = mark[(away > 0.88) & (away < 1)]
    is_round = ring.sum() > 0.7 * ring.size and not mark[away > 1.2].any()
    if is_round and mark.mean() < 0.72:
        return "dot" if inside > 0.5 else None if inside else "ring"
    return None


def _as_findings(
    boxes: dict[Box, str], lines: Sequence[Finding], size: tuple[int, int]
) -> Iterator[Finding]:
    """A ring is a bullet, unless another on the page is filled in."""
    found: list[Region] = []
    for box, kind in boxes.items():
        region = Region.clipped(0, [a / b for a, b in zip(box, size * 2, strict=True)])
        is_text = any(each.region.holds(region) for each in lines)  # such as the letter O
        is_a_bullet = kind == "ring" and "dot" not in boxes.values()
        if is_text or is_a_bullet or any(map(region.touches, found)):
            continue
        found.append(region)
        text = TICKED_BOX if kind in ("ticked", "dot") else EMPTY_BOX
        yield Finding(text=text, region=region, skew=lines[0].skew)
