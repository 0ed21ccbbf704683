"""The page text that belongs to a label: what stands after it in its row, or else in its column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product, takewhile

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.conventions import in_plain_characters
from bdog_graph.base.values.locales import currency_signs
from bdog_graph.documents.layout import Span, in_one_row, is_close_under, over, right_of, under
from bdog_graph.documents.page_text import PageText
from bdog_graph.limits import MAX_PLACES

_WORD = re.compile(r"[^\W\d_]{3,}")
_BESIDE_A_HEADING = 3  # words, as of a neighbouring heading that the reader has joined to it


def places_of_label(label: str, printed: PageText) -> list[Span]:
    """The "Total" of "Sub Total" is never meant. That of "Total due" is, if no other is printed."""
    spans = [
        each
        for each in printed.where(label)
        if not re.search(r"[^\W\d_]{2,}[ .-]?$", each.lines[0].text[: each.start])
        or ":" in each.lines[0].text[: each.start]  # the word before is an earlier label's value
    ]
    return list(filter(is_whole, spans)) or spans


def is_whole(label: Span) -> bool:
    after = re.match(r"[ .-]?([^\W\d_]{2,})", label.lines[-1].text[label.end :])
    return after is None or after[1] in currency_signs()


def beside(label: Span, printed: PageText, *, is_a_value: bool) -> list[Span]:
    """Stretches of text after it in its row, up to where the next label begins."""
    line = label.lines[-1]
    row = [_rest_of(line, label.end), *map(_rest_of, right_of(line, printed.lines))]
    row = [each for each in row if re.search(r"\w", each.text) or _is_nil(each)]
    if not is_a_value:
        ends = [re.search(r"[^\W\d_][\w.]*:(?!\S)", each.text) for each in row[:1]]
        texts = [
            _up_to(e, end and e.start + end.start()) for e, end in zip(row, ends, strict=False)
        ]
        return [each for each in texts if re.search(r"\w", each.text) and not _is_a_label(row[0])]
    if not re.search(r"[^\W\d_]", label.text) and row and len(row[0].text) == len(label.text):
        return []  # one year of several that head the columns
    stretches = list(takewhile(lambda e: not _is_nil(e), _up_to_the_next_label(row, line, printed)))
    return stretches if any(values_in(each, printed) for each in stretches) else []


def in_the_column(label: Span, printed: PageText, *, is_a_value: bool) -> list[Span]:
    """What stands under it or, if it is a caption, over it."""
    line = label.lines[-1]
    below = under(line, printed.lines)
    if not is_a_value:
        return [_rest_of(each) for each in below[:1] if is_close_under(line, each)]
    if value := _captioned_by(line, below, printed):
        return [_rest_of(value)]
    return list(takewhile(lambda each: _next_label(each, printed) is None, map(_rest_of, below)))


def crossing(first: str, second: str, printed: PageText) -> list[Span]:
    """The page text in the row of one of these labels, and under the other."""
    cells = []
    for of_row, of_column in ((first, second), (second, first)):
        places = (_as_a_heading(each, printed) for each in (of_row, of_column))
        for start, heading in product(*places):
            line, (left, right) = start.lines[-1], heading.sides
            row = [_rest_of(line, start.end), *map(_rest_of, right_of(line, printed.lines))]
            cells += [
                cell
                for stretch in row
                if under(heading.lines[0], stretch.lines) and stretch.text.strip()
                for cell in values_in(stretch, printed) or [stretch]
                if cell.sides[0] < right and left < cell.sides[1]
            ]
    return list(dict.fromkeys(cells))


def _as_a_heading(label: str, printed: PageText) -> list[Span]:
    """The same words in a title or a footnote head no row and no column."""
    places = places_of_label(label, printed)[:MAX_PLACES]
    rests = (e.lines[0].text[: e.start] + e.lines[-1].text[e.end :] for e in places)
    return [
        e
        for e, rest in zip(places, rests, strict=True)
        if len(_WORD.findall(rest)) <= _BESIDE_A_HEADING
    ]


def heading_over(span: Span, label: str, printed: PageText) -> str:
    """What stands over it in the row of headings that has that label."""
    (left, right), above = span.sides, over(span.lines[0], printed.lines)
    rows = (each.lines[0] for each in _as_a_heading(label, printed))
    headings = (line for own in rows for line in above if in_one_row(own, line))
    return next((e.text for e in headings if e.level.box[0] < right and left < e.level.box[2]), "")


def is_loosely_by(span: Span, label: Span, printed: PageText) -> bool:
    """Whether it may belong to the label, although the page text does not show that it does.

    So may a count that begins the label's row, the row's only value, and a text further down.
    """
    line, own = span.lines[0], label.lines[-1]
    if span.value is None:
        return (
            bool(under(own, [line]))
            and abs(line.level.box[0] - own.level.box[0]) < line.level.height
        )
    row = sorted((e for e in printed.lines if in_one_row(e, own)), key=lambda e: e.level.box[0])
    values = [value for each in row for value in printed.values.get(each, ())]
    is_a_count = (
        row[:1] == [line] and span.start == 0 and len(span.text) <= 3 and span.text.isdigit()
    )
    is_alone = line in row and len(values) == 1 and own.level.box[0] < line.level.box[0]
    return is_a_count or (is_alone and len(row) <= 3 and ":" not in words_before(span, printed))


def on_top_of(label: Span, printed: PageText) -> list[Span]:
    """The values of the nearest text straight above it, however far away that is."""
    left, right = label.sides
    for line in over(label.lines[0], printed.lines)[:1]:
        values = (
            [] if _next_label(_rest_of(line), printed) is not None else printed.values.get(line, [])
        )
        return [each for each in values if left < sum(each.sides) / 2 < right]
    return []


def words_before(span: Span, printed: PageText) -> str:
    """The nearest words to its left in its row, which are likely to be its own label."""
    line = span.lines[0]
    row = (
        e for e in printed.lines if e.level.centre[0] < line.level.box[0] and in_one_row(e, line)
    )
    texts = [e.text for e in sorted(row, key=lambda each: each.level.box[0])]
    for text in reversed([*texts, line.text[: span.start]]):
        if any(word not in currency_signs() for word in _WORD.findall(text)):
            return text.strip()
    return ""


def _captioned_by(line: Finding, below: list[Finding], printed: PageText) -> Finding | None:
    """In a stack of labels and values, a label takes the nearer value, or does as the first."""

    def is_a_value(each: Finding) -> bool:
        return bool(printed.values.get(each)) and _next_label(_rest_of(each), printed) is None

    stack = [line, *over(line, printed.lines)]
    if len(stack) < 2 or not (is_a_value(stack[1]) and is_close_under(stack[1], line)):
        return None
    up = line.level.box[1] - stack[1].level.box[3]
    down = below[0].level.box[1] - line.level.box[3] if below and is_a_value(below[0]) else 1
    if not 0.7 * down < up < down / 0.7:
        return stack[1] if up < down else None
    turns = takewhile(lambda pair: is_a_value(pair[1]) == pair[0] % 2, enumerate(stack))
    return stack[1] if len(list(turns)) % 2 == 0 else None


def _is_nil(stretch: Span) -> bool:
    return stretch.start == 0 and in_plain_characters(stretch.text) == "-"


def _is_a_label(stretch: Span) -> bool:
    return stretch.start == 0 and stretch.text.endswith(":")


def _up_to(stretch: Span, end: int | None) -> Span:
    if end is None:
        return stretch
    return Span(stretch.text[: end - stretch.start], stretch.lines, stretch.start, end)


def lies_in(span: Span, stretch: Span) -> bool:
    return span.lines[0] == stretch.lines[0] and stretch.start <= span.start < stretch.end


def _rest_of(line: Finding, start: int = 0) -> Span:
    return Span(line.text[start:], (line,), start, len(line.text))


def _up_to_the_next_label(row: list[Span], own: Finding, printed: PageText) -> Iterator[Span]:
    for stretch in row:
        values, start = values_in(stretch, printed), stretch.start
        if stretch.lines[0] is own:  # its words before the first value are the label's own
            start = values[0].start if values else stretch.end
        rest = _rest_of(stretch.lines[0], start)
        end = _next_label(rest, printed)
        yield _up_to(rest, end)
        if end is not None:
            return


def values_in(stretch: Span, printed: PageText) -> list[Span]:
    return [each for each in printed.values.get(stretch.lines[0], ()) if lies_in(each, stretch)]


def _next_label(stretch: Span, printed: PageText) -> int | None:
    """Where the first word begins that is no part of a value, no currency and no unit."""
    values = values_in(stretch, printed)
    for word in _WORD.finditer(stretch.lines[0].text, stretch.start):
        is_a_unit = word[0][0].islower() and any(0 <= word.start() - e.end <= 1 for e in values)
        is_in_a_value = any(each.start <= word.start() < each.end for each in values)
        before, after = word.string[: word.start()], word.string[word.end() :]
        is_an_aside = before.count("(") > before.count(")") and ")" in after  # "(incl. 19% VAT)"
        is_counted = not after.strip() and re.fullmatch(r"\d{1,3} ", before)  # "3 Items"
        if not (
            is_a_unit or is_in_a_value or is_an_aside or is_counted or word[0] in currency_signs()
        ):
            return word.start()
    return None
