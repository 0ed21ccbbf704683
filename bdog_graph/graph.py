"""Blueprint Debate on Graphs (Zheng et al., 2024). This is the one graph that every caller runs.

1. Blueprint     one call draws a graph of what bears on the question     draw_blueprint
2. Affirmative   proponents edit the blueprint                            proponent
3. Negative      opponents edit the affirmative graph                     opponent
4. Moderator     it rules on what the two graphs differ on, and answers   moderator
5. Stop or loop  it stops when the graphs match, or at the round cap      stop_or_loop

Several debaters on a side work in parallel, and `merge` makes one graph of theirs. The other nodes
are ours: `read` and `zoom` use the tools, `read_part` reads some pages of a long document,
`second_reading` answers without seeing the graph, `baseline` runs a simpler method in the debate's
place, and `await_review` waits for a person.
"""

from __future__ import annotations

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from bdog_graph.base.settings import has_graph
from bdog_graph.baselines.registry import baseline_for
from bdog_graph.engine.ending import finish
from bdog_graph.engine.host import Host
from bdog_graph.engine.intake import Intake
from bdog_graph.engine.nodes import NO_IMAGES, Graph, Node, Router, Subgraph, in_parallel
from bdog_graph.evidence.tool_nodes import read, zoom
from bdog_graph.review.request import point_due
from bdog_graph.review.waiting import await_review
from bdog_graph.roles.blueprinter import draw_blueprint
from bdog_graph.roles.debaters import merge, opponent, proponent
from bdog_graph.roles.moderator import moderator
from bdog_graph.roles.parts import read_part
from bdog_graph.roles.second_reading import second_reading
from bdog_graph.state import Channels, Input, Output, State

Next = str | list[Send]
BEFORE_A_REVIEW = "moderator"  # a state that is written as this node may lead to `await_review`
AFTER_A_REVIEW = ("proponent", "moderator")  # the nodes with which a debate may go on
SUBGRAPHS = ("baseline",)  # their steps are stored under their own names


def debate_graph(host: Host | None = None, context_schema: type | None = None) -> Graph:
    """Without a `host`, each run brings one in its context."""
    graph: Graph = StateGraph(Channels, context_schema, input_schema=Input, output_schema=Output)
    nodes = {
        "intake": Intake(host),
        "read": Node(read, host),
        "read_part": Node(read_part, host),
        "baseline": Subgraph(baseline_for, host),
        "draw_blueprint": Node(draw_blueprint, host),
        "second_reading": Node(second_reading, host),
        "proponent": Node(proponent, host),
        "opponent": Node(opponent, host),
        "merge": Node(merge, host),
        "zoom": Node(zoom, host),
        "moderator": Node(moderator, host),
        "await_review": Node(await_review, host, is_free=True),
        "finish": Node(finish, host, is_free=True),
    }
    for name, node in nodes.items():
        graph.add_node(name, node, trace_policy=NO_IMAGES)

    edges = graph.add_conditional_edges
    graph.add_edge(START, "intake")
    graph.add_edge("intake", "read")
    edges("read", Router(by_method), ["draw_blueprint", "read_part", "baseline", "await_review"])
    edges("read_part", Router(after_part), ["draw_blueprint", "second_reading"])
    graph.add_edge("baseline", "await_review")  # which does nothing unless a review is due
    edges("draw_blueprint", Router(read_again), ["second_reading", "read_part"])
    edges("second_reading", Router(debate_or_leave), ["proponent", "moderator", "await_review"])
    edges("proponent", Router(after_turn), ["opponent", "merge", "zoom"])
    edges("opponent", Router(after_turn), ["moderator", "merge", "zoom"])
    edges("merge", Router(after_side), ["opponent", "moderator", "zoom"])
    edges("zoom", Router(next_speaker), ["proponent", "opponent", "moderator"])
    edges("moderator", Router(stop_or_loop), ["finish", "proponent", "moderator", "await_review"])
    edges(
        "await_review", Router(after_review), ["finish", "proponent", "moderator", "await_review"]
    )
    graph.add_edge("finish", END)
    return graph


def by_method(state: State) -> Next:
    if state.verdict:  # the answers came ready-made
        return "await_review"
    return _in_parts(state) or (
        "draw_blueprint" if has_graph(state.settings.method) else "baseline"
    )


def read_again(state: State) -> Next:
    """The paper's debate passes through `second_reading`, which then does nothing."""
    return _in_parts(state) or "second_reading"


def after_part(state: State) -> Next:
    return "second_reading" if state.values["parts"][-1]["is_second"] else "draw_blueprint"


def _in_parts(state: State) -> list[Send]:
    return [Send("read_part", state.for_part(n)) for n in range(len(state.unread_parts))]


def debate_or_leave(state: State) -> Next:
    """This edge makes `adaptive`: if every answer is sure, the second reading gives the verdict."""
    return "await_review" if state.verdict or point_due(state) else _onward(state)


def after_turn(state: State) -> Next:
    return "merge" if state.settings.debaters > 1 else after_side(state)


def after_side(state: State) -> Next:
    """A debater may want a close-up before it takes its turn."""
    return "zoom" if state.wanted_looks else next_speaker(state)


def next_speaker(state: State) -> Next:
    # `values` tells whether a side has its graph, without the cost of building that.
    if state.values.get("negative"):
        return "moderator"
    role = "opponent" if state.values.get("affirmative") else "proponent"
    return in_parallel(role, state, state.yet_to_speak(role, state.settings.debaters))


def stop_or_loop(state: State) -> Next:
    """Step 5. By `roles/stop_rule.py`, the answer is final if the graphs match, or at the cap."""
    return "await_review" if state.recheck or point_due(state) else _onward(state)


def after_review(state: State) -> Next:
    """A request stays pending until a decision is valid."""
    return "await_review" if state.values.get("pending_review") else _onward(state)


def _onward(state: State) -> Next:
    if state.is_final:
        return "finish"
    # With no debate, or none any more, the moderator answers from the graph as it stands.
    if state.settings.method == "graph-only" or state.stop_reason == "reviewer":
        return "moderator"
    return next_speaker(state)
