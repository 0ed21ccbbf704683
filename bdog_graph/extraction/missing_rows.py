"""Looking for text in a table's area that none of its rows accounts for, and for a sum in it."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate, chain, pairwise

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount
from bdog_graph.documents.layout import Span, rest_of
from bdog_graph.documents.table_on_page import TableOnPage, is_in_line

# Printed rows before the first row and after the last: in which text that looks like a row is
# one, and in which it is if a sum says so.
_NEAR, _FAR = 4, 14
_MANY_COLUMNS = 4
_MOST_SUMS = 4  # rows, such as a net amount, a tax and a total, that may stand on a page alone


@dataclass(frozen=True)
class _Stray:
    """An amount in the table's column that is no cell."""

    printed_row: int
    page: int
    meanings: set[Decimal]
    sums_above: list[Decimal]  # running, of the rows above it, from 0
    is_inside: bool  # between two rows of one page, or cut off from its name by a page's end
    is_after: bool  # the last row
    is_near: bool
    has_their_shape: bool  # its printed row fills the same columns as theirs do
    is_full: bool  # and those have several numbers, which a sum seldom has


def unaccounted(table: TableOnPage, other_answers: Collection[Decimal]) -> list[Finding] | None:
    """The first printed row that the table seems to lack. A sum of the rows above it, as
    a page carries forward, is accounted for. So is the answer to another field."""
    placed = Counter(name for spans in table.spans for name in spans)
    usual = [name for name in table.columns if 2 * placed[name] >= len(table.rows)]
    usual = [name for name in usual if not table.is_outer(name)]
    if alike := next(_shaped_like_its_rows(table, usual), None):
        return alike
    numbers = [name for name in usual if table.columns[name].type == "number"]
    if not numbers:
        return _between_rows_of_text(table, usual)
    column = max(numbers, key=lambda name: max(e[name].sides for e in table.spans if name in e))
    sums = [Decimal(0), *accumulate(_amount(table, n, column) for n in range(len(table.rows)))]
    strays = list(_strays_in(table, column, usual, sums))
    totals = [e for e in strays if e.is_after and not e.is_full and sums[-1] in e.meanings]
    if len(table.rows) == 1 and sums[-1] not in other_answers:
        # A second thing that costs the same only looks like the sum.
        is_doubled = any(2 * sums[-1] in each.meanings for each in strays if each.is_after)
        totals = [] if is_doubled and totals and totals[0].has_their_shape else totals
    # A sum that is printed again on the next page may only have been carried forward.
    end = totals[0].printed_row if len({each.page for each in totals}) == 1 else None
    if end and sums[-1] in other_answers:  # what follows a subtotal is a tax, or the like
        strays = [each for each in strays if each.printed_row <= end]
    rows = chain(
        _by_a_sum([e for e in strays if e not in totals], sums[-1], bool(end), other_answers),
        _by_their_looks(strays, sums, end, other_answers),
    )
    return next((table.printed.rows[each.printed_row] for each in rows), None)


def sum_among_its_rows(table: TableOnPage) -> int | None:
    """A subtotal that was given as a row. It lacks a number that the rows just above it all have,
    and its own is the sum of two or more of them."""
    numbers = [name for name, each in table.columns.items() if each.type == "number"]
    for number, row in enumerate(table.rows):
        filled = [name for name in numbers if row[name].text]
        if len(filled) != 1 or not (amount := _amount(table, number, filled[0])):
            continue
        for lacking in (name for name in numbers if name not in filled):
            total = Decimal(0)
            for above in reversed(range(number)):
                if not table.rows[above][lacking].text:
                    break
                total += _amount(table, above, filled[0])
                if total == amount and number - above > 1:
                    return number
    return None


