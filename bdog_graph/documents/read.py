"""The tool `read`: the printed text of a picture, line by line, from a PDF or from RapidOCR."""

from __future__ import annotations

import base64
import io
import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate
from statistics import fmean

from PIL import Image
from rapidfuzz import fuzz

from bdog_graph.base.findings import Finding
from bdog_graph.base.settings import has_ocr
from bdog_graph.blueprint.regions import Region
from bdog_graph.documents.images import FORMATS, OwnLine, OwnText, Picture, opened_aside
from bdog_graph.documents.marks import Condensed, condensed, uncondensed
from bdog_graph.documents.ocr import PART, Line, line_in, lines_on
from bdog_graph.errors import missing_extra
from bdog_graph.limits import MAX_TEXT_LENGTH

_LEGIBLE = 16  # pixels: the height of a line's box
_MOST_PIXELS = 30_000_000  # that are read of one picture, to bound the time
_POOREST = 0.5  # a line with a lower score is no text, or none that the reader knows
_WELL_READ = 0.95
_LEAST_SLOPE = 0.008  # about half a degree. Less may be the rounding of a box to whole pixels
_TRIED_TURNED = 5  # lines
_SMALL_TEXT = 0.85  # its clarity at most, since the reader drops its points and signs unawares
# Reading a large page takes 700 MB, and a thread keeps the memory that it has used.
_READER = ThreadPoolExecutor(1, "bdog-reader")


def read_page(picture: Picture) -> list[Finding]:
    """A page that has its own text is seldom opened at all."""
    own_text = picture.pdf_text
    if has_ocr():
        if own_text is None:
            return read_print(opened_aside(picture))
        return _READER.submit(_read_beside, own_text, picture).result()
    if not (own_text and own_text["lines"]):
        raise missing_extra("ocr", "The tool read")
    return list(map(_own_finding, own_text["lines"]))


def read_print(picture: Image.Image) -> list[Finding]:
    if max(picture.size) <= _LEGIBLE or picture.getcolors(1):  # too small, or of one colour
        return []
    return _READER.submit(_read, picture, is_sparse=max(picture.size) > PART).result()


def read_within(whole: Picture, region: Region) -> list[Finding]:
    picture = opened_aside(whole)
    left, top, right, bottom = _in_pixels(region.box, picture)
    part = picture.crop((int(left), int(top), math.ceil(right), math.ceil(bottom)))
    starts, extents = region.box[:2] * 2, (region.width, region.height) * 2
    findings = []
    for each in read_print(part):
        sides = zip(starts, each.region.box, extents, strict=True)
        box = [start + side * extent for start, side, extent in sides]
        findings.append(each.at(box, region.image).model_copy(update={"skew": 0}))
    return findings


def _read_beside(own_text: OwnText, picture: Picture) -> list[Finding]:
    """A PDF's own text is exact, but leaves out scans, logos and what was typed into its form."""
    lying = {each["font"] for each in own_text["samples"] if _lies(each["text"], each["picture"])}
    own = [_own_finding(each) for each in own_text["lines"] if lying.isdisjoint(each["fonts"])]
    if not (lying or own_text["rest"]):
        return own
    read = _read(
        opened_aside(picture) if lying else _decoded(str(own_text["rest"])), is_sparse=True
    )
    return own + [each for each in read if not any(_repeats(each, known) for known in own)]


def _decoded(picture: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(picture)), formats=FORMATS)


def _own_finding(line: OwnLine) -> Finding:
    return Finding(text=line["text"], region=Region.clipped(0, line["box"]), turn=line["turn"])


@lru_cache(256)
def _lies(named: str, picture: str) -> bool:
    """Whether the word that a font draws is plainly not the one that it names."""
    word = _decoded(picture)
    seen = line_in(word, (0, 0, *word.size))
    if seen.score < 0.8 or not seen.text:
        return False
    ours, theirs = (re.sub(r"[\W_]", "", each.casefold()) for each in (seen.text, named))
    if ours.isdecimal() and len(ours) == len(theirs) and seen.clarity >= _WELL_READ:
        return ours != theirs
    return fuzz.ratio(ours, theirs) < 50 and len(ours) > 1


def _repeats(read: Finding, own: Finding) -> bool:
    is_as_large = own.region.height < 3 * read.region.height  # a watermark's box covers much else
    return is_as_large and own.region.holds(read.region) and read.region.holds(own.region)


