"""The tool `read`: the lines of text on a picture, from a PDF's text layer or from RapidOCR.

Before OCR, a sparse page loses its blank space, and a large one is shrunk or cut into tiles.
"""

from __future__ import annotations

import base64
import io
import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import accumulate
from statistics import fmean
from typing import Any

from PIL import Image
from rapidfuzz import fuzz

from bdog_graph.base.findings import Finding
from bdog_graph.base.settings import has_ocr
from bdog_graph.blueprint.parts import one_line
from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.images import FORMATS, OwnLine, OwnText, Picture, opened_aside
from bdog_graph.documents.ink import with_ink
from bdog_graph.errors import missing_extra
from bdog_graph.limits import MAX_TEXT_LENGTH

_LEGIBLE = 16  # pixels: the height of a line's box
_MOST_PIXELS = 30_000_000  # that are read of one picture, to bound the time
_POOREST = 0.5  # a line with a lower score is no text, or in a script that OCR does not know
_WELL_READ = 0.95
_LEAST_SLOPE = 0.008  # about half a degree. Less may be the rounding of a box to whole pixels
_TRIED_TURNED = 5  # lines
_SMALL_TEXT = 0.85  # the most clarity that small text gets, since OCR drops its points and signs
# Reading a large page takes 700 MB, and a thread keeps the memory that it has used.
_READER = ThreadPoolExecutor(1, "bdog-reader")

_TILE = 2000  # pixels a side. RapidOCR would shrink anything larger, and lose its small text
_OVERLAP = 200  # so that every line's height lies whole in some tile
_SHORTEST_SIDE = 512  # RapidOCR enlarges a picture to this, so a thin strip is padded first
Box = tuple[float, float, float, float]  # in pixels

# For finding the marks that may be text on a sparse page.
_FAINTEST = 32  # of 255: the least step in brightness that counts as an edge
_LONGEST_STROKE = 25  # pixels. A longer straight edge is taken for a rule or a frame
_SMALLEST = 6  # pixels a side. Anything narrower is a speck, a dot or a short rule
_WIDEST_MARGIN = 100  # pixels of blank that are kept, so that rows and columns stay apart
_BUSY = 0.08  # the share of marks at which a picture is a photo or a full page
_MOST_KEPT = 0.6  # of the area. Leaving out less would save little


def read_page(picture: Picture) -> list[Finding]:
    """Takes a PDF's text layer where there is one, and uses OCR for the rest."""
    own_text, image = picture.pdf_text, opened_aside(picture)
    if has_ocr() and own_text:
        lines = _READER.submit(_read_with_text_layer, own_text, image).result()
    elif has_ocr():
        lines = read_image(image)
    elif own_text and own_text["lines"]:
        lines = list(map(_layer_finding, own_text["lines"]))
    else:
        raise missing_extra("ocr", "The tool read")
    return with_ink(lines, image)


def read_image(picture: Image.Image) -> list[Finding]:
    if max(picture.size) <= _LEGIBLE or picture.getcolors(1):  # too small, or of one colour
        return []
    return _READER.submit(_read, picture, is_sparse=max(picture.size) > _TILE).result()


def read_within(whole: Picture, region: Region) -> list[Finding]:
    picture = opened_aside(whole)
    left, top, right, bottom = (a * b for a, b in zip(region.box, picture.size * 2, strict=True))
    part = picture.crop((int(left), int(top), math.ceil(right), math.ceil(bottom)))
    starts, extents = region.box[:2] * 2, (region.width, region.height) * 2
    findings = []
    for each in read_image(part):
        sides = zip(starts, each.region.box, extents, strict=True)
        box = [start + side * extent for start, side, extent in sides]
        findings.append(each.at(box, region.image).model_copy(update={"skew": 0}))
    return findings


