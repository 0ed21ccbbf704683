"""Cells that several rows of a table share: one merged over them, or a heading above them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Protocol

from bdog_graph.base.findings import Finding
from bdog_graph.base.tables import Row
from bdog_graph.documents.layout import Span, are_across
from bdog_graph.documents.page_text import PageText

_OFF_CENTRE = 0.6  # of a line's height


class PlacedTable(Protocol):
    """What this needs of `TableOnPage`, which calls it once each row's own cells are placed."""

    printed: PageText
    rows: Sequence[Row]
    anchors: dict[int, int]
    spans: list[dict[str, Span]]

    def has_its_own(self, number: int, column: str) -> bool: ...
    def is_outer(self, column: str) -> bool: ...
    def is_unused(self, line: Finding) -> bool: ...
    def is_free(self, span: Span, for_column: str | None = None) -> bool: ...
    def number_of(self, span: Span) -> int: ...
    def places_of(self, number: int, column: str) -> dict[int, list[Span]]: ...


def shared_spans(table: PlacedTable, column: str) -> Iterator[tuple[int, Span | None]]:
    """For rows that repeat a value of that column, where it is printed once for all of them.

    None takes a row's place away, since that is the heading of the rows after it.
    """
    texts = groupby(table.anchors, lambda number: table.rows[number][column].text)
    runs = [list(rows) for text, rows in texts if text]
    lacking = {e for run in runs for e in run if column not in table.spans[e]}
    lacking = {each for each in lacking if table.has_its_own(each, column)}
    placed = [next(filter(None, (table.spans[n].get(column) for n in run)), None) for run in runs]
    pairs = list(zip(runs, placed, strict=True))
    # A merged cell's text stands either at its top or in its middle, throughout a table.
    are_centred = all(span and _is_centred(table, run, span) for run, span in pairs)
    # If all stand in rows and the first is at the top, as a statement's dates do, each begins its
    # own rows. An answer that moves one up would otherwise make it look centred.
    rows, anchors = [table.number_of(each) for each in placed if each], list(table.anchors.values())
    are_centred &= not (rows[:1] == anchors[:1] and set(rows) <= set(anchors))
    for run, own in pairs if lacking else ():
        is_below = own and table.number_of(own) > table.anchors[run[-1]]  # as a subtotal is
        if own and (are_centred or (is_below and table.is_outer(column))):
            yield from ((n, own) for n in run if n in lacking and not _has_a_rival(table, own, n))
            continue
        for number in run:
            span = table.spans[number].get(column)
            if span and run[1:] and table.number_of(span) > table.anchors[number]:
                yield number, None
            elif number in lacking:
                above = _places_above(table, column, run, number)[-1:]
                yield from ((number, e) for e in above if not _has_a_rival(table, e, number))


def _places_above(table: PlacedTable, column: str, run: list[int], number: int) -> list[Span]:
    """Those after the row before the run, and no further down than this row."""
    earlier = next((table.anchors[e] for e in reversed(range(run[0])) if e in table.anchors), -1)
    places = table.places_of(number, column)
    rows = sorted(each for each in places if earlier < each <= table.anchors[number])
    return [
        span for each in rows for span in places[each] if table.is_free(span, for_column=column)
    ]


def _is_centred(table: PlacedTable, run: list[int], span: Span) -> bool:
    first, last = (table.printed.rows[table.anchors[each]][0].level for each in (run[0], run[-1]))
    own = span.lines[0].level
    off = own.centre[1] - (first.centre[1] + last.centre[1]) / 2
    return first.image == last.image and abs(off) < _OFF_CENTRE * own.height


def _has_a_rival(table: PlacedTable, span: Span, number: int) -> bool:
    """Whether another merged cell or heading of its kind stands between it and that row."""
    own, start = span.lines[0], table.number_of(span)
    lead, is_alone = own.text[: span.start], len(table.printed.rows[start]) == 1
    first, last = sorted((start, table.anchors[number]))

    def is_of_its_kind(line: Finding) -> bool:
        if re.search(r"\w", lead):  # as "Age group:" is
            return line.text.startswith(lead)
        is_aligned = abs(line.level.box[0] - own.level.box[0]) < own.level.height
        is_as_alone = len(table.printed.layout.row_of(line)) == 1 or not is_alone
        is_on_its_page = line.region.image == own.region.image
        return is_as_alone and is_aligned and (are_across(line, own) or not is_on_its_page)

    between = (line for row in table.printed.rows[first : last + 1] for line in row)
    return any(
        is_of_its_kind(line) and table.is_unused(line) and span.text not in line.text
        for line in between
        if not table.printed.layout.is_furniture(line) or lead
    )
