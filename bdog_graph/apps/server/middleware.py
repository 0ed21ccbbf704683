"""Middleware that limits a request's size, stores its pictures and checks its decision."""

import asyncio
import re
import uuid
from contextlib import AsyncExitStack

import orjson
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bdog_graph.apps.server.archive import archive_of
from bdog_graph.apps.server.runs import Runs, decision_lock, until_saved
from bdog_graph.apps.server.uploads import take_pictures
from bdog_graph.apps.server.users import User, identify, may_decide
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.documents.loading import Spool
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_REQUEST_BYTES
from bdog_graph.policy import policy, whole_number_in
from bdog_graph.review.decision import STALE, request_named
from bdog_graph.review.rechecking import is_a_recheck
from bdog_graph.storage.batches import Batches, forget_debate
from bdog_graph.storage.entries import Entry

_STARTS_RUNS = re.compile(r"(?:/threads/(?P<thread>[^/]+))?/runs(?:/(?:wait|stream|batch))?/?")
_WRITES_STATE = re.compile(r"/threads/(?P<thread>[^/]+)/state/?")
_NO_THREAD = ""  # for a run without a thread, whose pictures `bdog prune` removes
_CHANGING = ("POST", "PUT", "PATCH", "DELETE")
_LIMIT_VARIABLE = "BDOG_MAX_REQUEST_MB"
_STATUSES = {
    "auth": 401,
    "forbidden": 403,
    "missing": 404,
    "busy": 409,
    STALE: 409,
    "too large": 413,
    "too many": 429,
    "server": 502,
    "storage": 507,
}


def most_request_bytes() -> int:
    megabytes = whole_number_in(_LIMIT_VARIABLE)
    return megabytes * 10**6 if megabytes else MAX_REQUEST_BYTES


def caller_of(scope: Scope) -> User | None:
    """None for an unknown caller, whom the server's own check refuses after the middleware."""
    try:
        return identify(Headers(scope=scope))
    except BdogError:
        return None


def thread_named(text: str | None) -> str | None:
    try:
        return str(uuid.UUID(text or ""))
    except ValueError:
        return None


def with_body(body: bytes, receive: Receive) -> Receive:
    """Lets the next app read a body that we have read. It is dropped once it is handed over."""
    unread = [body]

    async def replay() -> Message:
        return {"type": "http.request", "body": unread.pop()} if unread else await receive()

    return replay


class RequestMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._inner = app
        self._most = most_request_bytes()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = caller_of(scope) if scope.get("method") in _CHANGING else None
        if caller is None:
            return await self._inner(scope, receive, send)
        if scope["method"] == "DELETE":
            return await self._delete(scope, receive, send)
        request = Request(scope, receive)
        async with AsyncExitStack() as locks:
            try:
                if path := _STARTS_RUNS.fullmatch(scope["path"]):
                    thread = thread_named(path["thread"]) or _NO_THREAD
                    body, decided = await self._admit_runs(request, thread, caller, locks)
                else:
                    body, decided = await self._body(request), None
                    await _lock_to_write_state(scope, caller, locks)
            except ClientDisconnect:
                return None
            except BdogError as error:
                return await refusal(error)(scope, receive, send)
            headers = MutableHeaders(scope=scope)
            headers["content-length"] = str(len(body))
            del headers["transfer-encoding"]

            async def unlock_and_send(message: Message) -> None:
                await locks.aclose()  # the run exists once the reply begins
                if decided and message.get("status") == 200:
                    await until_saved(scope, decided)
                await send(message)

            return await self._inner(scope, with_body(body, receive), unlock_and_send)

    async def _admit_runs(
        self, request: Request, thread: str, caller: User, locks: AsyncExitStack
    ) -> tuple[bytes, Entry | None]:
        """Check a request that starts runs, store its pictures, and take the locks that it needs.

        Returns the body to pass on. For a decision whose sender will not wait for its run, it also
        returns the debate's entry, so that the reply can be delayed until the decision is saved.
        """
        scope, archive, decided = request.scope, archive_of(request.scope), None
        body = await self._body(request)
        body, pictures, decision, asking = await asyncio.to_thread(_parsed, body)
        is_exempt = caller.name == LOCAL_OWNER or caller.deciding
        if (most := policy().most_runs) and asking and not is_exempt:
            await locks.enter_async_context(archive.lock(f"runs of {caller.name}"))
            if asking + await Runs(scope, thread, caller.name).owners_running(most) > most:
                cause = f"One user may have {most} running at once. Wait for one to end."
                raise BdogError(f"Too many debates. {cause}", "too many")
        await archive.keep_pictures(thread, caller.name, pictures)
        entry = await archive.index.get(thread) if thread else None
        if entry and may_decide(caller, entry):
            await archive.snapshots.migrate(thread)
            is_decision = decision is not None and not is_a_recheck(decision)
            if is_decision and scope["path"].rstrip("/").endswith("runs"):
                decided = entry
        if thread and (answered := request_named(decision)):
            await locks.enter_async_context(decision_lock(scope, caller, thread, answered))
        return body, decided

    async def _delete(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Once the server has deleted a thread, delete what we keep about it."""
        archive = archive_of(scope)
        thread = thread_named(scope["path"].removeprefix("/threads/").rstrip("/"))
        entry = await archive.index.get(thread) if thread else None
        if entry and entry.status:
            entry.images = await archive.snapshots.every_picture(entry.thread)

        async def forget_and_send(message: Message) -> None:
            if entry and 200 <= message.get("status", 0) < 300:
                await archive.forget(entry)
                records = archive.records(entry.owner)
                for each in await Batches(records).sources_of(entry.thread):
                    await Runs(scope, each, entry.owner).delete_thread()
                    await forget_debate(records, each)  # in case it was pruned
                await forget_debate(records, entry.thread)
            await send(message)

        await self._inner(scope, receive, forget_and_send)

    async def _body(self, request: Request) -> bytes:
        too_large = BdogError(
            f"A request to this server may be at most {self._most // 10**6} MB, encoded pictures "
            f"included. Send smaller or fewer, or ask the operator to raise {_LIMIT_VARIABLE}.",
            "too large",
        )
        if int(request.headers.get("content-length", 0)) > self._most:
            raise too_large
        chunks, size = [], 0
        async for chunk in request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size > self._most:  # a chunked body does not say its length first
                raise too_large
        return b"".join(chunks)


async def _lock_to_write_state(scope: Scope, caller: User, locks: AsyncExitStack) -> None:
    """Aegra would let a write of state replace a decision that is accepted and not yet run."""
    path = _WRITES_STATE.fullmatch(scope["path"])
    if path and (thread := thread_named(path["thread"])):
        await locks.enter_async_context(archive_of(scope).lock(thread))
        await Runs(scope, thread, caller.name).require_idle()


def _parsed(body: bytes) -> tuple[bytes, Spool, object, int]:
    """The body without its pictures, those pictures, its decision, and its number of questions."""
    try:
        sent = orjson.loads(body)
    except ValueError:
        return body, Spool(), None, 0  # the server says what is wrong with it
    runs = sent if isinstance(sent, list) else [sent]
    inputs = [run.get("input") for run in runs if isinstance(run, dict)]
    pictures = Spool()
    for given in (each for each in inputs if isinstance(each, dict)):
        take_pictures(given, pictures)
    command = sent.get("command") if isinstance(sent, dict) else None
    decision = command.get("resume") if isinstance(command, dict) else None
    asking = len(runs) if decision is None or any(inputs) else 0
    return orjson.dumps(sent), pictures, decision, asking


def refusal(error: BdogError) -> JSONResponse:
    body = {"detail": error.message, "kind": error.kind}
    return JSONResponse(body, _STATUSES.get(error.kind, 422))
