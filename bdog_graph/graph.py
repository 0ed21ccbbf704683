"""Assembles the LangGraph graph from the debate and from the features that are switched on.

The paper's loop is draw_blueprint, proponent, opponent and moderator (`debate/nodes.py`), between
`intake` and `finish`. The other nodes are there only if the settings can lead to them:

merge           makes one graph of several debaters' graphs
read, zoom      use the tools
call_tool       runs a model's program, or makes one call of a user's LangChain tool
read_part       reads some pages of a long document
second_reading  answers without seeing the graph
baseline        runs a simpler method in the debate's place
await_review    waits for a person

A server and the command line take any settings, so their graph has every node.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import cache
from typing import TYPE_CHECKING, Any

from langgraph.graph import END, START
from langgraph.types import Send

from bdog_graph.base.field import Field
from bdog_graph.base.result import SECOND_READING, Json
from bdog_graph.base.settings import (
    MEASURE,
    ZOOM,
    Settings,
    has_a_function,
    has_graph,
    has_users_tools,
    has_witnesses,
    models_named,
)
from bdog_graph.debate import nodes as debate
from bdog_graph.features import seams_for
from bdog_graph.limits import PAGES_IN_A_PART, PAGES_OF_ROWS_IN_A_PART
from bdog_graph.runtime.intake import Intake
from bdog_graph.runtime.nodes import (
    AsyncNode,
    Graph,
    Next,
    Node,
    NodeFunction,
    Router,
    Setup,
    Subgraph,
    finish,
    in_parallel,
)
from bdog_graph.runtime.schema import Input, Output
from bdog_graph.runtime.state import Host, RunState

if TYPE_CHECKING:
    from bdog_graph.review.state import State

SUBGRAPHS = ("baseline",)  # their steps are stored under their own names

_CORE_NODES: dict[str, NodeFunction] = {
    "draw_blueprint": debate.draw_blueprint,
    "proponent": debate.proponent,
    "opponent": debate.opponent,
    "merge": debate.merge,
    "moderator": debate.moderator,
    "finish": finish,
}


def nodes_for(settings: Settings | None) -> list[str]:
    """With no settings, all of them."""
    if settings is None:
        return list(_Routes(()).table)
    draws = has_graph(settings.method)
    debates = draws and settings.method != "graph-only"
    reads = bool(settings.tools) or has_witnesses(settings)
    calls = debates and (MEASURE in settings.tools or has_users_tools(settings))
    is_on = {
        "intake": True,
        "read": reads,
        "read_part": reads and draws,
        "baseline": not draws,
        "draw_blueprint": draws,
        "second_reading": has_witnesses(settings),
        "proponent": debates,
        "opponent": debates,
        "merge": debates and settings.debaters > 1,
        "call_tool": calls,
        "zoom": calls or (debates and ZOOM in settings.tools),
        "moderator": draws,
        "await_review": bool(settings.review),
        "finish": True,
    }
    return [name for name, on in is_on.items() if on]


def debate_graph(
    host: Host | None = None, context_schema: type | None = None, settings: Settings | None = None
) -> Graph:
    """Without a `host`, each run brings one in its context."""
    schemas = {"context_schema": context_schema, "input_schema": Input, "output_schema": Output}
    return _assembled(setup_for(host, settings), nodes_for(settings), **schemas)


def _assembled(setup: Setup, names: list[str], **schemas: Any) -> Graph:
    graph = setup.new_graph({name: _node(setup, name, names) for name in names}, **schemas)
    graph.add_edge(START, names[0])
    for name, (choose, possible) in _Routes(names).table.items():
        targets = [each for each in possible if each in (*names, END)]
        if name not in names or not targets:
            continue
        # A side of several debaters is reached by one `Send` for each, which takes a router.
        fans_out = "merge" in names and targets[0] in ("proponent", "opponent")
        if targets[1:] or fans_out or (name == "intake" and "read" not in names):
            graph.add_conditional_edges(name, Router(setup, choose, targets), targets)
        else:
            graph.add_edge(name, targets[0])
    return graph


def _node(setup: Setup, name: str, names: list[str]) -> AsyncNode:
    if name == "intake":
        return Intake(setup, takes_a_key="await_review" in names)
    if name == "baseline":
        return Subgraph(setup, _baseline_for)
    function = _CORE_NODES.get(name) or _node_of_a_feature(name)
    node = Node(setup, function, is_free=name in ("await_review", "finish"))
    is_first = name == "draw_blueprint" and "read" not in names
    return Subgraph(setup, _reading_in_parts, otherwise=node) if is_first else node


class _Routes:
    """Where each node leads, in a graph that has only these nodes."""

    def __init__(self, nodes: Collection[str]) -> None:
        self._nodes = nodes

    @property
    def table(self) -> dict[str, tuple[Callable[[State], Next], list[str]]]:
        """Each node's router, and the nodes that it may lead to."""
        has = self._nodes.__contains__
        methods = ["draw_blueprint", "baseline"]
        ending = "await_review" if has("await_review") else "finish"
        # Only the graph with every node has both. It must take up any stored debate, at any step.
        is_whole = has("baseline") and has("moderator")
        speakers = ["proponent", *(["moderator"] if is_whole or not has("proponent") else [])]
        debate_or_review = [*speakers, "await_review"]
        onward = ["finish", "proponent", "moderator", "await_review"]
        tools = ["call_tool", "zoom"]
        after_read = [*methods, "read_part", *(["await_review"] if is_whole else [])]

        def after_turn(following: str) -> list[str]:
            return ["merge"] if has("merge") and not is_whole else [following, "merge", *tools]

        return {
            "intake": (self.by_method, ["read"] if has("read") else methods),
            "read": (self.by_method, after_read),
            "read_part": (self.after_part, ["draw_blueprint", "second_reading"]),
            "baseline": (self.after_review, [ending]),
            "draw_blueprint": (
                self.read_again,
                ["second_reading", "read_part"] if has("second_reading") else debate_or_review,
            ),
            "second_reading": (self.after_reading, [*speakers, ending, *tools]),
            "proponent": (self.after_turn, after_turn("opponent")),
            "opponent": (self.after_turn, after_turn("moderator")),
            "merge": (self.after_side, ["opponent", "moderator", *tools]),
            "call_tool": (self.after_side, ["zoom"]),
            "zoom": (self.back_to_asker, ["second_reading", "proponent", "opponent", "moderator"]),
            "moderator": (self.stop_or_loop, [e for e in onward if is_whole or e != "moderator"]),
            "await_review": (self.after_review, onward),
            "finish": (self.after_review, [END]),
        }

    def by_method(self, state: State) -> Next:
        if state.verdict:  # the answers came ready-made
            return self._ending
        if state.unread_parts:
            return _to_each_part(state)
        return "draw_blueprint" if has_graph(state.settings.method) else "baseline"

    def after_part(self, state: State) -> Next:
        return "second_reading" if state.parts[-1].is_second else "draw_blueprint"

    def read_again(self, state: State) -> Next:
        if state.unread_parts:
            return _to_each_part(state)
        return "second_reading" if "second_reading" in self._nodes else self.debate_or_leave(state)

    def after_reading(self, state: State) -> Next:
        return self._to_tools(state) or self.debate_or_leave(state)

    def debate_or_leave(self, state: State) -> Next:
        """This edge makes `adaptive`: if all answers are sure, there is a verdict already."""
        return self._ending if state.verdict else self.stop_or_loop(state)

    def after_turn(self, state: State) -> Next:
        return "merge" if state.settings.debaters > 1 else self.after_side(state)

    def after_side(self, state: State) -> Next:
        return self._to_tools(state) or self.next_speaker(state)

    def _to_tools(self, state: State) -> Next | None:
        """A model may want calls of tools, and close-ups, before it commits."""
        if "zoom" in self._nodes and state.wanted_looks:
            return _to_each_call(state) or "zoom"
        return None

    def back_to_asker(self, state: State) -> Next:
        askers = [each.asked_by for each in state.looks if each.asked_by]
        if askers[-1:] == [SECOND_READING] and not state.answered_second:
            return "second_reading"
        return self.next_speaker(state)

    def next_speaker(self, state: State) -> Next:
        if state.negative:
            return "moderator"
        role = "opponent" if state.affirmative else "proponent"
        return in_parallel(role, state, state.yet_to_speak(role, state.settings.debaters))

    def stop_or_loop(self, state: State) -> Next:
        """The paper's step 5. The moderator has set a `stop_reason` if the answer is final."""
        waits = "await_review" in self._nodes and _is_review_due(state)
        return "await_review" if waits else self._onward(state)

    def after_review(self, state: State) -> Next:
        """A request stays pending until a decision is valid."""
        return "await_review" if state.pending_review else self._onward(state)

    def _onward(self, state: State) -> Next:
        if state.is_final:
            return "finish"
        # With no debate, or none any more, the moderator answers from the graph as it stands.
        if state.settings.method == "graph-only" or state.stop_reason == "reviewer":
            return "moderator"
        return self.next_speaker(state)

    @property
    def _ending(self) -> str:
        """`await_review` does nothing unless a review is due."""
        return "await_review" if "await_review" in self._nodes else "finish"


