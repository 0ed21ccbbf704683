"""LangGraph's SQLite checkpointer, with what the index and deleting need.

The library's own async version changes thread several times for each statement, which cost a
quarter of a debate's processor time. This one does so once an operation, on the same tables.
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

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from bdog_graph.base.background import is_on_our_loop
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.documents.images import HASH_PATTERN
from bdog_graph.storage.entries import INDEX_VERSION
from bdog_graph.storage.locks import remove_stale_locks
from bdog_graph.storage.packing import PACKED_TABLE, PackingSerializer
from bdog_graph.storage.store import Store

T = TypeVar("T")
_IMAGE_HASH = re.compile(HASH_PATTERN.encode())
# A thread is marked in the same transaction as any change to it, whichever program makes that.
# The mark goes when the thread's entry has been written, so no kill can leave the index wrong.
_MARKS = """
CREATE TABLE IF NOT EXISTS unindexed (
    mark INTEGER PRIMARY KEY AUTOINCREMENT, thread_id TEXT NOT NULL UNIQUE
);
""" + "".join(
    f"""
CREATE TRIGGER IF NOT EXISTS mark_{event}_{table} AFTER {event} ON {table} BEGIN
    DELETE FROM unindexed WHERE thread_id = {row}.thread_id;
    INSERT INTO unindexed (thread_id) VALUES ({row}.thread_id);
END;
"""
    for event, table, row in (
        ("insert", "checkpoints", "new"),
        ("insert", "writes", "new"),
        ("delete", "checkpoints", "old"),
    )
)


class Saver(SqliteSaver):
    """Deleting a thread also deletes what the store holds for it."""

    def __init__(
        self, connection: sqlite3.Connection, store: Store, folder: Path, worker: Executor
    ) -> None:
        self._packer = PackingSerializer(connection)
        super().__init__(connection, serde=self._packer)
        self.store = store
        self.folder = folder
        self._worker = worker

    def prepare(self) -> None:
        for connection in (self.conn, self.store.conn):
            # A commit then survives any crash of the process without waiting for the disk.
            connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL")
        self.setup()
        self.conn.executescript(PACKED_TABLE + _MARKS)
        self.store.prepare()
        if self.store.conn.execute("PRAGMA user_version").fetchone() != (INDEX_VERSION,):
            self._rows(
                "REPLACE INTO unindexed (thread_id) SELECT DISTINCT thread_id FROM checkpoints"
            )
            remove_stale_locks(self.folder)
            self.store.conn.execute(f"PRAGMA user_version = {INDEX_VERSION}")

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
        """Off the caller's event loop. On our own, changing thread costs more than the work."""
        call = partial(work, *args, **options)
        if is_on_our_loop():
            return call()
        return await asyncio.get_running_loop().run_in_executor(self._worker, call)

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self.aside(self.get_tuple, config)

    async def alist(self, *args: Any, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for found in await self.aside(lambda: [*self.list(*args, **options)]):
            yield found

    def put(self, config: RunnableConfig, *args: Any, **options: Any) -> RunnableConfig:
        with self._packer.writing(str(config["configurable"]["thread_id"]), is_checkpoint=True):
            return super().put(config, *args, **options)

    def put_writes(self, config: RunnableConfig, *args: Any, **options: Any) -> None:
        with self._packer.writing(str(config["configurable"]["thread_id"]), is_checkpoint=False):
            super().put_writes(config, *args, **options)

    async def aput(self, *args: Any, **options: Any) -> RunnableConfig:
        return await self.aside(self.put, *args, **options)

    async def aput_writes(self, *args: Any, **options: Any) -> None:
        await self.aside(self.put_writes, *args, **options)

    async def adelete_thread(self, thread_id: str) -> None:
        await self.aside(self.delete_threads, [str(thread_id)])

    def delete_threads(self, threads: list[str]) -> None:
        for thread in self.unindexed():  # which may use the same pictures, unknown to the store
            self.note_pictures(thread)
        for thread in threads:
            self.delete_thread(thread)
            self.store.forget(thread)

    def unindexed(self, only: str | None = None) -> dict[str, int]:
        """The threads whose entry in the index may be out of date, each with its mark."""
        sql = "SELECT thread_id, mark FROM unindexed"
        return dict(self._rows(f"{sql} WHERE thread_id = ?", only) if only else self._rows(sql))

    def unmark(self, marks: dict[str, int]) -> None:
        """Call this once the entries are written. A thread that has changed since stays marked."""
        with self.cursor() as cursor:
            for thread, mark in marks.items():
                if not cursor.execute("DELETE FROM unindexed WHERE mark = ?", (mark,)).rowcount:
                    # If another process has indexed the change, our entry has replaced a newer one.
                    cursor.execute("REPLACE INTO unindexed (thread_id) VALUES (?)", (thread,))

    def note_pictures(self, thread: str) -> None:
        """Tell the store of each picture that the thread has named, in any of its questions."""
        # Text is stored as it is, so hashes can be found without decoding a checkpoint.
        rows = self._rows("SELECT type, checkpoint FROM checkpoints WHERE thread_id = ?", thread)
        with self.lock:
            found = {
                each for row in rows for each in _IMAGE_HASH.findall(self._packer.plain(row)[1])
            }
        self.store.note_uses(thread, self._owner_of(thread), map(bytes.decode, found))

    async def threads_starting(self, prefix: str) -> list[str]:
        sql = "SELECT DISTINCT thread_id FROM checkpoints WHERE thread_id BETWEEN ? AND ?"
        return [row[0] for row in await self.aside(self._rows, sql, prefix, f"{prefix}\U0010ffff")]

    async def latest_checkpoints(self, threads: Iterable[str]) -> dict[str, str]:
        """The id of each one's last checkpoint, if it has any."""
        sql = (
            "SELECT thread_id, max(checkpoint_id) FROM checkpoints "
            "WHERE thread_id IN (SELECT value FROM json_each(?)) GROUP BY thread_id"
        )
        return dict(await self.aside(self._rows, sql, json.dumps([*threads])))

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

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()
