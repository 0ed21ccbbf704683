"""Checking answers that came from anywhere, with the debate's own checks and no model."""

from __future__ import annotations

import asyncio
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from bdog_graph.base.answers import Answers, FieldAnswer, Ground
from bdog_graph.base.background import blocking
from bdog_graph.base.field import unmistakable
from bdog_graph.base.files import parse_file
from bdog_graph.base.migrations.answers import FORMAT
from bdog_graph.base.nested import flattened
from bdog_graph.base.question import Question
from bdog_graph.base.result import VERSION, Result, now
from bdog_graph.base.settings import READ, with_changes
from bdog_graph.base.tables import Row, cells_in_doubt, empty_row, path_of, table_of
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.seams import Testimony
from bdog_graph.debate.state import Header, Verdict
from bdog_graph.debate.verdict import NO_WITNESS, assess, with_confidence
from bdog_graph.documents.images import Images, sources_in
from bdog_graph.documents.loading import load_all
from bdog_graph.documents.tools import read_all
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form, FormSource, load_form
from bdog_graph.features import seams_for
from bdog_graph.limits import MAX_ANSWER_LENGTH, MAX_ROWS
from bdog_graph.review.state import State
from bdog_graph.runtime.state import result_of
from bdog_graph.verification.checks import FORM

METHOD = "check"
AnswerSource = str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any]
_SHAPE = 'An answer is a text, {"text": ..., "label": ...}, or null if it is not shown'


class _Given(NamedTuple):
    text: str | None
    label: str | None = None
    rows: list[dict[str, _Given]] | None = None


async def acheck(
    image: Images, *, form: FormSource, answers: AnswerSource, locale: str | None = None
) -> Result:
    """Check a form's answers against the text of a picture or a document. Nothing is stored.

    `answers` has each field's by name, or is the path of a JSON file that does. A field's `doubt`
    is None only if its answer is confirmed, has one meaning and breaks no rule.
    """
    fields = load_form(form)
    settings = with_changes(None, {"method": METHOD, "tools": [READ], "locale": locale})
    if isinstance(answers, str | os.PathLike):
        path = Path(os.path.expanduser(answers))
        given = parse_file(path, lambda text: _answers_in(_parsed(text), fields))
    else:
        given = _answers_in(answers, fields)
    pictures = await load_all(sources_in(image))
    if not pictures:
        raise BdogError("Give the picture or the document to check the answers against.")
    question = Question.checked(form=fields).with_pictures(pictures.listed)
    header = Header(
        format=FORMAT,
        id=str(uuid.uuid4()),
        method=METHOD,
        question=question,
        settings=settings,
        version=VERSION,
        prompts_hash="",
        created=now(),
    )
    looks = await read_all(pictures)
    state = State(header=header, looks=looks)
    checked = await asyncio.to_thread(_checked, state, given)
    state.verdict = Verdict(answers=checked)
    return result_of(state, "done")


check = blocking(acheck)


def _checked(state: State, given: dict[str, _Given]) -> Answers:
    answers = {}
    for name, field in state.question.fields.items():
        text, label, rows = given.get(name, _Given(None))
        if field.columns:
            answers[name] = table_of([_row(state, field.columns, e) for e in rows or []], name)
            continue
        answer = FieldAnswer.of(field, text, document=state.printed)
        # An option beside its label may be one of a list, with no tick.
        if answer.value is not None and not field.options:
            fact = Ground(names=[FORM, name], value=text, basis="read", label=label)
            answer = answer.but(grounds=[fact])
        answers[name] = answer
    return {
        name: _table_as_a_check_gives_it(each, is_given=name in given)
        if each.rows
        else _as_a_check_gives_it(each, is_given=name in given)
        for name, each in assess(seams_for(state), state, answers).answers.items()
    }


def _row(state: State, columns: Form, given: dict[str, _Given]) -> Row:
    return empty_row(columns) | {
        name: FieldAnswer.of(columns[name], each.text, state.printed)
        for name, each in given.items()
    }


