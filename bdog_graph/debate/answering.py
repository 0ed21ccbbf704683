"""Asking for the answer and reading it back: the same for the moderator and for every baseline."""

from __future__ import annotations

import json

from bdog_graph.blueprint.graph import one_line
from bdog_graph.debate.state import Json
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import Schema, one_of, record, text
from bdog_graph.question.answers import read_answer
from bdog_graph.question.question import Question


def answer_schema(question: Question, **before: Schema) -> Schema:
    """The answer comes last, so that it can follow from the fields before it."""
    return record(**before, answer=one_of(question.letters) if question.choices else text(brief=80))


def read_verdict(reply: Reply, question: Question) -> Json:
    """The fields of a Result that give the answer."""
    try:
        data = reply.json("answer")
    except UnreadableError:
        if reply.text.lstrip("`json \n").startswith("{") or not question.choices:
            raise
        data = {"answer": reply.text, "reasoning": reply.text}  # a server that ignores schemas
    said = data["answer"]
    said = json.dumps(said) if isinstance(said, bool | int | float) else said
    if not isinstance(said, str):
        raise UnreadableError("its answer was not text")
    answer = read_answer(said, question.choices) if question.choices else one_line(said)
    if not answer:
        wanted = f"one of {', '.join(question.letters)}" if question.choices else "given"
        raise UnreadableError(f"its answer was not {wanted}")
    probabilities = reply.probabilities(question.letters)
    return {
        "answer": answer,
        "answer_text": question.text_of(answer),
        "confidence": probabilities[answer] if probabilities else None,
        "confidence_source": "probabilities" if probabilities else None,
        "probabilities": probabilities,
        "reasoning": str(data.get("reasoning") or ""),
    }
