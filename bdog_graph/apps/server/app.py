"""What `bdog serve` plugs into LangGraph's server, so that it serves the command line's folder."""

import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph_sdk.runtime import ServerRuntime
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from bdog_graph.apps.server.archive import FolderArchive, archive_of
from bdog_graph.apps.server.graph import graph
from bdog_graph.apps.server.langgraph_server import ThreadTable, keep_runs_off_the_disk
from bdog_graph.apps.server.middleware import caller_of, thread_named, with_body
from bdog_graph.apps.server.site import MIDDLEWARE, ROUTES
from bdog_graph.apps.server.uploaded_batches import going_on_with_uploads
from bdog_graph.apps.server.users import User
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates
from bdog_graph.storage.entries import home
from bdog_graph.storage.index import DebateIndex
from bdog_graph.storage.locks import claim
from bdog_graph.storage.remote import GRAPH_ID
from bdog_graph.storage.saver import Saver, open_storage
from bdog_graph.storage.store import Store

_DEFAULT_PAGE = 10  # threads that the server's search returns when it is given no limit


@asynccontextmanager
async def checkpointer() -> AsyncIterator[Saver]:
    async with open_storage(home()) as saver:
        yield saver


@asynccontextmanager
async def store() -> AsyncIterator[Store]:
    async with open_storage(home()) as saver:
        yield saver.store


@asynccontextmanager
async def claimed_graph(config: RunnableConfig, runtime: ServerRuntime[None]) -> AsyncIterator[Any]:
    """Locks a debate while it runs, so that no command can resume or delete it meanwhile."""
    is_run = runtime.execution_runtime is not None  # the graph is also asked for to read a state
    thread = is_run and thread_named(str(config["configurable"].get("thread_id")))
    with claim(home(), thread) if thread else nullcontext():
        yield graph


class LoadThreads:
    """Middleware that loads from disk the threads that a request could be about.

    The server's own list of threads starts empty. Filling it on demand brings debates back after a
    crash, and shows those that the command line has changed.
    """

    def __init__(self, inner: ASGIApp) -> None:
        self._inner = inner

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        resource, _, rest = str(scope.get("path", "")).removeprefix("/").partition("/")
        if resource != "threads":
            return await self._inner(scope, receive, send)
        table: ThreadTable = scope["app"].state.thread_table
        if thread := thread_named(rest.partition("/")[0]):
            await table.refresh({thread})  # even with no caller, as when the auth hooks read it
        elif scope.get("method") == "POST" and (caller := caller_of(scope)):
            body = await Request(scope, receive).body()
            receive = with_body(body, receive)
            threads = await _threads_needed(archive_of(scope).index, caller, rest, body)
            await table.refresh(threads, and_listed=bool(rest))
        return await self._inner(scope, receive, send)


class _Query(BaseModel):
    """The fields that select threads, in a request to create, search, count or prune them."""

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


async def _threads_needed(index: DebateIndex, caller: User, route: str, body: bytes) -> set[str]:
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
    # One more than a page, so that the server knows that there is a next page.
    enough = (query.offset or 0) + (query.limit or _DEFAULT_PAGE) + 1
    stops_early, threads = route == "search" and query.wants_the_latest, set()
    async for entry in index.find(
        status="waiting" if waits else None, owner=None if sees_all else caller.name
    ):
        threads.add(entry.thread)
        if stops_early and len(threads) >= enough:
            break
    return threads


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    await keep_runs_off_the_disk()
    async with open_debates(Gateway()) as debates:
        app.state.archive, app.state.thread_table = FolderArchive(debates), ThreadTable(debates)
        await debates.catalogue.catch_up()
        async with going_on_with_uploads(app):
            yield


app = Starlette(routes=ROUTES, middleware=[*MIDDLEWARE, Middleware(LoadThreads)], lifespan=lifespan)
