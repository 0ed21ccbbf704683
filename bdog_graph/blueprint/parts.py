"""What a graph is made of, and how its items are compared and written as lines."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bdog_graph.blueprint.regions import Region
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH

# Identifies one item in canonical form. Its length tells the kind:
# (entity), (entity, attribute) or (source, label, target).
Key = tuple[str, ...]
ROW = re.compile(r"(?P<table>.+?)\[(?P<number>[0-9]{1,6}(?:\.[0-9]{1,6})?)\]")


def one_line(text: str) -> str:
    """Line breaks and control characters become spaces, so an item is one line anywhere."""
    if text.isprintable():
        return " ".join(text.split())
    kept = (" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    return " ".join("".join(kept).split())


@lru_cache(maxsize=4096)
def canonical(text: str) -> str:
    """What is compared: letter case and spacing are ignored."""
    folded = unicodedata.normalize("NFC", text.casefold())
    return " ".join(folded.replace("_", " ").split()) or text


def key_of(*parts: str) -> Key:
    return tuple(canonical(part) for part in parts)


def line_of(parts: tuple[str, ...], value: str | None = None) -> str:
    """An item as one line, the way that models and people read it."""
    if len(parts) == 2:
        return f"{parts[0]}: {parts[1]} = {value}" if value else ": ".join(parts)
    return " -> ".join(parts)


def is_a_row(name: str) -> bool:
    """A table's row is an entity such as `lines[3]`. The graph's size limit does not count it."""
    return name.endswith("]") and ROW.fullmatch(name) is not None


def entities_of(key: Key) -> set[str]:
    """The entities that an item cannot exist without."""
    return {key[0], key[2]} if len(key) == 3 else {key[0]}


NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


_ONE_LINE = BeforeValidator(lambda text: one_line(text) if isinstance(text, str) else text)
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), _ONE_LINE]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), _ONE_LINE]
Value = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH), _ONE_LINE]
# Set by code alone. `confirmed` and `contradicted` mean that a tool, or the fact's own formula,
# says the same or says otherwise.
Check = Literal["confirmed", "contradicted", "unchecked"]
# How its author came by a fact, which says how it can be checked: it is printed, it is worked out
# from other facts, it can be seen, or it is general knowledge.
Basis = Literal["read", "derived", "seen", "known"]


def optional(default: Any, description: str | None = None) -> Any:
    """A field that is left out of JSON while it has its default."""
    return Field(default, description=description, exclude_if=lambda value: value == default)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Evidence(Frozen):
    text: Text
    author: str
    round: int
    attribute: Name | None = optional(None, "On an entity: which of its attributes this is for.")
    region: Region | None = optional(None)
    is_finding: bool = optional(False, "It comes from a check, and not from a debater.")
    raises_doubt: bool = optional(False, "A finding that settles nothing, but needs a person.")


class Attribute(Frozen):
    name: Name
    value: Value
    basis: Basis | None = optional(None)
    label: Value | None = optional(None, "The printed words that a read value stands by.")
    formula: Value | None = optional(None, "How a derived value follows from other facts.")
    check: Check = optional("unchecked")


class Entity(Frozen):
    name: Name
    attributes: list[Attribute] = []
    evidence: list[Evidence] = []
    region: Region | None = optional(None)
    check: Check = optional("unchecked")


class Relation(Frozen):
    source: Name
    label: Name
    target: Name
    evidence: list[Evidence] = []
    check: Check = optional("unchecked")

    @property
    def key(self) -> Key:
        return key_of(self.source, self.label, self.target)


class Overruled(Frozen):
    """A fact that was replaced or dropped, with the evidence that had been given about it."""

    fact: str
    evidence: list[Evidence]


class Parts(Frozen):
    """Entities and relations that have not been checked against each other."""

    entities: list[Entity] = []
    relations: list[Relation] = []
    overruled: list[Overruled] = optional([])


def basis_of(fact: Any) -> Basis | None:
    """Of an attribute or an edit. A formula or a label implies it."""
    implied: Basis | None = "derived" if fact.formula else "read" if fact.label else None
    return fact.basis or implied