def _table_as_a_check_gives_it(table: FieldAnswer, *, is_given: bool) -> FieldAnswer:
    """An empty cell is no doubt, unless something is printed there."""
    gap, has_its_own = NO_WITNESS, table.doubt != cells_in_doubt(table)

    def as_given(cell: FieldAnswer) -> FieldAnswer:
        is_empty = cell.text is None and cell.doubt == gap
        return cell.but(doubt=None) if is_empty else _as_a_check_gives_it(cell, is_given=is_given)

    table = table.with_rows([{n: as_given(e) for n, e in row.items()} for row in table.rows or []])
    return table if has_its_own and table.doubt != gap else table.but(doubt=cells_in_doubt(table))


def _as_a_check_gives_it(answer: FieldAnswer, *, is_given: bool) -> FieldAnswer:
    """There is no second reading here, so the lack of a witness is left to the confidence."""
    if answer.doubt != NO_WITNESS:
        return answer
    if answer.text is None:
        unshown = "No check can confirm that it is not shown."
        return with_confidence(
            answer.but(doubt=None),
            Testimony(),
            unshown if is_given else "No answer was given for it.",
        )
    notes = [note.text for each in answer.grounds for note in each.evidence]
    gap = f"The reader {notes[0]}." if notes else "No check has confirmed it."
    return answer.but(doubt=None if answer.check == "confirmed" else gap)


def _parsed(text: str) -> object:
    """It need not be an object, since a schema may be that of a list."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BdogError(f"it is not JSON ({error}).") from None


def _answers_in(answers: object, form: Form) -> dict[str, _Given]:
    if isinstance(answers, BaseModel):
        answers = answers.model_dump(mode="json")
    if any(each.shape for each in form.values()):
        answers = flattened(form, answers)
        if not answers:
            raise BdogError(
                f"The answers have none of the schema's keys, such as {next(iter(form))}."
            )
    if not isinstance(answers, Mapping):
        raise BdogError(f'Give the answers by name, as in {{"{next(iter(form))}": "..."}}.')
    given = {}
    for name, answer in answers.items():
        if name not in form:
            known = ", ".join(form)
            raise BdogError(f"The form has no field '{one_line(str(name))[:80]}'. It has: {known}.")
        columns = form[name].columns
        given[name] = _rows_in(answer, name, columns) if columns else _answer_in(answer, name)
    return given


def _answer_in(answer: object, name: str) -> _Given:
    parts = answer if isinstance(answer, Mapping) else {"text": answer}
    if "text" not in parts or parts.keys() - {"text", "label"}:
        raise BdogError(f"The answer for {name} has other keys than text and label. {_SHAPE}.")
    return _Given(_text_of(parts["text"], name), _text_of(parts.get("label"), name))


def _rows_in(answer: object, name: str, columns: Form) -> _Given:
    if not isinstance(answer, list | tuple | None) or len(answer or ()) > MAX_ROWS:
        raise BdogError(f"The answer for {name} must be a list of at most {MAX_ROWS:,} rows.")
    rows = []
    for number, row in enumerate(answer or (), 1):
        cells = {"": row} if "" in columns else row
        if not isinstance(cells, Mapping) or cells.keys() - columns.keys():
            raise BdogError(
                f"Row {number} of {name} must give its cells by name: {', '.join(columns)}."
            )
        rows.append({n: _answer_in(e, path_of(name, number, n)) for n, e in cells.items()})
    return _Given(None, rows=[row for row in rows if any(each.text for each in row.values())])


def _text_of(given: object, name: str) -> str | None:
    """Another program may give a number as a number, and an empty text for what is not shown."""
    if isinstance(given, bool | float):
        given = unmistakable(json.dumps(given))
    elif isinstance(given, int):
        given = str(Decimal(given))  # since Python refuses to write a very long one itself
    elif isinstance(given, Decimal | date | time):
        given = unmistakable(str(given))
    if not isinstance(given, str | None):
        kind = "list" if isinstance(given, Sequence) else type(given).__name__
        raise BdogError(f"The answer for {name} is a {kind}. {_SHAPE}.")
    if given and len(given) > MAX_ANSWER_LENGTH:
        raise BdogError(f"The answer for {name} has over {MAX_ANSWER_LENGTH:,} characters.")
    return one_line(given or "") or None
