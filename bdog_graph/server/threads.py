"""Keeping the server's list of threads, which is in memory, true to the debates on disk.

That brings debates back after a crash, and shows those that the command line has changed.
The server has no public way to restore a thread's status, so this writes to its table.
"""

from __future__ import annotations

import asyncio
import uuid
from datetime import datetime
from typing import Any

from langgraph.types import StateSnapshot

from bdog_graph.runs.debates import Debates

GRAPH_ID = "bdog"


class ThreadMirror:
    def __init__(self, debates: Debates) -> None:
        self._debates = debates
        self._mirrored: dict[str, str] = {}  # each thread's checkpoint when it was last read
        self._lock = asyncio.Lock()

    async def refresh(self, only: str = "") -> None:
        """`only` is one thread's id, or empty for all."""
        from langgraph_runtime_inmem.database import connect

        async with self._lock, connect() as connection:
            latest = await self._debates.latest_checkpoints(only)
            changed = [t for t, checkpoint in latest.items() if self._mirrored.get(t) != checkpoint]
            snapshots = {thread: await self._debates.snapshot(thread) for thread in changed}
            owners = {thread: await self._debates.owner_of(thread) for thread in changed}
            table: list[dict[str, Any]] = connection.store["threads"]
            records = {str(record["thread_id"]): record for record in table}
            for thread, snapshot in snapshots.items():
                if thread not in records:
                    table.append(
                        records.setdefault(thread, _new_record(thread, snapshot, owners[thread]))
                    )
                if records[thread]["status"] != "busy":
                    records[thread].update(_standing(snapshot))
                    self._mirrored[thread] = latest[thread]
            for thread in [t for t in self._mirrored if t.startswith(only) and t not in latest]:
                del self._mirrored[thread]
                if thread in records:
                    table.remove(records[thread])


def _new_record(thread: str, snapshot: StateSnapshot, owner: str) -> dict[str, Any]:
    return {
        "thread_id": uuid.UUID(thread),
        "created_at": datetime.fromisoformat(str(snapshot.created_at)),
        "metadata": {"graph_id": GRAPH_ID, "owner": owner},
        "status": "idle",
        "config": {},
    }


def _standing(snapshot: StateSnapshot) -> dict[str, Any]:
    """As the server has it: a run that broke off, for whatever reason, leaves an error."""
    interrupts = {
        task.id: [{"id": each.id, "value": each.value} for each in task.interrupts]
        for task in snapshot.tasks
        if task.interrupts
    }
    changed = datetime.fromisoformat(str(snapshot.created_at))
    waiting = snapshot.values.get("pending_review")
    return {
        "status": "interrupted" if waiting else "error" if snapshot.next else "idle",
        "values": snapshot.values,
        "interrupts": interrupts,
        "updated_at": changed,
        "state_updated_at": changed,
    }
