"""The runs on one thread, through the server's own API and without leaving the process.

The page thereby works on any server that has LangGraph's API. It acts as the thread's owner, since
some servers let nobody else near a thread. So whoever uses this has checked what the caller may do.
"""

from __future__ import annotations

import asyncio
import contextvars
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import httpx
from starlette.types import Scope

from bdog_graph.apps.server.archive import archive_of
from bdog_graph.apps.server.users import User, pass_for
from bdog_graph.errors import BdogError
from bdog_graph.storage.remote import GRAPH_ID

BUSY = "This debate is running right now. Try again when it has stopped."
_LONGEST_PAGE = 1000


@dataclass(frozen=True)
class Running:
    since: datetime
    run: str | None  # None if the command line runs it
    is_queued: bool = False


class Runs:
    def __init__(self, scope: Scope, thread: str, owner: str, deciding: str | None = None) -> None:
        self._app = scope["app"]
        self._archive = archive_of(scope)
        self._thread = thread
        self._user = User(owner, deciding=deciding)

    async def running(self) -> Running | None:
        """A run that is still waiting for its turn counts too."""
        claimed = self._archive.claimed_since(self._thread)
        for run in await self._call("GET", f"/{self._thread}/runs?limit=5") or []:
            if run["status"] in ("pending", "running"):
                since = datetime.fromisoformat(run["created_at"])
                return Running(since, run["run_id"], run["status"] == "pending")
        # The claim may have been the server's own, for a run that has ended since.
        claimed = claimed and self._archive.claimed_since(self._thread)
        return Running(claimed, None) if claimed else None

    async def require_idle(self) -> None:
        if await self.running():
            raise BdogError(BUSY, "busy")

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
        """None if there is no such thread or run."""
        transport = httpx.ASGITransport(self._app, raise_app_exceptions=False)
        with pass_for(self._user) as token:
            request = httpx.Request(
                method,
                f"http://localhost/threads{path}",
                json=body,
                headers={"authorization": f"Bearer {token}"},
            )
            # The server keeps the caller of a request in its context, so this one gets a new one.
            sending = transport.handle_async_request(request)
            response = await asyncio.create_task(sending, context=contextvars.Context())
        content = await response.aread()
        if response.status_code == httpx.codes.NOT_FOUND:
            return None
        if response.is_success:
            return response.json() if content else {}
        # Only a refusal from our own middleware has a kind.
        if b'"kind"' in content and (said := response.json()).get("kind"):
            raise BdogError(said["detail"], said["kind"])
        if response.status_code != httpx.codes.CONFLICT:
            raise BdogError(
                f"The server could not do that (error {response.status_code}).", "server"
            )
        raise BdogError(BUSY, "busy")
