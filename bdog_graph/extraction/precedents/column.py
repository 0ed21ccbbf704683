"""What is learned for one field, or for one column of a table, and what that picks in a file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.base.values.plain import MISREAD
from bdog_graph.documents.layout import Span
from bdog_graph.extraction.precedents.candidates import MOST_LINES, Pages, Sort, is_a_code
from bdog_graph.extraction.precedents.choices import Array, Choices, choices_in, value_in
from bdog_graph.extraction.precedents.familiarity import Familiar, caption_of, heading_of
from bdog_graph.extraction.precedents.ranker import (
    Contest,
    Example,
    Weights,
    fitted_weights,
    scores,
)

_WITHOUT_ITS_VALUE = 0.2  # the weight of a file as it would be if it lacked the field
_FAINTEST = 0.005  # odds against none, below which a candidate is not worth showing
_LEAST_OF_EACH = 2  # files that lack a value, and files that show one
_NOTHING = np.array([], int)


@dataclass(frozen=True)
class Pick:
    span: Span | None  # None if it picks none of the candidates
    value: object
    probability: float
    likeness: int = 0  # to the most similar of the values that were decided, of 100
    is_familiar: bool = True  # see `familiarity`
    has_another_code: bool = False  # it is a code, and the file has another that is as long
    rivals: tuple[Span, ...] = ()  # of a kind that no decided file had. See `Familiar.rivals_of`
    ruled_out: tuple[Span, ...] = ()  # see `Familiar.rules_out`

    @property
    def is_remembered(self) -> bool:
        """A name does not count. It is printed in many places, unlike a number or an address."""
        return self.likeness == 100 and any(map(str.isdecimal, str(self.value)))


class Column(BaseModel):
    sort: Sort
    texts: list[str]  # that were decided. They make a candidate likelier, and are never an answer
    weights: dict[str, float]
    may_lack: bool  # whether people have found it missing often enough for that to be an answer
    familiar: Familiar

    def picks(self, choices: Choices, *, by_row: bool) -> list[Pick]:
        """One for the whole file, or one for each printed row that has a candidate."""
        likeness = choices.likeness_to(self.texts).max(axis=1, initial=0)
        odds = np.exp(np.minimum(scores(self.weights, choices, likeness), 60))
        if not by_row:
            among = np.arange(len(odds))
            pick = self._pick(choices, among, odds, likeness)
            if self._is_displaced(choices, pick):
                odds = odds * (choices.likeness_to([str(pick.value)])[:, 0] < 100)
                other = self._pick(choices, among, odds, likeness)
                # The next best is often only a piece of the same text.
                pick = pick if other.span and str(other.value) in str(pick.value) else other
            return [self._placed(choices, pick)]
        picks = [self._pick(choices, among, odds, likeness) for among in _by_row(choices)]
        top = next((each.span for each in picks if each.span), None)
        is_familiar = top is None or heading_of(choices.pages, top) in self.familiar.places
        return [replace(each, is_familiar=is_familiar or not each.span) for each in picks]

    def _is_displaced(self, choices: Choices, pick: Pick) -> bool:
        """Whether it is an earlier value by a new label, while something else has the usual one."""
        pairs = zip(choices.spans, choices.values, strict=True) if pick.is_remembered else ()
        labelled = {value for span, value in pairs if self.familiar.has_label(choices.pages, span)}
        return bool(labelled) and pick.value not in labelled

    def _placed(self, choices: Choices, pick: Pick) -> Pick:
        pages, known, own = choices.pages, self.familiar, str(pick.value)
        pairs = list(zip(choices.spans, choices.values, strict=True))
        # A value that is printed twice is ruled out only if it is so in both places.
        still_open = {value for e, value in pairs if not known.rules_out(pages, e, pick.span)}
        pick = replace(pick, ruled_out=tuple(e for e, value in pairs if value not in still_open))
        if pick.span is None:
            return replace(pick, is_familiar=known.is_plainly_missing(pages, choices.spans))
        others = (str(each) for each in choices.values if own not in str(each))
        kinds = _rivals_in(choices, pick.span, known)
        return replace(
            pick,
            rivals=tuple(span for span, kind in kinds.items() if kind not in known.rivals),
            is_familiar=any(known.has_place(pages, e) for e, value in pairs if value == pick.value),
            has_another_code=is_a_code(pick.span.text)
            and any(len(e) > 0.7 * len(own) for e in others),
        )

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


def _rivals_in(choices: Choices, span: Span, known: Familiar) -> dict[Span, str]:
    own = choices.values[choices.spans.index(span)]
    pairs = zip(choices.spans, choices.values, strict=True)
    others = [each for each, value in pairs if value != own and each.lines[0] not in span.lines]
    return known.rivals_of(choices.pages, span, others)


def _by_row(choices: Choices) -> list[Array]:
    return [np.flatnonzero(choices.rows == row) for row in np.unique(choices.rows)]


@dataclass(frozen=True)
class Decided:
    """A file, and what people decided for a column: each cell, with its printed row if known."""

    pages: Pages
    cells: list[tuple[FieldAnswer, int | None]]


class Teacher:
    """It finds each file's candidates once, and can then fit a column to any of the files."""

    def __init__(self, field: Field, files: Sequence[Decided], *, by_row: bool) -> None:
        self._sort, self._by_row = _sort_of(field, files), by_row
        self.choices = [choices_in(each.pages, self._sort, field) for each in files]
        values = [[value_in(cell) for cell, _ in each.cells] for each in files]
        self._texts = [[e for e in some if isinstance(e, str)] for some in values]
        self._text_of = np.array([n for n, some in enumerate(self._texts) for _ in some], int)
        every = [text for some in self._texts for text in some]
        self._likeness = [each.likeness_to(every) for each in self.choices]
        self._lacks = [not by_row and each.cells[0][0].text is None for each in files]
        make = _contests_by_row if by_row else _contests
        self._contests = [make(*pair) for pair in zip(self.choices, files, strict=True)]

    def fitted(self, files: Collection[int]) -> Column:
        examples = [
            Example(self.choices[n], self._like_the_others(n, files), self._contests[n])
            for n in files
            if self._contests[n]
        ]
        texts = list(dict.fromkeys(text for n in files for text in self._texts[n]))
        weights = fitted_weights(examples)
        shown = [(each.choices, span) for each in examples if (span := _first(each, weights))]
        may_lack = min(sum(self._lacks[n] for n in files), len(shown)) >= _LEAST_OF_EACH
        familiar = Familiar()
        if self._by_row:
            familiar.places = {heading_of(choices.pages, span) for choices, span in shown}
        else:
            familiar = _familiar_from(shown, [each.choices for each in examples])
        return Column(
            sort=self._sort,
            texts=texts,
            weights=weights,
            may_lack=may_lack or self._by_row,
            familiar=familiar,
        )

    def _like_the_others(self, number: int, files: Collection[int]) -> Array:
        """A new file's own value is not known, so a decided one's must not count either."""
        others = np.isin(self._text_of, [each for each in files if each != number])
        found: Array = self._likeness[number][:, others].max(axis=1, initial=0)
        return found


def _familiar_from(shown: Sequence[tuple[Choices, Span]], files: Sequence[Choices]) -> Familiar:
    """`shown` are the decided values. A file's rivals have labels that no other file has."""
    familiar = Familiar()
    for choices, span in shown:
        familiar.note(choices.pages, span)
    for each in files:
        familiar.other_labels |= familiar.labels_of_the_like(each.pages, each.spans)
    captions = Counter(e for each in files for e in {caption_of(each.pages, s) for s in each.spans})
    familiar.captions = {caption for caption, count in captions.items() if count > 1}
    familiar.rivals = {kind for pair in shown for kind in _rivals_in(*pair, familiar).values()}
    familiar.captions = set(captions)
    return familiar


def _first(example: Example, weights: Weights) -> Span | None:
    """The likeliest place of its value, or of its column's first cell."""
    right = next((each.right for each in example.contests if len(each.right)), None)
    if right is None:
        return None
    own = scores(weights, example.choices, example.likeness)[right]
    span: Span = example.choices.spans[right[own.argmax()]]
    return span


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
    """A value that is not in the page text teaches nothing."""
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
        # If a cell was not found, any other printed row may be the one that holds it.
        if len(right) or not (cell or None in cells):
            contests.append(Contest(among, right))
    return contests
