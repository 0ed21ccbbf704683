"""One typed question of a form, and the value that a text has for it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import takewhile
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, field_validator, model_validator

from bdog_graph.limits import MAX_CHOICES, MAX_TEXT_LENGTH
from bdog_graph.question.answers import choices_reading, plain_words
from bdog_graph.question.values import DIGITS_OF_WORD, amount_in, days_in, value_within

FieldType = Literal["text", "number", "date", "boolean", "choices"]
Value = bool | int | float | str | date
YES, NO = "yes", "no"
_TRUTHS = {YES: True, "true": True, NO: False, "false": False}
_POWERS = {
    "hundred": 2,
    "thousand": 3,
    "k": 3,
    "lakh": 5,
    "million": 6,
    "mn": 6,
    "mln": 6,
    "mio": 6,
    "crore": 7,
    "billion": 9,
    "bn": 9,
    "bln": 9,
    "trillion": 12,
}
_MAY_SCALE = {*_POWERS, "m", "b", "cent", "pence", "dozen"}  # "5 m" may be metres or millions
_NUMBER_AND_UNIT = re.compile(r"(.*\d%?)(?: +|(?=[kK]$))([^\W\d_][^\d]*)")
_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_LENGTH)
]


@dataclass(frozen=True)
class Typed:
    value: Value | None
    doubt: str | None = None  # why the text has no value, or might have another


class Field(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    question: _Text
    type: FieldType = "text"
    choices: list[_Text] = []
    day_first: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _typed_by_its_choices(cls, given: object) -> object:
        has_choices = isinstance(given, dict) and given.get("choices")
        return {"type": "choices"} | given if isinstance(given, dict) and has_choices else given

    @field_validator("type", mode="before")
    @classmethod
    def _in_any_case(cls, given: object) -> object:
        return given.lower() if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.type == "choices" and not 2 <= len(self.choices) <= MAX_CHOICES:
            raise ValueError(f"it needs from 2 to {MAX_CHOICES} choices")
        if len({each.casefold() for each in self.choices}) < len(self.choices):
            raise ValueError("one of its choices is given twice")
        if self.choices and self.type != "choices":
            raise ValueError("with choices, leave its type out")
        if self.day_first is not None and self.type != "date":
            raise ValueError("day_first needs type: date")
        return self

    @property
    def options(self) -> list[str]:
        """What there is to choose from, if anything."""
        return [YES, NO] if self.type == "boolean" else self.choices

    def typed(self, text: str) -> Typed:
        match self.type:
            case "text":
                return Typed(text)
            case "number":
                return _number(text)
            case "date":
                return self._day(text)
            case "boolean":
                truth = _TRUTHS.get(plain_words(text))
                return Typed(truth, "It is neither yes nor no." if truth is None else None)
            case "choices":
                if len(found := choices_reading(text, self.choices)) == 1:
                    return Typed(self.choices[found[0]])
                return Typed(None, f"It is not one of: {', '.join(self.choices)}.")

    def _day(self, text: str) -> Typed:
        days = days_in(value_within(text))
        if not days:
            return Typed(None, "It is not a whole date, such as 2018-03-05.")
        if len(days) > 1 and self.day_first is None:
            return Typed(days[0], f"It could be {days[0]} or {days[1]}.")
        return Typed(days[-1] if self.day_first is False else days[0])


def says_not_shown(text: str) -> bool:
    return plain_words(text.replace("_", " ")) == "not shown"


def _number(text: str) -> Typed:
    bare = DIGITS_OF_WORD.get(plain_words(text), text.strip())
    is_a_debit = bare.startswith("(") and bare.endswith(")")  # as accountants write it
    bare = bare[1:-1] if is_a_debit else bare
    parts = _NUMBER_AND_UNIT.fullmatch(bare)
    amount = amount_in(parts[1] if parts else bare)
    if amount is None:
        return Typed(None, "It is not one number.")
    unit = [word.removesuffix("s") for word in plain_words(parts[2] if parts else "").split()]
    power = _POWERS[unit.pop(0)] if unit and unit[0] in _POWERS else 0
    is_unclear = _MAY_SCALE.intersection(takewhile(lambda word: word != "per", unit))
    amount = (-amount if is_a_debit else amount) * Decimal(10) ** power
    has_decimals = amount != int(amount) or (not power and "." in str(amount).removesuffix(".0"))
    doubt = "Its unit may change its size." if is_unclear else None
    return Typed(float(amount) if has_decimals else int(amount), doubt)
