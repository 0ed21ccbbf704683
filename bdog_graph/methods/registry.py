"""The methods by name, and one graph that can run any of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from langgraph.graph import END, START, StateGraph

from bdog_graph.debate.graph import Wiring, wire_debate
from bdog_graph.debate.outcome import finish
from bdog_graph.debate.state import Input, Output, State
from bdog_graph.debate.step import Node
from bdog_graph.models.gateway import Gateway

# Each adds its nodes, ends in "finish", and returns the name of its first node.
METHODS: dict[str, Callable[[Wiring], str]] = {"bdog": wire_debate}


def assemble(
    intake: Node,
    gateway: Gateway,
    methods: Iterable[str] = METHODS,
    context_schema: type | None = None,
) -> StateGraph[Any, Any, Any, Any]:
    builder = StateGraph(State, context_schema, input_schema=Input, output_schema=Output)
    graph = Wiring(builder, gateway)
    graph.nodes(intake, finish)
    first_nodes = {name: METHODS[name](graph) for name in methods}

    def to_method(state: State) -> str:
        return first_nodes[state["header"]["method"]]

    graph.edge(START, "intake")
    graph.branch("intake", to_method, list(dict.fromkeys(first_nodes.values())))
    graph.edge("finish", END)
    return builder