def _shaped_like_its_rows(table: TableOnPage, usual: list[str]) -> Iterator[list[Finding]]:
    """Unused printed rows, however far away, whose cells line up with those of the table's rows.

    A sum may fill a few columns too. So this takes a row of many, or a page with several rows.
    """
    layout, anchors = table.printed.layout, set(table.anchors.values())
    number = max(table.anchors, key=lambda each: len(table.spans[each]))
    own = [table.spans[number][name] for name in usual if name in table.spans[number]]
    own = [each for each in own if table.number_of(each) == table.anchors[number]]
    pages = set(map(layout.page_of, anchors))

    def is_like(span: Span, line: Finding) -> bool:
        theirs, reach = span.lines[0].level.box, span.lines[0].level.height
        is_aligned = any(abs(theirs[side] - line.level.box[side]) < reach for side in (0, 2))
        return is_aligned and _is_a_figure(line) == _is_a_figure(span.lines[0])

    if len({id(each.lines[0]) for each in own}) < 2 or not any(
        _is_a_figure(e.lines[0]) for e in own
    ):
        return
    for page in range(max(min(pages) - 1, 0), max(pages) + 2):
        unused = (layout.rows[e] for e in layout.rows_on(page) if e not in anchors)
        filled = [
            (row, [span for span in own if any(is_like(span, line) for line in row)])
            for row in unused
            if len(row) > 1 and all(map(table.is_unused, row))
        ]
        whole = [row for row, spans in filled if len(spans) == len(own)]
        yield from whole if page not in pages and len(whole) > _MOST_SUMS else ()
        for row, spans in filled:
            has_a_figure = any(_is_a_figure(each.lines[0]) for each in spans)
            # It may fill another column in place of one of theirs, as a credit among debits does.
            is_as_full = len(spans) >= len(own) - 1 and len(row) >= max(_MANY_COLUMNS, len(own))
            if has_a_figure and (is_as_full or len(spans) >= max(_MANY_COLUMNS, len(own) - 1)):
                yield row


def _is_a_figure(line: Finding) -> bool:
    return 2 * sum(map(str.isdecimal, line.text)) >= sum(map(str.isalnum, line.text)) > 0


def _by_their_looks(
    strays: list[_Stray], sums: list[Decimal], end: int | None, other_answers: Collection[Decimal]
) -> Iterator[_Stray]:
    """If the rows add up to a sum at the `end`, only one that costs nothing or is taken back can
    be missing."""
    amounts, has_ended_on = {later - earlier for earlier, later in pairwise(sums)}, None
    for each in strays:
        if not each.is_near or each.page == has_ended_on or (end and each.printed_row >= end):
            continue
        is_a_sum = any(each.sums_above[-1] - e in each.meanings for e in each.sums_above[:-1])
        if end:
            is_repeated = bool(each.sums_above) and not each.meanings.isdisjoint(amounts)
            is_a_row = each.is_full and (each.is_inside or 0 in each.meanings)
            is_a_row |= each.has_their_shape and is_repeated and (each.is_full or each.is_after)
        elif is_a_sum or not each.meanings.isdisjoint(other_answers):
            is_a_row = each.is_full
        else:
            is_a_row = each.is_inside or each.has_their_shape
        if is_a_row:
            yield each
        elif each.is_after and not is_a_sum:
            has_ended_on = each.page


def _by_a_sum(
    strays: list[_Stray], total: Decimal, is_added_up: bool, other_answers: Collection[Decimal]
) -> Iterator[_Stray]:
    """Amounts next to the table with which its rows would add up to one that is printed below.

    If they add up as they are, a tax and a total would seem to be that. Only full rows then count.
    """
    is_added_up |= total in other_answers
    below = {e: each.printed_row for each in strays if each.is_after for e in each.meanings}
    possible = [
        each
        for each in strays
        if each.is_full or not (is_added_up or each.meanings.intersection(other_answers))
    ]
    before = [each for each in reversed(possible) if not each.sums_above]
    for run in (before, [each for each in possible if each.is_after]):
        added = Decimal(0)
        for each in run:
            added += max(each.meanings)
            if added and below.get(total + added, 0) > each.printed_row:
                yield run[0]


