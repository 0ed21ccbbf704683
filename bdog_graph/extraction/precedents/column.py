"""What is learned for one field, or for one column of a table, and what that picks in a file."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.base.values.agreement import MISREAD
from bdog_graph.documents.layout import Span
from bdog_graph.documents.page_text import PageText
from bdog_graph.extraction.precedents.candidates import MOST_LINES, Sort, is_a_code
from bdog_graph.extraction.precedents.familiarity import Familiar, heading_of
from bdog_graph.extraction.precedents.ranker import (
    Array,
    Candidates,
    Contest,
    Example,
    fitted_weights,
    scores,
    value_in,
)

_WITHOUT_ITS_VALUE = 0.2  # the weight of a file with its value's row removed, as a negative example
_FAINTEST = 0.005  # odds against none, below which a candidate is not worth showing
_LEAST_OF_EACH = 2  # files that lack a value, and files that show one
_NOTHING = np.array([], int)
# What people decided for one column of a file: each cell, with its printed row if that is known.
Cells = list[tuple[FieldAnswer, int | None]]


@dataclass(frozen=True)
class Pick:
    span: Span | None  # None if it picks none of the candidates
    value: object
    probability: float
    likeness: int = 0  # to the most similar of the values that were decided, of 100
    is_familiar: bool = True  # see `Familiar.knows`

    @property
    def is_remembered(self) -> bool:
        """Whether it equals a decided value with digits. A name is printed in too many places."""
        return self.likeness == 100 and any(map(str.isdecimal, str(self.value)))


class Column(BaseModel):
    sort: Sort
    texts: list[str]  # the decided values. They make a similar candidate likelier
    weights: dict[str, float]
    may_lack: bool  # whether people have found it missing often enough for that to be an answer
    familiar: Familiar

    def picks(self, candidates: Candidates, *, by_row: bool) -> list[Pick]:
        """One for the whole file, or one for each printed row that has a candidate."""
        likeness = candidates.likeness_to(self.texts).max(axis=1, initial=0)
        odds = np.exp(np.minimum(scores(self.weights, candidates, likeness), 60))
        if by_row:
            picks = [self._pick(candidates, e, odds, likeness) for e in _by_row(candidates)]
            top = next((each.span for each in picks if each.span), None)
            is_familiar = top is None or heading_of(candidates.pages, top) in self.familiar.places
            return [replace(each, is_familiar=is_familiar or not each.span) for each in picks]
        among = np.arange(len(odds))
        pick = self._pick(candidates, among, odds, likeness)
        # An earlier value under a new label gives way if another value has the usual label.
        labelled = self.familiar.labelled_values(candidates) if pick.is_remembered else ()
        if labelled and pick.value not in labelled:
            odds = odds * (candidates.likeness_to([str(pick.value)])[:, 0] < 100)
            other = self._pick(candidates, among, odds, likeness)
            # The next best is often only a piece of the same text.
            pick = pick if other.span and str(other.value) in str(pick.value) else other
        return [replace(pick, is_familiar=self.familiar.knows(candidates, pick.value))]

    def _pick(self, candidates: Candidates, among: Array, odds: Array, likeness: Array) -> Pick:
        """The odds of all the places that have one value are added up."""
        values, by_value = candidates.values, defaultdict[object, float](float)
        for each in among:
            by_value[values[each]] += odds[each]
        total = 1 + sum(by_value.values())
        value = max(by_value, key=by_value.__getitem__, default=None)
        if value is None or by_value[value] < (1 if self.may_lack else _FAINTEST):
            return Pick(None, None, float(1 / total))
        best = max((each for each in among if values[each] == value), key=odds.__getitem__)
        probability = float(by_value[value] / total)
        return Pick(candidates.spans[best], value, probability, int(likeness[best]))


def _by_row(candidates: Candidates) -> list[Array]:
    return [np.flatnonzero(candidates.rows == row) for row in np.unique(candidates.rows)]


class Trainer:
    """Can fit a column to any subset of the files, each of which has its candidates found once."""

    def __init__(
        self, sort: Sort, candidates: list[Candidates], decided: Sequence[Cells], *, by_row: bool
    ) -> None:
        self._sort, self._by_row, self.candidates = sort, by_row, candidates
        values = [[value_in(cell) for cell, _ in cells] for cells in decided]
        self._texts = [[e for e in some if isinstance(e, str)] for some in values]
        self._file_of_text = np.array([n for n, some in enumerate(self._texts) for _ in some], int)
        every = [text for some in self._texts for text in some]
        self._likeness = [each.likeness_to(every) for each in self.candidates]
        self._lacks = [not by_row and cells[0][0].text is None for cells in decided]
        make = _contests_by_row if by_row else _contests
        self._contests = [make(*pair) for pair in zip(self.candidates, decided, strict=True)]

    def fitted(self, files: Collection[int], *, with_rivals: bool = False) -> Column:
        """Rivals are slow to learn and affect no pick, so cross-validation leaves them out."""
        examples = [
            Example(self.candidates[n], self._likeness_to_others(n, files), self._contests[n])
            for n in files
            if self._contests[n]
        ]
        weights, familiar = fitted_weights(examples), Familiar()
        used = [each.candidates for each in examples]
        chosen = [(e.candidates, span) for e in examples if (span := _chosen_span(e, weights))]
        if self._by_row:
            familiar.places = {heading_of(each.pages, span) for each, span in chosen}
        else:
            familiar.learn_labels(used, chosen)
            if with_rivals:
                familiar.learn_rivals(used, chosen)
        may_lack = min(sum(self._lacks[n] for n in files), len(chosen)) >= _LEAST_OF_EACH
        return Column(
            sort=self._sort,
            texts=list(dict.fromkeys(text for n in files for text in self._texts[n])),
            weights=weights,
            may_lack=may_lack or self._by_row,
            familiar=familiar,
        )

    def _likeness_to_others(self, number: int, files: Collection[int]) -> Array:
        """A new file's own value is not known, so a decided file's must not count either."""
        others = np.isin(self._file_of_text, [each for each in files if each != number])
        found: Array = self._likeness[number][:, others].max(axis=1, initial=0)
        return found


def _chosen_span(example: Example, weights: Mapping[str, float]) -> Span | None:
    """The likeliest place of the decided value, or of its column's first cell."""
    right = next((each.right for each in example.contests if len(each.right)), None)
    if right is None:
        return None
    own = scores(weights, example.candidates, example.likeness)[right]
    span: Span = example.candidates.spans[right[own.argmax()]]
    return span