def _reading_in_parts(state: RunState) -> Any:
    """In a graph with no `read` node, a long document is read inside `draw_blueprint`."""
    most = PAGES_OF_ROWS_IN_A_PART if state.question.form else PAGES_IN_A_PART
    return _parts_graph() if len(state.question.images) > most else None


@cache
def _parts_graph() -> Any:
    return _assembled(setup_for(), ["read", "read_part", "draw_blueprint"]).compile()


# These import a feature only once it is needed, so that the paper's debate loads none.


def _node_of_a_feature(name: str) -> NodeFunction:
    from bdog_graph.extraction.long_documents import read, read_part
    from bdog_graph.methods.adaptive import second_reading
    from bdog_graph.review.waiting import await_review
    from bdog_graph.verification.tools import call_tool, zoom

    functions: list[NodeFunction] = [read, read_part, second_reading, call_tool, zoom, await_review]
    return next(each for each in functions if each.__name__ == name)


def _is_review_due(state: State) -> bool:
    from bdog_graph.review.request import point_due

    return bool(state.recheck or (state.expected and state.is_final) or point_due(state))


def _to_each_part(state: State) -> Next:
    from bdog_graph.extraction.long_documents import inputs_of_parts

    return [Send("read_part", each) for each in inputs_of_parts(state)]


