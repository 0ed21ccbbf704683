"""The shape in which one reply answers every field, and how that is read.

A single question is answered by a bare value or a letter, and a form by a record of them.
"""

from __future__ import annotations

import json
import re

from bdog_graph.base.answers import ROOT, Answers, FieldAnswer
from bdog_graph.base.field import Field, says_not_shown, unmistakable
from bdog_graph.base.question import Question
from bdog_graph.base.tables import row_text, table_of
from bdog_graph.base.values.reading import read_answer, without_latex
from bdog_graph.blueprint.parts import one_line
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.schema import TEXT, Schema, list_of, record
from bdog_graph.state import State


def wire_names(question: Question) -> dict[str, Field]:
    """A form's fields by their keys in a reply. Providers refuse keys with spaces or accents."""
    # All names count, so that a field keeps its key when others are closed.
    return _keyed(question.form or {}, question.all_names, "field")


def wire_columns(field: Field) -> dict[str, Field]:
    """A table's columns likewise. A list of plain values has none."""
    columns = {} if "" in (field.columns or {}) else field.columns or {}
    return _keyed(columns, list(columns), "column")


def closed_wire_names(question: Question) -> set[str]:
    return set(_keys(question.all_names, "field")) - wire_names(question).keys()


def _keyed(fields: dict[str, Field], names: list[str], kind: str) -> dict[str, Field]:
    keys = dict(zip(names, _keys(names, kind), strict=True))
    return {keys[name]: field for name, field in fields.items()}


def _keys(names: list[str], kind: str) -> list[str]:
    keys = [name.replace(".", "_") for name in names]
    are_plain = all(re.fullmatch(r"[A-Za-z]\w{0,40}", key, re.ASCII) for key in keys)
    if not are_plain or len(set(keys)) < len(keys):
        keys = [f"{kind}_{number}" for number in range(1, len(names) + 1)]
    return keys


def for_each_field(question: Question, part: Schema) -> Schema:
    """`part` for a single question, and a record of one for each field for a form."""
    return part if question.form is None else record(**dict.fromkeys(wire_names(question), part))


def answers_part(question: Question) -> Schema:
    """A text for each field, and for a table a list of rows of those."""

    def part_for(field: Field) -> Schema:
        cells = dict.fromkeys(wire_columns(field), TEXT)
        return list_of(record(**cells) if cells else TEXT) if field.columns else TEXT

    if question.form is None:
        return TEXT
    return record(**{key: part_for(field) for key, field in wire_names(question).items()})


def by_path(question: Question, given: object) -> dict[str, object]:
    """What a reply gave in the shape of `for_each_field`, by each field's path."""
    if question.form is None:
        return dict.fromkeys(question.fields, given)
    keys = zip(question.form, wire_names(question), strict=True)
    return {name: given[key] for name, key in keys if isinstance(given, dict) and key in given}


def read_answers(state: State, question: Question, given: object) -> Answers:
    """Those that the reply gives at all. A debater need not answer every field."""
    answers: Answers = {}
    for path, said in by_path(question, given).items():
        field = question.fields[path]
        if field.columns:
            answers |= {path: _table_in(state, path, field, said)}
        elif letter := question.choices and read_answer(str(said or ""), question.choices):
            answers[path] = question.answer_of(letter)
        elif (said is None and path != ROOT) or (text := _text_in(said, field)):
            answers[path] = FieldAnswer.of(field, None if said is None else text, state.printed)
    return answers


def _text_in(said: object, field: Field) -> str | None:
    if isinstance(said, bool | int | float):
        return unmistakable(json.dumps(said)) if field.type == "number" else json.dumps(said)
    return one_line(without_latex(said)) or None if isinstance(said, str) else None


def _table_in(state: State, path: str, field: Field, said: object) -> FieldAnswer:
    """A row that cannot be read is never left out in silence, so it costs the whole reply."""
    columns, keys = field.columns or {}, list(wire_columns(field))
    if said is None or (isinstance(said, str) and (says_not_shown(said) or not said)):
        said = []
    if not isinstance(said, list) or any(isinstance(each, dict) != bool(keys) for each in said):
        raise UnreadableError(f"its table {path} was not a list of rows")
    if unknown := [key for each in said if keys for key in each if key not in keys]:
        raise UnreadableError(f"its table {path} has no column '{one_line(unknown[0])[:80]}'")
    rows = [
        {
            name: FieldAnswer.of(column, _text_in(cell, column), state.printed)
            for (name, column), cell in zip(
                columns.items(), map(each.get, keys) if keys else [each], strict=True
            )
        }
        for each in said
    ]
    return table_of(list(filter(row_text, rows)), path)


def read_all_answers(state: State, question: Question, given: object) -> Answers:
    answers = read_answers(state, question, given)
    for (path, field), key in zip(
        question.fields.items(), wire_names(question) or ["answer"], strict=False
    ):
        answer = answers.get(path)
        if field.options and not (
            answer and (answer.value is not None or (path and not answer.text))
        ):
            raise UnreadableError(
                f"its {key} was not one of {', '.join(question.letters or field.options)}"
            )
        if answer is None:
            raise UnreadableError(f"its {key} was not given")
    return answers
