"""The methods by name, and one graph that can run any of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from langgraph.graph import START, StateGraph

from bdog_graph.debate.graph import wire_debate
from bdog_graph.debate.state import Input, Output, State
from bdog_graph.debate.step import Host, Node
from bdog_graph.debate.wiring import Wiring
from bdog_graph.errors import BdogError
from bdog_graph.methods import cot, custom, ddcot, direct, mad, self_correct, vote
from bdog_graph.methods.adaptive import graph as adaptive
from bdog_graph.settings import ReviewPoint

# Called from inside a chain or a tool, a graph would otherwise inherit a limit of 25 steps.
MOST_STEPS = 10_000
_AT_THE_END: tuple[ReviewPoint, ...] = ("verdict", "unsure")
_ANYWHERE: tuple[ReviewPoint, ...] = ("blueprint", "round", "deadlock", *_AT_THE_END)


@dataclass(frozen=True)
class Method:
    wire: Callable[[Wiring], str]  # adds the method's own nodes, and names the first
    review_points: tuple[ReviewPoint, ...] = _AT_THE_END


def _from_blueprint(graph: Wiring) -> str:
    return "draw_blueprint"


METHODS = {
    "bdog": Method(_from_blueprint, _ANYWHERE),
    "adaptive": Method(adaptive.wire, _ANYWHERE),
    "direct": Method(direct.wire),
    "cot": Method(cot.wire),
    "ddcot": Method(ddcot.wire),
    "self-correct": Method(self_correct.wire),
    "vote": Method(vote.wire),
    "mad": Method(mad.wire, ("deadlock", *_AT_THE_END)),
    "graph-only": Method(_from_blueprint, ("blueprint", *_AT_THE_END)),
}
CUSTOM = Method(custom.wire)


def method_named(name: str) -> Method:
    if custom.split_method(name):
        return CUSTOM
    if "=" in name:
        raise BdogError("Only `bdog eval` takes settings inside --method. Use --set KEY=VALUE.")
    if name not in METHODS:
        raise BdogError(
            f"There is no method '{name}'. Choose from {', '.join(METHODS)}, or FILE.py:FUNCTION."
        )
    return METHODS[name]


def has_graph(name: str) -> bool:
    return "blueprint" in method_named(name).review_points


def assemble(
    intake: Node, host: Host, methods: Iterable[Method], context_schema: type | None = None
) -> StateGraph[Any, Any, Any, Any]:
    """One flat graph, so that a thread's history and forks need no subgraph's namespace."""
    builder = StateGraph(State, context_schema, input_schema=Input, output_schema=Output)
    graph = Wiring(builder, host)
    graph.nodes(intake)
    first_nodes = {method: method.wire(graph) for method in methods}
    wire_debate(graph)

    def to_method(state: State) -> str:
        return first_nodes[method_named(state["header"]["method"])]

    graph.edge(START, "intake")
    graph.branch("intake", to_method, list(dict.fromkeys(first_nodes.values())))
    return builder
