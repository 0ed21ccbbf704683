"""Whether a cell that was found in its row is whole, and stands under its own heading."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from bdog_graph.base.findings import Finding
from bdog_graph.documents.layout import Span, rest_of
from bdog_graph.documents.table_on_page import TableOnPage, is_in_line

_WORD = re.compile(r"[^\W\d_]{3,}")
_LABELLED = re.compile(r"[^:]{2,25}:")
_FILLERS = ("the", "of", "what", "is", "it", "its", "was", "how")
_APART = 1.3  # times the spacing of lines within a cell
_GOES_ON = re.compile(r"(?i)(?:[,&/-]|\b(?:and|or|of|for|the|with|to|in|und|für|mit|de|et))$")


def left_out_of(table: TableOnPage, span: Span, column: str) -> tuple[Span, bool] | None:
    """Text of its cell that the span lacks, and whether that is certain.

    A line beneath it may also be a note on the row, such as an article's number.
    """
    first, last = span.lines[0], span.lines[-1]
    after = re.match(r" ?([^\W\d_]{2,}\b.*)", last.text[span.end :])
    before = re.search(r"[^\W\d_]{3,} $", first.text[: span.start])
    sides = [
        after and Span(after[1], (last,), span.end + after.start(1), span.end + after.end(1)),
        before and Span(before[0].strip(), (first,), before.start(), span.start - 1),
    ]
    for each in filter(None, sides):
        opening = Span("", each.lines, each.start, each.start + 2)
        if table.is_free(opening) and _WORD.search(each.text):
            # OCR runs neighbouring cells into one line, and a PDF's own text does not.
            return each, each.lines[0].clarity is None
    below = table.printed.layout.next_in_block(last)
    ends_its_line = not re.search(r"\w", last.text[span.end :])
    if not (ends_its_line and below and table.is_unused(below) and _WORD.search(below.text)):
        return None
    row = table.printed.layout.row_of(below)
    if any(
        table.is_unused(each) and table.printed.values.get(each)
        for each in row
        if each is not below
    ):
        return None  # it has figures of its own, as a total has
    has_words = len(span.text.split()) > 1
    if len(row) < 3 and has_words and (_begins_small(below) or _GOES_ON.search(last.text)):
        return rest_of(below), True
    # A text wraps only where its next word does not fit. Before that, a new line begins a note.
    word_width = below.level.width * (len(below.text.split()[0]) + 1) / len(below.text)
    is_broken_early = last.level.box[2] + word_width < table.right_edge_of(column)
    return None if is_broken_early or _LABELLED.match(below.text) else (rest_of(below), False)


def begins_in_the_row_above(table: TableOnPage, number: int, column: str) -> bool:
    """Whether its first line is rather the last of the cell above it."""
    span, above = table.spans[number][column], number and table.spans[number - 1].get(column)
    if not (above and span.lines[1:]) or table.number_of(span) >= table.anchors[number]:
        return False
    begins_at_its_top = table.number_of(above) >= table.anchors[number - 1]
    is_next = table.printed.layout.next_in_block(above.lines[-1]) is span.lines[0]
    is_set_apart = _gap(above.lines[-1], span.lines[0]) > _APART * _gap(*span.lines[:2])
    return begins_at_its_top and is_next and span is not above and not is_set_apart


def left_out_above(table: TableOnPage, number: int, column: str) -> Span | None:
    """Its cell's first line, where other cells of several lines begin above their figures."""
    first, layout = table.spans[number][column].lines[0], table.printed.layout
    above = layout.nearest(first, -1)
    if not (above and table.is_unused(above) and len(layout.row_of(above)) == 1):
        return None
    others = (
        (each[column], table.anchors[n]) for n, each in enumerate(table.spans) if column in each
    )
    wrapped = next((e for e, anchor in others if e.lines[1:] and table.number_of(e) < anchor), None)
    if not wrapped or abs(above.level.box[0] - first.level.box[0]) > first.level.height:
        return None
    return rest_of(above) if _gap(above, first) < _APART * _gap(*wrapped.lines[:2]) else None


def left_out_overleaf(table: TableOnPage, number: int, column: str) -> Span | None:
    """Its cell's last line, where that is what the table goes on with on the next page."""
    last, layout = table.spans[number][column].lines[-1], table.printed.layout
    if (printed_row := _resumed_at(table, number, last.region.image)) is None:
        return None
    row = layout.rows[printed_row]
    if any(table.printed.values.get(each) and not _WORD.search(each.text) for each in row):
        return None  # it has figures of its own, as a sum that is brought forward has
    repeated = _unused_texts_on(table, last.region.image)
    for line in row:
        is_aligned = abs(line.level.box[0] - last.level.box[0]) < last.level.height
        is_new = table.is_unused(line) and line.text not in repeated
        if is_aligned and is_new and not _LABELLED.match(line.text):
            return rest_of(line)
    return None


