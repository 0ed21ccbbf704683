"""Making one LangGraph out of the flows of several methods.

The graph is flat, so that a thread's history and forks need no subgraph's namespace. Each of its
nodes and routers looks up the debate's method, and does what that method's flow says.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any, get_type_hints

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, TracePolicy

from bdog_graph.background import run_blocking
from bdog_graph.engine.chat_replies import progress_after
from bdog_graph.engine.ending import finish
from bdog_graph.engine.flow import FINISH, Flow
from bdog_graph.engine.host import Host
from bdog_graph.engine.intake import intake
from bdog_graph.engine.schemas import Input, Output, state_schema
from bdog_graph.engine.step import Node, Step
from bdog_graph.engine.tracing import scrubbed
from bdog_graph.errors import BdogError
from bdog_graph.state import Json, State, as_stored

FlowOf = Callable[[str], Flow]  # by a method's name
INTAKE = "intake"
# Called from inside a chain or a tool, a graph would otherwise inherit a limit of 25 steps.
MOST_STEPS = 10_000
_NO_IMAGES = TracePolicy(process_inputs=scrubbed, process_outputs=scrubbed)


def assemble(
    host: Host, flows: Sequence[Flow], flow_of: FlowOf, context_schema: type | None = None
) -> StateGraph[Any, Any, Any, Any]:
    channels = state_schema(flows)
    builder = StateGraph(channels, context_schema, input_schema=Input, output_schema=Output)

    def add_node(name: str, run: Callable[[Json], Coroutine[Any, Any, Json]]) -> None:
        builder.add_node(name, _Runner(run), trace_policy=_NO_IMAGES)

    own_keys = [key for flow in flows if flow.own_state for key in get_type_hints(flow.own_state)]
    add_node(INTAKE, partial(_run_intake, host, flow_of, own_keys))
    for name in dict.fromkeys(name for flow in flows for name in flow.nodes):
        add_node(name, partial(_run_node, host, partial(_node_of, flow_of, name)))
    add_node(FINISH, partial(_run_node, host, lambda _: finish))

    builder.add_edge(START, INTAKE)
    for source in dict.fromkeys(source for flow in flows for source in flow.routes):
        routes = (flow.routes[source] for flow in flows if source in flow.routes)
        targets = list(dict.fromkeys(target for route in routes for target in route.targets))
        name = INTAKE if source == START else source
        if len(targets) == 1 and not any(targets[0] in flow.seats for flow in flows):
            builder.add_edge(name, targets[0])
        else:
            builder.add_conditional_edges(name, _Router(flow_of, source), targets)
    builder.add_edge(FINISH, END)
    return builder


async def _run_intake(host: Host, flow_of: FlowOf, own_keys: list[str], given: Json) -> Json:
    try:
        opening = as_stored(await intake(given, host, flow_of)) | dict.fromkeys(own_keys)
    except BdogError as error:
        host.note_refusal(error)
        raise
    await host.note_status(State(opening), "unfinished")
    return opening


async def _run_node(host: Host, node_of: Callable[[State], Node], values: Json) -> Json:
    state = State(values)
    host.admit(state)
    step = Step(state, host)
    try:
        update = await node_of(state)(step)
    except BdogError as error:
        await step.ledger.write(step.ledger.calls)
        await host.note_status(state, "failed", error)
        spent = [call.model_dump() for call in step.ledger.calls]
        raise BdogError(error.message, error.kind, spent) from None
    if step.ledger.calls:
        update["calls"] = step.ledger.calls
    if step.ignoring_schemas:
        update["ignoring_schemas"] = sorted(step.ignoring_schemas)
    if state.by_chat and "messages" not in update and (progress := progress_after(state, update)):
        update["messages"] = [progress]
    stored = as_stored(update)
    if "result" in update:
        status = update["result"].status if update["result"] else "unfinished"
        await host.note_status(State(values | stored), status)
    return stored


def _node_of(flow_of: FlowOf, name: str, state: State) -> Node:
    return _flow_with(flow_of, name, state).nodes[name]


def _flow_with(flow_of: FlowOf, name: str, state: State) -> Flow:
    flow = flow_of(state.header.method)
    if name not in flow.routes:  # a server's caller can write state as any node
        raise BdogError(f"The method {state.header.method} has no node '{name}'.")
    return flow


class _Runner(Runnable[Any, Json]):
    """Runs an async node under `invoke` as well as `ainvoke`."""

    def __init__(self, run: Callable[[Json], Coroutine[Any, Any, Json]]) -> None:
        self._run = run

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        return run_blocking(self._run(input))

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        return await self._run(input)


class _Router(Runnable[Json, Any]):
    """LangGraph would run a plain function in a thread, and trace it with a copy of the state."""

    def __init__(self, flow_of: FlowOf, source: str) -> None:
        self._flow_of = flow_of
        self._source = source
        self.name = "route"

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        state = State(input)
        flow = _flow_with(self._flow_of, self._source, state)
        target = flow.routes[self._source].choose(state)
        seats = list(flow.seats[target](state)) if target in flow.seats else [0]
        return target if seats == [0] else [Send(target, state.for_seat(seat)) for seat in seats]

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Any:
        return self.invoke(input)
