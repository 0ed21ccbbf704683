"""Answering a formula's questions about the graph's own relations, with networkx.

Each function takes entities and, last, an optional text. Only relations whose label has that text
then count. `reaches`, `outgoing` and `incoming` follow the arrows, and the others ignore them.
"""

import re
from decimal import Decimal
from itertools import islice

import networkx as nx

from bdog_graph.base.values.amounts import amounts_in
from bdog_graph.blueprint.formulas import OF_RELATIONS, FormulaError, Functions, Thing, Things
from bdog_graph.blueprint.parts import Draft, canonical
from bdog_graph.blueprint.quantities import Quantity

_MOST_ROUTES = 200  # that are equally short
_BETWEEN_NAMES = re.compile(r"\s*(?:-*>|[\u2192,;\u2013-]|\b(?:and|to|then)\b)\s*")


class Route(Things):
    """One of the shortest routes. Any other that is as short is right too."""

    equally_short: list[list[str]]


class Relations:
    def __init__(self, draft: Draft) -> None:
        self._items = draft.items()

    @property
    def functions(self) -> Functions:
        return {name: getattr(self, name) for name in OF_RELATIONS}

    def reaches(self, start: Thing, end: Thing, label: str = "") -> bool:
        return end in nx.descendants(self._graph(label, start, end), start)

    def connected(self, start: Thing, end: Thing, label: str = "") -> bool:
        return bool(nx.has_path(self._graph(label, start, end).to_undirected(), start, end))

    def outgoing(self, entity: Thing, label: str = "") -> Things:
        return Things(map(Thing, self._graph(label, entity).successors(entity)))

    def incoming(self, entity: Thing, label: str = "") -> Things:
        return Things(map(Thing, self._graph(label, entity).predecessors(entity)))

    def neighbours(self, entity: Thing, label: str = "") -> Things:
        return Things(dict.fromkeys([*self.outgoing(entity, label), *self.incoming(entity, label)]))

    def distance(self, start: Thing, end: Thing, label: str = "") -> Quantity:
        length = nx.shortest_path_length(self._roads(start, end, label), start, end, "length")
        return Quantity(Decimal(length))

    def route(self, start: Thing, end: Thing, label: str = "") -> Route:
        shortest = nx.all_shortest_paths(self._roads(start, end, label), start, end, "length")
        routes = list(islice(shortest, _MOST_ROUTES))
        route = Route(routes[0])
        route.equally_short = routes
        return route

    def are_named(self, things: Things, text: str) -> bool | None:
        """Whether the text lists just those entities. None if it is no list of entities."""
        entities = [each.key[0] for each in self._items if len(each.key) == 1]
        if canonical(text) in ("none", "nothing"):
            return not things
        named = []
        parts = [canonical(text)] if canonical(text) in entities else _BETWEEN_NAMES.split(text)
        for part in map(canonical, filter(None, parts)):
            # "A" may stand for the entity "town A".
            meant = [part] if part in entities else [e for e in entities if e.endswith(f" {part}")]
            if len(meant) != 1:
                return None
            named += meant
        if isinstance(things, Route):
            return any(named in (each, each[1:-1]) for each in things.equally_short)
        return set(named) == set(things)

    def _graph(self, label: str, *entities: object) -> "nx.MultiDiGraph[str]":
        """An edge's length is the number in its label, or 1 unless every label has one."""
        if not all(isinstance(each, Thing) for each in entities):
            raise TypeError
        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        graph.add_nodes_from(each.key[0] for each in self._items if len(each.key) == 1)
        keys = [each.key for each in self._items if len(each.key) == 3]
        keys = [key for key in keys if not label or canonical(label) in key[1]]
        numbers = [[each.plain_size for each in amounts_in(key[1], None)] for key in keys]
        has_lengths = all(len(each) == 1 for each in numbers)
        for (source, _, target), own in zip(keys, numbers, strict=True):
            graph.add_edge(source, target, length=own[0] if has_lengths else 1)
        return graph

    def _roads(self, start: Thing, end: Thing, label: str) -> "nx.MultiGraph[str]":
        if not self.connected(start, end, label):
            raise FormulaError(f"finds no route from {start} to {end}")
        # `to_undirected` would make one edge of two that run in opposite directions.
        roads: nx.MultiGraph[str] = nx.MultiGraph()
        roads.add_node(start)
        roads.add_edges_from(self._graph(label).edges(data=True))
        return roads
