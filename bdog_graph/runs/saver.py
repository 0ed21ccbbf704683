"""LangGraph's SQLite checkpointer and store, with the queries that listing and deleting need.

The library's own async versions cross between threads several times a statement, which cost a
quarter of a debate's processor time. These cross once an operation, and write the same tables.
"""

from __future__ import annotations

import asyncio
import json
import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import filelock
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import Op
from langgraph.store.sqlite import SqliteStore

from bdog_graph.debate.store import LOCAL_OWNER, namespace
from bdog_graph.question.images import HASH_PREFIX

T = TypeVar("T")
_IMAGE_HASH = re.compile(rb"%s[0-9a-f]{64}" % HASH_PREFIX.encode())
_INTERRUPT = "channel = '__interrupt__'"


def folder_lock(folder: Path) -> filelock.BaseAsyncFileLock:
    """For the few changes that span both files, or that create them."""
    return filelock.AsyncFileLock(folder / "locks" / "folder")


class Store(SqliteStore):
    async def abatch(self, ops: Iterable[Op]) -> list[Any]:
        return await asyncio.to_thread(self.batch, ops)


class Saver(SqliteSaver):
    """Deleting a thread also deletes the images that no other thread names."""

    def __init__(
        self, connection: sqlite3.Connection, store: Store, folder: Path, worker: Executor
    ) -> None:
        super().__init__(connection)
        self.store = store
        self.folder = folder
        self._worker = worker

    def prepare(self) -> None:
        for connection in (self.conn, self.store.conn):
            # A commit then survives any crash of the process without waiting for the disk.
            connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
        self.store.setup()
        self._rows(
            f"CREATE INDEX IF NOT EXISTS interrupts ON writes (thread_id) WHERE {_INTERRUPT}"
        )

    def shrink(self) -> None:
        """Give the space of what was deleted back to the disk."""
        with self.lock, self.store.lock:
            for connection in (self.conn, self.store.conn):
                connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self.lock, self.store.lock:
            self.conn.close()
            self.store.conn.close()

    async def aside(self, work: Callable[..., T], *args: Any, **options: Any) -> T:
        call = partial(work, *args, **options)
        return await asyncio.get_running_loop().run_in_executor(self._worker, call)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self.aside(self.get_tuple, config)

    async def alist(self, *args: Any, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for found in await self.aside(lambda: [*self.list(*args, **options)]):
            yield found

    async def aput(self, *args: Any, **options: Any) -> RunnableConfig:
        return await self.aside(self.put, *args, **options)

    async def aput_writes(self, *args: Any, **options: Any) -> None:
        await self.aside(self.put_writes, *args, **options)

    async def adelete_thread(self, thread_id: str) -> None:
        await self.delete_threads([str(thread_id)])

    async def delete_threads(self, threads: list[str]) -> None:
        async with folder_lock(self.folder):
            await self.aside(self._delete, threads)

    async def latest_checkpoints(self, prefix: str = "") -> dict[str, str]:
        """By thread, the most recently changed first."""
        sql = (
            "SELECT thread_id, max(checkpoint_id) AS latest FROM checkpoints "
            "WHERE thread_id BETWEEN ? AND ? GROUP BY thread_id ORDER BY latest DESC"
        )
        return dict(await self.aside(self._rows, sql, prefix, f"{prefix}\U0010ffff"))

    async def interrupted(self) -> list[str]:
        """The threads that stand at an interrupt, without reading any other."""
        sql = (
            f"SELECT DISTINCT thread_id FROM writes AS w WHERE {_INTERRUPT} AND checkpoint_id = "
            "(SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = w.thread_id)"
        )
        return [thread for (thread,) in await self.aside(self._rows, sql)]

    async def owner_of(self, thread: str) -> str:
        return await self.aside(self._owner_of, thread)

    def _owner_of(self, thread: str) -> str:
        """As a server stamped it on the first checkpoint. The state's own copy can be rewritten."""
        rows = self._rows(
            "SELECT metadata FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = '' "
            "ORDER BY checkpoint_id LIMIT 1",
            thread,
        )
        return str(json.loads(rows[0][0]).get("owner", LOCAL_OWNER)) if rows else LOCAL_OWNER

    def _delete(self, threads: list[str]) -> None:
        unused = {image for thread in threads for image in self._images_of(thread)}
        for thread in threads:
            self.delete_thread(thread)
        for (thread,) in self._rows("SELECT DISTINCT thread_id FROM checkpoints") if unused else []:
            unused -= self._images_of(thread)
        for owner, image_hash in unused:
            self.store.delete(namespace(owner), image_hash)

    def _images_of(self, thread: str) -> set[tuple[str, str]]:
        # Text is stored as it is, so hashes can be found without unpacking any checkpoint.
        rows = self._rows("SELECT checkpoint FROM checkpoints WHERE thread_id = ?", thread)
        owner = self._owner_of(thread)
        return {(owner, found.decode()) for (row,) in rows for found in _IMAGE_HASH.findall(row)}

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()
