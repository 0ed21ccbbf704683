"""Opening the two SQLite files of a folder: the checkpoints, and the store."""

from __future__ import annotations

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from bdog_graph.base.files import storage_errors
from bdog_graph.storage.entries import CHECKPOINTS_FILE, STORE_FILE
from bdog_graph.storage.locks import folder_lock
from bdog_graph.storage.saver import Saver
from bdog_graph.storage.store import Store

_BUSY_SECONDS = 60


@asynccontextmanager
async def open_storage(folder: Path) -> AsyncIterator[Saver]:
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
