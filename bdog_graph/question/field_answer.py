"""The answer to one field of a form."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from typing import Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, model_validator

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.blueprint.parts import Check
from bdog_graph.question.field import NO, YES, Field, FieldType, Typed, Value, says_not_shown
from bdog_graph.question.values import meaning_of

NOT_SHOWN = "not shown"
IN_DOUBT = 0.5  # a confidence below the usual `threshold` and `debate_below`


class Document(Protocol):
    """What an answer is about. Its print tells how the answer's numbers and dates are meant."""

    def typed(self, field: Field, text: str) -> Typed: ...


class FieldAnswer(BaseModel):
    """docs/forms.md describes each part."""

    model_config = ConfigDict(frozen=True)

    status: Literal["answered", "not_shown"]
    type: FieldType = "text"
    value: Value | None = None
    text: str | None = None
    confidence: float | None = None
    check: Check = "unchecked"
    doubt: str | None = None
    grounds: list[Ground] = []
    reviewer: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_its_day(cls, given: object) -> object:
        """JSON has no dates."""
        if isinstance(given, dict) and given.get("type") == "date" and given.get("value"):
            return given | {"value": date.fromisoformat(str(given["value"]))}
        return given

    @model_validator(mode="after")
    def _with_its_check(self) -> Self:
        """Format 2 kept checks only on the grounds."""
        if "check" not in self.model_fields_set and self.text:
            checks = {each.check for each in self.grounds if states(each, self.text)}
            check = next((e for e in ("contradicted", "confirmed") if e in checks), "unchecked")
            object.__setattr__(self, "check", check)
        return self

    @classmethod
    def of(
        cls,
        field: Field,
        text: str | None,
        confidence: float | None = None,
        document: Document | None = None,
    ) -> Self:
        """It is not shown if there is no text, or if the text says so and is not a choice."""
        if text is None or (
            says_not_shown(text) and not (field.choices and field.typed(text).value)
        ):
            return cls(status="not_shown", type=field.type, confidence=confidence)
        typed = document.typed(field, text) if document else field.typed(text)
        answer = cls(
            status="answered", type=field.type, value=typed.value, text=text, confidence=confidence
        )
        return answer.at_most(IN_DOUBT, typed.doubt) if typed.doubt else answer

    def at_most(self, confidence: float, doubt: str | None = None) -> Self:
        """Of several doubts, it keeps the one that lowers the confidence most."""
        if self.confidence is not None and self.confidence <= confidence:
            return self.model_copy(update={"doubt": self.doubt or doubt})
        return self.model_copy(update={"confidence": confidence, "doubt": doubt})

    def is_doubtful(self, threshold: float) -> bool:
        return self.reviewer is None and (self.confidence is None or self.confidence < threshold)

    @property
    def meaning(self) -> object:
        """Equal for two answers that differ only in how they are written."""
        if self.value is None or self.type == "text":
            return self.text and meaning_of(self.text)
        return self.value

    @property
    def standing(self) -> str:
        """How it was read and how far it is trusted, in words."""
        parts = [f"read as '{self.text}'"] if self.text and self.text != str(self) else []
        if self.reviewer:
            did = "corrected" if self.is_corrected else "confirmed"
            return "; ".join([*parts, f"{did} by {self.reviewer}"])
        parts += [] if self.confidence is None else [f"confidence {self.confidence:.0%}"]
        return "; ".join(
            [*parts, *([self.doubt[0].lower() + self.doubt[1:-1]] if self.doubt else [])]
        )

    @property
    def is_corrected(self) -> bool:
        """A person's own answer has no confidence. Every answer of the machine has one."""
        return self.reviewer is not None and self.confidence is None

    def __str__(self) -> str:
        if isinstance(self.value, bool):
            return YES if self.value else NO
        if isinstance(self.value, float):
            return f"{self.value:.2f}" if round(self.value, 2) == self.value else str(self.value)
        return str(self.value) if self.value is not None else self.text or NOT_SHOWN


Fields = dict[str, FieldAnswer]


def states(ground: Ground, text: str) -> bool:
    """Whether the ground's value is that answer, and not only something that backs it."""
    return meaning_of(ground.fact.partition(" = ")[2]) == meaning_of(text)


def in_one_line(fields: Mapping[str, FieldAnswer]) -> str:
    return "; ".join(f"{name}: {answer}" for name, answer in fields.items())


def field_line(name: str, answer: FieldAnswer) -> str:
    return f"{name}: {answer} ({answer.standing})"
