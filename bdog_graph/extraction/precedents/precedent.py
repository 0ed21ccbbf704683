"""A field's precedent: fitting it to decided files, and what it then points to in a new one."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel

from bdog_graph.base.answers import FieldAnswer, Suggestion
from bdog_graph.base.field import Field
from bdog_graph.base.tables import empty_row, table_of
from bdog_graph.documents.layout import Span
from bdog_graph.documents.table_on_page import TableOnPage
from bdog_graph.extraction.precedents.calibration import (
    fitted_calibration,
    is_untried,
    share_right,
    signs_of,
    times_tried,
)
from bdog_graph.extraction.precedents.candidates import Pages
from bdog_graph.extraction.precedents.choices import choices_in, value_in
from bdog_graph.extraction.precedents.column import Column, Decided, Pick, Teacher

_FOLDS = 5
_FAINT = 0.1
_UNTRIED = 0.55  # the most that is claimed for it, which is too little to vouch or to object
# The most that is claimed beside a rival. It is then sure only if a very small model agrees.
_CONTESTED = 0.75
_TELLING = re.compile(r"(after|before|under|over|has) [^\W\d_]{3,}")
_MOST_LISTED = 60  # of the other values on the page, since the debate's state holds them
_REACH = 2  # printed rows between the cells of one row


@dataclass(frozen=True)
class DecidedPages:
    pages: Pages
    answer: FieldAnswer


class Precedent(BaseModel):
    columns: dict[str, Column]  # a field that is no table has one, with no name
    calibration: list[float]
    tried: list[int]  # see `times_tried`
    files: int
    right: int  # of those files, each tried without its own decision
    revision: str  # of those decisions

    def signs(self) -> list[str]:
        """For people to read: the words around a value that count the most."""
        weighed = [(w, name) for e in self.columns.values() for name, w in e.weights.items()]
        telling = (
            name for w, name in sorted(weighed, reverse=True) if w > 0 and _TELLING.fullmatch(name)
        )
        return list(islice(telling, 3))

    def suggestion(self, pages: Pages, field: Field) -> Suggestion | None:
        """None if nothing in the page text stands where this field's values do."""
        picks = {
            name: column.picks(
                choices_in(pages, column.sort, _columns_of(field)[name]), by_row=bool(field.columns)
            )
            for name, column in self.columns.items()
        }
        answer, every = _answer_from(picks, pages, field), _together(picks)
        if answer.text is None and not _may_lack(self.columns, field):
            return None
        signs = signs_of(every)
        is_a_guess, is_contested = is_untried(self.tried, signs), any(e.rivals for e in every)
        # Only memory speaks for an earlier value that stands somewhere new, as after "no longer".
        is_moved = not field.columns and every[0].is_remembered and not every[0].is_familiar
        if is_moved and (is_a_guess or every[0].has_another_code):
            return None
        highest_share = _UNTRIED if is_a_guess else _CONTESTED if is_contested else 1
        return Suggestion(
            answer=answer,
            regions=[region for each in every if each.span for region in each.span.regions][:12],
            share=min(share_right(self.calibration, signs), highest_share),
            is_faint=min(each.probability for each in every) < _FAINT,
            rivals=_texts_of(span for each in every for span in each.rivals),
            ruled_out=_texts_of(span for each in every for span in each.ruled_out),
            files=self.files,
            right=self.right,
            revision=self.revision,
        )


def fitted_precedent(field: Field, files: Sequence[DecidedPages], revision: str) -> Precedent:
    """Each file is also tried by columns that were fitted without it, to see how good they are."""
    by_row, numbers = bool(field.columns), range(len(files))
    decided = [_by_column(field, each) for each in files]
    teachers = {
        name: Teacher(column, [each[name] for each in decided], by_row=by_row)
        for name, column in _columns_of(field).items()
    }
    signs, were_right = [], []
    for held_out in (numbers[fold::_FOLDS] for fold in range(min(_FOLDS, len(files)))):
        others = [each for each in numbers if each not in held_out]
        columns = {name: teacher.fitted(others) for name, teacher in teachers.items()}
        for n in held_out:
            picks = {c: e.picks(teachers[c].choices[n], by_row=by_row) for c, e in columns.items()}
            answer = _answer_from(picks, files[n].pages, field)
            if answer.text or _may_lack(columns, field):
                signs.append(signs_of(_together(picks)))
                were_right.append(_values_in(answer) == _values_in(files[n].answer))
    return Precedent(
        columns={name: teacher.fitted(numbers) for name, teacher in teachers.items()},
        calibration=fitted_calibration(signs, were_right),
        tried=times_tried(signs, were_right),
        files=len(files),
        right=sum(were_right),
        revision=revision,
    )


def _texts_of(spans: Iterable[Span]) -> list[str]:
    return list(dict.fromkeys(each.text for each in spans))[:_MOST_LISTED]


def _columns_of(field: Field) -> dict[str, Field]:
    return field.columns or {"": field}


def _may_lack(columns: Mapping[str, Column], field: Field) -> bool:
    """A table in which no row was found may as well be of a new kind, so that says nothing."""
    return not field.columns and columns[""].may_lack


def _together(picks: Mapping[str, list[Pick]]) -> list[Pick]:
    return [each for some in picks.values() for each in some]


def _values_in(answer: FieldAnswer) -> object:
    if answer.rows is None:
        return value_in(answer)
    return [{name: value_in(cell) for name, cell in row.items()} for row in answer.rows]


def _by_column(field: Field, file: DecidedPages) -> dict[str, Decided]:
    pages, rows = file.pages, file.answer.rows or []
    if not field.columns:
        return {"": Decided(pages, [(file.answer, None)])}
    table = TableOnPage(pages.printed, field.columns, rows)
    return {
        name: Decided(
            pages,
            [
                (row[name], table.number_of(spans[name]) if name in spans else None)
                for row, spans in zip(rows, table.spans, strict=True)
            ],
        )
        for name in field.columns
    }


def _answer_from(picks: Mapping[str, list[Pick]], pages: Pages, field: Field) -> FieldAnswer:
    if not field.columns:
        span = picks[""][0].span
        return FieldAnswer.of(field, span.text if span else None, pages.printed)
    found = {
        name: {
            pages.row_of[id(span.lines[0])]: FieldAnswer.of(column, span.text, pages.printed)
            for span in filter(None, (each.span for each in picks[name]))
        }
        for name, column in field.columns.items()
    }
    # The fullest column gives the rows. Each other cell joins the nearest that still lacks one.
    fullest = max(reversed(found.values()), key=len)
    rows = {place: empty_row(field.columns) for place in fullest}
    for name, cells in found.items():
        free = list(rows)
        for place, cell in cells.items():
            own = free[0] if len(cells) == len(rows) else None
            near = sorted((abs(e - place), e) for e in free if abs(e - place) <= _REACH)
            if (own := near[0][1] if own is None and near else own) is not None:
                rows[own][name] = cell
                free.remove(own)
    return table_of(list(rows.values()))
