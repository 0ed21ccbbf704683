"""Keeping the server's list of threads, which is in memory, true to the debates on disk.

That brings debates back after a crash, and shows those that the command line has changed. The list
starts empty, and a thread joins it when a request first concerns it.
The server has no public way to restore a thread's status, so this writes to its table.
"""

from __future__ import annotations

import asyncio
import uuid
from datetime import datetime
from typing import Any

from langgraph.types import StateSnapshot
from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from bdog_graph.apps.server.middleware import caller_of, thread_named, with_body
from bdog_graph.apps.server.users import User
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.storage.debates import Debates
from bdog_graph.storage.remote import GRAPH_ID

_DEFAULT_PAGE = 10  # as the server has it
_RECENT = 50  # ended runs that are remembered, and threads whose state is held in memory


async def keep_runs_off_the_disk() -> None:
    """Even without persistence, the server saves its table as it stops, questions included."""
    from langgraph_runtime_inmem.database import connect

    async with connect() as connection:
        connection.store.flag = "r"


class MirrorThreads:
    """Middleware that brings up to date the threads that a request could be about."""

    def __init__(self, inner: ASGIApp) -> None:
        self._inner = inner
        self._mirrored: dict[str, str] = {}  # each thread's checkpoint when it was last read
        self._emptied: set[str] = set()  # those of them whose state has been let go
        self._lock = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        resource, _, rest = str(scope.get("path", "")).removeprefix("/").partition("/")
        caller = caller_of(scope) if resource == "threads" else None
        thread = thread_named(rest.partition("/")[0]) if resource == "threads" else None
        if thread:  # also with no caller, as when the auth hooks read a thread
            await self._refresh(scope["app"].state.debates, {thread})
        elif caller and scope.get("method") == "POST":
            debates, body = scope["app"].state.debates, await Request(scope, receive).body()
            receive = with_body(body, receive)
            await self._refresh(
                debates, await _concerned(debates, caller, rest, body), and_listed=bool(rest)
            )
        await self._inner(scope, receive, send)

    async def _refresh(
        self, debates: Debates, threads: set[str], *, and_listed: bool = False
    ) -> None:
        """`and_listed` adds every thread that the server already has in its table."""
        from langgraph_runtime_inmem.database import connect

        async with self._lock, connect() as connection:
            self._let_go(connection.store, threads)
            wanted_again = threads & self._emptied
            if and_listed:
                threads |= {str(record["thread_id"]) for record in connection.store["threads"]}
            latest = await debates.saver.latest_checkpoints(threads)
            changed = [t for t in latest if t in wanted_again or self._mirrored.get(t) != latest[t]]
            snapshots = {thread: await debates.snapshots.of(thread) for thread in changed}
            owners = {thread: await debates.saver.owner_of(thread) for thread in changed}
            # Nothing below waits, so the server cannot change its table meanwhile.
            table: list[dict[str, Any]] = connection.store["threads"]
            deleted = (threads & self._mirrored.keys()) - latest.keys()
            if not (changed or deleted):
                return
            records = {str(record["thread_id"]): record for record in table}
            for thread, snapshot in snapshots.items():
                if thread not in records:
                    records[thread] = _new_record(thread, snapshot, owners[thread])
                    table.append(records[thread])
                if records[thread]["status"] != "busy":
                    records[thread].update(_standing(snapshot))
                    self._mirrored[thread] = latest[thread]
                    self._emptied.discard(thread)
            for thread in deleted:
                del self._mirrored[thread]
                if thread in records:
                    table.remove(records[thread])

    def _let_go(self, tables: Any, needed: set[str]) -> None:
        """The server forgets nothing by itself. A state is read again when a request needs it."""
        ended = [run for run in tables["runs"] if run["status"] not in ("pending", "running")]
        if len(ended) > 2 * _RECENT:
            old = {id(run) for run in sorted(ended, key=lambda run: run["updated_at"])[:-_RECENT]}
            tables["runs"][:] = [run for run in tables["runs"] if id(run) not in old]
        held = [e for e in tables["threads"] if e.get("values") and e["status"] != "busy"]
        old_records = sorted(held, key=lambda each: each["updated_at"])[:-_RECENT]
        for record in old_records if len(held) > 2 * _RECENT + len(needed) else ():
            if (thread := str(record["thread_id"])) not in needed:
                record.update(values=None, interrupts={})
                self._emptied.add(thread)


class _Query(BaseModel):
    """The parts of a request to create, search, count or prune threads that say which."""

    thread_id: uuid.UUID | None = None
    thread_ids: list[uuid.UUID] | None = None
    ids: list[uuid.UUID] | None = None
    status: str | None = None
    metadata: dict[str, Any] | None = None
    values: dict[str, Any] | None = None
    sort_by: str | None = None
    sort_order: str | None = None
    limit: int | None = None
    offset: int | None = None

    @property
    def wants_the_latest(self) -> bool:
        """Whether the index has these threads in the order that the server will put them in."""
        return (
            self.status in (None, "interrupted")
            and not self.values
            and self.metadata in (None, {}, {"graph_id": GRAPH_ID})
            and self.sort_by in (None, "updated_at", "state_updated_at")
            and (self.sort_order or "desc").lower() == "desc"
        )


async def _concerned(debates: Debates, caller: User, route: str, body: bytes) -> set[str]:
    """The stored threads that the server needs in its table to answer this request rightly."""
    try:
        query = _Query.model_validate_json(body or b"{}")
    except ValidationError:
        return set()  # the server refuses it too
    named = [*filter(None, [query.thread_id]), *(query.thread_ids or []), *(query.ids or [])]
    if named or route not in ("search", "count") or query.status == "busy":
        return set(map(str, named))
    waits = query.status == "interrupted"
    sees_all = caller.name == LOCAL_OWNER or (caller.reviews and waits)
    # One more than a page, by which the server knows that there is a next page.
    enough = (query.offset or 0) + (query.limit or _DEFAULT_PAGE) + 1
    stops_early, threads = route == "search" and query.wants_the_latest, set()
    async for entry in debates.catalogue.find(
        status="waiting" if waits else None, owner=None if sees_all else caller.name
    ):
        threads.add(entry.thread)
        if stops_early and len(threads) >= enough:
            break
    return threads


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
