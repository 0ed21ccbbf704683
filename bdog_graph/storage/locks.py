"""File locks between the processes that share a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import filelock

from bdog_graph.base.files import storage_errors
from bdog_graph.errors import BdogError

_FOLDER = "folder"


def folder_lock(folder: Path) -> filelock.BaseAsyncFileLock:
    """Held while the folder's files are created or upgraded."""
    return filelock.AsyncFileLock(folder / "locks" / _FOLDER)


@contextmanager
def claim(folder: Path, name: str) -> Iterator[None]:
    """Lock a debate or an evaluation, or fail at once. The lock ends if its process dies."""
    path = folder / "locks" / name
    held = filelock.FileLock(path, thread_local=False)
    with storage_errors(folder), suppress(filelock.Timeout):
        held.acquire(timeout=0)
    if not held.is_locked:
        raise BdogError("This is running elsewhere right now.", "busy")
    try:
        yield
    finally:
        # Delete the file before unlocking it. A process that already opened it finds it unlinked,
        # and filelock does not count that as getting the lock. On Windows, filelock deletes it.
        with suppress(OSError):
            path.unlink()
        held.release()


def remove_stale_locks(folder: Path) -> None:
    """Delete the lock files that a killed process, or an older version, left behind."""
    for path in (folder / "locks").glob("*"):
        if path.name != _FOLDER and not path.name.startswith("."):
            with suppress(BdogError), claim(folder, path.name):
                pass


def claimed_since(folder: Path, name: str) -> datetime | None:
    """When the lock was taken, or None if no running process has it."""
    try:
        taken = (folder / "locks" / name).stat().st_mtime
    except FileNotFoundError:
        return None
    with suppress(BdogError), claim(folder, name):
        return None  # a killed process left the file
    return datetime.fromtimestamp(taken, UTC)