def _strays_in(
    table: TableOnPage, column: str, usual: list[str], sums: list[Decimal]
) -> Iterator[_Stray]:
    """A table may also go on, or have begun, on a neighbouring page."""
    layout = table.printed.layout
    anchored, anchors = list(table.anchors), list(table.anchors.values())
    styles = {_has_a_mark(each[column]) for each in table.spans if column in each}
    first, last = layout.page_of(anchors[0]), layout.page_of(anchors[-1])
    for printed_row in range(len(table.printed.rows)):
        page = layout.page_of(printed_row)
        away = max(anchors[0] - printed_row, printed_row - anchors[-1])
        if away > _FAR and page not in (first - 1, last + 1):
            continue
        above = bisect(anchors, printed_row)  # how many anchored rows come before it
        near = anchored[max(above - 1, 0)]
        there = table.spans[near].get(column)
        course = there.sides if there else table.course_of(column, near)
        if printed_row == table.anchors[near] and not there:
            continue  # that is this row's own amount, which the answer gives wrongly
        pages = {layout.page_of(each) for each in anchors[max(above - 1, 0) : above + 1]}
        is_on_one_page = pages == {page}
        lines = table.printed.rows[printed_row]
        is_a_page_number = all(map(layout.is_furniture, lines))
        is_nameless = all(map(_is_a_figure, lines)) and not is_a_page_number
        is_inside = 0 < above < len(anchors) if is_on_one_page else above > 0 and is_nameless
        for span in (e for e in table.free_values(printed_row, column) if is_in_line(e, course)):
            shared, is_filled = _columns_filled(table, usual, printed_row, near)
            is_full = is_filled and sum(table.columns[e].type == "number" for e in shared) > 1
            is_like_theirs = _has_a_mark(span) in styles or span.text == "0"
            if is_like_theirs or _has_a_mark(span):
                yield _Stray(
                    printed_row,
                    page,
                    _meanings(table, span),
                    sums[: near + 2] if above else [],
                    is_inside=is_inside,
                    is_after=above == len(anchors),
                    is_near=is_like_theirs and (away <= _NEAR or (is_full and page not in pages)),
                    has_their_shape=is_filled,
                    is_full=is_full,
                )


def _columns_filled(
    table: TableOnPage, usual: list[str], printed_row: int, near: int
) -> tuple[list[str], bool]:
    """Those that a neighbouring row has in its own printed row, and whether this fills them."""
    spans, lines = table.spans[near], table.printed.rows[printed_row]
    beside = [n for n in usual if n in spans and table.number_of(spans[n]) == table.anchors[near]]

    def is_filled(name: str) -> bool:
        if table.columns[name].type != "text":
            return any(
                is_in_line(e, spans[name].sides) for e in table.free_values(printed_row, name)
            )
        return any(is_in_line(rest_of(line), spans[name].sides) for line in lines)

    return beside, bool(beside) and all(map(is_filled, beside))


def _between_rows_of_text(table: TableOnPage, usual: list[str]) -> list[Finding] | None:
    """With no amounts to go by, only text between two rows of one page counts."""
    used = {id(line) for spans in table.spans for span in spans.values() for line in span.lines}
    layout, rows = table.printed.layout, list(table.anchors.items())
    for (near, start), (_, end) in pairwise(rows):
        for number in range(start + 1, end) if layout.page_of(start) == layout.page_of(end) else ():
            is_unused = not any(id(line) in used for line in table.printed.rows[number])
            if is_unused and _columns_filled(table, usual, number, near)[1]:
                return table.printed.rows[number]
    return None


def _amount(table: TableOnPage, number: int, column: str) -> Decimal:
    value = table.rows[number][column].value
    return Decimal(str(value)) if isinstance(value, int | float) else Decimal(0)


def _meanings(table: TableOnPage, span: Span) -> set[Decimal]:
    amount = span.value
    return set(amount.meanings(table.printed.conventions) if isinstance(amount, Amount) else ())


def _has_a_mark(span: Span) -> bool:
    """Whether it is written as money is, and not as a count or a code."""
    return isinstance(span.value, Amount) and not span.value.figure.isdigit()
