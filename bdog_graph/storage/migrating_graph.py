"""Migrating an older debate in somebody else's checkpointer, where no code of ours runs first.

LangGraph ends a run in silence if the node that was due no longer exists.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph.state import CompiledStateGraph

from bdog_graph.base.migrations import positions
from bdog_graph.state import Update, merged, update_between

# How LangGraph tells a graph inside another whose checkpointer it has, and that it is resumed.
_PARENTS_SAVER, _IS_RESUMED = "__pregel_checkpointer", "__pregel_resuming"


class MigratingGraph(CompiledStateGraph[Any, Any, Any, Any]):
    def stream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Iterator[Any]:
        saver = self._saver_if_resumed(input, config)
        if config and saver and (onward := _onward(saver.get_tuple(config))):
            self.update_state(config, *onward, positions.TASK)
        yield from super().stream(input, config, **options)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        saver = self._saver_if_resumed(input, config)
        if config and saver and (onward := _onward(await saver.aget_tuple(config))):
            await self.aupdate_state(config, *onward, positions.TASK)
        async for part in super().astream(input, config, **options):
            yield part

    def _saver_if_resumed(
        self, given: object, config: RunnableConfig | None
    ) -> BaseCheckpointSaver[Any] | None:
        told = (config or {}).get("configurable", {})
        saver = told.get(_PARENTS_SAVER, self.checkpointer)
        is_resumed = "thread_id" in told and (given is None or told.get(_IS_RESUMED))
        return saver if is_resumed and isinstance(saver, BaseCheckpointSaver) else None


def _onward(saved: CheckpointTuple | None) -> tuple[Update, str] | None:
    """An update, and the node that it is to come from."""
    if not (saved and (onward := positions.onward(saved))):
        return None
    values = saved.checkpoint["channel_values"]
    return update_between(values, merged(values, onward.updates)), onward.node
