"""The stretches of a file's text that could be a field's value."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount
from bdog_graph.base.values.dates import PrintedDate
from bdog_graph.documents.layout import Span, is_close_under
from bdog_graph.documents.page_text import PageText

MOST_LINES = 6  # of one value
_LONGEST_LABEL = 3  # words that may stand before a value, with no mark between
_MOST_CUTS = 6  # of one line, at punctuation
_BREAK = re.compile(r"\s*(?:[:#|;()\[\]]+|\s[-/]\s|,\s)\s*")
_CODE = re.compile(r"[^\s:#|;()\[\],]*\d[^\s:#|;()\[\],]*(?<!\.)")
_SPACED = re.compile(r"(?=\S*\d)[A-Z\d/-]+( [A-Z\d/-]{1,5})+")
_LINK = re.compile(r" (?:of the|of|and|&) ")
_NAME = re.compile(rf"\b[A-Z][\w'-]*(?:(?:{_LINK.pattern}| )[A-Z][\w'-]*)*")
_FEWEST_SMALL_WORDS = 2  # in a line that is part of a sentence
_DIGITS = re.compile(r"\d{3,}")


@dataclass(frozen=True)
class Sort:
    """What kind of text a field's decided values were. Only text of that kind is a candidate."""

    type: str
    has_words: bool = False
    has_codes: bool = False
    most_lines: int = 1


def is_a_code(text: str) -> bool:
    return " " not in text and any(map(str.isdecimal, text))


def candidates_in(pages: PageText, sort: Sort) -> list[Span]:
    if sort.type in ("number", "date"):
        wanted = Amount if sort.type == "number" else PrintedDate
        spans = (span for spans in pages.values.values() for span in spans)
        return [span for span in spans if isinstance(span.value, wanted)]
    found = {
        (tuple(map(id, span.lines)), span.start, span.end): span
        for line in pages.lines
        for span in (*_spans_within(line), *_spans_beginning_at(line, pages, sort.most_lines))
        if (sort.has_codes if is_a_code(span.text) else sort.has_words and _has_a_word(span.text))
        or (sort.has_codes and _is_a_spaced_code(span))
    }
    return list(found.values())


def _is_a_spaced_code(span: Span) -> bool:
    """A code in groups, such as an IBAN. It must fill the rest of its line."""
    before, after = span.lines[0].text[: span.start], span.lines[0].text[span.end :]
    is_whole = len(span.lines) == 1 and not after and not re.search(r"\d", before)
    return is_whole and _SPACED.fullmatch(span.text) is not None


def _has_a_word(text: str) -> bool:
    return re.search(r"[^\W\d_]{2}", text) is not None


def _spans_within(line: Finding) -> Iterator[Span]:
    text, breaks = line.text, list(_BREAK.finditer(line.text))[:_MOST_CUTS]
    gaps = [(0, 0), *(each.span() for each in breaks), (len(text), len(text))]
    stretches = [(first[1], last[0]) for first, last in combinations(gaps, 2)]
    words = list(re.finditer(r"\s+", text))
    stretches += [(each.end(), len(text)) for each in words[:_LONGEST_LABEL]]
    stretches += [(0, each.start()) for each in words[-1:]]
    stretches += [e.span() for pattern in (_CODE, _DIGITS) for e in pattern.finditer(text)]
    stretches += _names_in(text)
    for start, cut in stretches:
        end = cut + (text[cut : cut + 1] == ")" and "(" in text[start:cut])
        own = text[start:end]
        if own and (own == text or own.count("(") == own.count(")")):
            yield Span(own, (line,), start, end)


def _names_in(sentence: str) -> Iterator[tuple[int, int]]:
    """Each run of capitalised words, and its parts, as "New York" is of "State of New York"."""
    if len(re.findall(r"\b[a-z]{2,}\b", sentence)) < _FEWEST_SMALL_WORDS:
        return
    for run in _NAME.finditer(sentence):
        links = list(_LINK.finditer(sentence, *run.span()))[:_MOST_CUTS]
        starts, ends = (
            [run.start(), *(e.end() for e in links)],
            [*(e.start() for e in links), run.end()],
        )
        yield from ((start, end) for start in starts for end in ends if start < end)


def _spans_beginning_at(line: Finding, pages: PageText, most: int) -> Iterator[Span]:
    """Values of several lines that begin there: down its column, or in whole rows."""
    own = pages.layout.row_number(line)
    column = [line]
    while len(column) < most and (below := pages.layout.nearest(column[-1], 1)):
        if not is_close_under(column[-1], below):
            break
        column.append(below)
    runs = [column[:count] for count in range(2, len(column) + 1)]
    if most > 1 and pages.rows[own][0] is line:
        rows = [e for e in pages.rows[own : own + most] if e[0].region.image == line.region.image]
        runs += [[e for row in rows[: n + 1] for e in row] for n in range(len(rows))]
    label = re.match(r"[^:]{1,30}:\s*(?=\S)", line.text)
    for run in (each for each in runs if 1 < len(each) <= most + 2):
        yield from (_joined(run, start) for start in {0, label.end() if label else 0})


def _joined(lines: Sequence[Finding], start: int) -> Span:
    text = " ".join(each.text for each in lines)[start:]
    return Span(text, tuple(lines), start, len(lines[-1].text))
