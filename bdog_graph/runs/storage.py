"""The SQLite files that hold checkpoints and images."""

from __future__ import annotations

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import platformdirs

from bdog_graph.errors import BdogError
from bdog_graph.runs.saver import Saver, Store, folder_lock

_BUSY_SECONDS = 60


def home() -> Path:
    chosen = os.environ.get("BDOG_HOME")
    return Path(os.path.expanduser(chosen)) if chosen else platformdirs.user_data_path("bdog-graph")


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


@asynccontextmanager
async def open_storage(folder: Path) -> AsyncIterator[Saver]:
    with storage_errors(folder):
        await asyncio.to_thread(folder.mkdir, mode=0o700, parents=True, exist_ok=True)
    with storage_errors(folder, (sqlite3.Error,)), ThreadPoolExecutor(1, "bdog-saver") as worker:
        shared: dict[str, Any] = {"timeout": _BUSY_SECONDS, "check_same_thread": False}
        store = Store(sqlite3.connect(folder / "images.sqlite", isolation_level=None, **shared))
        saver = Saver(sqlite3.connect(folder / "debates.sqlite", **shared), store, folder, worker)
        try:
            async with folder_lock(folder):
                await saver.aside(saver.prepare)
            yield saver
        finally:
            await saver.aside(saver.close)


@contextmanager
def storage_errors(folder: Path, kinds: tuple[type[Exception], ...] = (OSError,)) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        # On a full disk the store's clean-up fails too, and would hide the cause.
        cause = error.__context__ if isinstance(error.__context__, kinds) else error
        raise BdogError(f"Cannot keep debates in {folder}: {cause}.", "storage") from None
