"""RapidOCR: finding the lines of text on a picture of any size, and reading them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from PIL import Image

from bdog_graph.blueprint.parts import one_line

PART = 2000  # pixels a side. RapidOCR would shrink anything larger, and lose its small text
_OVERLAP = 200  # so that every line's height lies whole in some part
_SHORTEST_SIDE = 512  # RapidOCR enlarges a picture to this, so a thin strip is padded first
Box = tuple[float, float, float, float]  # in pixels


@dataclass(frozen=True)
class Line:
    text: str
    box: Box
    score: float  # how sure the reader was of its characters, on average
    clarity: float  # and of the least clear one
    slope: float = 0  # how far it falls for each pixel across

    @property
    def width(self) -> float:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> float:
        return self.box[3] - self.box[1]

    @property
    def middle(self) -> float:
        return (self.box[1] + self.box[3]) / 2


def lines_on(picture: Image.Image) -> list[Line]:
    """All that it finds, however poorly it reads them. A large picture is read in parts."""
    lines: list[Line] = []
    for top, bottom in _spans(picture.height):
        across = [
            _read_part(picture, (left, top, right, bottom)) for left, right in _spans(picture.width)
        ]
        # A line in the overlap belongs to the part that holds its middle farther from the edge.
        first = top + _OVERLAP / 2 if top else 0
        last = bottom - _OVERLAP / 2 if bottom < picture.height else bottom
        band = [line for part in across for line in part if first <= line.middle < last]
        lines += band if len(across) == 1 else _mended(picture, band)
    return lines


def line_in(picture: Image.Image, box: Box, turn: int = 0) -> Line:
    """Reads what is known to be one line, turned clockwise by that many degrees."""
    import numpy

    line = picture.crop(box).rotate(turn, expand=True).convert("RGB")
    return _recognised([numpy.asarray(line)[:, :, ::-1]], [box])[0]


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _OVERLAP) / (PART - _OVERLAP)))
    step = (length - _OVERLAP) / count
    return [(round(n * step), round((n + 1) * step) + _OVERLAP) for n in range(count)]


def _read_part(picture: Image.Image, box: tuple[int, int, int, int]) -> list[Line]:
    import numpy
    from rapidocr.utils.process_img import get_rotate_crop_image

    part = picture.crop(box)
    if part.getcolors(1):
        return []
    least = min(max(part.size) // 3, _SHORTEST_SIDE)
    page = Image.new("RGB", (max(part.width, least), max(part.height, least)), "white")
    page.paste(part)
    pixels = numpy.ascontiguousarray(numpy.asarray(page)[:, :, ::-1])  # it takes blue first
    found = getattr(_engine()(pixels, use_rec=False), "boxes", None)
    cuttings, boxes, slopes = [], [], []
    for corners in () if found is None else found:
        left, top = map(float, corners.min(axis=0) + box[:2])
        right, bottom = map(float, corners.max(axis=0) + box[:2])
        if left < min(right, box[2] - 1) and top < min(bottom, box[3] - 1):
            cuttings.append(get_rotate_crop_image(pixels, corners.astype("float32")))
            boxes.append((left, top, right, bottom))
            across, down = map(float, corners[1] - corners[0])
            slopes.append(down / across if across else 0)
    lines = _recognised(cuttings, boxes) if boxes else []
    return [replace(line, slope=slope) for line, slope in zip(lines, slopes, strict=True)]


def _recognised(cuttings: list[Any], boxes: list[Box]) -> list[Line]:
    read = _engine().recognize_txt(cuttings)
    lines = []
    for text, score, words, box in zip(
        read.txts, read.scores, read.word_results, boxes, strict=True
    ):
        # Whether a narrow gap is a space is often unclear, and seldom matters.
        sureness = [each for letter, each in zip(text, words.confs, strict=False) if letter != " "]
        lines.append(Line(one_line(text), box, float(score), min(sureness, default=0)))
    return lines


def _mended(picture: Image.Image, lines: list[Line]) -> list[Line]:
    """A line that crosses from one part into the next is found in pieces. Read it whole."""
    whole: list[Line] = []
    joined = set()
    for line in sorted(lines, key=lambda each: each.box[0]):
        for place, other in enumerate(whole):
            (left, top, right, bottom), box = other.box, line.box
            if right - box[0] > line.height / 2 and top < line.middle < bottom:
                both = (left, min(top, box[1]), max(right, box[2]), max(bottom, box[3]))
                whole[place] = replace(other, box=both)
                joined.add(place)
                break
        else:
            whole.append(line)
    return [line_in(picture, line.box) if n in joined else line for n, line in enumerate(whole)]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.return_word_box": True,  # which brings each character's own score
            # These read receipts and charts as well as the defaults do, in under half the time.
            "Global.use_cls": False,
            "Det.limit_side_len": _SHORTEST_SIDE,
            "Rec.rec_img_shape": [3, 48, 64],
            "Rec.rec_batch_num": 1,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
