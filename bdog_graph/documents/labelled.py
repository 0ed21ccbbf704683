"""Finding a label in the page text, and the text that belongs to it in its row or column."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product, takewhile

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.agreement import gist_of
from bdog_graph.base.values.amounts import amount_in
from bdog_graph.base.values.locales import currency_signs, in_plain_characters
from bdog_graph.documents.layout import (
    Option,
    Span,
    in_one_column,
    in_one_row,
    is_close_under,
    is_under,
    lies_in,
    rest_of,
)
from bdog_graph.documents.page_text import PageText
from bdog_graph.limits import MAX_PLACES

_WORD = re.compile(r"[^\W\d_]{3,}")
_MOST_BESIDE_A_HEADING = 3  # words, since OCR may join a neighbouring heading to it
_MOST_MENTIONS = 4
_MOST_TRIED = 50  # labels that match a question
_MOST_IN_LINE = 4  # lines in a mentioned label's row or column
_LONGEST_LABEL = 6  # words
_SHORTEST_CUT = 3  # letters


def places_of_label(label: str, document: PageText) -> list[Span]:
    """ "Total" never matches "Sub Total". It matches "Total due" only if it is nowhere else."""
    spans = [
        each
        for each in document.where(label)
        if not re.search(r"[^\W\d_]{2,}[ .-]?$", each.lines[0].text[: each.start])
        or ":" in each.lines[0].text[: each.start]  # the word before is an earlier label's value
    ]
    return list(filter(is_whole, spans)) or spans


def is_whole(label: Span) -> bool:
    """Whether no other word follows the label, except for a currency."""
    after = re.match(r"[ .-]?([^\W\d_]{2,})", label.lines[-1].text[label.end :])
    return after is None or after[1] in currency_signs()


def beside(label: Span, document: PageText, *, is_a_value: bool) -> list[Span]:
    """Stretches of text after it in its row, up to where the next label begins."""
    row = [e for e in _rest_of_row(label, document) if re.search(r"\w", e.text) or _is_nil(e)]
    if not row:
        return []
    if not is_a_value:
        next_label = re.search(r"[^\W\d_][\w.]*:(?!\S)", row[0].text)
        text = _up_to(row[0], next_label and row[0].start + next_label.start())
        is_a_label = row[0].start == 0 and row[0].text.endswith(":")
        return [text] if re.search(r"\w", text.text) and not is_a_label else []
    if not re.search(r"[^\W\d_]", label.text) and len(row[0].text) == len(label.text):
        return []  # one year of several that head the columns
    stretches = list(_up_to_the_next_label(row, label.lines[-1], document))
    return stretches if any(values_in(each, document) for each in stretches) else []


def in_the_column(label: Span, document: PageText, *, is_a_value: bool) -> list[Span]:
    """What stands under it or, if it is a caption, over it."""
    line = label.lines[-1]
    below = document.layout.under(line)
    if not is_a_value:
        return [rest_of(each) for each in below[:1] if is_close_under(line, each)]
    if value := _captioned_by(line, below, document):
        return [rest_of(value)]
    return list(takewhile(lambda each: _next_label(each, document) is None, map(rest_of, below)))


def crossing(first: str, second: str, document: PageText) -> list[Span]:
    """The page text in the row of one of these labels, and under the other."""
    cells = []
    for of_row, of_column in ((first, second), (second, first)):
        places = (_as_a_heading(each, document) for each in (of_row, of_column))
        for start, heading in product(*places):
            left, right = heading.sides
            cells += [
                cell
                for stretch in _rest_of_row(start, document)
                if is_under(stretch.lines[0], heading.lines[0]) and stretch.text.strip()
                for cell in values_in(stretch, document) or [stretch]
                if cell.sides[0] < right and left < cell.sides[1]
            ]
    return (
        list(dict.fromkeys(cells))
        or _under_all_of(first, second, document)
        or _under_all_of(second, first, document)
    )


def _under_all_of(of_row: str, of_column: str, document: PageText) -> list[Span]:
    """The values in that row whose headings, of several levels, have all the other's words."""
    wanted, cells = set(re.findall(r"\w+", of_column.casefold())), []
    for start in _as_a_heading(of_row, document):
        row = document.layout.row_number(start.lines[-1])
        values = (e for part in _rest_of_row(start, document) for e in values_in(part, document))
        for cell in values:
            headings = " ".join(e.text for e in document.layout.headings_over(cell.sides, row))
            if wanted and wanted <= set(re.findall(r"\w+", headings.casefold())):
                cells.append(cell)
    return cells


