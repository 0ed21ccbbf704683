"""What is learned for one field, or for one column of a table, and what that picks in a file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from bdog_graph.precedents.candidates import MOST_LINES, Pages, Sort, is_a_code
from bdog_graph.precedents.choices import Array, Choices, choices_in, value_in
from bdog_graph.precedents.ranker import Contest, Example, fitted_weights, scores
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.tools.spans import Span

MISREAD = 85  # print that is this like a text, of 100, is taken for that text with a slip in it
_WITHOUT_ITS_VALUE = 0.2  # the weight of a file as it would be if it lacked the field
_FAINTEST = 0.005  # odds against none, below which a candidate is not worth showing
_LEAST_LACKING = 2  # files
_NOTHING = np.array([], int)


@dataclass(frozen=True)
class Pick:
    span: Span | None  # None if it picks none of the candidates
    value: object
    probability: float
    likeness: int = 0  # to the most similar of the values that were decided, of 100


class Column(BaseModel):
    sort: Sort
    texts: list[str]  # that were decided. They make a candidate likelier, and are never an answer
    weights: dict[str, float]
    may_lack: bool  # whether people have found it missing often enough for that to be an answer

    def picks(self, choices: Choices, *, by_row: bool) -> list[Pick]:
        """One for the whole file, or one for each row of print that has a candidate."""
        likeness = choices.likeness_to(self.texts).max(axis=1, initial=0)
        odds = np.exp(np.minimum(scores(self.weights, choices, likeness), 60))
        contests = _by_row(choices) if by_row else [np.arange(len(odds))]
        return [self._pick(choices, among, odds, likeness) for among in contests]

    def _pick(self, choices: Choices, among: Array, odds: Array, likeness: Array) -> Pick:
        by_value = defaultdict[object, float](float)
        for each in among:
            by_value[choices.values[each]] += odds[each]
        total, value = (
            1 + sum(by_value.values()),
            max(by_value, key=by_value.__getitem__, default=None),
        )
        if value is None or by_value[value] < (1 if self.may_lack else _FAINTEST):
            return Pick(None, None, float(1 / total))
        best = max((e for e in among if choices.values[e] == value), key=odds.__getitem__)
        return Pick(choices.spans[best], value, float(by_value[value] / total), int(likeness[best]))


def _by_row(choices: Choices) -> list[Array]:
    return [np.flatnonzero(choices.rows == row) for row in np.unique(choices.rows)]


@dataclass(frozen=True)
class Decided:
    """A file, and what people decided for a column: each cell, with its row of print if known."""

    pages: Pages
    cells: list[tuple[FieldAnswer, int | None]]


class Teacher:
    """It finds each file's candidates once, and can then fit a column to any of the files."""

    def __init__(self, field: Field, files: Sequence[Decided], *, by_row: bool) -> None:
        self._sort = _sort_of(field, files)
        self.choices = [choices_in(each.pages, self._sort, field) for each in files]
        values = [[value_in(cell) for cell, _ in each.cells] for each in files]
        self._texts = [[e for e in some if isinstance(e, str)] for some in values]
        self._text_of = np.array([n for n, some in enumerate(self._texts) for _ in some], int)
        every = [text for some in self._texts for text in some]
        self._likeness = [each.likeness_to(every) for each in self.choices]
        self._lacks = [by_row or each.cells[0][0].text is None for each in files]
        make = _contests_by_row if by_row else _contests
        self._contests = [make(*pair) for pair in zip(self.choices, files, strict=True)]

    def fitted(self, files: Collection[int]) -> Column:
        examples = [
            Example(self.choices[n], self._like_the_others(n, files), self._contests[n])
            for n in files
            if self._contests[n]
        ]
        texts = list(dict.fromkeys(text for n in files for text in self._texts[n]))
        may_lack = sum(self._lacks[n] for n in files) >= _LEAST_LACKING
        return Column(
            sort=self._sort, texts=texts, weights=fitted_weights(examples), may_lack=may_lack
        )

    def _like_the_others(self, number: int, files: Collection[int]) -> Array:
        """A new file's own value is not known, so a decided one's must not count either."""
        others = np.isin(self._text_of, [each for each in files if each != number])
        found: Array = self._likeness[number][:, others].max(axis=1, initial=0)
        return found


def _sort_of(field: Field, files: Sequence[Decided]) -> Sort:
    texts = [(each.pages, cell.text) for each in files for cell, _ in each.cells if cell.text]
    if field.type != "text":
        return Sort(field.type)
    # A text that is not found whole may run over lines, with a slip in one of them.
    lines = (
        min((len(e.lines) for e in pages.printed.where(text)), default=1 + len(text) // 60)
        for pages, text in texts
    )
    most = max(lines, default=1)
    has_words = not all(is_a_code(text) for _, text in texts)
    return Sort(
        "text",
        has_words,
        has_codes=any(is_a_code(text) for _, text in texts),
        most_lines=min(most + (most > 2) + has_words, MOST_LINES),
    )


def _printing(choices: Choices, among: Array, cell: FieldAnswer) -> Array:
    value = value_in(cell)
    right = np.array([each for each in among if choices.values[each] == value], int)
    if len(right) or not isinstance(value, str) or not len(among):
        return right
    likeness = choices.likeness_to([value])[among, 0]
    nearest: Array = among[likeness == max(likeness.max(), MISREAD)]
    return nearest


def _contests(choices: Choices, file: Decided) -> list[Contest]:
    """A value that is not in the print teaches nothing."""
    among, (cell, _) = np.arange(len(choices.spans)), file.cells[0]
    if cell.text is None:
        return [Contest(among, _NOTHING)]
    if not len(right := _printing(choices, among, cell)):
        return []
    rest = among[~np.isin(choices.rows, choices.rows[right])]
    return [Contest(among, right), Contest(rest, _NOTHING, _WITHOUT_ITS_VALUE)]


def _contests_by_row(choices: Choices, file: Decided) -> list[Contest]:
    cells = {row: cell for cell, row in file.cells if cell.text}
    contests = []
    for among in _by_row(choices):
        cell = cells.get(int(choices.rows[among[0]]))
        right = _printing(choices, among, cell) if cell else _NOTHING
        # If a cell was not found, any other row of print may be the one that holds it.
        if len(right) or not (cell or None in cells):
            contests.append(Contest(among, right))
    return contests
