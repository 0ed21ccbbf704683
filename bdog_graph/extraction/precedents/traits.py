"""The features of a candidate: the words in and around it, its shape and its place.

Each trait is a short text, under which its weight is stored. Many candidates begin or end at one
place, so traits come in groups, and each group is worked out and weighed only once.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from statistics import median

from bdog_graph.base.findings import Finding
from bdog_graph.documents.layout import Span
from bdog_graph.documents.page_text import PageText

Group = tuple[str, ...]
INSIDE_A_PHRASE = ("mark before a", "mark after a")  # a word is right next to it
_MOST_WORDS = 8
_NEAR = 4  # values before and after one, that it may be the sum or the difference of


def traits_of(
    pages: PageText, spans: Sequence[Span], values: Sequence[object]
) -> list[list[Group]]:
    """Each span's groups of traits. `values` are what those spans mean."""
    if not spans:
        return []
    lines = {id(line): line for span in spans for line in span.lines}
    usual = median(each.level.height for each in pages.lines) or 1
    opening = cache(lambda line, start: tuple(_before(pages, lines[line], start)))
    closing = cache(lambda line, end: tuple(_after(pages, lines[line], end)))
    place = cache(lambda line: tuple(_place(pages, lines[line], usual)))
    return [
        [
            opening(id(span.lines[0]), span.start),
            closing(id(span.lines[-1]), span.end),
            place(id(span.lines[0])),
            _shape(span.text, len(span.lines)),
            among_others,
            *(() if span.value else _inside(span)),
        ]
        for span, among_others in zip(spans, _among_the_others(spans, values), strict=True)
    ]


@lru_cache(20_000)
def words_of(text: str) -> tuple[str, ...]:
    """Its words in lower case, with each number replaced by its `outline`."""
    found = re.findall(r"[^\W\d_]+|\d[\d.,/-]*\d|\d|[%#@]", text.casefold())
    return tuple(outline(each) if each[0].isdecimal() else each for each in found)


@lru_cache(20_000)
def outline(text: str) -> str:
    """Its pattern of digits, letters and punctuation. That of "AB-1234" is "a-9"."""
    marks = ("9" if e.isdecimal() else "a" if e.isalpha() else e for e in text)
    return re.sub(r"(.)\1+", r"\1", "".join(marks))[:8]


def _pieces(words: Sequence[str]) -> set[str]:
    """Runs of four letters, most of which survive when OCR drops a space or mistakes a letter."""
    letters = "".join(filter(str.isalpha, words))[-24:]
    return {letters[start : start + 4] for start in range(len(letters) - 3)}


def _left_of(pages: PageText, line: Finding) -> list[str]:
    row = pages.layout.row_of(line)
    return [each.text for each in row if each.level.box[0] < line.level.box[0]]


def label_before(pages: PageText, line: Finding, start: int) -> tuple[str, ...]:
    """The words before that place in its line, or else those of the line to its left."""
    return words_of(line.text[:start]) or words_of("".join(_left_of(pages, line)[-1:]))


def _before(pages: PageText, line: Finding, start: int) -> Iterator[str]:
    words = words_of(" ".join([*_left_of(pages, line), line.text[:start]]))
    nearest = label_before(pages, line, start)
    label = [each for each in words if each.isalpha()][-3:]
    yield f"starts its line {start == 0}, its row {not words}"
    yield f"mark before {outline(line.text[:start].rstrip()[-1:])}"
    yield f"just after {' '.join(words[-1:])}"
    yield f"after the two {' '.join(words[-2:])}"
    yield f"label {' '.join(filter(str.isalpha, nearest))}"
    yield from (f"after {each}" for each in words[-_MOST_WORDS:])
    yield from (f"piece before {each}" for each in _pieces(label))
    yield from _neighbour("under", pages, line, -1, is_labelled=bool(label))
    above = pages.layout.nearest(line, -1)
    heading = words_of(above.text) if above else ()
    yield f"heading {' '.join(heading[:4])}; values before {sum(not e.isalpha() for e in nearest)}"
    for _ in range(30):  # a column's heading may be far above
        if above is None or not any(map(str.isdecimal, above.text)):
            break
        above = pages.layout.nearest(above, -1)
    yield from (f"column {each}" for each in (words_of(above.text)[:4] if above else ()))


def _after(pages: PageText, line: Finding, end: int) -> Iterator[str]:
    row = pages.layout.row_of(line)
    right = [each.text for each in row if each.level.box[0] > line.level.box[0]]
    words = words_of(" ".join([line.text[end:], *right]))
    yield f"ends its line {end >= len(line.text)}, its row {not words}"
    yield f"mark after {outline(line.text[end:].lstrip()[:1])}"
    yield f"just before {' '.join(words[:1])}"
    yield from (f"before {each}" for each in words[:3])
    yield from _neighbour("over", pages, line, 1, is_labelled=False)


