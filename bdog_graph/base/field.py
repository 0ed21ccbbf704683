"""One typed question of a form, and the value that a text has for it."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, field_validator, model_validator

from bdog_graph.base.shape import Shape
from bdog_graph.base.values.agreement import DIGITS_OF_WORD
from bdog_graph.base.values.amounts import Amount, amount_that_is
from bdog_graph.base.values.clocks import clock_time
from bdog_graph.base.values.dates import PrintedDate, date_that_is
from bdog_graph.base.values.locales import UNKNOWN, Conventions
from bdog_graph.base.values.reading import choices_reading, plain_words
from bdog_graph.blueprint.parts import Frozen, canonical, one_line, optional
from bdog_graph.limits import MAX_CHOICES, MAX_COLUMNS, MAX_NAME_LENGTH, MAX_TEXT_LENGTH

FieldType = Literal["text", "number", "date", "boolean", "choices", "table"]
Value = bool | int | float | str | date
YES, NO = "yes", "no"
_TRUTHS = {YES: True, "true": True, NO: False, "false": False}
_DAY_AND_TIME = re.compile(
    r"(?i)(?P<day>.{6,40}?)(?:T|,? (?:at |um |- )?)"
    r"(?P<time>\d\d?[:h]\d\d.*|\d\d?(?:\.\d\d)? ?[ap]\.?m\b.*)"
)
_TIME_AND_ZONE = re.compile(
    r"(?P<clock>.{1,20}?)(?P<fraction>(?<=:\d\d:\d\d)\.\d+)?(?: Uhr)?"
    r"(?P<zone>Z|[-+]\d\d:\d\d)?"
)
_Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_LENGTH)
]


@dataclass(frozen=True)
class Typed:
    value: Value | None
    doubt: str | None = None  # why the text has no value, or might have another
    meanings: tuple[Decimal | date, ...] = ()  # of a number or a date, with the decimals as printed


class Bounds(Frozen):
    """What a schema allows. They are data, so they hold on a server and after a restart."""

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
    # What a text must be. A union may be any of its shape's types, and a list holds several.
    format: Literal["time", "datetime", "union", "list"] | None = optional(None)
    # These come from a JSON Schema or a Pydantic model.
    shape: Shape | None = optional(None)
    bounds: Bounds | None = optional(None)
    validated_by: _Text | None = optional(None)  # the name of that model, if it has validators
    # As JSON, on a form's first field, if the schema asserts more than its fields can check.
    whole_schema: str | None = optional(None)

    @model_validator(mode="before")
    @classmethod
    def _typed_by_what_it_has(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        if given.get("columns") is not None:
            return {"type": "table"} | given
        if (kind := str(given.get("type")).lower()) in ("time", "datetime"):
            return given | {"type": "text", "format": kind}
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
        if any(each.columns or each.validated_by or each.whole_schema for each in named.values()):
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
        if self.day_first is not None and self.type != "date" and self.format != "datetime":
            raise ValueError("day_first needs type: date")
        return self

    @property
    def asked(self) -> tuple[object, ...]:
        """All that a model is told of it. Its rules are kept from models, to be a witness."""
        columns = {name: each.asked for name, each in (self.columns or {}).items()}
        return self.question, self.type, self.choices, self.day_first, self.format, columns

    @property
    def depth(self) -> int:
        """Of a column: in how many lists its value lies."""
        return sum(step.kind != "key" for step in self.shape.steps) if self.shape else 1

    @property
    def options(self) -> list[str]:
        """What there is to choose from, if anything."""
        return [YES, NO] if self.type == "boolean" else self.choices

    def typed(self, text: str, conventions: Conventions = UNKNOWN) -> Typed:
        match self.type:
            case "text" if self.format == "union":
                return self.as_a_union(text, conventions)
            case "text" if self.format == "list":
                doubts = (self.as_a_union(each, conventions).doubt for each in items_in(text))
                return Typed(text, next(filter(None, doubts), None))
            case "text" if self.format:
                return _as_a_time(text, self, conventions)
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

    def as_a_union(self, text: str, conventions: Conventions = UNKNOWN) -> Typed:
        types, values = (self.shape.types, self.shape.values) if self.shape else (["string"], [])
        for is_same in (str.__eq__, lambda one, other: one.casefold() == other.casefold()):
            if named := [each for each in values if is_same(str(each), text)]:
                return Typed(named[0])
        if (own := self.for_text(text)) is not self:
            return own.typed(text, conventions)
        if "boolean" in types and plain_words(text) in _TRUTHS:
            return Typed(_TRUTHS[plain_words(text)])
        if "string" in types or (text == "null" and "null" in types):
            return Typed(text)
        allowed = ", ".join([*(f"any {each}" for each in types), *map(str, values)])
        parted = " Separate several with ';'." if self.format == "list" else ""
        return Typed(None, f"It is not one of: {allowed}.{parted}")

    def for_text(self, text: str) -> Field:
        """A union is a number field for a text that is only a number, and for no other."""
        types = self.shape.types if self.shape and self.format in ("union", "list") else ()
        amount = amount_that_is(text) if "number" in types or "integer" in types else None
        is_lost = amount and (amount.unit or re.match(r"0\d", text)) and "string" in types
        is_cut = amount and "number" not in types and amount.size % 1 and not amount.unclear_mark
        return _NUMBER if amount and not (is_lost or is_cut) else self


_NUMBER = Field(question="?", type="number")


def _as_a_time(text: str, field: Field, conventions: Conventions) -> Typed:
    """Its value is in ISO format."""
    if field.format == "time":
        is_a_range = re.fullmatch(r"\d\d?:\d\d-\d\d:\d\d", text.strip())  # and no time zone
        clock = None if is_a_range else _iso_time(text.strip())
        return Typed(clock) if clock else Typed(None, "It is not a time of day.")
    parts = _DAY_AND_TIME.fullmatch(text.strip())
    day = parts and day_that_is(parts["day"], conventions.locale)
    if not (parts and day) or not (clock := _iso_time(parts["time"])):
        return Typed(None, "It is not a date with a time, such as 2018-03-05 14:30.")
    typed = one_of(day.meanings(conventions, field.day_first))
    return Typed(f"{typed.value}T{clock}", typed.doubt)


def _iso_time(text: str) -> str | None:
    parts = _TIME_AND_ZONE.fullmatch(text)
    if not parts or (clock := clock_time(parts["clock"])) is None:
        return None
    return f"{clock}{parts['fraction'] or ''}{parts['zone'] or ''}"


def items_in(text: str) -> list[str]:
    """Of a list in one cell. It is written as JSON if an item has a semicolon of its own."""
    with suppress(ValueError, RecursionError):
        if text.startswith("[") and isinstance(listed := json.loads(text), list):
            return [str(each) for each in listed]
    return [each.strip() for each in text.split(";") if each.strip()]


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
