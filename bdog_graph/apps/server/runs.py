"""Starting and watching the runs on one thread, by in-process calls to the server's public API.

The calls are made as the thread's owner, since some servers let nobody else use a thread. So code
that uses this module must first check what its own caller may do.
"""

import asyncio
import contextvars
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import httpx
from starlette.types import ASGIApp, Scope

from bdog_graph.apps.server.archive import archive_of
from bdog_graph.apps.server.users import User, internal_token, may_decide
from bdog_graph.errors import BdogError
from bdog_graph.review.decision import STALE, require_current
from bdog_graph.review.state import State
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.remote import GRAPH_ID

_BUSY = "This debate is running right now. Try again when it has stopped."
_LONGEST_PAGE = 1000
_PATIENCE = 15  # seconds to wait for an earlier decision to be saved


@dataclass(frozen=True)
class Running:
    since: datetime
    run: str | None  # None if the command line runs it
    is_queued: bool = False


class InProcess(httpx.AsyncBaseTransport):
    """Takes requests to the server itself, as one user. Any thread may send them."""

    def __init__(self, app: ASGIApp, user: User) -> None:
        self._transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        self._user = user
        self._loop = asyncio.get_running_loop()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        with internal_token(self._user) as token:
            request.headers["authorization"] = f"Bearer {token}"
            sending = self._transport.handle_async_request(request)
            # The server keeps the caller of a request in its context, so this one gets a new one.
            sent = contextvars.Context().run(asyncio.run_coroutine_threadsafe, sending, self._loop)
            return await asyncio.wrap_future(sent)


class Runs:
    def __init__(self, scope: Scope, thread: str, owner: str, deciding: str | None = None) -> None:
        self._server = InProcess(scope["app"], User(owner, deciding=deciding))
        self._archive = archive_of(scope)
        self._thread = thread

    async def running(self) -> Running | None:
        """The run in progress, if there is one. A queued run counts too."""
        claimed = self._archive.claimed_since(self._thread)
        for run in await self._call("GET", f"/{self._thread}/runs?limit=5") or []:
            if run["status"] in ("pending", "running"):
                since = datetime.fromisoformat(run["created_at"])
                return Running(since, run["run_id"], run["status"] == "pending")
        # Check the lock again: it may have been the server's own, for a run that has just ended.
        claimed = claimed and self._archive.claimed_since(self._thread)
        return Running(claimed, None) if claimed else None

    async def require_idle(self) -> None:
        if await self.running():
            raise BdogError(_BUSY, "busy")

    async def owners_running(self, most: int) -> int:
        """How many of the owner's threads have a run, counted no further than `most`."""
        wanted = {"status": "busy", "limit": min(most, _LONGEST_PAGE), "select": ["thread_id"]}
        return len(await self._call("POST", "/search", wanted))

    async def open_thread(self) -> None:
        await self._call("POST", "", {"thread_id": self._thread, "if_exists": "do_nothing"})

    async def start(self, **fields: object) -> None:
        """The run belongs to the server, so it goes on if the page is closed."""
        run = {"assistant_id": GRAPH_ID, "multitask_strategy": "reject", "durability": "sync"}
        if await self._call("POST", f"/{self._thread}/runs", run | fields) is None:
            raise BdogError("This debate has been deleted.", "missing")

    async def cancel(self, run: str) -> None:
        await self._call("POST", f"/{self._thread}/runs/{run}/cancel?wait=1")

    async def delete_thread(self) -> None:
        await self._call("DELETE", f"/{self._thread}")

    async def _call(self, method: str, path: str, body: object = None) -> Any:
        """The reply's JSON, or None if there is no such thread or run."""
        request = httpx.Request(method, f"http://localhost/threads{path}", json=body)
        response = await self._server.handle_async_request(request)
        content = await response.aread()
        if response.status_code == httpx.codes.NOT_FOUND:
            return None
        if response.is_success:
            return response.json() if content else {}
        # Only a refusal from our own middleware has a kind.
        if b'"kind"' in content and (said := response.json()).get("kind"):
            raise BdogError(said["detail"], said["kind"])
        if response.status_code == httpx.codes.CONFLICT:
            raise BdogError(_BUSY, "busy")
        raise BdogError(f"The server could not do that (error {response.status_code}).", "server")


@asynccontextmanager
async def decision_lock(
    scope: Scope, caller: User, thread: str, request: str
) -> AsyncIterator[None]:
    """Take the thread's lock, and refuse a decision if the request that it answers is stale.

    Create the decision's run inside this. The review node checks for staleness too, but it cannot
    tell the sender, nor stop a server from running two decisions on one thread side by side.
    """
    archive = archive_of(scope)
    async with archive.lock(thread):
        entry = await archive.index.get(thread)
        # To anyone else, the server answers that there is no such thread.
        if entry and entry.status and may_decide(caller, entry):
            runs, deadline = Runs(scope, thread, entry.owner), time.monotonic() + _PATIENCE
            while True:
                running = await runs.running()
                await state_waiting_on(scope, thread, request)
                if not running:
                    break
                if time.monotonic() > deadline:
                    raise BdogError("Another decision on this is still being saved.", STALE)
                await asyncio.sleep(0.1)
        yield


async def until_saved(scope: Scope, before: Entry) -> None:
    """Wait until a queued decision is on disk, since a server's queue may be only in memory."""
    runs = Runs(scope, before.thread, before.owner)
    while await runs.running():
        entry = await archive_of(scope).index.get(before.thread)
        if entry is None or entry.decisions != before.decisions:
            return
        await asyncio.sleep(0.05)


async def state_waiting_on(scope: Scope, thread: str, request: str) -> State:
    """The debate's state. It raises if the debate no longer waits on this request.

    A reviewer who lost the race may no longer see the debate. They are still told who won it,
    since only somebody who was shown the request can know its id.
    """
    state = State.of((await archive_of(scope).snapshots.of(thread)).values)
    require_current(state, request)
    return state
