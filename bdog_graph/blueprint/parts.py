"""What a graph is made of: its items as they are stored, and as a `Draft` holds them by key."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bdog_graph.blueprint.regions import Region
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH

# Identifies one item in canonical form. Its length tells the kind:
# (entity), (entity, attribute) or (source, label, target).
Key = tuple[str, ...]
ROW = re.compile(r"(?P<table>.+?)\[(?P<number>[0-9]{1,6}(?:\.[0-9]{1,6})?)\]")
DEFAULT_SIZE = 20  # entities, as in the paper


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


@lru_cache(maxsize=4096)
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
# from other facts, a program measured it, it can be seen, or it is general knowledge.
Basis = Literal["read", "derived", "measured", "seen", "known"]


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

    def prune(self, key: Key) -> None:
        """Remove it, and keep on record the evidence of all that goes with it."""
        for each in self.branch(key):
            self.overrule(self[each])
        self.remove(key)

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

    def mark(self, key: Key, check: Check, findings: Sequence[Evidence]) -> None:
        """Set an item's check. The findings replace those of any earlier check.

        Only whoever contradicted an item can lift that, so one check never hides another's result.
        """
        item, authors = self[key], {note.author for note in findings}
        others = [note for note in item.evidence if note.is_finding and note.author not in authors]
        if item.check != "contradicted" or not others:
            said = [note for note in item.evidence if not note.is_finding]
            self.put(replace(item, check=check, evidence=(*said, *findings)))

    def contradict(self, key: Key, by: str, reason: str, round: int = 0) -> None:
        """This is how a verifier objects to an item."""
        note = Evidence(text=reason[:MAX_TEXT_LENGTH], author=by, round=round, is_finding=True)
        self.mark(key, "contradicted", [note])

    def unmark(self, key: Key) -> None:
        said = tuple(note for note in self[key].evidence if not note.is_finding)
        self.put(replace(self[key], check="unchecked", evidence=said))

    def still_overruled(self) -> list[Overruled]:
        standing = {canonical(item.line) for item in self.items()} if self.overruled else set()
        gone = [each for fact, each in self.overruled.items() if canonical(fact) not in standing]
        return gone[-_MOST_OVERRULED:]

    def entities(self) -> list[Entity]:
        return [self._entity(item) for item in self.items() if len(item.parts) == 1]

    def relations(self) -> list[Relation]:
        return [self._relation(item) for item in self.items() if len(item.parts) == 3]

    @staticmethod
    def _relation(item: Item) -> Relation:
        source, label, target = item.parts
        evidence = list(item.evidence)
        return Relation(
            source=source, label=label, target=target, evidence=evidence, check=item.check
        )

    def _entity(self, item: Item) -> Entity:
        attributes, evidence = [], list(item.evidence)
        for each in (self[key] for key in self.branch(item.key) if len(key) == 2):
            name = each.parts[1]
            fields = {key: getattr(each, key) for key in Attribute.model_fields if key != "name"}
            attributes.append(Attribute(name=name, **fields))
            evidence += [note.model_copy(update={"attribute": name}) for note in each.evidence]
        return Entity(
            name=item.parts[0],
            attributes=attributes,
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
            fact = (entity.name, each.name), each.value, evidence_for(each.name), each.check
            self.put(Item(*fact, basis=basis_of(each), label=each.label, formula=each.formula))
