"""The tables that a page's layout suggests, for a model that is too small to write one.

A row ends in an amount, and rows follow each other with their amounts in one column. A run of rows
ends where its sum equals the next amount in that column, or the answer to another field.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import dropwhile, permutations, takewhile
from typing import TypeGuard

from bdog_graph.base.field import Field
from bdog_graph.base.findings import Finding
from bdog_graph.base.values.agreement import gist_of
from bdog_graph.base.values.amounts import Amount
from bdog_graph.documents.layout import Span
from bdog_graph.documents.page_text import PageText
from bdog_graph.documents.table_on_page import is_in_line

_WORD = re.compile(r"[^\W\d_]{3,}|[^\W\d_]{2} [^\W\d_]")
_WIDEST_GAP = 6  # printed rows between two rows on one page
_MOST_STARTS = 60  # rows that are tried as a table's first, since a table begins early
_MOST_NUMBERS = 5  # of one row, among which its columns are chosen


@dataclass(frozen=True)
class PrintedRow:
    number: int  # of its printed row
    words: str
    values: list[Span]  # that stand apart from its words, besides its amount
    amount: Span
    size: Decimal


@dataclass(frozen=True)
class Run:
    rows: list[PrintedRow]
    is_added_up: bool  # its sum is printed under it
    is_an_answer: bool  # its sum is the answer to another field


def runs_in(document: PageText, answers: Collection[Decimal], other_questions: str) -> list[Run]:
    """The likeliest first. A row that another field asks about, such as a total, ends a run."""
    rows, runs, asked = list(_rows_in(document)), list[Run](), gist_of(other_questions)

    def is_another_field(row: PrintedRow) -> bool:
        words = gist_of(row.words)
        return 2 * len(words & asked) >= len(words) > 0

    # A table stands above its totals, unless those open the document.
    starts = dropwhile(lambda n: is_another_field(rows[n]), range(min(len(rows), _MOST_STARTS)))
    for start in takewhile(lambda n: not is_another_field(rows[n]), starts):
        run, total, last = list[PrintedRow](), Decimal(0), rows[start]
        for row in rows[start:]:
            is_a_new_page = row.amount.regions[0].image != last.amount.regions[0].image
            if row.number - last.number > _WIDEST_GAP and not is_a_new_page:
                break
            if not is_in_line(row.amount, last.amount.sides):
                continue
            last, is_the_sum = row, bool(run) and row.size == total
            if is_the_sum or (run and total in answers):
                runs.append(Run(list(run), is_the_sum, total in answers))
            is_alike = bool(run) and len(row.values) >= len(run[-1].values)
            if is_the_sum and (run[1:] or not is_alike or is_another_field(row)):
                continue  # it may be carried forward
            if is_another_field(row) or (row.size in answers and len(run) > 1):
                break
            run, total = [*run, row], total + row.size
        runs += [Run(run, False, total in answers)] if run else []
    return sorted(runs, key=_likelihood, reverse=True)


def cells_for(row: PrintedRow, columns: Mapping[str, Field], amount: str) -> list[dict[str, str]]:
    """The possible assignments of the row's text to the columns, the likeliest first."""
    texts = [name for name, field in columns.items() if field.type == "text"]
    days = [name for name, field in columns.items() if field.type == "date"]
    others = [name for name, field in columns.items() if field.type == "number" and name != amount]
    cells = {amount: row.amount.text} | dict(zip(texts, [row.words], strict=False))
    dates = (each.text for each in row.values if not isinstance(each.value, Amount))
    cells |= dict(zip(days, dates, strict=False))
    numbers = [each.text for each in row.values if isinstance(each.value, Amount)][-_MOST_NUMBERS:]
    numbers.sort(key=lambda each: not (each.isdigit() and len(each) < 4))  # a count comes first
    chosen = permutations(numbers, min(len(others), len(numbers)))
    return [cells | dict(zip(others, each, strict=False)) for each in chosen]


def _likelihood(run: Run) -> tuple[object, ...]:
    is_proved = run.is_added_up or run.is_an_answer
    is_proved_twice = run.is_added_up and run.is_an_answer
    is_even = len({len(each.values) for each in run.rows}) == 1
    length = len(run.rows)
    return is_proved, is_proved_twice, length > 1, is_even, length, -run.rows[0].number


def _rows_in(document: PageText) -> Iterator[PrintedRow]:
    """A row with no words of its own takes those of the printed row above it."""
    above, values_above = "", list[Span]()
    for number, lines in enumerate(document.rows):
        words, values = _words_and_values(lines, document)
        last = values[-1] if values else None
        # A code before a name is no amount.
        after = [e.text for e in lines[lines.index(last.lines[0]) + 1 :]] if last else []
        ends_it = last and not _WORD.search(" ".join([last.lines[0].text[last.end :], *after]))
        if not (last and ends_it and _is_money(last.value)):
            above, values_above = (words, values) if words else (above, values_above)
            continue
        if words or above:
            size = last.value.meanings(document.conventions)[0]
            own = values[:-1] if words else [*values_above, *values[:-1]]
            yield PrintedRow(number, words or above, own, last, size)
        above, values_above = "", []


def _is_money(value: object) -> TypeGuard[Amount]:
    if not isinstance(value, Amount) or value.is_a_measure:
        return False
    return 3 < len(value.figure) < 16 or value.figure == "0"


def _words_and_values(lines: Sequence[Finding], document: PageText) -> tuple[str, list[Span]]:
    """A row's words, and the values before and after them. A number among words is a word."""
    texts, values = [], []
    for line in lines:
        spans = [each for each in document.values.get(line, ()) if not each.doubt]
        bare = line.text
        for span in spans:
            bare = bare[: span.start] + " " * (span.end - span.start) + bare[span.end :]
        letters = [n for n, each in enumerate(bare) if each.isalpha()] if _WORD.search(bare) else []
        if not letters:
            values += spans
            continue
        before = [each for each in spans if each.end <= letters[0]][:1]
        prices = (each for each in spans if _is_money(each.value) and not each.value.unit)
        after = [each for each in prices if each.start > letters[-1]]
        values += [*before, *after]
        text = line.text[before[0].end if before else 0 : after[0].start if after else None]
        texts.append(re.sub(r"^\s*[xX\u00d7*]\s", "", text).strip(" :@"))
    return " ".join(texts), values
