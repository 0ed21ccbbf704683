"""The checkpointer and store of `bdog serve`: the same files that the command line uses."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bdog_graph.runs.saver import Saver, Store
from bdog_graph.runs.storage import home, open_storage


@asynccontextmanager
async def checkpointer() -> AsyncIterator[Saver]:
    async with open_storage(home()) as saver:
        yield saver


@asynccontextmanager
async def store() -> AsyncIterator[Store]:
    async with open_storage(home()) as saver:
        yield saver.store