def _resumed_at(table: TableOnPage, number: int, page: int) -> int | None:
    """If that row ends its page, the printed row of the next page that may hold the rest of it.

    That is the one before the next row or, after the last row, the one under repeated headings.
    """
    layout = table.printed.layout
    overleaf = layout.rows_on(page + 1)
    if number + 1 in table.anchors:
        starts = map(table.number_of, table.spans[number + 1].values())
        before = min(starts, default=table.anchors[number + 1]) - 1
        return before if before in overleaf else None
    repeated = _unused_texts_on(table, page)
    for printed_row in overleaf[:-1]:
        row = layout.rows[printed_row]
        if len(row) >= len(table.spans[number]) > 1 and all(e.text in repeated for e in row):
            return printed_row + 1
    return None


def _unused_texts_on(table: TableOnPage, page: int) -> set[str]:
    return {each.text for each in table.printed.layout.lines_on(page) if table.is_unused(each)}


def _gap(upper: Finding, lower: Finding) -> float:
    return lower.level.centre[1] - upper.level.centre[1]


def _begins_small(line: Finding) -> bool:
    return re.match(r"[^\W\d_]{2,}(?:[ ,.]|$)", line.text) is not None and line.text[:2].islower()


class Headings:
    """Which of the form's columns each printed heading names, going by their words."""

    def __init__(self, table: TableOnPage) -> None:
        self._table = table
        self._first_on: dict[int, int] = {}  # by page, the printed row of its first row
        for anchor in table.anchors.values():
            self._first_on.setdefault(table.printed.layout.page_of(anchor), anchor)
        self._of_sides: dict[object, str] = {}
        self.named_by = cache(self._named_by)

    def of(self, span: Span) -> str:
        """A page that has no headings goes by those of the first."""
        layout, page = self._table.printed.layout, span.lines[0].region.image
        key = page, round(span.sides[0], 2), round(span.sides[1], 2)
        if key not in self._of_sides:
            starts = (self._first_on.get(page), next(iter(self._first_on.values())))
            found = (layout.headings_over(span.sides, each) for each in starts if each is not None)
            self._of_sides[key] = " ".join(e.text for e in reversed(next(filter(None, found), [])))
        return self._of_sides[key]

    def _named_by(self, heading: str) -> str | None:
        """The one column whose name it has, or else whose question has all its words."""
        words, columns = _words_of([heading]), self._table.columns
        names = {name: _words_of([name.rpartition(".")[2]]) for name in columns}
        by_name = [name for name, own in names.items() if own and own <= words]
        # "Unit price" has the names of both `price` and `unit_price`.
        by_name = [e for e in by_name if not any(names[e] < names[other] for other in by_name)]
        asking = [n for n, e in columns.items() if words and words <= _words_of([n, e.question])]
        found = [each for each in by_name if each in asking] or asking or by_name
        return found[0] if len(found) == 1 else None

    def another_over(self, number: int, column: str) -> str | None:
        """That cell's heading, if it names another column, whose own cell is not under it."""
        table, heading = self._table, self.of(self._table.spans[number][column])
        other = self.named_by(heading) if heading else None
        if other in (None, column) or table.columns[other].type != table.columns[column].type:
            return None
        # One heading may stand over two columns, as "Item" does over a name and its code.
        row = table.spans[number]
        return None if other in row and self.of(row[other]) == heading else heading

    def is_unsettled(self, column: str) -> bool:
        """Whether it could have been swapped with another throughout, as debits with credits.

        That goes for two columns of numbers of which each row fills one, unless a heading tells.
        """
        return any(
            column in pair and not any(self.named_by(self._usual.get(e, "")) == e for e in pair)
            for pair in self._alternating
        )

    @cached_property
    def _usual(self) -> dict[str, str]:
        """Each column's heading, going by its first cell."""
        firsts = ((name, span) for row in reversed(self._table.spans) for name, span in row.items())
        return {name: self.of(span) for name, span in dict(firsts).items()}

    @cached_property
    def _alternating(self) -> list[tuple[str, str]]:
        table = self._table
        numbers = [n for n, e in table.columns.items() if e.type == "number" and n in self._usual]
        return [
            (one, other)
            for one in numbers
            for other in numbers
            if one < other and not any(row[one].text and row[other].text for row in table.rows)
        ]


def has_swapped(table: TableOnPage, number: int, column: str) -> bool:
    """Whether it stands in another column, whose own cell is missing or stands in this one."""
    span, course = table.spans[number][column], table.course_of(column, number)
    if not course or is_in_line(span, course) or table.columns[column].type == "text":
        return False
    return any(
        is_in_line(span, table.course_of(other, number))
        and (other not in table.spans[number] or is_in_line(table.spans[number][other], course))
        for other in table.columns
        if other != column
    )


def _words_of(texts: Iterable[str]) -> set[str]:
    words = re.findall(r"[^\W_]{2,}", " ".join(texts).casefold())
    return {each.removesuffix("s") for each in words if each not in _FILLERS}
