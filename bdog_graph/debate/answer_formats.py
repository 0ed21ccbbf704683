"""The answer formats of a single question, and reading the verdict out of a reply."""

import json

from bdog_graph.base.answers import CUT_SHORT, ROOT, Answers, FieldAnswer, Support
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json
from bdog_graph.base.values.reading import read_answer, without_latex
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.seams import AnswerFormat, Runtime
from bdog_graph.debate.state import DebateState, Verdict
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.request import TEXT, Schema, enum_of


class FreeText(AnswerFormat[DebateState]):
    def schema(self, question: Question, *, is_final: bool) -> Schema:
        return TEXT

    def read(
        self, state: DebateState, question: Question, given: object, *, is_final: bool
    ) -> Answers:
        if text := text_in(given):
            return {ROOT: FieldAnswer.of(question.fields[ROOT], text)}
        if is_final:
            raise UnreadableError("its answer was not given")
        return {}


class Options(FreeText):
    """The final answer is an option's letter. A debater may not have been shown the letters."""

    def schema(self, question: Question, *, is_final: bool) -> Schema:
        return enum_of(question.letters) if is_final else TEXT

    def read(
        self, state: DebateState, question: Question, given: object, *, is_final: bool
    ) -> Answers:
        if letter := read_answer(str(given or ""), question.choices):
            return {ROOT: question.answer_of(letter)}
        answers = super().read(state, question, given, is_final=False)
        if is_final and not (answers and answers[ROOT].value is not None):
            raise UnreadableError(f"its answer was not one of {', '.join(question.letters)}")
        return answers


def text_in(given: object) -> str | None:
    return one_line(without_latex(as_text(given) or "")) or None


def fields_in(reply: Reply, question: Question) -> Json:
    """A reply's JSON. A server that ignores schemas may name an option in plain prose instead."""
    try:
        return reply.json("answer")
    except UnreadableError:
        if reply.text.lstrip("`json \n").startswith("{") or not question.choices:
            raise
        return {"answer": reply.text, "explanation": reply.text}


def read_verdict(runtime: Runtime, reply: Reply) -> Verdict:
    """The same for the moderator and for every simpler method."""
    question = runtime.question
    data = fields_in(reply, question)
    answers = runtime.answer_format.read(runtime.state, question, data["answer"], is_final=True)
    if question.choices and (odds := reply.probabilities(question.letters)):
        letter = answers[ROOT].said
        answers[ROOT] = question.answer_of(letter, Support.of(letter, odds))
    if reply.ran_on:
        answers[ROOT] = question.answer_of(answers[ROOT].said + CUT_SHORT)
    said = data.get("explanation") or data.get("reasoning") or ""
    return Verdict(answers=answers, reasoning=str(said))


def as_text(given: object) -> str | None:
    """A model may give a number or a truth where a text was asked for."""
    if isinstance(given, bool | int | float):
        return json.dumps(given)
    return given.strip() or None if isinstance(given, str) else None
