"""Looking for print in a table's area that none of its rows accounts for."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, pairwise

from bdog_graph.question.amount import Amount
from bdog_graph.tools.findings import Finding
from bdog_graph.tools.spans import Span
from bdog_graph.tools.table_in_print import TableInPrint, is_in_line

_BEYOND = 4  # rows of print before the first row and after the last, in which another could stand


def unaccounted(table: TableInPrint, other_answers: Collection[Decimal]) -> list[Finding] | None:
    """The first row of print that looks like a row, and is none. A sum of the rows above it, as
    a page carries forward, is accounted for. So is the answer to another field."""
    placed = Counter(name for spans in table.spans for name in spans)
    usual = [name for name in table.columns if 2 * placed[name] > len(table.rows)]
    numbers = [name for name in usual if table.columns[name].type == "number"]
    if not numbers:
        return _between_rows_of_text(table, usual)
    column = max(numbers, key=lambda name: max(e[name].sides for e in table.spans if name in e))
    sums = [Decimal(0), *accumulate(_amount(table, n, column) for n in range(len(table.rows)))]
    anchored, anchors = list(table.anchors), list(table.anchors.values())
    found = []
    for printed_row, span in _in_the_column(table, column):
        above = bisect(anchors, printed_row)
        near = anchored[max(above - 1, 0)]
        pages = {_page(table, each) for each in anchors[max(above - 1, 0) : above + 1]}
        found.append(
            _Stray(
                printed_row,
                _meanings(table, span),
                sums[: near + 2] if above else [],
                is_inside=0 < above < len(anchors) and len(pages) == 1,
                is_after=above == len(anchors),
                has_their_shape=_share_filled(table, usual, printed_row, near) == 1,
            )
        )
    rows = _rows_among(table, found, sums, other_answers, has_several_numbers=len(numbers) > 1)
    return next((table.printed.rows[each.printed_row] for each in rows), None)


@dataclass(frozen=True)
class _Stray:
    """An amount in the table's column that is no cell."""

    printed_row: int
    meanings: set[Decimal]
    sums_above: list[Decimal]  # running, of the rows above it, from 0
    is_inside: bool  # between two rows of one page
    is_after: bool  # the last row
    has_their_shape: bool  # its row of print fills the same columns as theirs do


def _rows_among(
    table: TableInPrint,
    strays: list[_Stray],
    sums: list[Decimal],
    other_answers: Collection[Decimal],
    *,
    has_several_numbers: bool,
) -> Iterator[_Stray]:
    total, amounts = sums[-1], {later - earlier for earlier, later in pairwise(sums)}
    after = [e for e in strays if e.is_after and not (e.has_their_shape and has_several_numbers)]
    totals = [each.printed_row for each in after if total in each.meanings]
    # A sum that is printed again on the next page has only been carried forward.
    end = totals[0] if len({_page(table, each) for each in totals}) == 1 else None
    has_ended_on = None  # a page
    for each in strays:
        later = {
            e for other in after if other.printed_row > each.printed_row for e in other.meanings
        }
        completes_a_sum = any(total + own in later for own in each.meanings - {0})
        is_a_sum = any(each.sums_above[-1] - e in each.meanings for e in each.sums_above[:-1])
        if (end and each.printed_row > end) or _page(table, each.printed_row) == has_ended_on:
            continue
        if each.has_their_shape and has_several_numbers:
            is_a_row = bool(each.sums_above or not end or 0 in each.meanings)
        elif not each.meanings.isdisjoint(other_answers):
            is_a_row = False
        elif is_a_sum:  # two things may cost the same, so that the second only looks like a sum
            is_a_row = each.has_their_shape and completes_a_sum and total in amounts
            is_a_row |= (
                each.has_their_shape
                and each.printed_row != end
                and bool(end)
                and not each.meanings.isdisjoint(amounts)
                and each.is_after
            )
        elif end:
            is_a_row = False
        else:
            is_a_row = (
                each.is_inside or each.has_their_shape or (completes_a_sum and not each.is_after)
            )
        if is_a_row:
            yield each
        elif each.is_after:
            has_ended_on = _page(table, each.printed_row)


def _in_the_column(table: TableInPrint, column: str) -> Iterator[tuple[int, Span]]:
    """The amounts that no cell has, each with its row of print, as far as the table may reach."""
    anchored, anchors = list(table.anchors), list(table.anchors.values())
    own = [each[column] for each in table.spans if column in each]
    styles = set(map(_has_a_mark, own))
    for printed_row in _area(table, anchors):
        near = anchored[max(bisect(anchors, printed_row) - 1, 0)]
        there = table.spans[near].get(column)
        course = there.sides if there else table.course_of(column, near)
        for span in table.free_values(printed_row, column):
            if is_in_line(span, course) and (_has_a_mark(span) in styles or span.text == "0"):
                yield printed_row, span


def _area(table: TableInPrint, anchors: list[int]) -> list[int]:
    """A table may also go on, or have begun, on a neighbouring page."""
    first, last = _page(table, anchors[0]), _page(table, anchors[-1])
    return [
        number
        for number in range(len(table.printed.rows))
        if anchors[0] - _BEYOND <= number <= anchors[-1] + _BEYOND
        or (_page(table, number) in (first - 1, last + 1) and len(table.columns) > 2)
    ]


def _share_filled(table: TableInPrint, usual: list[str], printed_row: int, near: int) -> float:
    """Of the columns that a neighbouring row has in its own row of print."""
    spans, lines = table.spans[near], table.printed.rows[printed_row]
    beside = [n for n in usual if n in spans and table.number_of(spans[n]) == table.anchors[near]]

    def is_filled(name: str) -> bool:
        if table.columns[name].type != "text":
            return any(
                is_in_line(e, spans[name].sides) for e in table.free_values(printed_row, name)
            )
        return any(is_in_line(_whole(line), spans[name].sides) for line in lines)

    return sum(map(is_filled, beside)) / max(len(beside), 1)


def _between_rows_of_text(table: TableInPrint, usual: list[str]) -> list[Finding] | None:
    """With no amounts to go by, only print between two rows of one page counts."""
    used = {id(line) for spans in table.spans for span in spans.values() for line in span.lines}
    rows = list(table.anchors.items())
    for (near, start), (_, end) in pairwise(rows):
        for number in range(start + 1, end) if _page(table, start) == _page(table, end) else ():
            is_unused = not any(id(line) in used for line in table.printed.rows[number])
            if is_unused and _share_filled(table, usual, number, near) == 1:
                return table.printed.rows[number]
    return None


def _amount(table: TableInPrint, number: int, column: str) -> Decimal:
    value = table.rows[number][column].value
    return Decimal(str(value)) if isinstance(value, int | float) else Decimal(0)


def _meanings(table: TableInPrint, span: Span) -> set[Decimal]:
    amount = span.value
    return set(amount.meanings(table.printed.conventions) if isinstance(amount, Amount) else ())


def _has_a_mark(span: Span) -> bool:
    """Whether it is written as money is, and not as a count or a code."""
    return isinstance(span.value, Amount) and not span.value.figure.isdigit()


def _page(table: TableInPrint, printed_row: int) -> int:
    return table.printed.rows[printed_row][0].region.image


def _whole(line: Finding) -> Span:
    return Span(line.text, (line,), 0, len(line.text))
