"""The blueprint, how two are compared, and how several become one by majority or by a ruling."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError, model_validator

from bdog_graph.blueprint.foreign import json_in, read_foreign_graph
from bdog_graph.blueprint.parts import (
    DEFAULT_SIZE,
    Draft,
    Item,
    Key,
    Parts,
    canonical,
    entities_of,
    key_of,
    line_of,
)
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
        draft.unmark(item.key)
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


@dataclass(frozen=True)
class Merged:
    graph: Blueprint
    tied: list[Key]


@dataclass(frozen=True)
class Claim:
    """One side's version of an item that is not agreed."""

    key: Key
    line: str
    graph: Blueprint

    @property
    def item(self) -> Item:
        return Draft(self.graph)[self.key]

    def is_in(self, graph: Blueprint) -> bool:
        return facts(graph).get(self.key) == facts(self.graph)[self.key]


def by_majority(
    base: Blueprint, proposals: Sequence[Blueprint], max_entities: int = DEFAULT_SIZE
) -> Merged:
    """Decide each item by majority. A tie keeps it, with the value in `base` if that is tied."""
    ballots = [facts(graph) for graph in proposals]
    drafts = [Draft(graph) for graph in proposals]
    before = facts(base)
    chosen, tied = [], []
    for key in dict.fromkeys(key for ballot in (before, *ballots) for key in ballot):
        held = [ballot[key] for ballot in ballots if key in ballot]
        if 2 * len(held) < len(ballots):
            continue
        leaders = _leaders(held)
        value = before[key] if before.get(key) in leaders else leaders[0]
        # Half of a side may prune an item. But one who did not add an item has not opposed it.
        if len(leaders) > 1 or (2 * len(held) == len(ballots) and key in before):
            tied.append(key)
        holder = next(place for place, ballot in enumerate(ballots) if ballot.get(key) == value)
        chosen.append(drafts[holder][key])
    graph = _assemble(chosen, drafts, max_entities)
    kept = facts(graph)
    return Merged(graph, [key for key in tied if key in kept])


def disputed(first: Blueprint, second: Blueprint, tied: Collection[Key] = ()) -> list[Claim]:
    """Each version of every item that the graphs differ on, or that a side's vote tied on."""
    different = differing(first, second)
    sides = [(graph, lines(graph)) for graph in (first, second)]
    claims = []
    for key in dict.fromkeys((*different, *tied)):
        versions = [Claim(key, spelled[key], graph) for graph, spelled in sides if key in spelled]
        claims += versions if key in different else versions[:1]
    return claims


def conclude(
    first: Blueprint,
    second: Blueprint,
    kept: Iterable[Claim],
    tied: Collection[Key] = (),
    max_entities: int = DEFAULT_SIZE,
) -> Blueprint:
    """The agreed part plus the claims that were kept. Of two values kept, the earlier stands.

    A kept attribute or relation keeps the entities it needs.
    """
    drafts = [Draft(first), Draft(second)]
    contested = {*differing(first, second), *tied}
    chosen = {item.key: item for item in drafts[0].items() if item.key not in contested}
    for claim in kept:
        draft = Draft(claim.graph)
        for key in (claim.key[:1], claim.key[2:], claim.key):
            if key:
                chosen.setdefault(key, draft[key])
    return _assemble(chosen.values(), drafts, max_entities)


def _leaders(values: list[str]) -> list[str]:
    counts = Counter(values)
    return [value for value, count in counts.items() if count == max(counts.values())]


def _assemble(items: Iterable[Item], sources: list[Draft], max_entities: int) -> Blueprint:
    """The items that fit the constraints, earlier ones first.

    Each has the evidence of every source that says the same. All other evidence is overruled.
    """
    draft = Draft()
    for item in sorted(items, key=lambda item: len(item.parts)):
        key = item.key
        if draft.missing_for(key) or draft.is_too_full_for(key, max_entities):
            continue
        draft.put(item)
    for source in sources:
        draft.overruled |= source.overruled
    for other in (each for source in sources for each in source.items()):
        if other.key not in draft or draft[other.key].fact != other.fact:
            draft.overrule(other)
            continue
        draft.support(other.key, [note for note in other.evidence if not note.is_finding])
        if draft[other.key].check == "unchecked" != other.check:
            draft.mark(other.key, other.check, [note for note in other.evidence if note.is_finding])
        if other.region and not draft[other.key].region:
            draft.put(replace(draft[other.key], region=other.region))
    return graph_of(draft)