def sort_of(field: Field, files: Sequence[PageText], decided: Sequence[Cells]) -> Sort:
    if field.type != "text":
        return Sort(field.type)
    pairs = zip(files, decided, strict=True)
    texts = [(pages, cell.text) for pages, cells in pairs for cell, _ in cells if cell.text]
    # A text that is not found whole may run over lines, with an OCR error in one of them.
    lines = (
        min((len(e.lines) for e in pages.where(text)), default=1 + len(text) // 60)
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


def _matching(candidates: Candidates, among: Array, cell: FieldAnswer) -> Array:
    """The candidates that have the cell's value or, for a text, a near misreading of it."""
    value = value_in(cell)
    right = np.array([each for each in among if candidates.values[each] == value], int)
    if len(right) or not isinstance(value, str) or not len(among):
        return right
    likeness = candidates.likeness_to([value])[among, 0]
    nearest: Array = among[likeness == max(likeness.max(), MISREAD)]
    return nearest


def _contests(candidates: Candidates, decided: Cells) -> list[Contest]:
    """A value that is not in the page text teaches nothing."""
    among, (cell, _) = np.arange(len(candidates.spans)), decided[0]
    if cell.text is None:
        return [Contest(among, _NOTHING)]
    if not len(right := _matching(candidates, among, cell)):
        return []
    rest = among[~np.isin(candidates.rows, candidates.rows[right])]
    return [Contest(among, right), Contest(rest, _NOTHING, _WITHOUT_ITS_VALUE)]


def _contests_by_row(candidates: Candidates, decided: Cells) -> list[Contest]:
    cells = {row: cell for cell, row in decided if cell.text}
    contests = []
    for among in _by_row(candidates):
        cell = cells.get(int(candidates.rows[among[0]]))
        right = _matching(candidates, among, cell) if cell else _NOTHING
        # If a cell was not found, any other printed row may be the one that holds it.
        if len(right) or not (cell or None in cells):
            contests.append(Contest(among, right))
    return contests
