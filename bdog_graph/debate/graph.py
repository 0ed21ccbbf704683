"""The wiring of the blueprint debate."""

from __future__ import annotations

from typing import Any

from langgraph.graph import StateGraph

from bdog_graph.debate import debaters, routing
from bdog_graph.debate.blueprinter import draw_blueprint
from bdog_graph.debate.moderator import moderator
from bdog_graph.debate.step import Node, NodeRunner
from bdog_graph.models.gateway import Gateway


class Wiring:
    """A graph under construction, to which each method adds its nodes."""

    def __init__(self, builder: StateGraph[Any, Any, Any, Any], gateway: Gateway) -> None:
        self._builder = builder
        self._gateway = gateway
        self.edge = builder.add_edge
        self.branch = builder.add_conditional_edges

    def nodes(self, *nodes: Node) -> None:
        """Each goes by its function's name, which is part of the stored format."""
        for node in nodes:
            self._builder.add_node(node.__name__, NodeRunner(node, self._gateway))


def wire_debate(graph: Wiring) -> str:
    graph.nodes(draw_blueprint, debaters.proponent, debaters.opponent, moderator)
    graph.nodes(debaters.merge_proponents, debaters.merge_opponents)

    graph.branch("draw_blueprint", routing.to_proponents, ["proponent"])
    graph.branch("proponent", routing.after_proponent)
    graph.branch("merge_proponents", routing.to_opponents, ["opponent"])
    graph.branch("opponent", routing.after_opponent)
    graph.edge("merge_opponents", "moderator")
    graph.branch("moderator", routing.after_moderator, ["proponent", "finish"])
    return "draw_blueprint"
