"""Debates that a LangGraph server runs and keeps, for `--server`."""

from __future__ import annotations

import asyncio
import base64
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

import httpx
from langgraph.store.base import BaseStore

from bdog_graph.base.files import reading
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Result, total_usage
from bdog_graph.documents.images import Excerpt, ImageSource
from bdog_graph.documents.loading import Spool
from bdog_graph.errors import BdogError, from_checkpoint
from bdog_graph.models.budget import Meter
from bdog_graph.review.rechecking import Recheck
from bdog_graph.review.state import BEFORE_A_REVIEW, State, changes
from bdog_graph.runtime.state import Origin, calls_in, result_of
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.decisions import decisions_in
from bdog_graph.storage.entries import home
from bdog_graph.storage.records import Kind, RecordStore, Writes, mark_of
from bdog_graph.storage.saver import open_storage
from bdog_graph.storage.task import Task

if TYPE_CHECKING:
    from langgraph_sdk.client import LangGraphClient
    from langgraph_sdk.schema import Checkpoint, ThreadState

GRAPH_ID = "bdog"
Server = str | httpx.AsyncBaseTransport  # an address, or a server's way to reach itself
# Resumes a thread from its last checkpoint. Aegra refuses a run with neither input nor checkpoint,
# and naming the checkpoint by id would replay it, and pay again for its finished parallel calls.
LATEST = cast("Checkpoint", {})


@asynccontextmanager
async def open_remote(server: Server, meter: Meter | None = None) -> AsyncIterator[RemoteDebates]:
    async with _client_for(server) as client:
        yield RemoteDebates(client, meter or Meter())


