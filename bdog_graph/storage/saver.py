"""The checkpointer of a local folder: LangGraph's SQLite one, with what indexing and deleting need.

The library's own async version switches thread several times for each statement, which cost a
quarter of a debate's processor time. This one switches once for each operation, on the same tables.
"""

import asyncio
import json
import re
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from bdog_graph.base.background import is_on_our_loop
from bdog_graph.base.files import storage_errors
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.documents.images import HASH_PATTERN
from bdog_graph.errors import BdogError
from bdog_graph.limits import MOST_STEPS
from bdog_graph.storage.entries import CHECKPOINTS_FILE, INDEX_VERSION, STORE_FILE
from bdog_graph.storage.locks import folder_lock, remove_stale_locks
from bdog_graph.storage.packing import PACKED_TABLE, PackingSerializer
from bdog_graph.storage.store import Store

T = TypeVar("T")
_IMAGE_HASH = re.compile(HASH_PATTERN.encode())
# Triggers add a thread to `unindexed` in the same transaction as any change to it, whichever
# program makes it. The row is removed only after the thread's index entry has been written, so a
# crash cannot leave the index wrong. The column `mark` numbers the changes.
_UNINDEXED_TABLE = """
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
_BUSY_SECONDS = 60


def config_of(thread: str, **within: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, **within}, "recursion_limit": MOST_STEPS}


def invalid_state(thread: str) -> BdogError:
    return BdogError(f"The state of debate {thread} is not valid.", "storage")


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
        self.conn.executescript(PACKED_TABLE + _UNINDEXED_TABLE)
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
        """Run blocking work in the saver's thread, so that the caller's event loop stays free.

        On our own background loop it runs directly, since switching costs more than the work.
        """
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
        for thread in self.unindexed():  # the store may not know yet which pictures these use
            self.note_pictures(thread)
        for thread in threads:
            self.delete_thread(thread)
            self.store.forget(thread)

    def unindexed(self, only: str | None = None) -> dict[str, int]:
        """The threads whose entry in the index may be out of date, each with its change number."""
        sql = "SELECT thread_id, mark FROM unindexed"
        return dict(self._rows(f"{sql} WHERE thread_id = ?", only) if only else self._rows(sql))

    def note_indexed(self, changes: dict[str, int]) -> None:
        """Call this once the entries are written. A thread that has changed since stays listed."""
        with self.cursor() as cursor:
            for thread, number in changes.items():
                if not cursor.execute("DELETE FROM unindexed WHERE mark = ?", (number,)).rowcount:
                    # If another process has indexed the change, our entry has replaced a newer one.
                    cursor.execute("REPLACE INTO unindexed (thread_id) VALUES (?)", (thread,))

    def note_pictures(self, thread: str) -> None:
        """Record in the store every picture that any checkpoint of the thread refers to."""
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
        """The id of each thread's last checkpoint. Threads that have none are left out."""
        sql = (
            "SELECT thread_id, max(checkpoint_id) FROM checkpoints "
            "WHERE thread_id IN (SELECT value FROM json_each(?)) GROUP BY thread_id"
        )
        return dict(await self.aside(self._rows, sql, json.dumps([*threads])))

    async def owner_of(self, thread: str) -> str:
        return await self.aside(self._owner_of, thread)

    def _owner_of(self, thread: str) -> str:
        """Read from the first checkpoint's metadata, since a user can rewrite the state's copy."""
        rows = self._rows(
            "SELECT metadata FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = '' "
            "ORDER BY checkpoint_id LIMIT 1",
            thread,
        )
        return str(json.loads(rows[0][0]).get("owner", LOCAL_OWNER)) if rows else LOCAL_OWNER

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self.cursor() as cursor:
            return cursor.execute(sql, values).fetchall()


@asynccontextmanager
async def open_storage(folder: Path) -> AsyncIterator[Saver]:
    """Open a folder's two SQLite files: the checkpoints, and the store at `Saver.store`."""
    with storage_errors(folder):
        await asyncio.to_thread(folder.mkdir, mode=0o700, parents=True, exist_ok=True)
    with storage_errors(folder, (sqlite3.Error,)), ThreadPoolExecutor(1, "bdog-saver") as worker:
        shared: dict[str, Any] = {"timeout": _BUSY_SECONDS, "check_same_thread": False}
        store = Store(sqlite3.connect(folder / STORE_FILE, isolation_level=None, **shared))
        saver = Saver(sqlite3.connect(folder / CHECKPOINTS_FILE, **shared), store, folder, worker)
        try:
            async with folder_lock(folder):
                await saver.aside(saver.prepare)
            yield saver
        finally:
            await saver.aside(saver.close)
