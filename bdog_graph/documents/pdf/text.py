"""The text that a PDF's page holds, as far as a person can see it there.

The page is drawn with its text and without it. A character is visible only if the two drawings
differ at its place. That leaves out text that is covered, white on white, clipped or never drawn.
"""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

from PIL import Image

from bdog_graph.documents.images import OwnLine, Sample, as_png
from bdog_graph.documents.pdf.characters import Box, Character, characters_of
from bdog_graph.limits import MAX_FINDINGS, MAX_TEXT_LENGTH

_FAINTEST = 72  # the least contrast at which text can be seen, summed over red, green and blue
_MOST_CHARACTERS = 100_000  # on a page. Checking more would take seconds
_LARGEST_SLANTED = 70  # pixels. Smaller slanted text is a label, and larger is a watermark
_LINE_TO_WRITE_ON = re.compile(r"_{3,}|[.·]{4,}|…{2,}")
_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LONGEST = 14  # characters
_ENOUGH_LETTERS = 4


@dataclass(frozen=True)
class SortedText:
    lines: list[OwnLine]
    words: list[list[Character]]  # of those lines, each in one font and size
    doubtful: list[Box]  # where text can be seen, but the PDF's word for it cannot be taken


def sorted_text(page: Any, places: Any, change: Image.Image) -> SortedText:
    """`change` is the difference between the page as it is drawn and the page without its text.

    `places` turns the page's points into its pixels.
    """
    ink = change.convert("L", (1, 1, 1, 0)).point(lambda level: 255 * (level >= _FAINTEST))
    with closing(page.get_textpage()) as text:
        if text.count_chars() > _MOST_CHARACTERS:
            return SortedText([], [], [(0, 0, *change.size)])
        characters = _without_lines_to_write_on(list(characters_of(text.raw, places, ink)))
    _distrust_overprinted(characters)
    trusted, doubtful = [], []
    for line in _lines(characters):
        # A line is left out whole, since the rest of a half-hidden one could mislead.
        if all(each.is_trusted for each in line):
            trusted.append(line)
        elif any(each.is_visible for each in line) and not _is_a_watermark(line[0]):
            doubtful.append(box_of(line))
    return SortedText(
        [_as_stored(line, change.size) for line in trusted[:MAX_FINDINGS]],
        [word for line in trusted for word in _words(line)],
        doubtful,
    )


def _is_a_watermark(character: Character) -> bool:
    return character.turn is None and character.size > _LARGEST_SLANTED


def _without_lines_to_write_on(characters: list[Character]) -> list[Character]:
    """What is typed on a row of underscores or dots must not seem to be printed over text."""
    rows = _LINE_TO_WRITE_ON.finditer("".join(each.text for each in characters))
    dropped = {number for row in rows for number in range(*row.span())}
    return [each for number, each in enumerate(characters) if number not in dropped]


