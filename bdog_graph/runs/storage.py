"""The SQLite files that hold checkpoints and images."""

from __future__ import annotations

import asyncio
import json
import os
import re
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import aiosqlite
import filelock
import platformdirs
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from bdog_graph.debate.store import LOCAL_OWNER, namespace
from bdog_graph.errors import BdogError
from bdog_graph.question.images import HASH_PREFIX

_BUSY_SECONDS = 60
_IMAGE_HASH = re.compile(rb"%s[0-9a-f]{64}" % HASH_PREFIX.encode())


def home() -> Path:
    chosen = os.environ.get("BDOG_HOME")
    return Path(os.path.expanduser(chosen)) if chosen else platformdirs.user_data_path("bdog-graph")


class Saver(AsyncSqliteSaver):
    """Deleting a thread also deletes the images that no other thread names."""

    def __init__(
        self, connection: aiosqlite.Connection, store: AsyncSqliteStore, folder: Path
    ) -> None:
        super().__init__(connection)
        self.store = store
        self.folder = folder

    async def latest_checkpoints(self, prefix: str = "") -> dict[str, str]:
        """By thread, the most recently changed first."""
        rows = await self._query(
            "SELECT thread_id, max(checkpoint_id) AS latest FROM checkpoints "
            "WHERE thread_id BETWEEN ? AND ? GROUP BY thread_id ORDER BY latest DESC",
            prefix,
            f"{prefix}\U0010ffff",
        )
        return {row[0]: row[1] for row in rows}

    async def owner_of(self, thread: str) -> str:
        """As a server stamped it on the first checkpoint. The state's own copy can be rewritten."""
        rows = await self._query(
            "SELECT metadata FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = '' "
            "ORDER BY checkpoint_id LIMIT 1",
            thread,
        )
        return str(json.loads(rows[0][0]).get("owner", LOCAL_OWNER)) if rows else LOCAL_OWNER

    async def adelete_thread(self, thread_id: str) -> None:
        thread = str(thread_id)
        owner = await self.owner_of(thread)
        # Text is stored as it is, so hashes can be found without unpacking any checkpoint.
        rows = await self._query("SELECT checkpoint FROM checkpoints WHERE thread_id = ?", thread)
        named = {found for row in rows for found in _IMAGE_HASH.findall(row[0])}
        async with folder_lock(self.folder):
            await super().adelete_thread(thread)
            for image_hash in named:
                sql = "SELECT DISTINCT thread_id FROM checkpoints WHERE instr(checkpoint, ?)"
                users = [await self.owner_of(row[0]) for row in await self._query(sql, image_hash)]
                if owner not in users:
                    await self.store.adelete(namespace(owner), image_hash.decode())

    async def _query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        async with self.lock:
            return list(await self.conn.execute_fetchall(sql, values))


@contextmanager
def claim(folder: Path, name: str) -> Iterator[None]:
    """Hold a debate or an evaluation against other processes. The lock dies with its process."""
    held = filelock.FileLock(folder / "locks" / name, thread_local=False)
    with storage_errors(folder), suppress(filelock.Timeout):
        held.acquire(timeout=0)
    if not held.is_locked:
        raise BdogError("This is running elsewhere right now.", "busy")
    try:
        yield
    finally:
        held.release()


def folder_lock(folder: Path) -> filelock.BaseAsyncFileLock:
    """For the few changes that span both files, or that create them."""
    return filelock.AsyncFileLock(folder / "locks" / "folder")


@asynccontextmanager
async def open_storage(folder: Path) -> AsyncIterator[Saver]:
    with storage_errors(folder):
        await asyncio.to_thread(folder.mkdir, mode=0o700, parents=True, exist_ok=True)
    with storage_errors(folder, (sqlite3.Error,)):
        async with (
            aiosqlite.connect(folder / "debates.sqlite", timeout=_BUSY_SECONDS) as debates,
            aiosqlite.connect(
                folder / "images.sqlite", timeout=_BUSY_SECONDS, isolation_level=None
            ) as images,
        ):
            saver = Saver(debates, AsyncSqliteStore(images), folder)
            async with folder_lock(folder):
                for connection in (debates, images):
                    # A commit then survives any crash of the process without waiting for the disk.
                    await connection.executescript(
                        "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
                    )
                await saver.setup()
                await saver.store.setup()
            try:
                yield saver
            finally:
                # The store has no way to close, and its task would outlive it on a lasting loop.
                if batching := saver.store._task:
                    batching.cancel()


@contextmanager
def storage_errors(folder: Path, kinds: tuple[type[Exception], ...] = (OSError,)) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise BdogError(f"Cannot keep debates in {folder}: {error}.", "storage") from None