def options_by(label: Span, document: PageText) -> list[Option]:
    """Those after it in its row, or else those in the rows just under it."""
    layout, line = document.layout, label.lines[-1]
    row = layout.row_number(line)
    if own := [e for e in layout.options.get(row, ()) if e.span.sides[0] >= label.sides[1] - 0.01]:
        # A label after the first option belongs to the next question of that row.
        later = (e for e in layout.right_of(line) if e.text.endswith(":"))
        end = next((each.level.box[0] for each in later), 1)
        return [each for each in own if each.span.sides[0] < end]
    below = takewhile(layout.options.__contains__, range(row + 1, len(layout.rows)))
    return [option for each in below for option in layout.options[each]]


def _as_a_heading(label: str, document: PageText) -> Iterator[Span]:
    """The label's places, except in a title or a footnote, where it heads no row or column."""
    for each in places_of_label(label, document)[:MAX_PLACES]:
        rest = each.lines[0].text[: each.start] + each.lines[-1].text[each.end :]
        if len(_WORD.findall(rest)) <= _MOST_BESIDE_A_HEADING:
            yield each


def heading_over(span: Span, label: str, document: PageText) -> str:
    """The heading of the span's column, taken from the row of headings that has that label."""
    (left, right), above = span.sides, document.layout.over(span.lines[0])
    rows = (each.lines[0] for each in _as_a_heading(label, document))
    headings = (line for own in rows for line in above if in_one_row(own, line))
    return next((e.text for e in headings if e.level.box[0] < right and left < e.level.box[2]), "")


def is_loosely_by(span: Span, label: Span, document: PageText) -> bool:
    """Whether the span may belong to the label, although the layout does not prove it.

    That goes for a count that begins the label's row, the row's only value, and text further down.
    """
    line, own = span.lines[0], label.lines[-1]
    if span.value is None:
        is_aligned = abs(line.level.box[0] - own.level.box[0]) < line.level.height
        return is_aligned and is_under(line, own)
    row = _row_of(own, document)
    values = [value for each in row for value in document.values.get(each, ())]
    begins_the_row = row[:1] == [line] and span.start == 0
    is_a_count = begins_the_row and len(span.text) <= 3 and span.text.isdigit()
    is_alone = line in row and len(values) == 1 and own.level.box[0] < line.level.box[0]
    return is_a_count or (is_alone and len(row) <= 3 and ":" not in words_before(span, document))


def on_top_of(label: Span, document: PageText) -> list[Span]:
    """The values of the nearest text straight above it, however far away that is."""
    (left, right), above = label.sides, document.layout.over(label.lines[0])
    values = _bare_values(above[0], document) if above else []
    return [each for each in values if left < sum(each.sides) / 2 < right]


def words_before(span: Span, document: PageText) -> str:
    """The nearest words to its left in its row, which are likely to be its own label."""
    line = span.lines[0]
    texts = [e.text for e in _row_of(line, document) if e.level.centre[0] < line.level.box[0]]
    for text in reversed([*texts, line.text[: span.start]]):
        if any(word not in currency_signs() for word in _WORD.findall(text)):
            return text.strip()
    return ""


def _bare_values(line: Finding, document: PageText) -> list[Span]:
    """The line's values, or none if it has a label too."""
    values = document.values.get(line, [])
    return values if values and _next_label(rest_of(line), document) is None else []


def _captioned_by(line: Finding, below: list[Finding], document: PageText) -> Finding | None:
    """The value above a label, if the label is its caption.

    Where labels and values alternate, a label belongs to the nearer value. If both are about as
    near, labels are captions if the stack begins with a value.
    """
    stack = [line, *document.layout.over(line)]
    if len(stack) < 2 or not (_bare_values(stack[1], document) and is_close_under(stack[1], line)):
        return None
    up = line.level.box[1] - stack[1].level.box[3]
    has_a_value_below = below and _bare_values(below[0], document)
    down = below[0].level.box[1] - line.level.box[3] if has_a_value_below else 1
    if not 0.7 * down < up < down / 0.7:
        return stack[1] if up < down else None
    turns = takewhile(lambda e: bool(_bare_values(e[1], document)) == e[0] % 2, enumerate(stack))
    return stack[1] if len(list(turns)) % 2 == 0 else None


