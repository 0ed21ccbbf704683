"""Running our functions as LangGraph's nodes and routers, under `invoke` and `ainvoke` alike.

LangGraph hands over the stored JSON. These give each function a typed state and its runtime, store
what it returns, and keep images out of the traces.
"""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, cast, get_type_hints

import langsmith
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langgraph.graph import StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Send, TracePolicy
from pydantic import BaseModel
from typing_extensions import TypedDict

from bdog_graph.base.background import run_blocking
from bdog_graph.base.field import Field
from bdog_graph.base.owners import LOCAL_OWNER, label_of
from bdog_graph.base.result import Json, Status
from bdog_graph.base.settings import FUNCTION, Settings
from bdog_graph.debate.seams import NodeRuntime, Seams
from bdog_graph.debate.state import Update, required
from bdog_graph.documents.image_loader import ImageLoader
from bdog_graph.errors import BdogError
from bdog_graph.models.cache import ReplyCache
from bdog_graph.models.client import Ledger, ModelClient
from bdog_graph.runtime.chat import ended, progress_after
from bdog_graph.runtime.schema import Input
from bdog_graph.runtime.state import (
    Host,
    Resources,
    Run,
    RunState,
    Runtime,
    abridged,
    as_stored,
    changes,
    result_of,
)
from bdog_graph.runtime.users import current_user

Graph = StateGraph[Any, Any, Any, Any]
NodeFunction = Callable[[Any, Any], Awaitable[Update]]  # of a state and a runtime
Next = str | list[Send]
_SHORTEST = 200  # characters
_ENCODED = re.compile(rf"data:[^,]*;base64,|[A-Za-z0-9+/=_\r\n-]{{{_SHORTEST}}}")
_LEFT_OUT = "[image left out]"


@dataclass(frozen=True)
class Setup:
    """What all the nodes of one graph share."""

    state_class: type[RunState]  # whose keys the graph stores
    read_state: Callable[[Json], RunState]
    read_form: Callable[[object], dict[str, Field]]
    seams_for: Callable[[Any, Settings], Seams]
    host: Host | None = None  # without one, each run brings its own in its context

    @property
    def run(self) -> Run:
        context: Any = Run(self.host) if self.host else get_runtime().context
        if not isinstance(context, Run):
            raise BdogError("This graph runs only as a part of bdog-graph.")
        return context

    def new_graph(self, nodes: dict[str, Runnable[Any, Json]], **options: Any) -> Graph:
        """With those nodes, and no edges yet."""
        # Given a TypedDict, LangGraph hands over what is stored, which may be in an older format.
        keys = get_type_hints(Input, include_extras=True) | self.state_class.stored_keys()
        graph: Graph = StateGraph(cast("Any", TypedDict)("State", keys, total=False), **options)
        no_images = TracePolicy(
            process_inputs=scrubbed_if_traced, process_outputs=scrubbed_if_traced
        )
        for name, node in nodes.items():
            graph.add_node(name, node, trace_policy=no_images)
        return graph


class AsyncNode(Runnable[Any, Json]):
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        return run_blocking(self.ainvoke(input))


class Node(AsyncNode):
    """Runs a function, and adds to its update the calls that it made."""

    def __init__(self, setup: Setup, function: NodeFunction, *, is_free: bool = False) -> None:
        """One that `is_free` uses no model and no tool. So a server can take a decision on a
        debate whose settings it would not run itself, such as one from the command line."""
        super().__init__(setup)
        self._is_free = is_free
        self._function = function

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        run, state = self.setup.run, self.setup.read_state(input)
        run.host.admit(state)
        settings = state.settings.model_copy(update=run.host.overrides)
        if not self._is_free:
            run.host.admit_settings(state.settings)
            _require_its_verifiers(settings)
        runtime = _runtime_for(state, settings, self.setup.seams_for(state, settings), run)
        models = runtime.models
        try:
            update = await self._function(state, runtime)
        except BdogError as error:
            await models.ledger.write(models.calls)
            await run.host.note_status(state, "failed", error)
            spent = [call.model_dump() for call in models.calls]
            raise BdogError(error.message, error.kind, spent) from None
        noted = changes(
            calls=models.calls,
            ignoring_schemas=sorted(models.unreadable),
            protocols=sorted(runtime.resources.protocols - set(state.protocols)),
        )
        update |= {key: each for key, each in noted.items() if each}
        if state.by_chat and "messages" not in update and (said := progress_after(state, update)):
            update["messages"] = [said]
        if "result" in update:
            status: Status = update["result"].status if update["result"] else "unfinished"
            await run.host.note_status(state.after(update), status)
        return as_stored(update)


def _require_its_verifiers(settings: Settings) -> None:
    if any(isinstance(each, str) and each.startswith(FUNCTION) for each in settings.verifiers):
        advice = "Resume it from Python, with verifiers=."
        raise BdogError(f"This debate began with a function as a verifier. {advice}", "setup")


