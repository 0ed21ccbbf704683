"""A field's precedent: fitting it to decided files, and what it then suggests for a new one.

Cross-validation on those files calibrates how often a suggestion is right.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
from pydantic import BaseModel
from scipy import optimize, special

from bdog_graph.base.answers import FieldAnswer, Suggestion
from bdog_graph.base.field import Field
from bdog_graph.base.tables import empty_row, table_of
from bdog_graph.base.values.agreement import MISREAD
from bdog_graph.documents.layout import Span
from bdog_graph.documents.page_text import PageText
from bdog_graph.documents.table_on_page import TableOnPage
from bdog_graph.extraction.precedents.candidates import is_a_code
from bdog_graph.extraction.precedents.column import Cells, Column, Pick, Trainer, sort_of
from bdog_graph.extraction.precedents.ranker import Array, Candidates, candidates_for, value_in

_FOLDS = 5
_FAINT = 0.1  # a pick with a lower probability is marked as faint
_UNTRIED = 0.55  # the most confidence in an untried kind of pick: too little to vouch or to object
# The most confidence in a pick that has a rival. It is then sure only if a very small model agrees.
_CONTESTED = 0.75
_READABLE_TRAIT = re.compile(r"(after|before|under|over|has) [^\W\d_]{3,}")
_MOST_LISTED = 60  # of the other values on the page, since the debate's state holds them
_REACH = 2  # printed rows between the cells of one row
# The calibration's weights before any decision, which were fitted on the tuning files.
_PRIOR = np.array([1.4, 0.55, -2.3, -1.7, -0.4, -0.5, -0.5])
_PRIOR_PRECISION = np.array([0.7, 6, 1, 2, 1, 1, 1])  # how hard each is to move
_UNFAMILIAR = slice(5, 7)  # the features for an unfamiliar value, and for an unfamiliar absence
_LEAST_TRIED = 3
_MOST_GAINED = 2  # the most that calibration adds to the ranker's log-odds


@dataclass(frozen=True)
class DecidedPages:
    pages: PageText
    answer: FieldAnswer


class Precedent(BaseModel):
    columns: dict[str, Column]  # a field that is no table has one, with no name
    calibration: list[float]
    tried: list[int]  # see `_times_tried`
    files: int
    right: int  # how many of those files it got right in cross-validation
    revision: str  # of the decisions that it was fitted to

    def signs(self) -> list[str]:
        """For people to read: the words around a value that count the most."""
        weighed = [(w, name) for e in self.columns.values() for name, w in e.weights.items()]
        best = (
            name
            for w, name in sorted(weighed, reverse=True)
            if w > 0 and _READABLE_TRAIT.fullmatch(name)
        )
        return list(islice(best, 3))

    def suggestion(self, pages: PageText, field: Field) -> Suggestion | None:
        """None if nothing in the page text stands where this field's values do."""
        fields, by_row = _columns_of(field), bool(field.columns)
        candidates = {
            n: candidates_for(pages, e.sort, fields[n].day_first) for n, e in self.columns.items()
        }
        picks = {n: e.picks(candidates[n], by_row=by_row) for n, e in self.columns.items()}
        answer, every = _answer_from(picks, pages, field), _together(picks)
        if answer.text is None and not _may_lack(self.columns, field):
            return None
        features = _calibration_features(every)
        is_a_guess, rivals, ruled_out = _is_untried(self.tried, features), [], []
        if not by_row:
            (pick,), own, familiar = every, candidates[""], self.columns[""].familiar
            # An earlier value in a new place may be obsolete, as it is after "no longer".
            is_moved = pick.is_remembered and not pick.is_familiar
            if is_moved and (is_a_guess or _has_another_code(pick, own)):
                return None
            rivals = familiar.new_rivals(own, pick.span)
            ruled_out = familiar.ruled_out(own, pick.span)
        highest_share = _UNTRIED if is_a_guess else _CONTESTED if rivals else 1
        return Suggestion(
            answer=answer,
            regions=[region for each in every if each.span for region in each.span.regions][:12],
            share=min(_share_right(self.calibration, features), highest_share),
            is_faint=min(each.probability for each in every) < _FAINT,
            rivals=_texts_of(rivals),
            ruled_out=_texts_of(ruled_out),
            files=self.files,
            right=self.right,
            revision=self.revision,
        )


def fitted_precedent(field: Field, files: Sequence[DecidedPages], revision: str) -> Precedent:
    by_row, numbers = bool(field.columns), range(len(files))
    pages, decided = [each.pages for each in files], [_by_column(field, each) for each in files]
    find, trainers = cache(candidates_for), {}  # columns of one sort have the same candidates
    for name, column in _columns_of(field).items():
        cells = [each[name] for each in decided]
        sort = sort_of(column, pages, cells)
        found = [find(each, sort, column.day_first) for each in pages]
        trainers[name] = Trainer(sort, found, cells, by_row=by_row)
    features, were_right = [], []
    for held_out in (numbers[fold::_FOLDS] for fold in range(min(_FOLDS, len(files)))):
        others = [each for each in numbers if each not in held_out]
        columns = {name: trainer.fitted(others) for name, trainer in trainers.items()}
        for n in held_out:
            picks = {
                c: e.picks(trainers[c].candidates[n], by_row=by_row) for c, e in columns.items()
            }
            answer = _answer_from(picks, pages[n], field)
            if answer.text or _may_lack(columns, field):
                features.append(_calibration_features(_together(picks)))
                were_right.append(_values_in(answer) == _values_in(files[n].answer))
    return Precedent(
        columns={name: each.fitted(numbers, with_rivals=True) for name, each in trainers.items()},
        calibration=_fitted_calibration(features, were_right),
        tried=_times_tried(features, were_right),
        files=len(files),
        right=sum(were_right),
        revision=revision,
    )


