"""A server's storage. The routes and the middleware see the same interface on every server."""

import asyncio
import sqlite3
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager
from datetime import datetime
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
from bdog_graph.storage.index import DebateIndex
from bdog_graph.storage.locks import claimed_since
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.remote import LATEST
from bdog_graph.storage.snapshots import Snapshots

FROM_LATEST: Json = {"input": None, "checkpoint": LATEST}  # the fields of a run that resumes


class Archive(ABC):
    """The default methods suit a server that alone runs its debates, from a durable queue."""

    def __init__(self, store: BaseStore, snapshots: Snapshots, index: DebateIndex) -> None:
        self.store = store
        self.snapshots = snapshots
        self.index = index

    def records(self, owner: str) -> RecordStore:
        return RecordStore(self.store, owner)

    @abstractmethod
    def lock(self, name: str) -> AbstractAsyncContextManager[object]:
        """A lock that one request has at a time, across all the server's machines."""

    @abstractmethod
    async def keep_pictures(self, thread: str, owner: str, pictures: Spool) -> None:
        """Store the pictures, and record that this thread uses them."""

    @abstractmethod
    async def correct(self, thread: str, decision: Decision, seen: str) -> None:
        """Correct a debate that has ended, and update its entry in the index."""

    def claimed_since(self, thread: str) -> datetime | None:
        """When some process locked the thread, if one has. That may be the command line."""
        return None

    async def take_in(self, thread: str, given: Json, terms: Terms) -> Json:
        """Make sure that a question survives a crash, and return the fields of a run for it."""
        return {"input": given}

    async def take_decision(self, thread: str, decision: Decision) -> Json | None:
        """The fields of the run that makes a decision take effect. None if no run is needed."""
        return {"command": {"resume": decision.model_dump(exclude_none=True)}}

    @abstractmethod
    async def forget(self, entry: Entry) -> None:
        """Remove whatever the server has left behind of a thread that it deleted."""


def archive_of(scope: Scope) -> Archive:
    archive: Archive = scope["app"].state.archive
    return archive


class FolderArchive(Archive):
    """The storage of `bdog serve`: the folder that it shares with the command line.

    This server's queue is only in memory, so questions and decisions are saved before their runs.
    """

    def __init__(self, debates: Debates) -> None:
        super().__init__(debates.saver.store, debates.snapshots, debates.catalogue)
        self._debates = debates
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    async def keep_pictures(self, thread: str, owner: str, pictures: Spool) -> None:
        with storage_errors(self._debates.saver.folder, (sqlite3.Error,)):
            await self._debates.saver.store.keep_pictures(thread, owner, pictures)

    async def correct(self, thread: str, decision: Decision, seen: str) -> None:
        await self._debates.correct(thread, decision, seen)

    def claimed_since(self, thread: str) -> datetime | None:
        return claimed_since(self._debates.saver.folder, thread)

    async def take_in(self, thread: str, given: Json, terms: Terms) -> Json:
        await self._debates.take_in(thread, given, terms)
        return FROM_LATEST

    async def take_decision(self, thread: str, decision: Decision) -> Json | None:
        result = await self._debates.take_decision(thread, decision)
        return FROM_LATEST if result.status == "unfinished" else None

    async def forget(self, entry: Entry) -> None:
        """Our own checkpointer leaves nothing behind."""
