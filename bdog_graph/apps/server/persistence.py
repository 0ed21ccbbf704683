"""The checkpointer, store and graph of `bdog serve`: the command line's files, and its locks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph_sdk.runtime import ServerRuntime

from bdog_graph.apps.server.graph import graph
from bdog_graph.apps.server.middleware import thread_named
from bdog_graph.storage.entries import home
from bdog_graph.storage.locks import claim
from bdog_graph.storage.opening import open_storage
from bdog_graph.storage.saver import Saver
from bdog_graph.storage.store import Store


@asynccontextmanager
async def checkpointer() -> AsyncIterator[Saver]:
    async with open_storage(home()) as saver:
        yield saver


@asynccontextmanager
async def store() -> AsyncIterator[Store]:
    async with open_storage(home()) as saver:
        yield saver.store


@asynccontextmanager
async def claimed_graph(config: RunnableConfig, runtime: ServerRuntime[None]) -> AsyncIterator[Any]:
    """A run holds its debate, so that no command can resume or delete it meanwhile."""
    thread = runtime.execution_runtime and thread_named(
        str(config["configurable"].get("thread_id"))
    )
    with claim(home(), thread) if thread else nullcontext():
        yield graph
