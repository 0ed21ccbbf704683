"""One typed question of a form, and the value that a text has for it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, field_validator, model_validator

from bdog_graph.base.values.agreement import DIGITS_OF_WORD
from bdog_graph.base.values.amounts import Amount, amount_that_is
from bdog_graph.base.values.dates import PrintedDate, date_that_is
from bdog_graph.base.values.locales import UNKNOWN, Conventions
from bdog_graph.base.values.reading import choices_reading, plain_words
from bdog_graph.blueprint.parts import Frozen, canonical, one_line, optional
from bdog_graph.limits import MAX_CHOICES, MAX_COLUMNS, MAX_NAME_LENGTH, MAX_TEXT_LENGTH

FieldType = Literal["text", "number", "date", "boolean", "choices", "table"]
Value = bool | int | float | str | date
YES, NO = "yes", "no"
_TRUTHS = {YES: True, "true": True, NO: False, "false": False}
_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_LENGTH)
]


@dataclass(frozen=True)
class Typed:
    value: Value | None
    doubt: str | None = None  # why the text has no value, or might have another
    meanings: tuple[Decimal | date, ...] = ()  # of a number or a date, with the decimals as printed


class Bounds(Frozen):
    """What a Pydantic field allows. They are data, so they hold on a server and after a restart."""

    required: bool = False
    whole: bool = False
    constraints: dict[str, _Text] = optional({})  # by their names in Pydantic's own Field


class Field(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    question: _Text
    type: FieldType = "text"
    choices: list[_Text] = []
    day_first: bool | None = None
    rule: _Text | None = optional(None)
    # These make it a table. A list of plain values is a table whose one column has no name.
    columns: dict[str, Field] | None = optional(None)
    # These two come from a Pydantic model.
    bounds: Bounds | None = optional(None)
    validated_by: _Text | None = optional(None)  # the name of that model, if it has validators

    @model_validator(mode="before")
    @classmethod
    def _typed_by_what_it_has(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        if given.get("columns") is not None:
            return {"type": "table"} | given
        return {"type": "choices"} | given if given.get("choices") else given

    @field_validator("columns", mode="before")
    @classmethod
    def _each_with_its_question(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        if not 1 <= len(given) <= MAX_COLUMNS:
            raise ValueError(f"a table has from 1 to {MAX_COLUMNS} columns")
        return {n: {"question": e} if isinstance(e, str) else e for n, e in given.items()}

    @field_validator("columns")
    @classmethod
    def _are_columns(cls, columns: dict[str, Field] | None) -> dict[str, Field] | None:
        if columns is None:
            return None
        named = {one_line(name): column for name, column in columns.items()}
        if len(set(map(canonical, named))) < len(columns):
            raise ValueError("one of them is given twice")
        if max(map(len, named)) > MAX_NAME_LENGTH or ("" in named and len(named) > 1):
            raise ValueError(f"each needs a name of 1 to {MAX_NAME_LENGTH} characters")
        if any(each.columns or each.validated_by for each in named.values()):
            raise ValueError("a column cannot be a table itself")
        return named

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
        if (self.type == "table") != bool(self.columns):
            raise ValueError("a table needs columns, and with columns, leave its type out")
        if self.day_first is not None and self.type != "date":
            raise ValueError("day_first needs type: date")
        return self

    @property
    def asked(self) -> tuple[object, ...]:
        """All that a model is told of it. Its rules are kept from models, to be a witness."""
        columns = {name: each.asked for name, each in (self.columns or {}).items()}
        return self.question, self.type, self.choices, self.day_first, columns

    @property
    def options(self) -> list[str]:
        """What there is to choose from, if anything."""
        return [YES, NO] if self.type == "boolean" else self.choices

    def typed(self, text: str, conventions: Conventions = UNKNOWN) -> Typed:
        match self.type:
            case "text":
                return Typed(text)
            case "table":
                return Typed(None, "It is a table, and takes rows.")
            case "number":
                if (amount := number_that_is(text, conventions.locale)) is None:
                    return Typed(None, "It is not one number.")
                return one_of(amount.meanings(conventions))
            case "date":
                if (day := day_that_is(text, conventions.locale)) is None:
                    return Typed(None, "It is not a whole date, such as 2018-03-05.")
                return one_of(day.meanings(conventions, self.day_first))
            case "boolean":
                truth = _TRUTHS.get(plain_words(text))
                return Typed(truth, "It is neither yes nor no." if truth is None else None)
            case "choices":
                if len(found := choices_reading(text, self.choices)) == 1:
                    return Typed(self.choices[found[0]])
                return Typed(None, f"It is not one of: {', '.join(self.choices)}.")


def says_not_shown(text: str) -> bool:
    return plain_words(text.replace("_", " ")) == "not shown"


def number_that_is(text: str, locale: str | None) -> Amount | None:
    return amount_that_is(DIGITS_OF_WORD.get(plain_words(text), text), locale)


def day_that_is(text: str, locale: str | None) -> PrintedDate | None:
    """Where a date is asked for, eight digits are ISO 8601's short form."""
    dashed = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", text.strip())
    return date_that_is(dashed, locale)


def one_of(meanings: Sequence[Decimal | date], lead: str = "It") -> Typed:
    """The first of them, in doubt if there are others."""
    first = meanings[0]
    doubt = f"{lead} could be {' or '.join(map(in_words, meanings))}." if meanings[1:] else None
    if isinstance(first, date):
        return Typed(first, doubt, tuple(meanings))
    # Programs get a plain number. It is a float if the page text has decimals, even if they are 0.
    is_whole = first == int(first) and int(first.as_tuple().exponent) >= 0
    return Typed(int(first) if is_whole else float(first) + 0.0, doubt, tuple(meanings))


def in_words(meaning: Decimal | date) -> str:
    """So that it has one meaning itself: never with exactly three decimals."""
    if isinstance(meaning, date):
        return str(meaning)
    return unmistakable(
        f"{meaning.normalize():f}" if meaning.as_tuple().exponent == -3 else f"{meaning:f}"
    )


def unmistakable(number: str) -> str:
    """A number that a program wrote. With a fourth decimal, its point cannot part thousands."""
    return re.sub(r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\g<1>0", number)