def _neighbour(
    side: str, pages: PageText, line: Finding, step: int, *, is_labelled: bool
) -> Iterator[str]:
    own, other = pages.layout.row_number(line), pages.layout.nearest(line, step)
    row = pages.rows[own + step] if 0 <= own + step < len(pages.rows) else []
    words = words_of(" ".join(each.text for each in row))
    yield f"{side} a row from {' '.join(words[:1])}"
    yield from (f"{side} a row with {each}" for each in words[:_MOST_WORDS])
    if other:
        gap = abs(other.level.centre[1] - line.level.centre[1]) / (line.level.height or 1)
        yield f"{side} a line at {min(round(gap * 2), 8)}"
        yield f"{side} the shape {outline(other.text)}"
    if other and not is_labelled:
        yield from (f"{side} {each}" for each in words_of(other.text)[:4])


def _place(pages: PageText, line: Finding, usual_height: float) -> Iterator[str]:
    page, (left, top, right, _) = line.region.image, line.level.box
    yield f"page {min(page, 2)}"
    yield f"last page {page == pages.rows[-1][0].region.image}"
    yield f"row {_log_scale(pages.layout.row_number(line) - pages.layout.rows_on(page)[0])}"
    yield f"down {int(top * 8)}"
    yield f"left {int(left * 6)}"
    yield f"right {int(right * 6)}"
    yield f"at {int(left * 8)} {int(top * 25)}"
    yield f"size {min(round(4 * line.level.height / usual_height), 8)}"


def _log_scale(count: float) -> int:
    """A scale that is fine for small counts and coarse for large ones."""
    return round(2 * math.log2(count + 1))


@lru_cache(20_000)
def _shape(text: str, lines: int) -> Group:
    digits = sum(map(str.isdecimal, text))
    return (
        f"lines {lines}",
        f"length {_log_scale(len(text))}",
        f"digits {min(digits, 12)}",
        f"share of digits {round(4 * digits / len(text))}",
        f"shape {outline(text)}",
        f"ends like {outline(text[::-1])[:2]}",
        f"capitals {text.isupper()}",
        f"colon {':' in text}",
    )


def _inside(span: Span) -> Iterator[Group]:
    texts = [each.text for each in span.lines] if span.lines[1:] else [span.text]
    yield from map(_own_words, texts)
    words = words_of(span.text)
    yield f"first {' '.join(words[:1])}", f"last {' '.join(words[-1:])}"


@lru_cache(20_000)
def _own_words(text: str) -> Group:
    runs = (f"has {len(each)} digits" for each in re.findall(r"\d+", text))
    return tuple(sorted({*(f"has {each}" for each in words_of(text)[: 2 * _MOST_WORDS]), *runs}))


def _among_the_others(spans: Sequence[Span], values: Sequence[object]) -> Iterator[Group]:
    counts, seen = Counter(values), Counter[object]()
    by_shape = defaultdict[str, list[object]](list)
    for span, value in zip(spans, values, strict=True):
        by_shape[_rough_shape(span)].append(value)
    ranks = {
        (shape, value): (min(rank, 3), min(len(set(some)) - 1 - rank, 3))
        for shape, some in (by_shape.items() if spans[0].value else ())
        for rank, value in enumerate(sorted(set(some)))  # type: ignore[type-var]
    }
    for number, (span, value) in enumerate(zip(spans, values, strict=True)):
        seen[value] += 1
        traits = [
            f"printed {_log_scale(counts[value])} times",
            f"first time {seen[value] == 1}, last time {seen[value] == counts[value]}",
        ]
        if rank := ranks.get((_rough_shape(span), value)):
            traits += [f"from the least {rank[0]}", f"from the greatest {rank[1]}"]
            traits += [f"candidate {min(number, 3)}"]
        if isinstance(value, Decimal):
            traits += _arithmetic(value, values, number)
        yield tuple(traits)


def _rough_shape(span: Span) -> str:
    """An amount of money is compared with others, and not with a telephone number."""
    return "decimals" if re.search(r"[.,]\d\d(?!\d)", span.text) else ""


def _arithmetic(value: Decimal, values: Sequence[object], place: int) -> Iterator[str]:
    yield f"sign {value.compare(0)}"
    sides = values[max(place - _NEAR, 0) : place], values[place + 1 : place + 1 + _NEAR]
    for name, side in zip(("before", "after"), sides, strict=True):
        near = [abs(each) for each in side if isinstance(each, Decimal) and each]
        if value and any(value - each in near[:n] for n, each in enumerate(near)):
            yield f"the sum of two {name} it"
        if value and any(value + each in near for each in near):
            yield f"the difference of two {name} it"
