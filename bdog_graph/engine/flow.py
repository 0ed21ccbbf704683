"""A method's nodes and edges, written in the words of LangGraph's `StateGraph`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Final, get_args, get_type_hints

from langgraph.graph import START

from bdog_graph.engine.step import Node
from bdog_graph.state import State, Stored

FINISH: Final = "finish"  # the node that ends every method


@dataclass(frozen=True)
class Route:
    choose: Callable[[State], str]
    targets: tuple[str, ...]


class Flow:
    """Several flows are assembled into one graph, and may each give a node name its own meaning.

    Checkpoints refer to nodes by name, so a name is part of the stored format.
    """

    def __init__(self, *, takes_blueprint: bool = False) -> None:
        self.takes_blueprint = takes_blueprint
        self.own_state: type[Stored] | None = None  # keys that only this method reads
        self.nodes: dict[str, Node] = {}
        self.seats: dict[str, Callable[[State], Sequence[int]]] = {}
        self.routes: dict[str, Route] = {}

    def add_node(
        self, name: str, node: Node, *, seats: Callable[[State], Sequence[int]] | None = None
    ) -> None:
        """With `seats`, the node runs once for each seat, in parallel."""
        self.nodes[name] = node
        if seats:
            self.seats[name] = seats

    def add_edge(self, source: str, target: str) -> None:
        self.routes[source] = Route(lambda _: target, (target,))

    def add_conditional_edges(self, source: str, router: Callable[[State], str]) -> None:
        """The router's return type is a Literal, which lists where it may lead."""
        self.routes[source] = Route(router, get_args(get_type_hints(router)["return"]))

    def add_sequence(self, nodes: Mapping[str, Node]) -> None:
        """Nodes that run one after another, from the start to the finish."""
        self.nodes |= nodes
        for source, target in pairwise([START, *nodes, FINISH]):
            self.add_edge(source, target)
