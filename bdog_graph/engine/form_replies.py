"""How a capable model is asked for all of a form's fields in one reply, and how that is read."""

from __future__ import annotations

import json
import re

from bdog_graph.blueprint.keys import one_line
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.schema import Schema, record
from bdog_graph.question.field import Field, unmistakable
from bdog_graph.question.field_answer import FieldAnswer, Fields
from bdog_graph.question.question import Question
from bdog_graph.state import State


def wire_names(question: Question) -> dict[str, Field]:
    """A form's fields by their keys in a reply. Providers refuse keys with spaces or accents."""
    form = question.form or {}
    if all(re.fullmatch(r"[A-Za-z]\w{0,40}", name, re.ASCII) for name in form):
        return form
    return {f"field_{number}": field for number, field in enumerate(form.values(), 1)}


def for_each_field(question: Question, part: Schema) -> Schema:
    """`part` for a single question, and a record of one for each field for a form."""
    return record(**dict.fromkeys(wire_names(question), part)) if question.form else part


def by_field(question: Question, given: object) -> dict[str, object]:
    """What a reply gave in the shape of `for_each_field`, by the fields' own names."""
    if question.form is None:
        return dict.fromkeys(question.fields, given)
    keys = zip(question.form, wire_names(question), strict=True)
    return {name: given[key] for name, key in keys if isinstance(given, dict) and key in given}


def read_fields(state: State, question: Question, given: object) -> Fields:
    """Those that the reply answers at all. A debater need not answer every one."""
    fields = {}
    for name, said in by_field(question, given).items():
        field = question.fields[name]
        text = unmistakable(json.dumps(said)) if isinstance(said, bool | int | float) else said
        if said is None:
            fields[name] = FieldAnswer.of(field, None)
        elif isinstance(text, str) and (text := one_line(text)[:MAX_TEXT_LENGTH]):
            fields[name] = FieldAnswer.of(field, text, document=state.printed)
    return fields


def read_all_fields(state: State, question: Question, given: object) -> Fields:
    fields = read_fields(state, question, given)
    for name, (key, field) in zip(question.fields, wire_names(question).items(), strict=True):
        if name not in fields:
            raise UnreadableError(f"its answer had nothing for {key}")
        if field.options and fields[name].text and fields[name].value is None:
            raise UnreadableError(f"its {key} was not one of {', '.join(field.options)}")
    return fields