def _read(picture: Image.Image, *, is_sparse: bool) -> list[Finding]:
    """Text that lies on its side or upside down is read upright, and marked where it lies."""
    if (most := math.sqrt(_MOST_PIXELS / (picture.width * picture.height))) < 1:
        picture = _scaled(picture, most)
    marked = condensed(picture) if is_sparse else uncondensed(picture)
    if marked is None:
        return []
    lines, turn = _read_legibly(marked.picture), 0
    if likely := _likely_turn(marked.picture, lines):
        turned = _read_legibly(marked.picture.rotate(likely, expand=True))
        if _level_text(turned) > 1.5 * _level_text(lines):
            lines, turn = turned, likely
    legible = [each for each in lines if each.text and each.score >= _POOREST]
    findings = [_finding(each, turn, marked, picture.size) for each in legible]
    width, height = picture.size[:: -1 if turn % 180 else 1]
    skew = round(_slope_of(legible) * width / height, 4)
    return [each.model_copy(update={"skew": skew}) for each in findings]


def _slope_of(lines: Sequence[Line]) -> float:
    """Of the page. Only a long line shows it well, so the median is weighted by length."""
    long = sorted((e for e in lines if e.width > 2.5 * e.height), key=lambda each: each.slope)
    weights = list(accumulate(each.width**2 for each in long))
    slope = long[bisect_left(weights, weights[-1] / 2)].slope if long else 0
    return slope if _LEAST_SLOPE <= abs(slope) < 0.3 else 0


def _read_legibly(picture: Image.Image) -> list[Line]:
    """A large picture is read shrunk. If its text is then small, it is read again in parts."""
    scale = min(1, PART / max(picture.size))
    lines = _read_at(picture, scale)
    heights = sorted(each.height * scale for each in lines if each.score >= _POOREST)
    if scale < 1 and heights and (small := heights[len(heights) // 10]) < _LEGIBLE:
        return _read_at(picture, min(1, 2 * scale * _LEGIBLE / small))
    return lines


def _read_at(picture: Image.Image, scale: float) -> list[Line]:
    if scale == 1:
        return lines_on(picture)
    lines = []
    for line in lines_on(_scaled(picture, scale)):
        left, top, right, bottom = (side / scale for side in line.box)
        lines.append(replace(line, box=(left, top, right, bottom)))
    return lines


def _scaled(picture: Image.Image, scale: float) -> Image.Image:
    size = (max(1, int(picture.width * scale)), max(1, int(picture.height * scale)))
    return picture.resize(size, reducing_gap=2)


def _likely_turn(picture: Image.Image, lines: Sequence[Line]) -> int:
    """By reading a few of the longest lines both ways up. A page that reads well costs nothing."""
    level = [each for each in lines if each.width > 1.5 * each.height]
    upright = [each for each in lines if each.height > 1.5 * each.width]
    if sum(each.height for each in upright) > 2 * sum(each.width for each in level):
        tried, turns = sorted(upright, key=lambda each: each.width / each.height), (90, 270)
    elif level and fmean(each.score for each in level) < _WELL_READ:
        tried, turns = sorted(level, key=lambda each: each.height / each.width), (0, 180)
    else:
        return 0
    tried = tried[:_TRIED_TURNED]
    return max(turns, key=lambda turn: sum(line_in(picture, e.box, turn).score for e in tried))


def _level_text(lines: Sequence[Line]) -> int:
    return sum(len(each.text) for each in lines if each.score > 0.9 and each.width > each.height)


def _finding(line: Line, turn: int, marked: Condensed, size: tuple[int, int]) -> Finding:
    left, top, right, bottom = line.box
    width, height = marked.picture.size[:: -1 if turn % 180 else 1]
    for _ in range(turn // 90):
        left, top, right, bottom = height - bottom, left, height - top, right
        width, height = height, width
    box = marked.restored((left, top, right, bottom))
    # The reader garbles a line that runs up the side of a level page, as an axis's title does.
    is_shaky = line.height < _LEGIBLE or (line.height > 1.5 * line.width and len(line.text) > 1)
    return Finding(
        text=line.text[:MAX_TEXT_LENGTH],
        region=Region.clipped(0, [side / whole for side, whole in zip(box, size * 2, strict=True)]),
        clarity=round(min(line.clarity, _SMALL_TEXT if is_shaky else 1), 2),
        turn=turn,
    )


def _in_pixels(box: Sequence[float], picture: Image.Image) -> list[float]:
    return [side * size for side, size in zip(box, picture.size * 2, strict=True)]