def _runtime_for(state: RunState, settings: Settings, seams: Seams, run: Run) -> Runtime:
    host, langgraphs = run.host, get_runtime()
    store, task = langgraphs.store, langgraphs.execution_info
    cache = None
    if settings.cache and (cache_store := host.home_store or store) is not None:
        # Inside somebody else's app, every user's debate has the local owner.
        owner = state.owner if state.owner != LOCAL_OWNER else current_user()
        cache = ReplyCache(cache_store, label_of(owner or LOCAL_OWNER))
    models = ModelClient(
        host.gateway,
        settings,
        state.seat,
        Ledger(store, task.thread_id if task else None, task.task_id if task else ""),
        cache,
        admit=lambda tokens: host.admit_call(state.all_tokens + tokens),
        ignoring_schemas=state.ignoring_schemas,
        may_have_run_before=not run.terms,
    )
    return NodeRuntime(
        state,
        state.question.without(state.closed_fields),
        range(len(state.question.images)),
        seams,
        models,
        run.stream_writer or langgraphs.stream_writer,
        Resources(host, store, ImageLoader(state, store, run.pictures), state.question),
    )


class Subgraph(AsyncNode):
    """Runs the graph that `choose` gives for the state, or else `otherwise`.

    That graph is checkpointed after each of its own steps, as the one around it is.
    """

    def __init__(
        self, setup: Setup, choose: Callable[[Any], Any], otherwise: Node | None = None
    ) -> None:
        super().__init__(setup)
        self._choose = choose
        self._otherwise = otherwise

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        graph, given, context = self._prepared(input)
        if graph is None:
            return required(self._otherwise).invoke(input)
        after = graph.invoke(given, config, context=context)
        return self.setup.state_class.update_between(given, after)

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Json:
        graph, given, context = self._prepared(input)
        if graph is None:
            return await required(self._otherwise).ainvoke(input)
        after = await graph.ainvoke(given, config, context=context)
        return self.setup.state_class.update_between(given, after)

    def _prepared(self, values: Json) -> tuple[Any, Json, Run]:
        state, run = self.setup.read_state(values), self.setup.run
        run.host.admit(state)
        run.host.admit_settings(state.settings)
        given = {key: each for key, each in values.items() if key in state.stored_keys()}
        return self._choose(state), given, replace(run, stream_writer=get_runtime().stream_writer)


class Router(Runnable[Json, Next]):
    """LangGraph would run a plain function in a thread, and trace it with a copy of the state."""

    def __init__(
        self, setup: Setup, choose: Callable[[Any], Next], drawn: Collection[str] = ()
    ) -> None:
        """A node that is not among those `drawn` is reached by a `Send`, which needs no edge."""
        self._setup = setup
        self._drawn = drawn
        self._choose = choose
        self.name = choose.__name__

    def invoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Next:
        # Finished rounds are most of a long debate's state, and a router needs little of them.
        state = self._setup.read_state(input | {"rounds": abridged(input.get("rounds") or [])})
        target = self._choose(state)
        is_undrawn = isinstance(target, str) and self._drawn and target not in self._drawn
        return [Send(str(target), input)] if is_undrawn else target

    async def ainvoke(self, input: Json, config: RunnableConfig | None = None, **_: Any) -> Next:
        return self.invoke(input)


def in_parallel(node: str, state: RunState, seats: Iterable[int]) -> Next:
    """Where a router leads, to run that node once for each seat."""
    seats = list(seats)
    return node if seats == [0] else [Send(node, state.for_seat(seat)) for seat in seats]


async def finish(state: RunState, runtime: Runtime) -> Update:
    """The node that ends every method."""
    result = result_of(state, "done")
    if (run := langsmith.get_current_run_tree()) is not None:
        run.add_metadata({"stop_reason": result.stop_reason, "answer": result.answer})
    runtime.emit("result", result=result)
    return ended(state, result) | ({} if state.trace else this_trace())


def scrubbed(value: Any) -> Any:
    """A copy of a state, input or message without its encoded images."""
    if isinstance(value, str):
        return _LEFT_OUT if len(value) >= _SHORTEST and _ENCODED.match(value) else value
    if isinstance(value, bytes):
        return _LEFT_OUT
    if isinstance(value, dict):
        return {key: scrubbed(part) if part else part for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(part) for part in value]
    return scrubbed(value.model_dump()) if isinstance(value, BaseModel) else value


def scrubbed_if_traced(value: Any) -> Any:
    """LangGraph prepares a node's trace even when nothing listens, which would cost a copy."""
    callbacks = ensure_config().get("callbacks")
    return scrubbed(value) if getattr(callbacks, "handlers", callbacks) else None


def this_trace() -> Update:
    """The changes that name the trace of the run in progress, if it has one."""
    run = langsmith.get_current_run_tree() if langsmith.utils.tracing_is_enabled() else None
    return changes(
        trace=str(run.trace_id) if run else None, trace_project=run.session_name if run else None
    )
