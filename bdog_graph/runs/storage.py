"""The SQLite files that hold checkpoints and images."""

from __future__ import annotations

import asyncio
import os
import re
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiosqlite
import filelock
import platformdirs
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from bdog_graph.debate.store import namespace
from bdog_graph.errors import BdogError
from bdog_graph.question.images import HASH_PREFIX

_BUSY_SECONDS = 60
_IMAGE_HASH = re.compile(rb"%s[0-9a-f]{64}" % HASH_PREFIX.encode())


def home() -> Path:
    chosen = os.environ.get("BDOG_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("bdog-graph")


@dataclass(frozen=True)
class Storage:
    folder: Path
    saver: AsyncSqliteSaver
    store: AsyncSqliteStore

    async def threads(self, prefix: str = "") -> list[str]:
        """The most recently changed first."""
        rows = await self._query(
            "SELECT thread_id FROM checkpoints WHERE substr(thread_id, 1, ?) = ? "
            "GROUP BY thread_id ORDER BY max(checkpoint_id) DESC",
            len(prefix),
            prefix,
        )
        return [row[0] for row in rows]

    async def delete(self, thread: str, owner: str) -> None:
        """Delete a thread, and its images unless another thread names them."""
        rows = await self._query("SELECT checkpoint FROM checkpoints WHERE thread_id = ?", thread)
        hashes = {found for row in rows for found in _IMAGE_HASH.findall(row[0])}
        async with folder_lock(self.folder):
            await self.saver.adelete_thread(thread)
            for image_hash in hashes:
                in_use = await self._query(
                    "SELECT 1 FROM checkpoints WHERE instr(checkpoint, ?) AND instr(checkpoint, ?) "
                    "LIMIT 1",
                    image_hash,
                    owner.encode(),
                )
                if not in_use:
                    await self.store.adelete(namespace(owner), image_hash.decode())

    @contextmanager
    def claim(self, thread: str) -> Iterator[None]:
        """Hold a debate against other processes. The lock dies with its process."""
        try:
            held = filelock.FileLock(self.folder / "locks" / thread, thread_local=False)
            held.acquire(timeout=0)
        except filelock.Timeout:
            raise BdogError("This debate is running elsewhere right now.", "busy") from None
        try:
            yield
        finally:
            held.release()

    async def _query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        async with self.saver.lock:
            return list(await self.saver.conn.execute_fetchall(sql, values))


def folder_lock(folder: Path) -> filelock.BaseAsyncFileLock:
    """For the few changes that span both files, or that create them."""
    return filelock.AsyncFileLock(folder / "locks" / "folder")


@asynccontextmanager
async def open_storage(folder: Path) -> AsyncIterator[Storage]:
    with storage_errors(folder):
        await asyncio.to_thread(folder.mkdir, mode=0o700, parents=True, exist_ok=True)
    with storage_errors(folder, (sqlite3.Error,)):
        async with (
            aiosqlite.connect(folder / "debates.sqlite", timeout=_BUSY_SECONDS) as debates,
            aiosqlite.connect(
                folder / "images.sqlite", timeout=_BUSY_SECONDS, isolation_level=None
            ) as images,
        ):
            storage = Storage(folder, AsyncSqliteSaver(debates), AsyncSqliteStore(images))
            async with folder_lock(folder):
                for connection in (debates, images):
                    # A commit then survives any crash of the process without waiting for the disk.
                    await connection.executescript(
                        "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL"
                    )
                await storage.saver.setup()
                await storage.store.setup()
            yield storage


@contextmanager
def storage_errors(folder: Path, kinds: tuple[type[Exception], ...] = (OSError,)) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        raise BdogError(f"Cannot keep debates in {folder}: {error}.", "storage") from None