def _read_with_text_layer(own_text: OwnText, picture: Image.Image) -> list[Finding]:
    """A text layer is exact, but lacks scans, logos and form entries, and a font may be wrong."""
    bad_fonts = {e["font"] for e in own_text["samples"] if _is_misencoded(e["text"], e["picture"])}
    own = [_layer_finding(e) for e in own_text["lines"] if bad_fonts.isdisjoint(e["fonts"])]
    if not (bad_fonts or own_text["rest"]):
        return own
    rest = picture if bad_fonts else _decoded(str(own_text["rest"]))
    read = _read(rest, is_sparse=True)
    return own + [each for each in read if not any(_is_a_duplicate(each, known) for known in own)]


def _decoded(picture: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(picture)), formats=FORMATS)


def _layer_finding(line: OwnLine) -> Finding:
    return Finding(text=line["text"], region=Region.clipped(0, line["box"]), turn=line["turn"])


@lru_cache(256)
def _is_misencoded(named: str, picture: str) -> bool:
    """Whether OCR reads the picture of a word as clearly different from the text layer's word."""
    word = _decoded(picture)
    seen = _line_in(word, (0, 0, *word.size))
    if seen.score < 0.8 or not seen.text:
        return False
    ours, theirs = (re.sub(r"[\W_]", "", each.casefold()) for each in (seen.text, named))
    if ours.isdecimal() and len(ours) == len(theirs) and seen.clarity >= _WELL_READ:
        return ours != theirs
    return fuzz.ratio(ours, theirs) < 50 and len(ours) > 1


def _is_a_duplicate(read: Finding, own: Finding) -> bool:
    is_as_large = own.region.height < 3 * read.region.height  # a watermark's box covers much else
    return is_as_large and own.region.holds(read.region) and read.region.holds(own.region)


def _read(picture: Image.Image, *, is_sparse: bool) -> list[Finding]:
    """Turned text is read upright, but its boxes are given on the picture as it is."""
    if (most := math.sqrt(_MOST_PIXELS / (picture.width * picture.height))) < 1:
        picture = _scaled(picture, most)
    condensed = _condensed(picture) if is_sparse else _uncondensed(picture)
    if condensed is None:
        return []
    lines, turn = _read_legibly(condensed.picture), 0
    if likely := _likely_turn(condensed.picture, lines):
        turned = _read_legibly(condensed.picture.rotate(likely, expand=True))
        if _level_characters(turned) > 1.5 * _level_characters(lines):
            lines, turn = turned, likely
    legible = [each for each in lines if each.text and each.score >= _POOREST]
    findings = [_finding(each, turn, condensed, picture.size) for each in legible]
    width, height = picture.size[:: -1 if turn % 180 else 1]
    skew = round(_slope_of(legible) * width / height, 4)
    return [each.model_copy(update={"skew": skew}) for each in findings]


def _slope_of(lines: Sequence[_Line]) -> float:
    """The page's slope. Only a long line shows it well, so the median is weighted by length."""
    long = sorted((e for e in lines if e.width > 2.5 * e.height), key=lambda each: each.slope)
    weights = list(accumulate(each.width**2 for each in long))
    slope = long[bisect_left(weights, weights[-1] / 2)].slope if long else 0
    return slope if _LEAST_SLOPE <= abs(slope) < 0.3 else 0


