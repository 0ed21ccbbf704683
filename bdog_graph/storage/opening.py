"""Opening the two SQLite files of a folder: the checkpoints, and the store."""

from __future__ import annotations

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import platformdirs

from bdog_graph.files import storage_errors
from bdog_graph.storage.locks import folder_lock
from bdog_graph.storage.saver import Saver
from bdog_graph.storage.store import Store

_BUSY_SECONDS = 60


def home() -> Path:
    chosen = os.environ.get("BDOG_HOME")
    return Path(os.path.expanduser(chosen)) if chosen else platformdirs.user_data_path("bdog-graph")


@asynccontextmanager
async def open_storage(folder: Path) -> AsyncIterator[Saver]:
    with storage_errors(folder):
        await asyncio.to_thread(folder.mkdir, mode=0o700, parents=True, exist_ok=True)
    with storage_errors(folder, (sqlite3.Error,)), ThreadPoolExecutor(1, "bdog-saver") as worker:
        shared: dict[str, Any] = {"timeout": _BUSY_SECONDS, "check_same_thread": False}
        # The store's file is named after what it first held. It also has the index and the cache.
        store = Store(sqlite3.connect(folder / "images.sqlite", isolation_level=None, **shared))
        saver = Saver(sqlite3.connect(folder / "debates.sqlite", **shared), store, folder, worker)
        try:
            async with folder_lock(folder):
                await saver.aside(saver.prepare)
            yield saver
        finally:
            await saver.aside(saver.close)
