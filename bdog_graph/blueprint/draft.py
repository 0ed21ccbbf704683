"""A blueprint being changed: its items by key."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from bdog_graph.blueprint.parts import (
    Attribute,
    Basis,
    Check,
    Entity,
    Evidence,
    Key,
    Overruled,
    Parts,
    Relation,
    basis_of,
    canonical,
    entities_of,
    is_a_row,
    key_of,
    line_of,
)
from bdog_graph.blueprint.regions import Region


@dataclass(frozen=True)
class Item:
    """An entity, an attribute or a relation, as it was spelled."""

    parts: tuple[str, ...]
    value: str = ""
    evidence: tuple[Evidence, ...] = field(default=(), compare=False)
    check: Check = field(default="unchecked", compare=False)
    region: Region | None = field(default=None, compare=False)  # only of an entity
    # Only an attribute has these.
    basis: Basis | None = field(default=None, compare=False)
    label: str | None = field(default=None, compare=False)
    formula: str | None = field(default=None, compare=False)

    @cached_property
    def key(self) -> Key:
        return key_of(*self.parts)

    @property
    def line(self) -> str:
        return line_of(self.parts, self.value)

    @property
    def fact(self) -> tuple[Key, str]:
        """Equal for items that say the same."""
        return self.key, canonical(self.value) if self.value else ""


_MOST_OVERRULED = 20  # the latest are kept. Every earlier graph of a debate is on record too


class Draft:
    """An entity is removed together with its attributes and relations, so nothing can dangle."""

    def __init__(self, graph: Parts | None = None) -> None:
        self._items: dict[Key, Item] = {}
        self.overruled = {each.fact: each for each in graph.overruled} if graph else {}
        for entity in graph.entities if graph else []:
            self._put_entity(entity)
        for relation in graph.relations if graph else []:
            parts = (relation.source, relation.label, relation.target)
            self.put(Item(parts, "", tuple(relation.evidence), relation.check))

    def __contains__(self, key: Key) -> bool:
        return key in self._items

    def __getitem__(self, key: Key) -> Item:
        return self._items[key]

    def get(self, key: Key) -> Item | None:
        return self._items.get(key)

    def items(self) -> list[Item]:
        return list(self._items.values())

    def entity_count(self) -> int:
        return sum(len(key) == 1 and not is_a_row(key[0]) for key in self._items)

    def is_too_full_for(self, key: Key, max_entities: int) -> bool:
        return len(key) == 1 and not is_a_row(key[0]) and self.entity_count() >= max_entities

    def missing_for(self, key: Key) -> list[str]:
        """The entities that must be added before this item can be."""
        return sorted(name for name in entities_of(key) if len(key) > 1 and (name,) not in self)

    def branch(self, key: Key) -> list[Key]:
        """The item and all that would dangle without it."""
        others = (each for each in self._items if len(key) == 1 < len(each))
        return [key, *(each for each in others if key[0] in entities_of(each))]

    def put(self, item: Item) -> None:
        """Add or replace an item. Its entities must be present, and lend it their spelling."""
        key = item.key
        if len(key) > 1:
            parts = list(item.parts)
            for place in (0, 2)[: len(key) - 1]:
                parts[place] = self[(key[place],)].parts[0]
            if item.parts != tuple(parts):
                item = replace(item, parts=tuple(parts))
        self._items[key] = item

    def remove(self, key: Key) -> None:
        for each in self.branch(key):
            self._items.pop(each, None)

    def overrule(self, item: Item) -> None:
        """Keep the evidence of an item that goes, apart from that of the items that stay."""
        if item.evidence:
            self.overruled.pop(item.line, None)
            self.overruled[item.line] = Overruled(fact=item.line, evidence=list(item.evidence))

    def support(self, key: Key, evidence: Iterable[Evidence]) -> None:
        """Attach evidence, each text once. A check's finding counts once for each place."""
        item = self[key]
        by_text: dict[object, Evidence] = {}
        for note in (*item.evidence, *evidence):
            by_text.setdefault((key_of(note.text), note.is_finding and note.region), note)
        self.put(replace(item, evidence=tuple(by_text.values())))

    def mark(self, key: Key, check: Check, findings: Iterable[Evidence] = ()) -> None:
        """Set an item's check. The findings replace those of any earlier check."""
        said = [note for note in self[key].evidence if not note.is_finding]
        self.put(replace(self[key], check=check, evidence=(*said, *findings)))

    def still_overruled(self) -> list[Overruled]:
        standing = {canonical(item.line) for item in self.items()} if self.overruled else set()
        gone = [each for fact, each in self.overruled.items() if canonical(fact) not in standing]
        return gone[-_MOST_OVERRULED:]

    def entities(self) -> list[Entity]:
        return [self._entity(item) for item in self.items() if len(item.parts) == 1]

    def relations(self) -> list[Relation]:
        return [
            Relation(
                source=source,
                label=label,
                target=target,
                evidence=list(item.evidence),
                check=item.check,
            )
            for item in self.items()
            if len(item.parts) == 3
            for source, label, target in [item.parts]
        ]

    def _entity(self, item: Item) -> Entity:
        owned = [self[key] for key in self.branch(item.key) if len(key) == 2]
        evidence = list(item.evidence)
        for each in owned:
            evidence += [n.model_copy(update={"attribute": each.parts[1]}) for n in each.evidence]
        return Entity(
            name=item.parts[0],
            attributes=[
                Attribute(
                    name=e.parts[1],
                    value=e.value,
                    basis=e.basis,
                    label=e.label,
                    formula=e.formula,
                    check=e.check,
                )
                for e in owned
            ],
            evidence=evidence,
            region=item.region,
            check=item.check,
        )

    def _put_entity(self, entity: Entity) -> None:
        """In JSON an attribute's evidence stands on its entity, and names the attribute."""

        def evidence_for(name: str | None) -> tuple[Evidence, ...]:
            wanted = name and canonical(name)
            return tuple(
                note
                for note in entity.evidence
                if (note.attribute and canonical(note.attribute)) == wanted
            )

        self.put(Item((entity.name,), "", evidence_for(None), entity.check, entity.region))
        for each in entity.attributes:
            names, evidence = (entity.name, each.name), evidence_for(each.name)
            self.put(
                Item(
                    names,
                    each.value,
                    evidence,
                    each.check,
                    None,
                    basis_of(each),
                    each.label,
                    each.formula,
                )
            )
