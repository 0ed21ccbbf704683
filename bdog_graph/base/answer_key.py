"""An answer key that a person wants verified, as they may give it. No model ever sees it."""

from collections.abc import Mapping

from bdog_graph.base.answers import ROOT, FieldAnswer
from bdog_graph.base.field import NO, YES, unmistakable
from bdog_graph.base.question import Question
from bdog_graph.base.values.reading import named_choice
from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_TEXT_LENGTH

AnswerKey = dict[str, str]  # the expected answers, by path


def checked_key(question: Question, given: object) -> AnswerKey:
    """From one answer or, for a form, from answers by field."""
    if given is None:
        return {}
    if question.form and not isinstance(given, Mapping):
        raise BdogError(f"A form's expected answers go by field: {', '.join(question.form)}.")
    key = {}
    for path, value in (given if isinstance(given, Mapping) else {ROOT: given}).items():
        require_one_value(question, path)
        key[path] = text = key_text(value)
        if not text or isinstance(value, list | tuple | dict):
            raise BdogError("An expected answer is one text, number or date, and is not empty.")
        if question.choices and expected_answer(question, path, text) is None:
            letters = ", ".join(question.letters)
            raise BdogError(f"The expected answer must be one of {letters}, or an option's text.")
    return key


def require_one_value(question: Question, path: str) -> None:
    if path not in question.fields:
        raise BdogError(
            f"An answer is expected for '{one_line(str(path))[:80]}', which is not asked."
        )
    if question.fields[path].columns:
        raise BdogError(f"{path} is a table or a list, for which no answer can be expected.")


def key_text(value: object) -> str:
    if isinstance(value, bool):
        return YES if value else NO
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else unmistakable(str(value))
    return one_line("" if value is None else str(value))[:MAX_TEXT_LENGTH]


def expected_answer(question: Question, path: str, text: str) -> FieldAnswer | None:
    """None if it names none of the question's options."""
    if not question.choices:
        return FieldAnswer.of(question.fields[path], text)
    letter = named_choice(text, question.choices)
    return question.answer_of(letter) if letter else None


def differs_from_key(answer: FieldAnswer) -> bool:
    """It no longer does once a person has decided it."""
    return not answer.reviewer and any(e.kind == "key" and not e.agrees for e in answer.witnesses)