def _client_for(server: Server) -> LangGraphClient:
    from langgraph_sdk.client import LangGraphClient, get_client

    if not isinstance(server, str):
        return LangGraphClient(httpx.AsyncClient(transport=server, base_url="http://localhost"))
    token = os.environ.get("BDOG_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BdogError("BDOG_TOKEN holds a character that no token has, such as a curly quote.")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return get_client(url=server, api_key=None, headers=headers)


class RemoteDebates:
    """The methods of `Debates` that a batch needs. Here a debate's id is always its thread's."""

    def __init__(self, client: LangGraphClient, meter: Meter) -> None:
        self._client = client
        self._meter = meter

    @asynccontextmanager
    async def records(self) -> AsyncIterator[RecordStore]:
        """The user's records on the server, or local ones if the server lacks our routes."""
        user = None
        with _server_errors(), _ignore_status(httpx.codes.NOT_FOUND):
            user = await self._client.http.get("/debates/me")
        if user:
            yield _ServerRecords(self._client, user["name"])
        else:
            async with open_storage(home()) as saver:
                yield _LocalRecords(saver.store, self)

    async def has(self, thread: str) -> bool:
        with _server_errors(), _ignore_status(httpx.codes.NOT_FOUND):
            return "header" in _values(await self._client.threads.get_state(thread))
        return False

    async def get(self, thread: str) -> Result:
        return _result_in(await self._state(thread))

    async def answer(self, task: Task) -> Result:
        """What the user did not set is left to the server's operator."""
        return await self.run(task.id, task, task.settings.model_dump(exclude_unset=True))

    async def run(
        self, thread: str, task: Task | None = None, context: Json | None = None
    ) -> Result:
        """Continue the thread's debate. If it has none, ask the task's question."""
        self._meter.check()
        client = self._client
        with _server_errors():
            made = await client.threads.create(
                thread_id=thread, if_exists="do_nothing", graph_id=GRAPH_ID
            )
            values = _values(await self._state(thread))
            counted = len(values.get("calls") or [])
            if made["status"] == "busy":
                for run in await client.runs.list(thread, limit=1):
                    await client.runs.join(thread, run["run_id"])
                values = _values(await self._state(thread))
            if not values.get("result"):
                given = None
                if task and "header" not in values:
                    given = task.as_input(
                        await asyncio.to_thread(_images_of, task, await task.loaded())
                    )
                values = await self._wait_for_run(thread, given, context)
        if values.get("result"):
            result = Result.model_validate(values["result"])
        else:
            result = _result_in(await self._state(thread), f"The run ended early: {values}")
        self._meter.add(total_usage(result.calls[counted:]))
        return result

    async def _wait_for_run(self, thread: str, given: Json | None, context: Json | None) -> Json:
        """Run the thread to its end. While the user is at their limit of runs, keep trying."""
        while True:
            with _ignore_status(httpx.codes.TOO_MANY_REQUESTS):
                output = await self._client.runs.wait(
                    thread,
                    GRAPH_ID,
                    input=given,
                    checkpoint=None if given else LATEST,
                    context=context,
                    raise_error=False,
                    on_disconnect="continue",
                    durability="sync",
                )
                return cast("Json", output)
            await asyncio.sleep(1)

    async def recheck(self, thread: str, wanted: Recheck) -> Result:
        before = await self.get(thread)
        request = before.review and before.review["id"]
        sent = wanted.model_copy(update={"request": request}).model_dump(mode="json")
        with _server_errors():
            if request:
                await self._client.runs.wait(
                    thread, GRAPH_ID, command={"resume": sent}, durability="sync"
                )
            elif before.status == "done":
                await self._client.threads.update_state(
                    thread, changes(recheck=sent), as_node=BEFORE_A_REVIEW
                )
                await self._wait_for_run(thread, None, None)
        return await self.get(thread)

    async def relabel(self, thread: str, origin: Origin) -> None:
        """Does nothing, since a server lists a debate under the batch that first asked it."""

    async def _state(self, thread: str) -> ThreadState:
        with _server_errors():
            return await self._client.threads.get_state(thread)


class _ServerRecords(RecordStore):
    def __init__(self, client: LangGraphClient, owner: str) -> None:
        self.owner = owner
        self._client = client

    async def get(self, kind: Kind, keys: Iterable[str]) -> dict[str, Json]:
        return await self._call(kind=kind, get=list(keys))

    async def every(self, kind: Kind) -> dict[str, Json]:
        return await self._call(kind=kind)

    async def write(self, writes: Writes) -> None:
        await self._call(write=writes)

    async def marks(self, threads: Iterable[str]) -> dict[str, str]:
        return await self._call(marks=list(threads))

    async def _call(self, **wanted: object) -> Json:
        with _server_errors():
            return cast("Json", await self._client.http.post("/debates/records", json=wanted))


class _LocalRecords(RecordStore):
    """Records on this machine. They learn of the server's decisions by reading each debate."""

    def __init__(self, store: BaseStore, debates: RemoteDebates) -> None:
        super().__init__(store, LOCAL_OWNER)
        self._debates = debates

    async def marks(self, threads: Iterable[str]) -> dict[str, str]:
        marks = {}
        for thread in set(threads):
            if await self._debates.has(thread):
                result = await self._debates.get(thread)
                taken = decisions_in(result.question, result.reviews, thread, result.created)
                await DecisionLog(self).append(taken)
                marks[thread] = mark_of(
                    result.status, result.created, len(result.reviews), result.rechecks
                )
        return marks


def _values(state: ThreadState) -> Json:
    return cast("Json", state["values"] or {})


def _result_in(state: ThreadState, otherwise: str | None = None) -> Result:
    """`otherwise` is the cause of a failure that left none in the state."""
    values = _values(state)
    errors = (from_checkpoint(each["error"]) for each in state["tasks"] if each["error"])
    error = next(filter(None, errors), BdogError(otherwise, "server") if otherwise else None)
    if "header" not in values:
        raise BdogError(f"The server refused the question: {error}", "server")
    if values.get("result"):
        return Result.model_validate(values["result"])
    if error is None:
        return result_of(State.of(values), "unfinished")
    return result_of(State.of(values), "failed", error, calls_in(error))


def _images_of(task: Task, pictures: Spool) -> list[str]:
    """A document is sent whole, since its pages alone would lose their numbers and own text."""
    if any(page for _, page in pictures.listed):
        return list(map(_as_data_url, task.sources))
    return [picture.fullest_data_url for picture in pictures]


def _as_data_url(source: ImageSource) -> str:
    if isinstance(source, Excerpt):
        pages = f";pages={source.pages[0]}-{source.pages[-1]};base64,"
        return _as_data_url(source.source).replace(";base64,", pages, 1)
    if isinstance(source, Path):
        with reading(source):
            source = source.read_bytes()
    if isinstance(source, bytes):
        return f"data:application/octet-stream;base64,{base64.b64encode(source).decode()}"
    return str(source)


@contextmanager
def _ignore_status(status: int) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPStatusError as error:
        if error.response.status_code != status:
            raise


@contextmanager
def _server_errors() -> Iterator[None]:
    try:
        yield
    except httpx.HTTPError as error:
        cause = f"The server did not answer: {error or type(error).__name__}"
        status = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
        if status == httpx.codes.CONFLICT:
            raise BdogError("This is running on the server right now.", "busy") from None
        if status == httpx.codes.UNAUTHORIZED:
            cause = "The server did not accept the token in BDOG_TOKEN. Set it to a valid token."
        raise BdogError(cause, "server") from None
