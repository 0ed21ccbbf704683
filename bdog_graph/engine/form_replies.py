"""The shape in which one reply answers every field, and how that is read.

A single question is answered by a bare value or a letter, and a form by a record of them.
"""

from __future__ import annotations

import json
import re

from bdog_graph.blueprint.keys import one_line
from bdog_graph.models.replies import UnreadableError
from bdog_graph.models.schema import Schema, record
from bdog_graph.question.answered import ROOT, Answers
from bdog_graph.question.answers import read_answer
from bdog_graph.question.field import Field, unmistakable
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.question import Question
from bdog_graph.question.wrappers import without_latex
from bdog_graph.state import State


def wire_names(question: Question) -> dict[str, Field]:
    """A form's fields by their keys in a reply. Providers refuse keys with spaces or accents."""
    form = question.form or {}
    names = question.all_names  # so that a field keeps its key when others are closed
    if all(re.fullmatch(r"[A-Za-z]\w{0,40}", name, re.ASCII) for name in names):
        return form
    return {f"field_{names.index(name) + 1}": field for name, field in form.items()}


def for_each_field(question: Question, part: Schema) -> Schema:
    """`part` for a single question, and a record of one for each field for a form."""
    return record(**dict.fromkeys(wire_names(question), part)) if question.form else part


def by_path(question: Question, given: object) -> dict[str, object]:
    """What a reply gave in the shape of `for_each_field`, by each field's path."""
    if question.form is None:
        return dict.fromkeys(question.fields, given)
    keys = zip(question.form, wire_names(question), strict=True)
    return {name: given[key] for name, key in keys if isinstance(given, dict) and key in given}


def read_answers(state: State, question: Question, given: object) -> Answers:
    """Those that the reply gives at all. A debater need not answer every field."""
    answers = {}
    for path, said in by_path(question, given).items():
        field = question.fields[path]
        written = json.dumps(said) if isinstance(said, bool | int | float) else said
        if said is None and path != ROOT:
            answers[path] = FieldAnswer.of(field, None)
        elif isinstance(written, str) and (text := one_line(without_latex(written))):
            text = unmistakable(text) if field.type == "number" and written != said else text
            letter = question.choices and read_answer(written, question.choices)
            answers[path] = (
                question.answer_of(letter) if letter else FieldAnswer.of(field, text, state.printed)
            )
    return answers


def read_all_answers(state: State, question: Question, given: object) -> Answers:
    answers = read_answers(state, question, given)
    for (path, field), key in zip(
        question.fields.items(), wire_names(question) or ["answer"], strict=True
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
