"""A blueprint being changed: its items by key, over a networkx graph."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import networkx as nx

from bdog_graph.blueprint.keys import Key, entities_of, key_of, line_of
from bdog_graph.blueprint.parts import Attribute, Entity, Evidence, Parts, Relation


@dataclass(frozen=True)
class Item:
    """An entity, an attribute or a relation, as it was spelled."""

    parts: tuple[str, ...]
    value: str = ""
    evidence: tuple[Evidence, ...] = field(default=(), compare=False)

    @property
    def key(self) -> Key:
        return key_of(*self.parts)

    @property
    def line(self) -> str:
        return line_of(self.parts, self.value)


class Draft:
    """Each item is a node with an edge from every entity it needs, so nothing can dangle."""

    def __init__(self, graph: Parts | None = None) -> None:
        self._needs: nx.DiGraph[Key] = nx.DiGraph()
        for entity in graph.entities if graph else []:
            self.put(Item((entity.name,), evidence=tuple(entity.evidence)))
            for attribute in entity.attributes:
                self.put(Item((entity.name, attribute.name), attribute.value))
        for relation in graph.relations if graph else []:
            parts = (relation.source, relation.label, relation.target)
            self.put(Item(parts, evidence=tuple(relation.evidence)))

    def __contains__(self, key: Key) -> bool:
        return key in self._needs

    def __getitem__(self, key: Key) -> Item:
        item: Item = self._needs.nodes[key]["item"]
        return item

    def items(self) -> list[Item]:
        return [self[key] for key in self._needs]

    def entity_count(self) -> int:
        return sum(len(key) == 1 for key in self._needs)

    def missing_for(self, key: Key) -> list[str]:
        """The entities that must be added before this item can be."""
        return sorted(name for name in entities_of(key) if len(key) > 1 and (name,) not in self)

    def branch(self, key: Key) -> list[Key]:
        """The item and all that would dangle without it."""
        return [key, *self._needs.successors(key)]

    def put(self, item: Item) -> None:
        """Add or replace an item. Its entities must be present, and lend it their spelling."""
        key = item.key
        if len(key) > 1:
            parts = list(item.parts)
            for place in (0, 2)[: len(key) - 1]:
                parts[place] = self[(key[place],)].parts[0]
                self._needs.add_edge((key[place],), key)
            item = replace(item, parts=tuple(parts))
        self._needs.add_node(key, item=item)

    def remove(self, key: Key) -> None:
        self._needs.remove_nodes_from(self.branch(key))

    def support(self, key: Key, evidence: Iterable[Evidence]) -> None:
        """Attach evidence, each text once. An attribute's goes on its entity."""
        item = self[key[:1] if len(key) == 2 else key]
        by_text = {key_of(note.text): note for note in item.evidence}
        for note in evidence:
            by_text.setdefault(key_of(note.text), note)
        self.put(replace(item, evidence=tuple(by_text.values())))

    def entities(self) -> list[Entity]:
        return [self._entity(item) for item in self.items() if len(item.parts) == 1]

    def relations(self) -> list[Relation]:
        return [
            Relation(source=source, label=label, target=target, evidence=list(item.evidence))
            for item in self.items()
            if len(item.parts) == 3
            for source, label, target in [item.parts]
        ]

    def _entity(self, item: Item) -> Entity:
        owned = [self[key] for key in self.branch(item.key) if len(key) == 2]
        attributes = [Attribute(name=each.parts[1], value=each.value) for each in owned]
        return Entity(name=item.parts[0], attributes=attributes, evidence=list(item.evidence))
