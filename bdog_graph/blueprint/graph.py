"""The blueprint: entities, their attributes and relations, with evidence on each branch."""

from __future__ import annotations

import unicodedata
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH

if TYPE_CHECKING:
    import networkx as nx


# Identifies one item in canonical form. Its length tells the kind:
# (entity), (entity, attribute) or (source, label, target).
Key = tuple[str, ...]


def one_line(text: str) -> str:
    """Line breaks and control characters become spaces, so an item is one line anywhere."""
    kept = (" " if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)
    return " ".join("".join(kept).split())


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


def entities_of(key: Key) -> set[str]:
    """The entities that an item cannot exist without."""
    return {key[0], key[2]} if len(key) == 3 else {key[0]}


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


class Blueprint(Frozen):
    """A small graph of what bears on a question. It has no duplicates and nothing dangling."""

    entities: list[Entity] = []
    relations: list[Relation] = []

    @model_validator(mode="after")
    def _is_compact(self) -> Self:
        seen: set[Key] = set()
        for key, _, line in self._items():
            if key in seen:
                raise ValueError(f"'{line}' is in the graph twice")
            seen.add(key)
            if missing := [name for name in entities_of(key) if (name,) not in seen]:
                raise ValueError(f"'{line}' names '{missing[0]}', which is not an entity")
        return self

    @classmethod
    def from_text(cls, text: str) -> Blueprint:
        """Read our own JSON, or a graph that some model wrote in a shape of its own."""
        from bdog_graph.blueprint.foreign import read_graph

        return read_graph(text)

    def matches(self, other: Blueprint, tolerance: int = 0) -> bool:
        return self.distance(other) <= tolerance

    def distance(self, other: Blueprint) -> int:
        """How many items differ. Letter case, spacing, order and evidence do not count."""
        return len(differing(self, other))

    def to_networkx(self) -> nx.MultiDiGraph[str]:
        import networkx as nx

        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        spelling = {canonical(entity.name): entity.name for entity in self.entities}
        for entity in self.entities:
            attributes = {attribute.name: attribute.value for attribute in entity.attributes}
            graph.add_node(entity.name, attributes=attributes, evidence=entity.evidence)
        for relation in self.relations:
            source, _, target = relation.key
            graph.add_edge(
                spelling[source], spelling[target], label=relation.label, evidence=relation.evidence
            )
        return graph

    def _items(self) -> list[tuple[Key, str, str]]:
        """Each item's key, its value (only attributes have one), and the item as a line."""
        items: list[tuple[tuple[str, ...], str]] = []
        for entity in self.entities:
            items.append(((entity.name,), ""))
            items += [((entity.name, each.name), each.value) for each in entity.attributes]
        items += [((each.source, each.label, each.target), "") for each in self.relations]
        return [(key_of(*parts), value, line_of(parts, value)) for parts, value in items]


def facts(graph: Blueprint) -> dict[Key, str]:
    """The graph in canonical form."""
    return {key: canonical(value) for key, value, _ in graph._items()}


def lines(graph: Blueprint) -> dict[Key, str]:
    return {key: line for key, _, line in graph._items()}


def differing(first: Blueprint, second: Blueprint) -> list[Key]:
    """The items that only one graph has, or that the two give different values."""
    ours, theirs = facts(first), facts(second)
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]