def _is_nil(stretch: Span) -> bool:
    """Whether it is a lone dash, which stands for an empty cell."""
    return stretch.start == 0 and in_plain_characters(stretch.text) == "-"


def _up_to(stretch: Span, end: int | None) -> Span:
    if end is None:
        return stretch
    return Span(stretch.text[: end - stretch.start], stretch.lines, stretch.start, end)


def _row_of(line: Finding, document: PageText) -> list[Finding]:
    return sorted(
        (e for e in document.layout.lines_on(line.region.image) if in_one_row(e, line)),
        key=lambda e: e.level.box[0],
    )


def _rest_of_row(label: Span, document: PageText) -> list[Span]:
    line = label.lines[-1]
    return [rest_of(line, label.end), *map(rest_of, document.layout.right_of(line))]


def _up_to_the_next_label(row: list[Span], own: Finding, document: PageText) -> Iterator[Span]:
    for stretch in row:
        values, start = values_in(stretch, document), stretch.start
        if stretch.lines[0] is own:  # its words before the first value are the label's own
            start = values[0].start if values else stretch.end
        rest = rest_of(stretch.lines[0], start)
        end = _next_label(rest, document)
        if _is_nil(part := _up_to(rest, end)):
            return
        yield part
        if end is not None:
            return


def values_in(stretch: Span, document: PageText) -> list[Span]:
    return [each for each in document.values.get(stretch.lines[0], ()) if lies_in(each, stretch)]


def _next_label(stretch: Span, document: PageText) -> int | None:
    """Where the first word begins that is no part of a value, no currency and no unit."""
    values = values_in(stretch, document)
    for word in _WORD.finditer(stretch.lines[0].text, stretch.start):
        is_a_unit = word[0][0].islower() and any(0 <= word.start() - e.end <= 1 for e in values)
        is_in_a_value = any(each.start <= word.start() < each.end for each in values)
        before, after = word.string[: word.start()], word.string[word.end() :]
        is_an_aside = before.count("(") > before.count(")") and ")" in after  # "(incl. 19% VAT)"
        is_counted = not after.strip() and re.fullmatch(r"\d{1,3} ", before)  # "3 Items"
        is_a_currency = word[0] in currency_signs()
        if not (is_a_unit or is_in_a_value or is_an_aside or is_counted or is_a_currency):
            return word.start()
    return None


@dataclass(frozen=True)
class Mention:
    label: Finding
    in_line: list[Finding]  # the rest of its row or, failing that, of its column


def mentions(question: str, document: PageText) -> list[Mention]:
    """The labels of which the question has at least half the words, the best matches first."""
    asked = gist_of(question)
    scored = []
    for line in document.lines:
        words = gist_of(line.text)
        shared = {word for word in words if _is_among(word, asked)}
        if shared and len(words) <= _LONGEST_LABEL and 2 * len(shared) >= len(words):
            scored.append((len(shared) / len(words), len(shared), line))
    scored.sort(key=lambda each: (-each[0], -each[1]))
    found = (Mention(line, _in_line(line, document)) for *_, line in scored[:_MOST_TRIED])
    return list(islice((each for each in found if each.in_line), _MOST_MENTIONS))


def _is_among(word: str, asked: frozenset[str]) -> bool:
    """Labels are often cut short, as "Sep" is."""
    is_cut = word.isalpha() and len(word) >= _SHORTEST_CUT
    return word in asked or (is_cut and any(each.startswith(word) for each in asked))


def _in_line(label: Finding, document: PageText) -> list[Finding]:
    others = [line for line in document.lines if line is not label]
    row = [line for line in others if in_one_row(label, line)]
    column = [line for line in others if in_one_column(label, line)]
    # Labels stand side by side along an axis or a table's head, and one under another in a list.
    # What a label names lies in the direction with fewer lines or, failing that, with a number.
    lists = [some for some in (row, column) if 0 < len(some) <= _MOST_IN_LINE]
    return min(lists, key=lambda some: (len(some), not has_an_amount(some)), default=[])


def has_an_amount(lines: Sequence[Finding]) -> bool:
    return any(amount_in(line.text) is not None for line in lines)
