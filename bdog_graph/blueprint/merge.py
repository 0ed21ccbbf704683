"""Making one graph out of several: a side's majority, and the moderator's conclusion."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from bdog_graph.blueprint.edits import DEFAULT_SIZE
from bdog_graph.blueprint.graph import Blueprint, differing, facts, graph_of, lines
from bdog_graph.blueprint.parts import Draft, Item, Key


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
