"""Adding the nodes that use tools to a method's flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from langgraph.graph import START

from bdog_graph.engine.flow import Flow, Route
from bdog_graph.engine.step import Node, Step
from bdog_graph.evidence.blind_look import blind_look, facts_due, zoom_on_facts
from bdog_graph.evidence.field_confidence import rated
from bdog_graph.evidence.looking import tools_and_pictures, use_tool, zoom
from bdog_graph.evidence.printed_answer import with_printed_grounds
from bdog_graph.result import author_of
from bdog_graph.state import State, Update

_Seats = Callable[[State], Sequence[int]]
_MERGES = {"proponent": "merge_proponents", "opponent": "merge_opponents"}


def add_tools(flow: Flow) -> Flow:
    """Each tool looks at each picture before the method starts. A debate may also zoom."""
    start = flow.routes[START]
    flow.add_node("use_tool", use_tool, seats=lambda state: range(len(tools_and_pictures(state))))
    flow.routes["use_tool"] = start
    flow.routes[START] = Route(
        lambda state: "use_tool" if tools_and_pictures(state) else start.choose(state),
        (*start.targets, "use_tool"),
    )
    if "proponent" in flow.nodes:
        _add_close_ups(flow)
    elif not flow.takes_blueprint:
        flow.nodes = {name: _grounding_its_answer(node) for name, node in flow.nodes.items()}
    return flow


def _grounding_its_answer(node: Node) -> Node:
    async def run(step: Step) -> Update:
        update = await node(step)
        verdict = update.get("verdict")
        if verdict and verdict.fields is None:
            update["verdict"] = with_printed_grounds(step.state, verdict)
        elif verdict and verdict.fields and "reviews" not in update:
            update["verdict"] = verdict.with_fields(
                {n: rated(step.state, n, each) for n, each in verdict.fields.items()}
            )
        return update

    return run


def _add_close_ups(flow: Flow) -> None:
    """A debater who asks to look is asked again after `zoom`. Its side's facts are then checked."""
    for role, merge in _MERGES.items():
        flow.seats[role] = _yet_to_speak(role, flow.seats[role])
        flow.nodes[merge] = _once_all_have_spoken(flow.nodes[merge])
        for source in (role, merge):
            flow.routes[source] = _by_way_of_close_ups(flow.routes[source])
    flow.add_node("zoom", zoom)
    flow.add_conditional_edges("zoom", _back_to_the_side)
    flow.add_node("zoom_on_facts", zoom_on_facts)
    flow.add_edge("zoom_on_facts", "blind_look")
    flow.add_node("blind_look", blind_look)
    flow.add_conditional_edges("blind_look", _on_with_the_round)


def _yet_to_speak(role: str, seats: _Seats) -> _Seats:
    def left(state: State) -> list[int]:
        spoken = {turn["author"] for turn in state.values["turns"] if turn["role"] == role}
        return [seat for seat in seats(state) if author_of(role, seat) not in spoken]

    return left


def _once_all_have_spoken(merge: Node) -> Node:
    async def run(step: Step) -> Update:
        return {} if step.state.wanted_looks else await merge(step)

    return run


def _by_way_of_close_ups(route: Route) -> Route:
    def choose(state: State) -> str:
        target = route.choose(state)
        if target in _MERGES.values():  # where parallel debaters meet, whatever each has done
            return target
        if state.wanted_looks:
            return "zoom"
        return "zoom_on_facts" if facts_due(state) else target

    return Route(choose, (*route.targets, "zoom", "zoom_on_facts"))


def _back_to_the_side(state: State) -> Literal["proponent", "opponent"]:
    return "opponent" if state.affirmative else "proponent"


def _on_with_the_round(state: State) -> Literal["opponent", "moderator"]:
    return "moderator" if state.negative else "opponent"
