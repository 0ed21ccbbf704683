"""Where a server keeps its debates, as the page's routes need it."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Any, Protocol
from weakref import WeakValueDictionary

from langgraph.store.base import BaseStore
from starlette.types import Scope

from bdog_graph.base.files import storage_errors
from bdog_graph.base.result import Json
from bdog_graph.documents.loading import Spool
from bdog_graph.review.decision import Decision
from bdog_graph.runtime.state import Terms
from bdog_graph.storage.debates import Debates
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.locks import claimed_since
from bdog_graph.storage.remote import LATEST
from bdog_graph.storage.snapshots import Snapshots


class Archive(Protocol):
    store: BaseStore
    snapshots: Snapshots

    async def entry(self, thread: str) -> Entry | None: ...

    async def catch_up(self) -> None:
        """Bring the index, and the decisions that are kept with it, up to date."""

    def find(self, **wanted: Any) -> AsyncIterator[Entry]:
        """Takes the arguments of `DebateIndex.find`."""

    def turn(self, name: str) -> AbstractAsyncContextManager[object]:
        """One request at a time has the turn of this name, on all the server's machines."""

    def claimed_since(self, thread: str) -> datetime | None:
        """If some process has it in hand. That may be the command line, and not the server."""

    async def keep_pictures(self, thread: str, owner: str, pictures: Spool) -> None: ...

    async def take_in(self, thread: str, given: Json, terms: Terms) -> Json:
        """Make sure that a question outlives a crash, and give the fields of the run for it."""

    async def take_decision(self, thread: str, decision: Decision) -> Json | None:
        """What to start a run with, so that the decision takes effect. None if none is needed."""

    async def correct(self, thread: str, decision: Decision, seen: str) -> None: ...

    async def forget(self, entry: Entry) -> None:
        """Remove whatever the server has left behind of a thread that it deleted."""


def archive_of(scope: Scope) -> Archive:
    archive: Archive = scope["app"].state.archive
    return archive


class FolderArchive:
    """That of `bdog serve`: the folder that it shares with the command line."""

    def __init__(self, debates: Debates) -> None:
        self.store: BaseStore = debates.saver.store
        self.snapshots = debates.snapshots
        self._debates = debates
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def entry(self, thread: str) -> Entry | None:
        return await self._debates.catalogue.get(thread)

    async def catch_up(self) -> None:
        await self._debates.catalogue.catch_up()

    def find(self, **wanted: Any) -> AsyncIterator[Entry]:
        return self._debates.catalogue.find(**wanted)

    def turn(self, name: str) -> asyncio.Lock:
        return self._turns.setdefault(name, asyncio.Lock())

    def claimed_since(self, thread: str) -> datetime | None:
        return claimed_since(self._debates.saver.folder, thread)

    async def keep_pictures(self, thread: str, owner: str, pictures: Spool) -> None:
        with storage_errors(self._debates.saver.folder, (sqlite3.Error,)):
            await self._debates.saver.store.keep_pictures(thread, owner, pictures)

    async def take_in(self, thread: str, given: Json, terms: Terms) -> Json:
        """This server's queue is only in its memory."""
        await self._debates.take_in(thread, given, terms)
        return {"input": None, "checkpoint": LATEST}

    async def take_decision(self, thread: str, decision: Decision) -> Json | None:
        result = await self._debates.take_decision(thread, decision)
        return {"input": None, "checkpoint": LATEST} if result.status == "unfinished" else None

    async def correct(self, thread: str, decision: Decision, seen: str) -> None:
        await self._debates.correct(thread, decision, seen)

    async def forget(self, entry: Entry) -> None:
        """Our own checkpointer leaves nothing behind."""
