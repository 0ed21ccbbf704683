"""Our functions as LangGraph's nodes and routers, which run under `invoke` and `ainvoke` alike.

LangGraph hands over JSON. These give our functions typed values, and store what they return.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Send, TracePolicy

from bdog_graph.base.background import run_blocking
from bdog_graph.base.result import Json, Status
from bdog_graph.engine.chat_replies import progress_after
from bdog_graph.engine.host import Host, Run
from bdog_graph.engine.step import Step, Work
from bdog_graph.engine.tracing import scrubbed_if_traced
from bdog_graph.errors import BdogError
from bdog_graph.state import KEYS, Channels, State, as_stored, update_between

Graph = StateGraph[Any, Any, Any, Any]
# Called from inside a chain or a tool, a graph would otherwise inherit a limit of 25 steps.
MOST_STEPS = 10_000
NO_IMAGES = TracePolicy(process_inputs=scrubbed_if_traced, process_outputs=scrubbed_if_traced)


class AsyncNode(Runnable[Any, Json]):
    def __init__(self, host: Host | None) -> None:
        self._host = host

    @property
    def run(self) -> Run:
        context: Any = Run(self._host) if self._host else get_runtime().context
        if not isinstance(context, Run):
            raise BdogError("This graph runs only as a part of bdog-graph.")
        return context

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        return run_blocking(self.ainvoke(input))


class Node(AsyncNode):
    """Runs `work`, and adds to its changes the calls that it made."""

    def __init__(self, work: Work, host: Host | None = None, *, is_free: bool = False) -> None:
        """One that `is_free` uses no model and no tool. So a server can take a decision on a
        debate whose settings it would not run itself, such as one from the command line."""
        super().__init__(host)
        self._is_free = is_free
        self._work = work

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        run, state = self.run, State(input)
        run.host.admit(state)
        if not self._is_free:
            run.host.admit_settings(state.settings)
        step = Step(state, run)
        try:
            update = await self._work(step)
        except BdogError as error:
            await step.ledger.write(step.ledger.calls)
            await run.host.note_status(state, "failed", error)
            spent = [call.model_dump() for call in step.ledger.calls]
            raise BdogError(error.message, error.kind, spent) from None
        update |= {key: noted for key, noted in step.noted().items() if noted}
        if state.by_chat and "messages" not in update and (said := progress_after(state, update)):
            update["messages"] = [said]
        stored = as_stored(update)
        if "result" in update:
            status: Status = update["result"].status if update["result"] else "unfinished"
            await run.host.note_status(State(input | stored), status)
        return stored


class Subgraph(AsyncNode):
    """Runs the small graph that `choose` picks. It is checkpointed after each step, as ours is."""

    def __init__(self, choose: Callable[[State], Any], host: Host | None) -> None:
        super().__init__(host)
        self._choose = choose

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        graph, given, context = self._prepared(input)
        return update_between(given, graph.invoke(given, config, context=context))

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        graph, given, context = self._prepared(input)
        return update_between(given, await graph.ainvoke(given, config, context=context))

    def _prepared(self, values: Json) -> tuple[Any, Json, Run]:
        state, run = State(values), self.run
        run.host.admit(state)
        run.host.admit_settings(state.settings)
        given = {key: value for key, value in values.items() if key in KEYS}
        return self._choose(state), given, replace(run, stream_writer=get_runtime().stream_writer)


class Router(Runnable[Json, Any]):
    """LangGraph would run a plain function in a thread, and trace it with a copy of the state."""

    def __init__(self, choose: Callable[[State], str | list[Send]]) -> None:
        self._choose = choose
        self.name = choose.__name__

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self._choose(State(input))

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self.invoke(input)


def in_parallel(node: str, state: State, seats: Iterable[int]) -> str | list[Send]:
    """Where a router leads to run that node once for each seat."""
    seats = list(seats)
    return node if seats == [0] else [Send(node, state.for_seat(seat)) for seat in seats]


def small_graph(**nodes: Work) -> Graph:
    """A graph for `Subgraph` to run, with these nodes and no edges yet."""
    graph: Graph = StateGraph(Channels)
    for name, work in nodes.items():
        graph.add_node(name, Node(work), trace_policy=NO_IMAGES)
    return graph
