"""The debate as a graph that can be a node of somebody else's LangGraph app."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, cast

from langchain_core.language_models import LanguageModelLike
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer, Command

from bdog_graph.base.migrations import positions
from bdog_graph.base.migrations.answers import FORMAT
from bdog_graph.base.settings import Settings, functions_in, with_changes
from bdog_graph.debate.state import Header, Update
from bdog_graph.graph import debate_graph, nodes_for
from bdog_graph.resolve_settings import gateway_for, resolved
from bdog_graph.runtime.intake import Intake
from bdog_graph.runtime.state import Host

Compiled = CompiledStateGraph[Any, Any, Any, Any]
# How LangGraph tells a graph inside another whose checkpointer it has, and that it is resumed.
_PARENTS_SAVER, _IS_RESUMED = "__pregel_checkpointer", "__pregel_resuming"


def build_graph(
    settings: Settings | None = None,
    *,
    model: str | LanguageModelLike | None = None,
    checkpointer: Checkpointer = None,
    store: BaseStore | None = None,
) -> Compiled:
    """A compiled graph with the server's input and output, and the nodes that its settings need.

    As a node of another graph it inherits that graph's checkpointer and store, and needs neither.
    """
    given = with_changes(settings, {})  # which checks them, or gives the defaults
    gateway = gateway_for(model, given)
    chosen = resolved(given, gateway, model)
    builder = debate_graph(Host(gateway, chosen, overrides=functions_in(chosen)), settings=chosen)
    return ResumingGraph(**vars(builder.compile(checkpointer, store=store, name="bdog")))


class ResumingGraph(Compiled):
    """Hands a stored debate that needs other nodes to a graph that has them.

    LangGraph would end the run in silence if the node that was due is missing. And in somebody
    else's checkpointer, no code of ours runs first that could migrate the debate.
    """

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Iterator[Any]:
        saver = self._saver_if_resumed(input, config)
        saved = saver.get_tuple(config) if config and saver else None
        graph = self._graph_for(saved)
        if config and saved and (update := _migration_of(saved)):
            graph.update_state(config, *update, positions.TASK)
        yield from CompiledStateGraph.stream(graph, input, config, **options)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        saver = self._saver_if_resumed(input, config)
        saved = await saver.aget_tuple(config) if config and saver else None
        graph = self._graph_for(saved)
        if config and saved and (update := _migration_of(saved)):
            await graph.aupdate_state(config, *update, positions.TASK)
        async for part in CompiledStateGraph.astream(graph, input, config, **options):
            yield part

    def _saver_if_resumed(
        self, given: object, config: RunnableConfig | None
    ) -> BaseCheckpointSaver[Any] | None:
        told = (config or {}).get("configurable", {})
        saver = told.get(_PARENTS_SAVER, self.checkpointer)
        is_resumed = given is None or isinstance(given, Command) or told.get(_IS_RESUMED)
        has_a_thread = "thread_id" in told and isinstance(saver, BaseCheckpointSaver)
        return saver if is_resumed and has_a_thread else None

    def _graph_for(self, saved: CheckpointTuple | None) -> Compiled:
        """A debate goes on in the graph that it began in. Before format 4, that had every node."""
        if not (saved and (header := saved.checkpoint["channel_values"].get("header"))):
            return self
        settings = Header.model_validate(header).settings if header["format"] == FORMAT else None
        if nodes_for(settings) == list(self.builder.nodes):
            return self
        host = cast("Intake", self.builder.nodes["intake"].runnable).setup.host
        graph = debate_graph(host, settings=settings)
        compiled = graph.compile(self.checkpointer, store=self.store, name=self.name)
        return compiled.with_config(self.config)


def _migration_of(saved: CheckpointTuple) -> tuple[Update, str] | None:
    """The update that a debate of format 1 or 2 needs, and the node that it is to come from."""
    if not (onward := positions.onward(saved)):
        return None
    from bdog_graph.review.state import State

    values = saved.checkpoint["channel_values"]
    return State.update_between(values, State.merged(values, onward.updates)), onward.node
