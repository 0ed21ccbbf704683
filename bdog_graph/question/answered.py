"""A set of answers by path, and the views of it that a Result's JSON shows."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, computed_field

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.question.field_answer import NOT_SHOWN, FieldAnswer

# A path says where in its form an answer belongs. For a field, that is the field's name. A single
# question is the whole of its form, so its path is empty.
ROOT = ""
Answers = dict[str, FieldAnswer]
ConfidenceSource = Literal["probabilities", "agreement"]


def name_of(path: str) -> str:
    """For a column or a key, which needs a name even for a single question."""
    return path or "answer"


def by_name(answers: Answers) -> Answers:
    """Those that are fields of a form."""
    return {path: answer for path, answer in answers.items() if path != ROOT}


def witness_lines(answers: Answers) -> list[str]:
    return [
        f"{path}{': ' if path else ''}{each.says} ({'agrees' if each.agrees else 'differs'})"
        for path, answer in answers.items()
        for each in answer.witnesses
    ]


class Answered(BaseModel):
    """Whatever gives answers. Only `answers` is stored, and the rest is worked out from it."""

    answers: Answers = {}

    @computed_field
    @property
    def answer(self) -> str | None:
        if sole := self.answers.get(ROOT):
            return sole.said
        return "; ".join(f"{name}: {each}" for name, each in self.answers.items()) or None

    @computed_field
    @property
    def fields(self) -> Answers | None:
        return by_name(self.answers) or None


class Grounded(Answered):
    @computed_field
    @property
    def grounds(self) -> list[Ground]:
        return [ground for each in self.answers.values() for ground in each.grounds]


class Rated(Grounded):
    """Answers that have been given their confidence."""

    @computed_field
    @property
    def answer_text(self) -> str | None:
        sole = self.answers.get(ROOT)
        return (sole.text or NOT_SHOWN) if sole else self.answer

    @computed_field
    @property
    def confidence(self) -> float | None:
        """A form is as sure as the least sure of its fields that no person has decided."""
        counted = (e for path, e in self.answers.items() if path == ROOT or e.reviewer is None)
        return min((e.confidence for e in counted if e.confidence is not None), default=None)

    @computed_field
    @property
    def confidence_source(self) -> ConfidenceSource | None:
        if self.confidence is None:
            return None
        return "probabilities" if self.probabilities else "agreement"

    @computed_field
    @property
    def probabilities(self) -> dict[str, float] | None:
        sole = self.answers.get(ROOT)
        return sole.support.probabilities if sole and sole.support else None