def _to_each_call(state: State) -> Next:
    from bdog_graph.verification.tools import inputs_of_calls

    return [Send("call_tool", each) for each in inputs_of_calls(state)]


def _baseline_for(state: State) -> Any:
    from bdog_graph.methods.baselines import baseline_graph

    return baseline_graph(state.settings.method, setup_for())


def setup_for(host: Host | None = None, settings: Settings | None = None) -> Setup:
    """A graph that runs only the paper's debate stores only the keys that every run has."""
    if host and settings and not _may_use_features(settings, host):
        return Setup(RunState, _state_for_its_question, _form_in, seams_for, host)
    from bdog_graph.review.state import State

    return Setup(State, State.of, _form_in, seams_for, host)


def _may_use_features(settings: Settings, host: Host) -> bool:
    if settings.method not in ("bdog", "graph-only") or settings.tools:
        return True
    if settings.review or settings.verifiers:
        return True
    return has_a_function(settings) or host.gateway.runs_any_here(models_named(settings))


def _state_for_its_question(values: Json) -> RunState:
    """A form or a long document needs features, whatever the settings are."""
    state = RunState.of(values)
    needs_features = state.question.form or len(state.question.images) > PAGES_IN_A_PART
    return setup_for().read_state(values) if needs_features else state


def _form_in(given: object) -> dict[str, Field]:
    from bdog_graph.extraction.forms import form_in

    return form_in(given)