def _distrust_overprinted(characters: Sequence[Character]) -> None:
    """A value that was whited out and typed again leaves two texts at one place.

    The ink there does not tell which of them is on top, so the place is read from the picture.
    """
    rows: defaultdict[object, list[Character]] = defaultdict(list)
    for each in characters:
        # Accents and other marks are set over letters on purpose.
        if each.turn is not None and unicodedata.category(each.text) in ("Lu", "Ll", "Lo", "Nd"):
            for row in range(int(each.baseline - each.size / 2) // 8, int(each.baseline) // 8 + 1):
                rows[each.turn, row].append(each)
    for row_of_characters in rows.values():
        for one, other in pairwise(sorted(row_of_characters, key=lambda each: each.start)):
            narrower = min(one.end - one.start, other.end - other.start)
            is_kerned = abs(one.number - other.number) <= 2 and (one.text + other.text).isalpha()
            if (
                one.piece != other.piece
                and not is_kerned
                and min(one.end, other.end) - other.start > narrower * 0.6
                and abs(one.baseline - other.baseline) < min(one.size, other.size) / 2
                and 0.4 < one.size / other.size < 2.5
            ):
                one.is_trusted = other.is_trusted = False


def _lines(characters: Sequence[Character]) -> list[list[Character]]:
    """A line ends at a gap as wide as its text is high, so each cell of a table is one."""
    lines: list[list[Character]] = []
    start = end = 0.0
    for each in characters:
        before = lines[-1][-1] if lines else None
        size = max(each.size, before.size if before else 0)
        if (
            before
            and before.turn == each.turn
            and abs(before.baseline - each.baseline) < size * 0.6
            and min(each.size, before.size) > size * 0.3
            and max(each.start - end, start - each.end) < size * 0.8
        ):
            each.follows_a_space |= max(each.start - end, start - each.end) > size / 4
            start, end = min(start, each.start), max(end, each.end)
            lines[-1].append(each)
        else:
            start, end = each.start, each.end
            lines.append([each])
    return lines


def _text_of(line: Sequence[Character]) -> str:
    """Small raised digits, as of a footnote, stay raised. Otherwise they would join a number."""
    parts, last_on_the_line = list[str](), line[0]
    for each in line:
        rise = (last_on_the_line.baseline - each.baseline) / last_on_the_line.size
        if each.size < last_on_the_line.size * 0.85 and abs(rise) > 0.1:
            letter = each.text.translate(_RAISED if rise > 0 else _LOWERED)
        else:
            if -rise > 0.1 and each.size * 0.85 > last_on_the_line.size:  # a footnote begins so
                parts = [part.translate(_RAISED) for part in parts]
            letter, last_on_the_line = each.text, each
        parts.append(" " * each.follows_a_space + letter)
    return "".join(parts).strip()


def _words(line: Sequence[Character]) -> Iterator[list[Character]]:
    breaks = [n for n, each in enumerate(line) if n == 0 or each.follows_a_space]
    for first, last in pairwise([*breaks, len(line)]):
        for _, word in groupby(line[first:last], lambda each: (each.font, round(each.size))):
            yield list(word)


def box_of(line: Sequence[Character]) -> Box:
    left, top, right, bottom = zip(*(each.box for each in line), strict=True)
    return min(left), min(top), max(right), max(bottom)


def _as_stored(line: Sequence[Character], size: tuple[int, int]) -> OwnLine:
    return {
        "text": _text_of(line)[:MAX_TEXT_LENGTH],
        "box": [round(a / b, 4) for a, b in zip(box_of(line), size * 2, strict=True)],
        "turn": line[0].turn or 0,
        "fonts": sorted({each.font for each in line}),
    }


def samples_of(
    words: Sequence[list[Character]], page: Image.Image, earlier: Sequence[Sample]
) -> list[Sample]:
    """For each font, words that hold all its digits and some of its Latin letters.

    Those of the page before are used again, so that the reader need read each only once.
    """
    by_font: defaultdict[int, dict[str, list[Character]]] = defaultdict(dict)
    for word in words:
        text, known = "".join(each.text for each in word), by_font[word[0].font]
        if text.isascii() and 1 < len(text) <= _LONGEST:
            known[text] = word
    samples = [each for each in earlier if each["font"] in by_font]
    for font, known in by_font.items():
        for kind in (str.isalpha, str.isdigit):
            seen = {c for e in samples if e["font"] == font for c in filter(kind, e["text"])}
            while (kind is str.isdigit or len(seen) < _ENOUGH_LETTERS) and (
                best := _with_most_unseen(known, kind, seen)
            ):
                seen.update(filter(kind, best))
                samples.append({"font": font, "text": best, "picture": _cut(known[best], page)})
    return samples


def _with_most_unseen(
    words: dict[str, list[Character]], kind: Callable[[str], bool], seen: set[str]
) -> str | None:
    counts = {text: len(set(filter(kind, text)) - seen) for text in words}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _cut(word: list[Character], page: Image.Image) -> str:
    (left, top, right, bottom), margin = box_of(word), word[0].size / 7
    box = (max(0, left - margin), max(0, top - margin), right + margin, bottom + margin)
    return as_png(page.crop(box).rotate(word[0].turn or 0, expand=True)).base64
