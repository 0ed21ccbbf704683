"""Deleting what has not been used for a long time."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime

from langgraph.checkpoint.base import Checkpoint

from bdog_graph.base.migrations.answers import upgraded_state
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.errors import BdogError
from bdog_graph.storage.batches import Batches
from bdog_graph.storage.debates import Debates
from bdog_graph.storage.locks import claim, remove_stale_locks
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.saver import config_of

_AT_ONCE = 200  # debates, each of which keeps a lock file open


@dataclass(frozen=True)
class Pruned:
    debates: int
    cached_replies: int


async def prune_folder(debates: Debates, before: datetime) -> Pruned:
    """Delete what last changed before then, unless it waits for review or is running."""
    saver, old = debates.saver, {}
    async for entry in debates.catalogue.find():
        is_old = entry.problem or datetime.fromisoformat(entry.changed) < before
        if is_old and entry.status != "waiting":
            saved = await saver.aget_tuple(config_of(entry.thread))
            if saved and _is_prunable(saved.checkpoint, before):
                old[entry.thread] = saved.checkpoint["id"]
    threads, count = list(old), 0
    for start in range(0, len(threads), _AT_ONCE):
        with ExitStack() as claims:
            held = []
            for thread in threads[start : start + _AT_ONCE]:
                with suppress(BdogError):
                    claims.enter_context(claim(saver.folder, thread))
                    held.append(thread)
            latest = await saver.latest_checkpoints(held)
            unchanged = [thread for thread in held if latest.get(thread) == old[thread]]
            await saver.aside(saver.delete_threads, unchanged)
        count += len(unchanged)
    await debates.catalogue.catch_up()
    await Batches(RecordStore(saver.store, LOCAL_OWNER)).prune(before)
    replies = await saver.aside(saver.store.prune, before)
    await saver.aside(remove_stale_locks, saver.folder)
    await saver.aside(saver.shrink)
    return Pruned(count, replies)


def _is_prunable(checkpoint: Checkpoint, before: datetime) -> bool:
    """It raises for a newer format, but lets a debate whose state is damaged be pruned."""
    values = checkpoint["channel_values"]
    if "header" in values and upgraded_state(values).get("pending_review"):
        return False
    return datetime.fromisoformat(checkpoint["ts"]) < before
