"""Where a table's cells stand in the page text.

Each row of the table is anchored at one printed row, in order. Its cells are then looked for
around that, and no stretch of text serves two cells. So a value counts only in its own row, and
two equal rows need two printed rows.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from statistics import median

from bdog_graph.base.field import Field
from bdog_graph.base.findings import Finding
from bdog_graph.base.tables import Row
from bdog_graph.base.values.dates import PrintedDate
from bdog_graph.documents.layout import Span
from bdog_graph.documents.merged_cells import shared_spans
from bdog_graph.documents.page_text import PageText

# Printed rows between a row's anchor and a cell. A long description wraps far beside its figures.
_REACH_OF_A_VALUE, _REACH_OF_A_TEXT = 3, 12
_COMMON = 50  # a text that is in this many printed rows suggests no anchor
_NEIGHBOURS = 6  # rows that show where a column runs, which on a photo is not straight
_Chain = tuple[float, int, int, "_Chain"] | None  # score, row, anchor, and the chain before


class TableOnPage:
    def __init__(
        self, printed: PageText, columns: Mapping[str, Field], rows: Sequence[Row]
    ) -> None:
        self.printed, self.columns, self.rows = printed, columns, rows
        deepest = max(each.depth for each in columns.values())
        self._outer = {name for name, each in columns.items() if each.depth < deepest}
        self._right_edges: dict[str, float] = {}
        self._grouped: dict[tuple[str, str], dict[int, list[Span]]] = {}
        self._taken: defaultdict[int, list[tuple[int, int, str]]] = defaultdict(list)  # by line
        self.anchors = self._anchored()
        self._in_order = sorted(self.anchors.values())
        self.spans: list[dict[str, Span]] = [{} for _ in rows]
        # Texts first, since a name may hold a number. Cells with a choice of places come last, when
        # the others have shown where each column runs.
        order = sorted(columns, key=lambda name: columns[name].type == "text")[::-1]
        for may_choose in (False, True):
            for number in self.anchors:
                for column in order:
                    self._place(number, column, may_choose=may_choose)
        self.shared: set[tuple[int, str]] = set()  # cells that are printed once for several rows
        for column in (e for e in columns if columns[e].type != "number" or self.is_outer(e)):
            for number, span in list(shared_spans(self, column)):
                if span is None:
                    del self.spans[number][column]
                    continue
                self.shared.add((number, column))
                self.spans[number][column] = span
                if self.is_free(span):
                    self._take(number, column, span)
        self._spanning = {name for _, name in self.shared} | set(filter(self.is_outer, columns))

    def is_outer(self, column: str) -> bool:
        """Whether it is of an item that has a list of its own, and so spans that list's rows."""
        return column in self._outer

    def has_its_own(self, number: int, column: str) -> bool:
        """Whether other cells show that the row is printed, and is not its neighbour again."""
        beside = [self.rows[n] for n in (number - 1, number + 1) if 0 <= n < len(self.rows)]
        own = [e for e in self.spans[number] if e != column and (number, e) not in self.shared]
        return all(any(row[e].text != self.rows[number][e].text for e in own) for row in beside)

    def is_unused(self, line: Finding) -> bool:
        return not self._taken.get(id(line))

    def number_of(self, span: Span) -> int:
        """The index of the printed row in which the span begins."""
        return self.printed.layout.row_number(span.lines[0])

    def band(self, number: int, reach: int = _REACH_OF_A_TEXT) -> list[int]:
        """The printed rows that may hold that row of the table, the nearest to its anchor first."""
        if (anchor := self.anchors.get(number)) is None:
            return []
        place, rows = bisect_left(self._in_order, anchor), self.printed.rows
        before = self._in_order[place - 1] if place else -1
        after = next(iter(self._in_order[place + 1 : place + 2]), len(rows))
        near = range(max(before + 1, anchor - reach), min(after, anchor + reach + 1))
        return sorted(near, key=lambda each: abs(each - anchor))

    def lines_around(self, number: int) -> list[Finding]:
        return [line for each in sorted(self.band(number)) for line in self.printed.rows[each]]

    def free_values(self, printed_row: int, column: str) -> list[Span]:
        """The values in that printed row that suit the column's type and belong to no cell."""
        is_a_day = self.columns[column].type == "date"
        return [
            span
            for line in self.printed.rows[printed_row]
            for span in self.printed.values.get(line, ())
            if self.is_free(span) and isinstance(span.value, PrintedDate) == is_a_day
        ]

    def free_places(self, number: int, column: str) -> list[Span]:
        """Wherever that cell's text is printed, and belongs to no cell."""
        places = self.places_of(number, column).values()
        return [span for spans in places for span in spans if self.is_free(span)]

    def is_interleaved(self, number: int) -> bool:
        """Whether that row's cells are printed out of order with those of a neighbouring row."""

        def printed_rows(row: int) -> list[int]:
            spans = self.spans[row] if 0 <= row < len(self.rows) else {}
            return [self.number_of(e) for name, e in spans.items() if name not in self._spanning]

        before, own, after = map(printed_rows, (number - 1, number, number + 1))
        return any(
            one and other and max(one) > min(other) for one, other in ((before, own), (own, after))
        )

    def course_of(self, column: str, number: int) -> tuple[float, float] | None:
        """The left and right edges of the column near that row, going by the other rows."""
        near = (n for step in range(1, 50) for n in (number - step, number + step))
        spans = (self.spans[n].get(column) for n in near if 0 <= n < len(self.rows))
        sides = [each.sides for each in islice(filter(None, spans), _NEIGHBOURS)]
        return (median(e[0] for e in sides), median(e[1] for e in sides)) if sides else None

    def right_edge_of(self, column: str) -> float:
        """How far its longest line reaches, or that of a note just under one of its cells."""
        if column not in self._right_edges:
            own = [line for spans in self.spans if column in spans for line in spans[column].lines]
            notes = filter(None, map(self.printed.layout.next_in_block, own))
            self._right_edges[column] = max(each.level.box[2] for each in (*own, *notes))
        return self._right_edges[column]

    def places_of(self, number: int, column: str) -> dict[int, list[Span]]:
        """Every place that has its text, by printed row."""
        field, text = self.columns[column], self.rows[number][column].text
        if text is None or not is_printed_as_given(field):
            return {}
        if (column, text) not in self._grouped:
            grouped = self._grouped[column, text] = {}
            for span in self.printed.where(text, field):
                grouped.setdefault(self.number_of(span), []).append(span)
        return self._grouped[column, text]

    def _anchored(self) -> dict[int, int]:
        """Each row's anchor: the increasing sequence of printed rows that explains most cells."""
        # `chains[n]` is the best chain whose last anchor is `ends[n]`. Later ones score more.
        ends: list[int] = []
        chains: list[_Chain] = []
        for number in range(len(self.rows)):
            for anchor, score in sorted(self._candidates(number), reverse=True):
                place = bisect_left(ends, anchor)
                before = chains[place - 1] if place else None
                total, last = score + (before[0] if before else 0), place
                while last < len(ends) and (rival := chains[last]) and rival[0] <= total:
                    last += 1
                if last > place or ends[place : place + 1] != [anchor]:
                    ends[place:last] = [anchor]
                    chains[place:last] = [(total, number, anchor, before)]
        anchors, chain = {}, chains[-1] if chains else None
        while chain:
            _, number, anchors[number], chain = chain
        return dict(sorted(anchors.items()))

    def _candidates(self, number: int) -> Iterator[tuple[int, float]]:
        places = {name: found for name in self.columns if (found := self.places_of(number, name))}
        # A count of 1 stands in most rows of a long table, and singles none out.
        rarest = min(places.values(), key=len, default={})
        for anchor in set(rarest).union(*(e for e in places.values() if len(e) < _COMMON)):
            score = 0.0
            for name, found in places.items():
                # A row's figures anchor it better than its words, which may run over lines.
                weight = 1 if self.columns[name].type == "text" else 1.25
                is_near = anchor - 1 in found or anchor + 1 in found
                score += weight if anchor in found else weight / 2 if is_near else 0
            yield anchor, score

    def _place(self, number: int, column: str, *, may_choose: bool) -> None:
        if column in self.spans[number] or not (found := self.places_of(number, column)):
            return
        is_text = self.columns[column].type == "text"
        rows = self.band(number, _REACH_OF_A_TEXT if is_text else _REACH_OF_A_VALUE)
        free = [span for each in rows for span in found.get(each, ()) if self.is_free(span)]
        nearest = [each for each in free if self.number_of(each) == self.number_of(free[0])]
        values = [each.value for each in self.rows[number].values()]
        is_shared = values.count(self.rows[number][column].value) > 1
        if not free or ((nearest[1:] or is_shared) and not may_choose):
            return
        course = self.course_of(column, number) if nearest[1:] else None
        chosen = min(reversed(nearest), key=lambda e: abs(e.sides[1] - course[1]) if course else 0)
        self._take(number, column, chosen)

    def _take(self, number: int, column: str, span: Span) -> None:
        self.spans[number][column] = span
        for line, start, end in span.by_line():
            self._taken[id(line)].append((start, end, column))

    def is_free(self, span: Span, for_column: str | None = None) -> bool:
        """Whether no cell has any of it, or only cells of that column."""
        return not any(
            start < other_end and other < end and column != for_column
            for line, start, end in span.by_line()
            for other, other_end, column in self._taken.get(id(line), ())
        )


def is_printed_as_given(field: Field) -> bool:
    """A choice is put in the form's own words, and a nested list's index is counted."""
    return not (
        field.options or field.format == "list" or (field.shape and field.shape.role == "index")
    )


def is_in_line(span: Span, course: tuple[float, float] | None) -> bool:
    left, right = span.sides
    return course is not None and left < course[1] and course[0] < right
