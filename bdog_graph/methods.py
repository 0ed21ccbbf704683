"""The methods by name, and one graph that can run any of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from langgraph.graph import StateGraph

from bdog_graph.adaptive.graph import adaptive_flow
from bdog_graph.baselines.cot import cot_flow
from bdog_graph.baselines.custom import custom_flow
from bdog_graph.baselines.ddcot import ddcot_flow
from bdog_graph.baselines.direct import direct_flow
from bdog_graph.baselines.graph_only import answer_from_graph, graph_only_flow
from bdog_graph.baselines.mad import mad_flow
from bdog_graph.baselines.self_correct import self_correct_flow
from bdog_graph.baselines.vote import vote_flow
from bdog_graph.engine.assembly import assemble
from bdog_graph.engine.flow import FINISH, Flow
from bdog_graph.engine.host import Host
from bdog_graph.errors import BdogError
from bdog_graph.evidence.wiring import add_tools
from bdog_graph.review.wiring import add_review
from bdog_graph.roles.graph import debate_flow
from bdog_graph.settings import ReviewPoint
from bdog_graph.user_code import file_and_function

_AT_THE_END: tuple[ReviewPoint, ...] = ("verdict", "unsure")
_ANYWHERE: tuple[ReviewPoint, ...] = ("blueprint", "round", "deadlock", *_AT_THE_END)


@dataclass(frozen=True)
class Method:
    flow: Flow
    review_points: tuple[ReviewPoint, ...] = _AT_THE_END

    def __post_init__(self) -> None:
        add_tools(self.flow)


def _reviewed_between_rounds(flow: Flow) -> Flow:
    flow.add_node("answer_from_graph", answer_from_graph)
    flow.add_edge("answer_from_graph", FINISH)
    return add_review(flow, before="proponent", on_stop="answer_from_graph")


METHODS = {
    "bdog": Method(_reviewed_between_rounds(debate_flow()), _ANYWHERE),
    "adaptive": Method(_reviewed_between_rounds(adaptive_flow()), _ANYWHERE),
    "direct": Method(add_review(direct_flow())),
    "cot": Method(add_review(cot_flow())),
    "ddcot": Method(add_review(ddcot_flow())),
    "self-correct": Method(add_review(self_correct_flow())),
    "vote": Method(add_review(vote_flow())),
    "mad": Method(add_review(mad_flow()), ("deadlock", *_AT_THE_END)),
    "graph-only": Method(
        add_review(graph_only_flow(), before="answer_from_graph", on_stop="answer_from_graph"),
        ("blueprint", *_AT_THE_END),
    ),
}
CUSTOM = Method(add_review(custom_flow()))


def method_named(name: str) -> Method:
    if file_and_function(name):
        return CUSTOM
    if "=" in name:
        raise BdogError("Only `bdog eval` takes settings inside --method. Use --set KEY=VALUE.")
    if name not in METHODS:
        raise BdogError(
            f"There is no method '{name}'. Choose from {', '.join(METHODS)}, or FILE.py:FUNCTION."
        )
    return METHODS[name]


def has_graph(name: str) -> bool:
    return method_named(name).flow.takes_blueprint


def graph_for(
    methods: Iterable[Method], host: Host, context_schema: type | None = None
) -> StateGraph[Any, Any, Any, Any]:
    flows = [method.flow for method in methods]
    return assemble(host, flows, lambda name: method_named(name).flow, context_schema)
