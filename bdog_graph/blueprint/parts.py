"""What a graph is made of."""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bdog_graph.blueprint.keys import Key, key_of, one_line
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH

_ONE_LINE = BeforeValidator(lambda text: one_line(text) if isinstance(text, str) else text)
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), _ONE_LINE]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), _ONE_LINE]
Value = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH), _ONE_LINE]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Evidence(Frozen):
    text: Text
    author: str
    round: int


class Attribute(Frozen):
    name: Name
    value: Value


class Entity(Frozen):
    name: Name
    attributes: list[Attribute] = []
    evidence: list[Evidence] = []


class Relation(Frozen):
    source: Name
    label: Name
    target: Name
    evidence: list[Evidence] = []

    @property
    def key(self) -> Key:
        return key_of(self.source, self.label, self.target)


class Parts(Frozen):
    """Entities and relations that have not been checked against each other."""

    entities: list[Entity] = []
    relations: list[Relation] = []
