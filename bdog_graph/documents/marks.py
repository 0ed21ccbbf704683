"""Where a mostly blank page has marks that may be text, so that only those places are read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

_FAINTEST = 32  # of 255: the least step in brightness that counts as an edge
_LONGEST_STROKE = 25  # pixels. A longer straight edge is taken for a rule or a frame
_SMALLEST = 6  # pixels a side. Anything narrower is a speck, a dot or a short rule
_WIDEST_MARGIN = 100  # pixels of blank that are kept, so that rows and columns stay apart
_BUSY = 0.08  # the share of marks at which a picture is a photo or a full page
_MOST_KEPT = 0.6  # of the area. Leaving out less would save little


@dataclass(frozen=True)
class Condensed:
    """A picture without those of its rows and columns of pixels that pass no mark."""

    picture: Image.Image
    columns: Sequence[int]  # where each of its own lay
    rows: Sequence[int]

    def restored(self, box: Sequence[float]) -> list[float]:
        """In pixels of the whole picture."""
        return [
            kept[min(max(round(side) - is_end, 0), len(kept) - 1)] + is_end
            for side, kept, is_end in zip(
                box, (self.columns, self.rows) * 2, (0, 0, 1, 1), strict=True
            )
        ]


def uncondensed(picture: Image.Image) -> Condensed:
    return Condensed(picture, range(picture.width), range(picture.height))


def condensed(picture: Image.Image) -> Condensed | None:
    """None if it has no marks but rules and frames."""
    import cv2
    import numpy

    grey = numpy.asarray(picture.convert("L"))
    edges = _steps(grey, 3, 3)
    # The edges of a word run together too, but only a rule is even all along its length.
    across = _steps(grey, 1, 3)
    level = _long(cv2.subtract(edges, across), 1, _LONGEST_STROKE)
    upright = _long(cv2.subtract(edges, _steps(grey, 3, 1)), _LONGEST_STROKE, 1)
    marks = cv2.subtract(edges, cv2.dilate(level | upright, numpy.ones((9, 9), numpy.uint8)))
    if cv2.countNonZero(marks) > _BUSY * marks.size:
        return uncondensed(picture)
    rows = numpy.zeros(picture.height, bool)
    for outline in cv2.findContours(marks, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _, top, width, height = cv2.boundingRect(outline)
        if min(width, height) >= _SMALLEST:
            margin = min(2 * max(width, height), _WIDEST_MARGIN) + _SMALLEST
            rows[max(0, top - margin) : top + height + margin] = True
    if not rows.any():
        return None
    # Whatever shares a row with a mark stays, since it may be a sign, a point or a plain letter.
    inked = across[rows].any(axis=0)
    columns = numpy.convolve(inked, numpy.ones(_WIDEST_MARGIN + 1))[_WIDEST_MARGIN // 2 :]
    columns = columns[: picture.width] > 0
    if not columns.any() or rows.mean() * columns.mean() > _MOST_KEPT:
        return uncondensed(picture)
    kept = Image.fromarray(numpy.asarray(picture)[numpy.ix_(rows, columns)])
    return Condensed(kept, numpy.flatnonzero(columns).tolist(), numpy.flatnonzero(rows).tolist())


def _steps(grey: Any, height: int, width: int) -> Any:
    """Where the brightness changes within a window of that size."""
    import cv2

    window = cv2.getStructuringElement(cv2.MORPH_RECT, (width, height))
    step = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, window)
    return cv2.threshold(step, _FAINTEST, 255, cv2.THRESH_BINARY)[1]


def _long(edges: Any, height: int, width: int) -> Any:
    """Those that fill a window of that size."""
    import cv2

    window = cv2.getStructuringElement(cv2.MORPH_RECT, (width, height))
    return cv2.morphologyEx(edges, cv2.MORPH_OPEN, window)
