"""The blueprint: entities, their attributes and relations, with evidence on each branch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError, model_validator

from bdog_graph.blueprint.foreign import json_in, read_foreign_graph
from bdog_graph.blueprint.parts import Draft, Key, Parts, canonical, entities_of, key_of, line_of
from bdog_graph.errors import BdogError, describe_invalid

if TYPE_CHECKING:
    import networkx as nx


class Blueprint(Parts):
    """A small graph of what bears on a question. It has no duplicates and nothing dangling."""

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
        data = json_in(text)
        if isinstance(data, dict) and "entities" in data:
            try:
                return Blueprint.model_validate(data)
            except ValidationError as error:
                # In our own shape, a missing or mistyped name is a mistake, and not a dialect.
                if all(_is_mistake(finding) for finding in error.errors()):
                    raise BdogError(f"The graph is not valid: {describe_invalid(error)}.") from None
        return graph_of(read_foreign_graph(data))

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


def graph_of(draft: Draft) -> Blueprint:
    return Blueprint(
        entities=draft.entities(), relations=draft.relations(), overruled=draft.still_overruled()
    )


def without_checks(graph: Blueprint) -> Blueprint:
    """For a graph from outside, whose word for what has been checked cannot be taken."""
    draft = Draft(graph)
    for item in draft.items():
        draft.mark(item.key, "unchecked")
    return graph_of(draft)


def facts(graph: Blueprint) -> dict[Key, str]:
    """The graph in canonical form."""
    return {key: canonical(value) for key, value, _ in graph._items()}


def lines(graph: Blueprint) -> dict[Key, str]:
    return {key: line for key, _, line in graph._items()}


def differing(first: Blueprint, second: Blueprint) -> list[Key]:
    """The items that only one graph has, or that the two give different values."""
    ours, theirs = facts(first), facts(second)
    return [key for key in ours | theirs if ours.get(key) != theirs.get(key)]


def _is_mistake(finding: Mapping[str, Any]) -> bool:
    unnamed = finding["loc"][-1:] == ("name",) and (
        finding["type"] == "missing" or not finding["input"]
    )
    return bool(finding["type"] in ("value_error", "string_too_long") or unnamed)
