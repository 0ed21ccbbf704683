"""An answer with its grounds and witnesses, and a set of answers by path.

A single question is treated as a form with one field, whose path is empty.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal, Protocol, Self

from pydantic import BaseModel, ConfigDict, computed_field, model_validator

from bdog_graph.base.field import NO, YES, Field, FieldType, Typed, Value, says_not_shown
from bdog_graph.base.values.agreement import meaning_of, same_answer, value_within
from bdog_graph.blueprint.parts import Basis, Check, Draft, Evidence, Key, line_of, optional
from bdog_graph.blueprint.regions import Region, place_of

FORMULA = "formula"  # the author of what code has worked out
NOT_SHOWN = "not shown"
CUT_SHORT = " [cut short]"  # ends a text that went on


class Ground(BaseModel):
    names: list[str]  # an entity, an entity and its attribute, or the three parts of a relation
    value: str | None = None  # of an attribute
    basis: Basis | None = None
    label: str | None = optional(None)
    formula: str | None = optional(None)
    check: Check = "unchecked"
    regions: list[Region] = []
    evidence: list[Evidence] = []

    @computed_field
    @property
    def fact(self) -> str:
        return line_of(tuple(self.names), self.value)

    @property
    def how(self) -> str:
        """What ties it to the picture or to other facts: its label, or its formula worked out."""
        if self.formula:
            worked = (each.text for each in self.evidence if each.author == FORMULA)
            return next(worked, self.formula)
        return f"by '{self.label}'" if self.label else ""


def ground_of(graph: Draft, key: Key) -> Ground:
    """Its places are those that a check found, or else the best that a debater pointed to."""
    item = graph[key]
    ends = [graph[key[:1]], *([graph[key[2:]]] if len(key) == 3 else [])]
    choices = (
        [note.region for note in item.evidence if note.is_finding],
        [note.region for note in item.evidence],
        [entity.region for entity in ends],
    )
    regions = next((found for each in choices if (found := list(filter(None, each)))), [])
    return Ground(
        names=list(item.parts),
        value=item.value or None,
        basis=item.basis,
        label=item.label,
        formula=item.formula,
        check=item.check,
        regions=list(dict.fromkeys(regions)),
        evidence=list(item.evidence),
    )


def described(ground: Ground, names: Sequence[str] = ()) -> str:
    """As one line of plain text. `names` are those of the pictures, if there are several."""
    places = "; ".join(place_of(region, names) for region in ground.regions)
    parts = filter(None, (ground.check, ground.how, places and f"at {places}"))
    return f"{ground.fact} ({', '.join(parts)})"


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

    @classmethod
    def of(cls, letter: str, odds: dict[str, float]) -> Self:
        """From each option's probability."""
        return cls(
            source="probabilities", share=odds[letter], probabilities=dict(sorted(odds.items()))
        )

    @property
    def in_words(self) -> str:
        """As the doubt of an answer that has too little of it."""
        if self.source == "precedent":
            return f"Your decisions on other files make it only {self.share:.0%} likely."
        return f"The model's own replies favour it by only {self.share:.0%}."


class Witness(BaseModel):
    """What something that had not seen an answer says of it."""

    kind: Literal["reading", "rule", "precedent", "key"]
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
    """docs/results.md describes each part. Only `debate/verdict.py` sets its confidence."""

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

    @computed_field
    @property
    def assurance(self) -> Assurance:
        """It is read from the confidence, so that answers from every stored format have one."""
        if self.reviewer:
            return "reviewed"
        share = self.support.share if self.support else 1
        level = round(self.confidence / share, 2) if self.confidence and share else None
        if level == VERIFIED and self.check == "confirmed":
            return "verified"
        if level in (VERIFIED, AGREED):
            return "agreed"
        return "disputed" if level == DISPUTED else "unsupported"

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
        if self.confidence is not None:
            parts.append(f"{self.assurance}, confidence {per_cent_of(self.confidence)}")
        if self.doubt:
            parts.append(self.doubt[0].lower() + self.doubt[1:-1])
        return "; ".join(parts)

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


@lru_cache(maxsize=4096)
def is_the_answer(value: str, text: str) -> bool:
    """Either may have a unit that the other lacks. An exact answer may end in its rounded value."""
    text = text.rpartition("\u2248")[2].strip() if "\u2248" not in value else text
    pairs = ((value, text), (value_within(value), text), (value, value_within(text)))
    return any(same_answer(*pair) for pair in dict.fromkeys(pairs))


def per_cent_of(confidence: float) -> str:
    """Rounded down, so that an answer just short of a threshold does not seem to reach it."""
    return f"{int(round(100 * confidence, 6))}%"


def field_line(name: str, answer: FieldAnswer) -> str:
    return f"{name}: {answer} ({answer.standing})"


# A path says where in its form an answer belongs. For a field, that is the field's name. A single
# question is the whole of its form, so its path is empty.
ROOT = ""
Answers = dict[str, FieldAnswer]
Assurance = Literal["verified", "agreed", "unsupported", "disputed", "reviewed"]
# The confidence of each level, before an answer's `support` multiplies it. An unsupported answer
# has one of the two levels in between. These rank answers, and are not probabilities.
VERIFIED, AGREED, PLAUSIBLE, UNCHECKED, DISPUTED = 0.95, 0.9, 0.75, 0.6, 0.5
SURE = 0.8  # the usual `threshold`. An answer has a doubt exactly if it is below this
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
    def assurance(self) -> Assurance | None:
        """A form has that of its weakest field."""
        weakest_first = ("disputed", "unsupported", "agreed", "verified", "reviewed")
        given = (each.assurance for each in self.answers.values())
        return min(given, key=weakest_first.index, default=None)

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


def starts_in(answer: FieldAnswer) -> str | None:
    return answer.remarks.several if answer.remarks else None


def documents_in(answers: Iterable[FieldAnswer], pages: int) -> list[range]:
    """Each one's pages, from 1. It is one document if no answer says where another begins."""
    said = " ".join(filter(None, map(starts_in, answers)))
    starts = {int(each) for each in re.findall(r"[0-9]{1,4}", said)} & set(range(1, pages + 1))
    return [range(*each) for each in pairwise(sorted(starts | {1, pages + 1}))]


def pages_text(pages: range) -> str:
    return f"{pages[0]}-{pages[-1]}" if pages[1:] else str(pages[0])
