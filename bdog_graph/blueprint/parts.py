"""What a graph is made of."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bdog_graph.blueprint.keys import Key, key_of, one_line
from bdog_graph.blueprint.regions import Region
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH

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
