"""Middleware that limits a request's size, stores its pictures and checks its decision."""

from __future__ import annotations

import asyncio
import re
import uuid
from contextlib import AsyncExitStack

import orjson
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bdog_graph.apps.server.archive import archive_of
from bdog_graph.apps.server.decisions import admitted, until_saved
from bdog_graph.apps.server.refusals import refusal
from bdog_graph.apps.server.runs import Runs
from bdog_graph.apps.server.uploads import take_pictures
from bdog_graph.apps.server.users import User, identify, may_decide
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.documents.loading import Spool
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_REQUEST_BYTES
from bdog_graph.policy import policy, whole_number_in
from bdog_graph.review.decision import request_named
from bdog_graph.review.rechecking import is_a_recheck
from bdog_graph.storage.batches import Batches, forget_debate
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.records import RecordStore

_STARTS_RUNS = re.compile(r"(?:/threads/(?P<thread>[^/]+))?/runs(?:/(?:wait|stream|batch))?/?")
_WRITES_STATE = re.compile(r"/threads/(?P<thread>[^/]+)/state/?")
_NO_THREAD = ""  # pictures that are kept for this are removed by `bdog prune`
_CHANGING = ("POST", "PUT", "PATCH", "DELETE")
_LIMIT_VARIABLE = "BDOG_MAX_REQUEST_MB"


def most_request_bytes() -> int:
    megabytes = whole_number_in(_LIMIT_VARIABLE)
    return megabytes * 10**6 if megabytes else MAX_REQUEST_BYTES


def caller_of(scope: Scope) -> User | None:
    """Middleware runs before the server's own check, which will refuse an unknown caller."""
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
    """For the next app to read a body that has been read already. It is let go once it is given."""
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
        async with AsyncExitStack() as turn:
            try:
                body, decided = await self._checked(Request(scope, receive), caller, turn)
            except ClientDisconnect:
                return None
            except BdogError as error:
                return await refusal(error)(scope, receive, send)
            headers = [
                pair
                for pair in scope["headers"]
                if pair[0] not in (b"content-length", b"transfer-encoding")
            ]
            scope["headers"] = [*headers, (b"content-length", b"%d" % len(body))]

            async def end_turn_and_send(message: Message) -> None:
                await turn.aclose()  # the run exists by now, though it may be waited for
                if decided and message.get("status") == 200:
                    await until_saved(scope, decided)
                await send(message)

            return await self._inner(scope, with_body(body, receive), end_turn_and_send)

    async def _checked(
        self, request: Request, caller: User, turn: AsyncExitStack
    ) -> tuple[bytes, Entry | None]:
        """The body to pass on and, for a decision whose sender will not wait for its run, the
        debate's entry. A decision takes the thread's lock, and keeps it until its run exists."""
        body, scope, decided = await self._body(request), request.scope, None
        if starts_runs := _STARTS_RUNS.fullmatch(scope["path"]):
            thread = thread_named(starts_runs["thread"]) or _NO_THREAD
            body, pictures, decision, asking = await asyncio.to_thread(_opened, body)
            is_exempt = caller.name == LOCAL_OWNER or caller.deciding
            if (most := policy().most_runs) and asking and not is_exempt:
                await turn.enter_async_context(archive_of(scope).turn(f"runs of {caller.name}"))
                if asking + await Runs(scope, thread, caller.name).owners_running(most) > most:
                    cause = f"One user may have {most} running at once. Wait for one to end."
                    raise BdogError(f"Too many debates. {cause}", "too many")
            await archive_of(scope).keep_pictures(thread, caller.name, pictures)
            if (entry := thread and await archive_of(scope).entry(thread)) and may_decide(
                caller, entry
            ):
                await archive_of(scope).snapshots.migrate(thread)
                is_decision = decision is not None and not is_a_recheck(decision)
                decided = (
                    entry if is_decision and scope["path"].rstrip("/").endswith("runs") else None
                )
            if thread and (answered := request_named(decision)):
                await turn.enter_async_context(admitted(scope, caller, thread, answered))
        elif (writes := _WRITES_STATE.fullmatch(scope["path"])) and (
            written := thread_named(writes["thread"])
        ):
            # Aegra would let this overwrite a decision that has been accepted and not yet run.
            await turn.enter_async_context(archive_of(scope).turn(written))
            await Runs(scope, written, caller.name).require_idle()
        return body, decided

    async def _delete(self, scope: Scope, receive: Receive, send: Send) -> None:
        thread = thread_named(scope["path"].removeprefix("/threads/").rstrip("/"))
        entry = await archive_of(scope).entry(thread) if thread else None
        if entry and entry.status:
            entry.images = await archive_of(scope).snapshots.every_picture(entry.thread)

        async def forget_and_send(message: Message) -> None:
            if entry and 200 <= message.get("status", 0) < 300:
                await archive_of(scope).forget(entry)
                records = RecordStore(archive_of(scope).store, entry.owner)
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


def _opened(body: bytes) -> tuple[bytes, Spool, object, int]:
    """The body without its pictures, those pictures, the decision in it, and how many
    of its runs are not decisions."""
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
