"""The print that belongs to a label: what stands after it in its row, or else under it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bdog_graph.question.locales import currency_signs
from bdog_graph.tools.findings import Finding
from bdog_graph.tools.layout import is_close_under, right_of, under
from bdog_graph.tools.printed import Print
from bdog_graph.tools.spans import Span

_WORD = re.compile(r"[^\W\d_]{3,}")


def places_of_label(label: str, printed: Print) -> list[Span]:
    """If "Total" stands by itself somewhere, the "Total" of "Sub Total" is not meant."""
    spans = printed.where(label)
    alone = [each for each in spans if not any(_words_touching(each))]
    return alone or spans


def belonging_to(label: Span, printed: Print, *, is_a_value: bool) -> list[Span]:
    """Stretches of print. For a number or a date, they end where the next label begins."""
    line = label.lines[-1]
    row = [_rest_of(line, label.end), *map(_rest_of, right_of(line, printed.lines))]
    row = [each for each in row if re.search(r"\w", each.text)]
    below = under(line, printed.lines)
    if not is_a_value:
        # In a row of headings, what stands beside one is only the next heading.
        is_a_heading = not row or (row[0].lines[0] is not line and ":" not in line.text)
        first_below = [each for each in below[:1] if is_a_heading and is_close_under(line, each)]
        return row[:1] + list(map(_rest_of, first_below))
    beside = list(_up_to_the_next_label(row, line, printed))
    if any(_values_in(each, printed) for each in beside):
        return beside
    column = []
    for each in map(_rest_of, below):
        if _next_label(each, printed) is not None:
            break
        column.append(each)
    return column


def lies_in(span: Span, stretch: Span) -> bool:
    return span.lines[0] == stretch.lines[0] and stretch.start <= span.start < stretch.end


def _words_touching(label: Span) -> Iterator[re.Match[str] | None]:
    yield re.search(r"[^\W\d_]{2,}[ .-]?$", label.lines[0].text[: label.start])
    after = re.match(r"[ .-]?([^\W\d_]{2,})", label.lines[-1].text[label.end :])
    yield None if after and after[1] in currency_signs() else after


def _rest_of(line: Finding, start: int = 0) -> Span:
    return Span(line.text[start:], (line,), start, len(line.text))


def _up_to_the_next_label(row: list[Span], own: Finding, printed: Print) -> Iterator[Span]:
    for stretch in row:
        values, start = _values_in(stretch, printed), stretch.start
        if stretch.lines[0] is own:  # its words before the first value are the label's own
            start = values[0].start if values else stretch.end
        rest = _rest_of(stretch.lines[0], start)
        end = _next_label(rest, printed)
        yield (rest if end is None else Span(rest.text[: end - start], rest.lines, start, end))
        if end is not None:
            return


def _values_in(stretch: Span, printed: Print) -> list[Span]:
    return [each for each in printed.values.get(stretch.lines[0], ()) if lies_in(each, stretch)]


def _next_label(stretch: Span, printed: Print) -> int | None:
    """Where the first word begins that is no part of a value, no currency and no unit."""
    values = _values_in(stretch, printed)
    for word in _WORD.finditer(stretch.lines[0].text, stretch.start):
        is_a_unit = word[0][0].islower() and any(0 <= word.start() - e.end <= 1 for e in values)
        is_in_a_value = any(each.start <= word.start() < each.end for each in values)
        if not (is_a_unit or is_in_a_value or word[0] in currency_signs()):
            return word.start()
    return None