def _has_another_code(pick: Pick, candidates: Candidates) -> bool:
    """Whether the pick is a code, and the file has a different one that is about as long."""
    own = str(pick.value)
    others = (each for each in map(str, candidates.values) if own not in each)
    is_code = pick.span is not None and is_a_code(pick.span.text)
    return is_code and any(len(each) > 0.7 * len(own) for each in others)


def _texts_of(spans: Iterable[Span]) -> list[str]:
    return list(dict.fromkeys(each.text for each in spans))[:_MOST_LISTED]


def _columns_of(field: Field) -> dict[str, Field]:
    return field.columns or {"": field}


def _may_lack(columns: Mapping[str, Column], field: Field) -> bool:
    """Whether "not shown" may be suggested. A table with no rows found may be of a new layout."""
    return not field.columns and columns[""].may_lack


def _together(picks: Mapping[str, list[Pick]]) -> list[Pick]:
    return [each for some in picks.values() for each in some]


def _values_in(answer: FieldAnswer) -> object:
    if answer.rows is None:
        return value_in(answer)
    return [{name: value_in(cell) for name, cell in row.items()} for row in answer.rows]


def _by_column(field: Field, file: DecidedPages) -> dict[str, Cells]:
    if not field.columns:
        return {"": [(file.answer, None)]}
    table = TableOnPage(file.pages, field.columns, file.answer.rows or [])
    return {
        name: [
            (row[name], table.number_of(spans[name]) if name in spans else None)
            for row, spans in zip(table.rows, table.spans, strict=True)
        ]
        for name in field.columns
    }


def _answer_from(picks: Mapping[str, list[Pick]], pages: PageText, field: Field) -> FieldAnswer:
    if not field.columns:
        span = picks[""][0].span
        return FieldAnswer.of(field, span.text if span else None, pages)
    found = {
        name: {
            pages.layout.row_number(span.lines[0]): FieldAnswer.of(column, span.text, pages)
            for span in filter(None, (each.span for each in picks[name]))
        }
        for name, column in field.columns.items()
    }
    # The fullest column gives the rows. Each other cell joins the nearest that still lacks one.
    fullest = max(reversed(found.values()), key=len)
    rows = {place: empty_row(field.columns) for place in fullest}
    for name, cells in found.items():
        free = dict(rows)
        for place, cell in cells.items():
            near = [each for each in range(place - _REACH, place + _REACH + 1) if each in free]
            nearest = min(near, key=lambda each: abs(each - place), default=None)
            own = next(iter(free)) if len(cells) == len(rows) else nearest
            if own is not None:
                free.pop(own)[name] = cell
    return table_of(list(rows.values()))


def _calibration_features(picks: Sequence[Pick]) -> list[float]:
    """What tells whether an answer is right. A table's is one answer, made of all its picks."""
    new = [(e, e.span) for e in picks if e.span and e.likeness < 100]
    by_ocr = [(e, span) for e, span in new if any(line.clarity is not None for line in span.lines)]
    texts = [span for each, span in by_ocr if isinstance(each.value, str)]
    clarities = [line.clarity or 1 for _, span in by_ocr for line in span.lines]
    probability = float(np.prod([each.probability for each in picks]))
    return [
        1,
        float(np.clip(special.logit(probability), -6, 5)),
        # Nearly an earlier value: it has changed or was misread, and a person should see which.
        any(each.likeness >= MISREAD and not str(each.value).isdecimal() for each, _ in by_ocr),
        2 * (1 - min(clarities, default=1)),
        min(sum(len(each.text) for each in texts) / 50, 2),
        any(each.span and not each.is_familiar for each in picks),
        any(not (each.span or each.is_familiar) for each in picks),
    ]


def _fitted_calibration(features: Sequence[list[float]], were_right: Sequence[bool]) -> list[float]:
    """A logistic regression from those features to whether a held-out answer was right."""
    given, right = np.array(features, float).reshape(-1, len(_PRIOR)), np.array(were_right, float)

    def loss(weights: Array) -> tuple[float, Array]:
        scores, moved = given @ weights, weights - _PRIOR
        total = (np.logaddexp(0, scores) - right * scores).sum() + _PRIOR_PRECISION @ moved**2 / 2
        return total, given.T @ (special.expit(scores) - right) + _PRIOR_PRECISION * moved

    return [round(float(e), 3) for e in optimize.minimize(loss, _PRIOR, jac=True).x]


def _times_tried(features: Sequence[list[float]], were_right: Sequence[bool]) -> list[int]:
    """How often each kind of unfamiliar pick was right."""
    right = np.array(features, int).reshape(-1, len(_PRIOR))[np.array(were_right, bool)]
    return [int(each) for each in right[:, _UNFAMILIAR].sum(axis=0)]


def _is_untried(tried: Sequence[int], features: Sequence[float]) -> bool:
    """Whether it is of an unfamiliar kind that has seldom been right, or seldom been tried."""
    return any(e and n < _LEAST_TRIED for e, n in zip(features[_UNFAMILIAR], tried, strict=True))


def _share_right(calibration: Sequence[float], features: Sequence[float]) -> float:
    """Decided files are all of the usual kind, so calibration may raise a weak pick only so far."""
    fitted = min(np.dot(calibration, features), features[1] + _MOST_GAINED)
    return round(float(special.expit(fitted)), 4)