def _read_legibly(picture: Image.Image) -> list[_Line]:
    """A large picture is read shrunk. If its text is then small, it is read again in tiles."""
    scale = min(1, _TILE / max(picture.size))
    lines = _read_at(picture, scale)
    heights = sorted(each.height * scale for each in lines if each.score >= _POOREST)
    if scale < 1 and heights and (small := heights[len(heights) // 10]) < _LEGIBLE:
        return _read_at(picture, min(1, 2 * scale * _LEGIBLE / small))
    return lines


def _read_at(picture: Image.Image, scale: float) -> list[_Line]:
    lines = []
    for line in lines_on(picture if scale == 1 else _scaled(picture, scale)):
        left, top, right, bottom = (side / scale for side in line.box)
        lines.append(replace(line, box=(left, top, right, bottom)))
    return lines


def _scaled(picture: Image.Image, scale: float) -> Image.Image:
    size = (max(1, int(picture.width * scale)), max(1, int(picture.height * scale)))
    return picture.resize(size, reducing_gap=2)


def _likely_turn(picture: Image.Image, lines: Sequence[_Line]) -> int:
    """Tries a few of the longest lines both ways up, unless the page already reads well."""
    level = [each for each in lines if each.width > 1.5 * each.height]
    upright = [each for each in lines if each.height > 1.5 * each.width]
    if sum(each.height for each in upright) > 2 * sum(each.width for each in level):
        tried, turns = sorted(upright, key=lambda each: each.width / each.height), (90, 270)
    elif level and fmean(each.score for each in level) < _WELL_READ:
        tried, turns = sorted(level, key=lambda each: each.height / each.width), (0, 180)
    else:
        return 0
    tried = tried[:_TRIED_TURNED]
    return max(turns, key=lambda turn: sum(_line_in(picture, e.box, turn).score for e in tried))


def _level_characters(lines: Sequence[_Line]) -> int:
    return sum(len(each.text) for each in lines if each.score > 0.9 and each.width > each.height)


def _finding(line: _Line, turn: int, condensed: _Condensed, size: tuple[int, int]) -> Finding:
    left, top, right, bottom = line.box
    width, height = condensed.picture.size[:: -1 if turn % 180 else 1]
    for _ in range(turn // 90):
        left, top, right, bottom = height - bottom, left, height - top, right
        width, height = height, width
    box = condensed.restored((left, top, right, bottom))
    # OCR garbles a line that runs up the side of a level page, as an axis's title does.
    is_shaky = line.height < _LEGIBLE or (line.height > 1.5 * line.width and len(line.text) > 1)
    return Finding(
        text=line.text[:MAX_TEXT_LENGTH],
        region=Region.clipped(0, [side / whole for side, whole in zip(box, size * 2, strict=True)]),
        clarity=round(min(line.clarity, _SMALL_TEXT if is_shaky else 1), 2),
        turn=turn,
    )


@dataclass(frozen=True)
class _Line:
    text: str
    box: Box
    score: float  # the mean of OCR's confidence in its characters
    clarity: float  # the lowest of those confidences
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


def lines_on(picture: Image.Image) -> list[_Line]:
    """Every line that OCR finds, however poorly read. A large picture is read in tiles."""
    lines: list[_Line] = []
    for top, bottom in _tiles(picture.height):
        across = [
            _read_tile(picture, (left, top, right, bottom)) for left, right in _tiles(picture.width)
        ]
        # A line in the overlap belongs to the tile that holds its middle farther from the edge.
        first = top + _OVERLAP / 2 if top else 0
        last = bottom - _OVERLAP / 2 if bottom < picture.height else bottom
        band = [line for tile in across for line in tile if first <= line.middle < last]
        lines += band if len(across) == 1 else _rejoined(picture, band)
    return lines


def _line_in(picture: Image.Image, box: Box, turn: int = 0) -> _Line:
    """Reads what is known to be one line, turned clockwise by that many degrees."""
    import numpy

    line = picture.crop(box).rotate(turn, expand=True).convert("RGB")
    return _recognised([numpy.asarray(line)[:, :, ::-1]], [box])[0]


def _tiles(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP)))
    step = (length - _OVERLAP) / count
    return [(round(n * step), round((n + 1) * step) + _OVERLAP) for n in range(count)]


def _read_tile(picture: Image.Image, box: tuple[int, int, int, int]) -> list[_Line]:
    import numpy
    from rapidocr.utils.process_img import get_rotate_crop_image

    tile = picture.crop(box)
    if tile.getcolors(1):
        return []
    least = min(max(tile.size) // 3, _SHORTEST_SIDE)
    page = Image.new("RGB", (max(tile.width, least), max(tile.height, least)), "white")
    page.paste(tile)
    pixels = numpy.ascontiguousarray(numpy.asarray(page)[:, :, ::-1])  # it takes blue first
    found = getattr(_engine()(pixels, use_rec=False), "boxes", None)
    crops, boxes, slopes = [], [], []
    for corners in () if found is None else found:
        left, top = map(float, corners.min(axis=0) + box[:2])
        right, bottom = map(float, corners.max(axis=0) + box[:2])
        if left < min(right, box[2] - 1) and top < min(bottom, box[3] - 1):
            crops.append(get_rotate_crop_image(pixels, corners.astype("float32")))
            boxes.append((left, top, right, bottom))
            across, down = map(float, corners[1] - corners[0])
            slopes.append(down / across if across else 0)
    lines = _recognised(crops, boxes) if boxes else []
    return [replace(line, slope=slope) for line, slope in zip(lines, slopes, strict=True)]


def _recognised(crops: list[Any], boxes: list[Box]) -> list[_Line]:
    read = _engine().recognize_txt(crops)
    lines, results = [], zip(read.txts, read.scores, read.word_results, boxes, strict=True)
    for text, score, words, box in results:
        # Whether a narrow gap is a space is often unclear, and seldom matters.
        scores = [each for letter, each in zip(text, words.confs, strict=False) if letter != " "]
        lines.append(_Line(one_line(text), box, float(score), min(scores, default=0)))
    return lines


def _rejoined(picture: Image.Image, lines: list[_Line]) -> list[_Line]:
    """A line that crosses from one tile into the next is found in pieces. This reads it whole."""
    whole: list[_Line] = []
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
    return [_line_in(picture, line.box) if n in joined else line for n, line in enumerate(whole)]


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


@dataclass(frozen=True)
class _Condensed:
    """A picture without its blank rows and columns of pixels, so that there is less to read."""

    picture: Image.Image
    columns: Sequence[int]  # the index that each of its columns had in the whole picture
    rows: Sequence[int]

    def restored(self, box: Sequence[float]) -> list[float]:
        """The same box in pixels of the whole picture."""
        sides = zip(box, (self.columns, self.rows) * 2, (0, 0, 1, 1), strict=True)
        return [kept[min(max(round(at) - end, 0), len(kept) - 1)] + end for at, kept, end in sides]


def _uncondensed(picture: Image.Image) -> _Condensed:
    return _Condensed(picture, range(picture.width), range(picture.height))


def _condensed(picture: Image.Image) -> _Condensed | None:
    """None if the picture has nothing on it but ruled lines and frames."""
    import cv2
    import numpy

    grey = numpy.asarray(picture.convert("L"))
    edges = _edges(grey, 3, 3)
    # The edges of a word run together too, but only a rule is even all along its length.
    across = _edges(grey, 1, 3)
    level = _rules(cv2.subtract(edges, across), 1, _LONGEST_STROKE)
    upright = _rules(cv2.subtract(edges, _edges(grey, 3, 1)), _LONGEST_STROKE, 1)
    marks = cv2.subtract(edges, cv2.dilate(level | upright, numpy.ones((9, 9), numpy.uint8)))
    if cv2.countNonZero(marks) > _BUSY * marks.size:
        return _uncondensed(picture)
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
        return _uncondensed(picture)
    kept = Image.fromarray(numpy.asarray(picture)[numpy.ix_(rows, columns)])
    return _Condensed(kept, numpy.flatnonzero(columns).tolist(), numpy.flatnonzero(rows).tolist())


def _edges(grey: Any, height: int, width: int) -> Any:
    """Where the brightness changes within a window of that size."""
    import cv2

    window = cv2.getStructuringElement(cv2.MORPH_RECT, (width, height))
    step = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, window)
    return cv2.threshold(step, _FAINTEST, 255, cv2.THRESH_BINARY)[1]


def _rules(edges: Any, height: int, width: int) -> Any:
    """The edges that are straight and long enough to fill a window of that size."""
    import cv2

    window = cv2.getStructuringElement(cv2.MORPH_RECT, (width, height))
    return cv2.morphologyEx(edges, cv2.MORPH_OPEN, window)
