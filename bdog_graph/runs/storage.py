"""The SQLite files that hold checkpoints and images."""

from __future__ import annotations

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import aiosqlite
import filelock
import platformdirs
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite.aio import AsyncSqliteStore

from bdog_graph.debate.store import namespace
from bdog_graph.errors import BdogError

_BUSY_SECONDS = 60


def home() -> Path:
    chosen = os.environ.get("BDOG_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("bdog-graph")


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

    async def adelete_thread(self, thread_id: str) -> None:
        named = set()
        async for saved in self.alist({"configurable": {"thread_id": str(thread_id)}}):
            state = saved.checkpoint["channel_values"]
            images = state["header"]["question"]["images"] if "header" in state else []
            named |= {(state["owner"], image_hash) for image_hash in images}
        async with folder_lock(self.folder):
            await super().adelete_thread(thread_id)
            for owner, image_hash in named:
                # Text is stored as it is, so this finds both without unpacking any checkpoint.
                if not await self._query(
                    "SELECT 1 FROM checkpoints WHERE instr(checkpoint, ?) AND instr(checkpoint, ?) "
                    "LIMIT 1",
                    image_hash.encode(),
                    owner.encode(),
                ):
                    await self.store.adelete(namespace(owner), image_hash)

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
