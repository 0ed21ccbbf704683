"""The tool `read`: the printed text of a picture, line by line, from a PDF or from RapidOCR."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from typing import Any

from PIL import Image, ImageDraw

from bdog_graph.blueprint.keys import one_line
from bdog_graph.blueprint.regions import Region
from bdog_graph.errors import missing_extra
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.question.images import PrintedLine
from bdog_graph.tools.findings import Finding

_PART = 2000  # pixels a side. RapidOCR would shrink anything larger, and lose its small print
_OVERLAP = 200  # so that every line's height lies whole in some part
_LEGIBLE = 16  # pixels: the height of a line's box
_MOST_PIXELS = 30_000_000  # that are read of one picture, to bound the time
_SHORTEST_SIDE = 512  # RapidOCR enlarges a picture to this, so a thin strip is padded first
# Reading a large page takes 700 MB, and a thread keeps the memory that it has used.
_READER = ThreadPoolExecutor(1, "bdog-reader")
_Box = tuple[float, float, float, float]  # in pixels


def has_ocr() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def read_page(picture: Image.Image, own_text: Sequence[PrintedLine]) -> list[Finding]:
    """A PDF's own text is exact, but leaves out scans, logos and what was typed into its form.

    So it is painted out of `picture`, and whatever print remains is read.
    """
    if not (own_text or has_ocr()):
        raise missing_extra("ocr", "The tool read")
    own = [Finding(text=text, region=Region.clipped(0, box)) for text, box in own_text]
    for each in own:
        box = each.region.widened(2 / picture.width, 2 / picture.height).box
        corners = [side * size for side, size in zip(box, picture.size * 2, strict=True)]
        ImageDraw.Draw(picture).rectangle(corners, "white")
    return own + (read_print(picture) if has_ocr() else [])


def read_print(picture: Image.Image) -> list[Finding]:
    if max(picture.size) <= _LEGIBLE or picture.getcolors(1):  # too small, or of one colour
        return []
    return _READER.submit(_read_legibly, picture).result()


def _read_legibly(picture: Image.Image) -> list[Finding]:
    """A large picture is read shrunk. If its print is then small, it is read again in parts."""
    scale = min(1, _PART / max(picture.size))
    findings = _read_at(picture, scale)
    heights = sorted(each.region.height * picture.height * scale for each in findings)
    if scale < 1 and heights and (small := heights[len(heights) // 10]) < _LEGIBLE:
        most = math.sqrt(_MOST_PIXELS / (picture.width * picture.height))
        return _read_at(picture, min(1, most, 2 * scale * _LEGIBLE / small))
    return findings


def read_within(picture: Image.Image, region: Region) -> list[Finding]:
    sizes = picture.size * 2
    left, top, right, bottom = (side * size for side, size in zip(region.box, sizes, strict=True))
    part = picture.crop((int(left), int(top), math.ceil(right), math.ceil(bottom)))
    starts, extents = region.box[:2] * 2, (region.width, region.height) * 2
    findings = []
    for each in read_print(part):
        sides = zip(starts, each.region.box, extents, strict=True)
        box = [start + side * extent for start, side, extent in sides]
        findings.append(Finding(text=each.text, region=Region.clipped(region.image, box)))
    return findings


def _read_at(picture: Image.Image, scale: float) -> list[Finding]:
    if scale < 1:
        size = (max(1, int(picture.width * scale)), max(1, int(picture.height * scale)))
        picture = picture.resize(size, reducing_gap=2)
    lines: list[tuple[str, _Box]] = []
    for top, bottom in _spans(picture.height):
        across = [
            _read_part(picture, (left, top, right, bottom)) for left, right in _spans(picture.width)
        ]
        # A line in the overlap belongs to the part that holds its middle farther from the edge.
        first = top + _OVERLAP / 2 if top else 0
        last = bottom - _OVERLAP / 2 if bottom < picture.height else bottom
        band = [line for part in across for line in part if first <= _middle(line[1]) < last]
        lines += band if len(across) == 1 else _mended(picture, band)
    sizes = picture.size * 2
    return [
        Finding(
            text=text[:MAX_TEXT_LENGTH],
            region=Region.clipped(0, [side / size for side, size in zip(box, sizes, strict=True)]),
        )
        for text, box in lines
    ]


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _OVERLAP) / (_PART - _OVERLAP)))
    step = (length - _OVERLAP) / count
    return [(round(n * step), round((n + 1) * step) + _OVERLAP) for n in range(count)]


def _middle(box: _Box) -> float:
    return (box[1] + box[3]) / 2


def _read_part(picture: Image.Image, box: tuple[int, int, int, int]) -> list[tuple[str, _Box]]:
    part = picture.crop(box)
    least = min(max(part.size) // 3, _SHORTEST_SIDE)
    page = Image.new("RGB", (max(part.width, least), max(part.height, least)), "white")
    page.paste(part)
    found = _engine()(page, use_det=True)
    lines = []
    for text, corners in zip(found.txts or (), found.boxes if found.txts else (), strict=True):
        left, top = corners.min(axis=0) + box[:2]
        right, bottom = corners.max(axis=0) + box[:2]
        if one_line(text) and left < box[2] - 1 and top < box[3] - 1:
            lines.append((one_line(text), (left, top, right, bottom)))
    return lines


def _mended(picture: Image.Image, lines: list[tuple[str, _Box]]) -> list[tuple[str, _Box]]:
    """A line that crosses from one part into the next is found in pieces. Read it whole."""
    lines = sorted(lines, key=lambda line: line[1][0])
    whole: list[tuple[str | None, _Box]] = []
    for text, box in lines:
        for place, (_, other) in enumerate(whole):
            if other[2] - box[0] > (box[3] - box[1]) / 2 and other[1] < _middle(box) < other[3]:
                corners = (*map(min, other[:2], box[:2]), *map(max, other[2:], box[2:]))
                whole[place] = (None, (corners[0], corners[1], corners[2], corners[3]))
                break
        else:
            whole.append((text, box))
    read = ((text or _read_line(picture.crop(box)), box) for text, box in whole)
    return [(text, box) for text, box in read if text]


def _read_line(line: Image.Image) -> str:
    return one_line(" ".join(_engine()(line, use_det=False).txts or ()))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            # These read receipts and charts as well as the defaults do, in under half the time.
            "Global.use_cls": False,
            "Det.limit_side_len": _SHORTEST_SIDE,
            "Rec.rec_img_shape": [3, 48, 64],
            "Rec.rec_batch_num": 1,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )
