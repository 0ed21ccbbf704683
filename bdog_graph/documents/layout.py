"""How text lies on the page. `Layout` is built once, and every check asks it.

It knows the rows, which lines are beside, under or over which, where a text may go on, what heads
a column, which options are ticked, and which scale a note gives to the amounts below it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount
from bdog_graph.base.values.dates import PrintedDate
from bdog_graph.base.values.locales import scales_named
from bdog_graph.blueprint.regions import Region

_ROWS_SEARCHED = 4  # for the line that is straight above or below another
_GUTTER = 3  # characters. A wider gap parts two cells or two columns
_MARGIN = 0.08  # of a page's height, where its number and its running titles stand
_BOX = re.compile(
    r"(?P<empty>[\u2610\u25a1\u25fb\u25a2\u274f\u2751]|\[[ _]{0,2}\]|(?<!\w)\( \))"
    r"|[\u2611\u2612\u2327\u25a3\u2705]|\[ ?[xX*\u2713\u2714\u2717] ?\]|(?<!\w)\([X\u2022]\)"
)
_SCALE_NOTE = re.compile(
    r"(?i)(?:\b(?:in|en|em) (?:\S{1,3} )?|\((?:\W|[A-Z]{3}) ?)(?P<word>[^\W\d_]{3,})"
    r"|(?P<zeros>(?<![\w.,])(?:[$\u20ac\u00a3(]|[A-Z]{3} )?['\u2019]000s?\b"
    r"|[$\u20ac\u00a3(] ?000s?\b|\bin T(?:EUR|\u20ac))"
    r"|(?P<m>(?<![\w.,])[$\u20ac\u00a3] ?m\b)"
)
_ON_THE_FIGURES = re.compile(
    r"(?i)\W*(?:notes?\b|in\b|.*\b(?:amounts|figures|values|numbers)\b"
    r"|.*\b(?:stated|expressed|shown|reported|presented) in\b)"
)
_LONGEST_NOTE = 14  # words. A longer line is a sentence, such as one about millions of customers


@dataclass(frozen=True)
class Span:
    """A piece of the page text, and the lines that it lies in."""

    text: str
    lines: tuple[Finding, ...]
    start: int  # in its first line
    end: int  # in its last
    value: Amount | PrintedDate | None = None
    doubt: str | None = None  # why it may not be a plain value, as a limit is not

    @property
    def regions(self) -> list[Region]:
        return [line.region for line in self.lines]

    @property
    def sides(self) -> tuple[float, float]:
        """Its left and right edges, taking all the characters of its line to be equally wide."""
        line = self.lines[0]
        left, each = line.level.box[0], _character_width(line)
        end = self.end if len(self.lines) == 1 else len(line.text)
        return left + each * self.start, left + each * end

    @property
    def is_struck(self) -> bool:
        """Whether a line runs through most of it."""
        parts = [(line.struck or (0, 0), start, end) for line, start, end in self.by_line()]
        covered = sum(
            max(min(last, end) - max(first, start), 0) for (first, last), start, end in parts
        )
        return 2 * covered > sum(end - start for _, start, end in parts)

    def by_line(self) -> Iterator[tuple[Finding, int, int]]:
        """Each of its lines, with where it starts and ends in that line."""
        for line in self.lines:
            is_first, is_last = line is self.lines[0], line is self.lines[-1]
            yield line, self.start if is_first else 0, self.end if is_last else len(line.text)


@dataclass(frozen=True)
class Option:
    """The words beside a box."""

    span: Span
    is_ticked: bool


@dataclass(frozen=True)
class ScaleNote:
    line: Finding
    power: int  # of ten


class Layout:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self.rows = _rows_of(findings)
        self.lines = [line for row in self.rows for line in row]
        self._row_of = {id(line): n for n, row in enumerate(self.rows) for line in row}
        self._rows_on: defaultdict[int, list[int]] = defaultdict(list)
        for number, row in enumerate(self.rows):
            self._rows_on[row[0].region.image].append(number)
        self._nearest: dict[tuple[int, int], Finding | None] = {}

    def row_number(self, line: Finding) -> int:
        return self._row_of[id(line)]

    def row_of(self, line: Finding) -> list[Finding]:
        return self.rows[self.row_number(line)]

    def page_of(self, row: int) -> int:
        return self.rows[row][0].region.image

    def rows_on(self, page: int) -> list[int]:
        return self._rows_on.get(page, [])

    def lines_on(self, page: int) -> Iterator[Finding]:
        return (line for number in self.rows_on(page) for line in self.rows[number])

    def right_of(self, line: Finding) -> list[Finding]:
        """The rest of its row, the nearest first."""
        near = (e for e in self.lines_on(line.region.image) if in_one_row(line, e))
        rest = (each for each in near if each.level.centre[0] > line.level.box[2])
        return sorted(rest, key=lambda each: each.level.box[0])

    def under(self, line: Finding) -> list[Finding]:
        """What lies below any part of it, the nearest first."""
        below = (each for each in self.lines_on(line.region.image) if is_under(each, line))
        return sorted(below, key=lambda each: each.level.box[1])

    def over(self, line: Finding) -> list[Finding]:
        across = (each for each in self.lines_on(line.region.image) if are_across(each, line))
        above = (each for each in across if each.level.centre[1] < line.level.box[1])
        return sorted(above, key=lambda each: -each.level.box[3])

    def nearest(self, line: Finding, step: int) -> Finding | None:
        """The line below it if `step` is 1, and the one above it if that is -1."""
        if (id(line), step) not in self._nearest:
            own = self.row_number(line)
            numbers = range(own + step, own + step * (_ROWS_SEARCHED + 1), step)
            rows = (self.rows[each] for each in numbers if 0 <= each < len(self.rows))
            best = (max(row, key=lambda each: _shared_width(line, each)) for row in rows)
            found = (
                e
                for e in best
                if _shared_width(line, e) > 0 and e.region.image == line.region.image
            )
            self._nearest[id(line), step] = next(found, None)
        return self._nearest[id(line), step]

    def next_in_block(self, line: Finding) -> Finding | None:
        """Where its paragraph or its cell would go on: just below it, or else on the next page."""
        if (below := self.nearest(line, 1)) and is_close_under(line, below):
            return below
        page = line.region.image
        after = (e for e in self.under(line) if not self.is_furniture(e))
        if next(after, None) or page + 1 not in self._rows_on:
            return None
        body = (e for e in self.lines_on(page + 1) if not self.is_furniture(e))
        return next((each for each in body if _shared_width(line, each) > 0), None)

    def continuations(self, line: Finding) -> list[Finding]:
        """The lines in which a text that reaches the end of this one may go on.

        That is never across a gutter, unless the two stand alone, or a figure ends the row.
        """
        below = [each for each in self.under(line)[:2] if is_close_under(line, each)]
        lines = [self._next_in_reading(line), *below, self.next_in_block(line)]
        return list(dict.fromkeys(filter(None, lines)))

    def _next_in_reading(self, line: Finding) -> Finding | None:
        """The next in its row or, at the end of that, the first of the next row."""
        number, row = self.row_number(line), self.row_of(line)
        if rest := [each for each in row[row.index(line) + 1 :] if re.search(r"\w", each.text)]:
            is_its_figure = len(rest) == 1 and not _may_be_a_heading(rest[0])
            return rest[0] if is_its_figure or not self._are_parted(line, rest[0]) else None
        if number == self.rows_on(line.region.image)[-1]:
            return None
        first = self.rows[number + 1][0]
        is_parted = len(row) > 1 and self._are_parted(row[-2], line)
        return first if are_across(line, first) or not is_parted else None

    def _are_parted(self, first: Finding, second: Finding) -> bool:
        """Whether a gutter lies between them, and the second begins where lines near it do."""
        gap = second.level.box[0] - first.level.box[2]
        if gap <= _GUTTER * max(_character_width(first), _character_width(second)):
            return False
        above, below = self.nearest(second, -1), self.nearest(second, 1)
        near = [above] if above and is_close_under(above, second) else []
        near += [below] if below and is_close_under(second, below) else []
        left = second.level.box[0]
        return any(abs(each.level.box[0] - left) < _character_width(second) for each in near)

    def is_furniture(self, line: Finding) -> bool:
        """Whether it is a page's number, or is printed on other pages too, as a heading is."""
        is_in_a_margin = not _MARGIN < line.level.centre[1] < 1 - _MARGIN
        is_a_number = re.fullmatch(r"(?i)\W*(?:\w+ )?\d+(?: ?(?:\w+|/) ?\d+)?\W*", line.text)
        return self._pages_with[line.text] > 1 or bool(is_in_a_margin and is_a_number)

    @cached_property
    def _pages_with(self) -> Counter[str]:
        return Counter(text for text, _ in {(e.text, e.region.image) for e in self.lines})

    def headings_over(self, sides: tuple[float, float], row: int) -> list[Finding]:
        """What heads the column between those sides above that printed row, the lowest first."""
        for number in reversed([each for each in self.rows_on(self.page_of(row)) if each < row]):
            lines = self.rows[number]
            if len(lines) > 1 and all(map(_may_be_a_heading, lines)):
                shared = {
                    e: min(e.level.box[2], sides[1]) - max(e.level.box[0], sides[0]) for e in lines
                }
                if shared[own := max(lines, key=shared.__getitem__)] > 0:
                    return [own, *self._spanning(own, number)]
        return []

    def _spanning(self, heading: Finding, number: int) -> list[Finding]:
        """An upper heading stands over the middle of the columns under it, or over the first."""
        upper = self.rows[number - 1] if number else []
        # One that is only once in its row names its column. What is above it may be a title.
        is_repeated = sum(each.text == heading.text for each in self.rows[number]) > 1
        if not (is_repeated and upper and self.page_of(number - 1) == heading.region.image):
            return []
        lower, centre = self.rows[number], heading.level.centre[0]
        upper = [
            e for e in upper if e.level.box[2] > lower[0].level.box[0] and _may_be_a_heading(e)
        ]
        if not (upper and is_close_under(upper[0], heading)):
            return []
        each = _character_width(heading)
        starts = [e.level.box[0] for e in lower]
        if all(any(abs(e.level.box[0] - start) < each for start in starts) for e in upper):
            own = [e for e in upper if e.level.box[0] < heading.level.box[0] + each][-1:]
        else:
            own = [min(upper, key=lambda e: abs(e.level.centre[0] - centre))]
        return [*own, *self._spanning(own[0], number - 1)] if own else []

    @cached_property
    def options(self) -> dict[int, list[Option]]:
        """By printed row. A row that ends in a box has its boxes after their words."""
        found = {}
        for number, row in enumerate(self.rows):
            if not any(_BOX.search(line.text) for line in row):
                continue
            parts = [part for line in row for part in _boxes_and_words(line)]
            pairs = pairwise(parts[::-1] if isinstance(parts[-1], bool) else parts)
            found[number] = [
                Option(words, box)
                for box, words in pairs
                if isinstance(box, bool) and isinstance(words, Span)
            ]
        return found

    def option_at(self, span: Span) -> Option | None:
        options = self.options.get(self.row_number(span.lines[0]), ())
        return next((each for each in options if lies_in(span, each.span)), None)

    def scale_of(self, line: Finding) -> ScaleNote | None:
        """The last note above it on its page, such as "in thousands", or else a footnote."""
        notes = self._scale_notes.get(line.region.image, ())
        above = [e for e in notes if e.line is not line and e.line.level.box[1] < line.level.box[3]]
        # A note in one column's heading is about that column only.
        own = [
            e
            for e in above
            if len(self.row_of(e.line)) == 1
            or self.row_of(e.line)[0] is e.line
            or are_across(e.line, line)
        ]
        footnotes = (e for e in notes if e.line is not line and _ON_THE_FIGURES.match(e.line.text))
        return own[-1] if own else next(footnotes, None)

    @cached_property
    def _scale_notes(self) -> dict[int, list[ScaleNote]]:
        notes = defaultdict(list)
        for line in (each for each in self.lines if len(each.text.split()) <= _LONGEST_NOTE):
            for note in _SCALE_NOTE.finditer(line.text):
                powers = scales_named(note["word"]) if note["word"] else [3 if note["zeros"] else 6]
                if powers and powers[0] >= 3:
                    notes[line.region.image].append(ScaleNote(line, powers[0]))
        return notes


def _boxes_and_words(line: Finding) -> Iterator[bool | Span]:
    """For each box whether it is ticked, and the words between."""
    start = 0
    for box in [*_BOX.finditer(line.text), None]:
        end = box.start() if box else len(line.text)
        # A label before the first option, as in "Smoker: Yes", is no part of it.
        if words := re.search(r"[^\s:][^:]*?(?=\s*$)", line.text[start:end]):
            yield Span(words[0], (line,), start + words.start(), start + words.end())
        if box:
            yield not box["empty"]
            start = box.end()


def _may_be_a_heading(line: Finding) -> bool:
    """It has a word or is a year, where a figure of the table has neither."""
    return bool(re.search(r"[^\W\d_]|^(?:19|20)\d\d(?:[-/]\d\d+)?$|^[#%$]$", line.text))


def _rows_of(findings: Sequence[Finding]) -> list[list[Finding]]:
    """In reading order: by picture, then from the top, then from the left."""
    rows: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda each: (_frame_of(each), each.level.centre[1])):
        if rows and in_one_row(rows[-1][-1], finding) and not _is_stacked_in(finding, rows[-1]):
            rows[-1].append(finding)
        else:
            rows.append([finding])
    return [sorted(row, key=lambda each: each.level.box[0]) for row in rows]


def rest_of(line: Finding, start: int = 0) -> Span:
    return Span(line.text[start:], (line,), start, len(line.text))


def lies_in(span: Span, stretch: Span) -> bool:
    return span.lines[0] == stretch.lines[0] and stretch.start <= span.start < stretch.end


def in_one_row(first: Finding, second: Finding) -> bool:
    one, other = first.level, second.level
    apart = abs(one.centre[1] - other.centre[1])
    return _frame_of(first) == _frame_of(second) and apart < min(one.height, other.height) / 2


def in_one_column(first: Finding, second: Finding) -> bool:
    narrow, wide = sorted((first.level.width, second.level.width))
    apart = abs(first.level.centre[0] - second.level.centre[0])
    return _frame_of(first) == _frame_of(second) and apart < narrow / 2 and wide < 4 * narrow


def are_across(first: Finding, second: Finding) -> bool:
    """Whether one would touch the other if it were moved up or down."""
    return _frame_of(first) == _frame_of(second) and _shared_width(first, second) > 0


def is_under(line: Finding, other: Finding) -> bool:
    return line.level.centre[1] > other.level.box[3] and are_across(line, other)


def _character_width(line: Finding) -> float:
    return line.level.width / len(line.text)


def _shared_width(first: Finding, second: Finding) -> float:
    one, other = first.level.box, second.level.box
    return min(one[2], other[2]) - max(one[0], other[0])


def is_close_under(line: Finding, other: Finding) -> bool:
    return other.level.box[1] - line.level.box[3] < 2 * max(line.level.height, other.level.height)


def _frame_of(finding: Finding) -> tuple[int, int]:
    """Lines share a row or a column only if they are on one picture and turned alike."""
    return finding.region.image, finding.turn


def _is_stacked_in(finding: Finding, row: Sequence[Finding]) -> bool:
    x = finding.level.centre[0]
    return any(each.level.box[0] < x < each.level.box[2] for each in row)
