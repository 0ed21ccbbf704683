"""The answer to one field. A single question is a form with one field."""

from __future__ import annotations

from datetime import date
from typing import Any, Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, model_validator

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.blueprint.parts import Check, optional
from bdog_graph.blueprint.regions import Region
from bdog_graph.question.agreement import same_answer
from bdog_graph.question.field import NO, YES, Field, FieldType, Typed, Value, says_not_shown
from bdog_graph.question.notation import meaning_of
from bdog_graph.question.values import value_within

NOT_SHOWN = "not shown"
CUT_SHORT = " [cut short]"  # ends a text that went on


class Document(Protocol):
    """What an answer is about. Its text tells how the answer's numbers and dates are meant."""

    def typed(self, field: Field, text: str) -> Typed: ...


class Support(BaseModel):
    """How far a method's replies favour their answer, before any check."""

    # The options' probabilities, a vote among separate readings, how likely a very small model
    # found its own words, or how often a precedent as clear as this one has been right.
    source: Literal["probabilities", "agreement", "likelihood", "precedent"]
    share: float
    probabilities: dict[str, float] | None = None  # by letter


class Witness(BaseModel):
    """What something that had not seen an answer says of it."""

    kind: Literal["reading", "rule", "precedent"]
    says: str
    agrees: bool
    offers: str | None = optional(None)  # a precedent's other value, for a reviewer to take
    revision: str = optional("")  # of the decisions that a precedent was fitted to


class Rating(BaseModel):
    confidence: float | None
    doubt: str | None


class Remarks(BaseModel):
    """What a model said about its own answer."""

    unsure: str | None = optional(None)
    means: str | None = optional(None)  # a number or a date, written so that it has one meaning
    misfit: str | None = optional(None)  # why the file is not what the form or the question is for
    several: str | None = optional(None)  # the pictures, from 1, at which further documents begin


class FieldAnswer(BaseModel):
    """docs/results.md describes each part. Only `evidence/confidence.py` sets its confidence."""

    model_config = ConfigDict(frozen=True)

    status: Literal["answered", "not_shown"]
    type: FieldType = "text"
    value: Value | list[Any] | None = None
    text: str | None = None
    rows: list[dict[str, FieldAnswer]] | None = optional(None)  # of a table: each cell's answer
    letter: str | None = optional(None)  # of the option, if it was chosen by its letter
    support: Support | None = optional(None)
    confidence: float | None = None
    check: Check = "unchecked"
    doubt: str | None = None
    grounds: list[Ground] = []
    witnesses: list[Witness] = optional([])
    remarks: Remarks | None = optional(None)
    reviewer: str | None = None
    # Its rating without the form's rules. It applies again if a rule's values are corrected.
    apart_from_rules: Rating | None = optional(None)

    @model_validator(mode="before")
    @classmethod
    def _with_its_day(cls, given: object) -> object:
        """JSON has no dates, so a table's value is made afresh from its cells too."""
        if isinstance(given, dict) and isinstance(rows := given.get("rows"), list):
            rows = [{name: cls.model_validate(e) for name, e in row.items()} for row in rows]
            return given | {"rows": rows, "value": _values_of(rows)}
        if isinstance(given, dict) and given.get("type") == "date" and given.get("value"):
            return given | {"value": date.fromisoformat(str(given["value"]))}
        return given

    @classmethod
    def of(cls, field: Field, text: str | None, document: Document | None = None) -> Self:
        """It is not shown if there is no text, or if the text says so and is not a choice."""
        if field.columns and (text is None or says_not_shown(text)):
            return cls(status="not_shown").with_rows([])
        if text is None or (
            says_not_shown(text) and not (field.choices and field.typed(text).value)
        ):
            return cls(status="not_shown", type=field.type)
        typed = document.typed(field, text) if document else field.typed(text)
        return cls(
            status="answered", type=field.type, value=typed.value, text=text, doubt=typed.doubt
        )

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def with_rows(self, rows: list[dict[str, FieldAnswer]]) -> Self:
        return self.but(
            status="answered" if rows else "not_shown",
            type="table",
            value=_values_of(rows),
            text=f"{len(rows):,} {'row' if len(rows) == 1 else 'rows'}" if rows else None,
            rows=rows,
        )

    def throughout(self, **changes: object) -> Self:
        """With these changes, to each of its cells too."""
        rows = self.rows and [{n: e.but(**changes) for n, e in row.items()} for row in self.rows]
        return self.but(**changes, rows=rows)

    def without_evidence(self) -> Self:
        """Small enough for a record. What shows a failed rule or a precedent's part in it stays."""
        has_a_precedent = any(each.kind == "precedent" for each in self.witnesses)
        kept = [e for e in self.witnesses if has_a_precedent or (e.kind == "rule" and not e.agrees)]
        rows = self.rows and [{n: e.without_evidence() for n, e in r.items()} for r in self.rows]
        return self.but(grounds=[], witnesses=kept, rows=rows)

    @property
    def said(self) -> str:
        """As a model is asked to give it: an option's letter, or else its text."""
        return self.letter or self.text or NOT_SHOWN

    def is_doubtful(self, threshold: float) -> bool:
        return self.reviewer is None and (self.confidence is None or self.confidence < threshold)

    def is_same_as(self, other: FieldAnswer) -> bool:
        """Whether the two differ only in how they are written."""
        if self.rows and other.rows:
            return len(self.rows) == len(other.rows) and all(
                ours.keys() == theirs.keys() and all(ours[n].is_same_as(theirs[n]) for n in ours)
                for ours, theirs in zip(self.rows, other.rows, strict=True)
            )
        if self.text is None or other.text is None:
            return self.text == other.text
        if self.type == "text" or self.value is None or other.value is None:
            return same_answer(self.text, other.text)
        return self.value == other.value

    @property
    def meaning(self) -> object:
        """A key for lining up rows. To compare two answers, use `is_same_as`."""
        if self.rows:
            return tuple(tuple(each.meaning for each in row.values()) for row in self.rows)
        if self.value is None or self.type in ("text", "table"):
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
        if self.type == "table":
            return self.text or NOT_SHOWN
        if isinstance(self.value, bool):
            return YES if self.value else NO
        if isinstance(self.value, float):
            return f"{self.value:.2f}" if round(self.value, 2) == self.value else str(self.value)
        return str(self.value) if self.value is not None else self.text or NOT_SHOWN


class Suggestion(BaseModel):
    """The page text that people's decisions on other files point to, for one field."""

    answer: FieldAnswer
    regions: list[Region]
    share: float  # of suggestions like this one that are right
    is_faint: bool  # it hardly stands out from the rest of the page text
    rivals: list[str] = optional([])  # other values on the page, unlike any in the decided files
    ruled_out: list[str] = optional([])  # other values, by labels that people have passed over
    files: int  # that were decided
    right: int  # of those, each tried without its own decision
    revision: str = optional("")  # of those decisions


def _values_of(rows: list[dict[str, FieldAnswer]]) -> list[Any]:
    return [row[""].value if "" in row else {n: e.value for n, e in row.items()} for row in rows]


def states(ground: Ground, text: str) -> bool:
    """Whether the ground's value is that answer, and not only something that backs it."""
    return is_the_answer(ground.value or "", text)


def is_the_answer(value: str, text: str) -> bool:
    """Either may have a unit that the other lacks."""
    pairs = ((value, text), (value_within(value), text), (value, value_within(text)))
    return any(same_answer(*pair) for pair in dict.fromkeys(pairs))


def field_line(name: str, answer: FieldAnswer) -> str:
    return f"{name}: {answer} ({answer.standing})"
