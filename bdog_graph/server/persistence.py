"""The checkpointer and store of `bdog serve`: the same files that the command line uses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from bdog_graph.runs.storage import home, open_storage


@asynccontextmanager
async def checkpointer() -> AsyncIterator[AsyncSqliteSaver]:
    async with open_storage(home()) as saver:
        yield saver


@asynccontextmanager
async def store() -> AsyncIterator[AsyncSqliteStore]:
    async with open_storage(home()) as saver:
        yield saver.store
