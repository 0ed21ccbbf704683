"""One file's candidates for one field, as the numbers that a ranker works on."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process
from scipy import sparse

from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.base.values.plain import letters_and_digits
from bdog_graph.documents.layout import Span
from bdog_graph.extraction.precedents.candidates import Pages, Sort, candidates_in
from bdog_graph.extraction.precedents.traits import traits_of

Array = NDArray[Any]


@dataclass(frozen=True)
class Choices:
    pages: Pages
    spans: list[Span]
    values: list[object]  # equal for spans that give the same answer
    rows: Array  # of the page text, in which each begins
    traits: list[str]
    groups: sparse.csr_array  # a row for each span, with a 1 for each of its groups
    members: sparse.csr_array  # a row for each group, with a 1 for each of its traits

    def likeness_to(self, texts: Sequence[str]) -> Array:
        """From 0 to 100, with a row for each span and a column for each of those values."""
        own = [each if isinstance(each, str) else "" for each in self.values]
        return process.cdist(own, texts, scorer=fuzz.ratio, dtype=np.uint8)


def choices_in(pages: Pages, sort: Sort, field: Field) -> Choices:
    meant = ((span, _value_of(span, pages, field)) for span in candidates_in(pages, sort))
    pairs = [(span, value) for span, value in meant if value not in (None, "")]
    spans, values = [span for span, _ in pairs], [value for _, value in pairs]
    groups, traits = dict[tuple[str, ...], int](), dict[str, int]()
    of_spans = [
        [groups.setdefault(g, len(groups)) for g in e] for e in traits_of(pages, spans, values)
    ]
    of_groups = [[traits.setdefault(t, len(traits)) for t in dict.fromkeys(e)] for e in groups]
    rows = np.array([pages.row_of[id(span.lines[0])] for span in spans], int)
    return Choices(
        pages,
        spans,
        values,
        rows,
        list(traits),
        _ones(of_spans, len(groups)),
        _ones(of_groups, len(traits)),
    )


def value_in(answer: FieldAnswer) -> object:
    """What is compared with a candidate's value."""
    if answer.text and answer.type == "text":
        return _bare(answer.text)
    return Decimal(str(answer.value)) if type(answer.value) in (int, float) else answer.value


def _bare(text: str) -> str:
    """Spaces, capitals and marks are read too poorly to count, except in a number."""
    is_a_number = re.fullmatch(r"\W*\d[\d.,]*", text)
    return re.sub(r"[^\d.,-]", "", text) if is_a_number else letters_and_digits(text)


def _value_of(span: Span, pages: Pages, field: Field) -> object:
    if span.value is None:
        return _bare(span.text)
    return next(iter(pages.printed.meanings(span.value, field)), None)


def _ones(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    ends = np.cumsum([0, *map(len, rows)])
    columns = np.fromiter((each for row in rows for each in row), np.int32, ends[-1])
    return sparse.csr_array((np.ones(ends[-1], np.float32), columns, ends), (len(rows), width))
