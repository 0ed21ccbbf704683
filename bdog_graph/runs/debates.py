"""The debates in one folder. The CLI, the Python API and evaluations all go through this."""

from __future__ import annotations

import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, cast

import langsmith
from langchain_core.runnables import RunnableConfig
from langgraph.types import StateSnapshot

from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.intake import opening_state
from bdog_graph.debate.outcome import result_of
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Step
from bdog_graph.errors import BdogError, from_checkpoint
from bdog_graph.methods.registry import assemble
from bdog_graph.models.gateway import Gateway
from bdog_graph.question.images import Picture
from bdog_graph.question.question import Question
from bdog_graph.result import FORMAT, Result, Status
from bdog_graph.runs.storage import Storage, folder_lock, home, open_storage
from bdog_graph.settings import Settings, models_named

Listener = Callable[[Json], None]
_NAMED_DEBATES = uuid.UUID("6f1d3c0e-8a57-4b0b-9d0a-2f4c7b1e5a93")
_SHORTEST_PREFIX = 4
_LONGEST_ID = 200


def thread_of(debate_id: str) -> str:
    """A LangGraph server takes only UUIDs as thread ids, so any other id maps to one."""
    try:
        return str(uuid.UUID(debate_id))
    except ValueError:
        return str(uuid.uuid5(_NAMED_DEBATES, debate_id))


@asynccontextmanager
async def open_debates(gateway: Gateway, folder: Path | None = None) -> AsyncIterator[Debates]:
    async with open_storage(folder or home()) as storage:
        yield Debates(storage, gateway)


class Debates:
    def __init__(self, storage: Storage, gateway: Gateway) -> None:
        self._storage = storage
        self._gateway = gateway
        self._graph = assemble(intake, gateway).compile(
            storage.saver, store=storage.store, name="bdog"
        )

    async def create(
        self,
        question: Question,
        pictures: list[Picture],
        settings: Settings,
        start_from: Blueprint | None = None,
        debate_id: str | None = None,
    ) -> str:
        """Store a debate, settings and all, in one checkpoint. `run` then starts it."""
        debate_id = str(uuid.uuid4()) if debate_id is None else debate_id
        async with folder_lock(self._storage.folder):
            await self.require_free(debate_id)
            state = await opening_state(
                debate_id, question, pictures, settings, self._storage.store, start_from=start_from
            )
            with langsmith.tracing_context(enabled=False):
                await self._graph.aupdate_state(_config(thread_of(debate_id)), state, "intake")
        return debate_id

    async def run(self, debate_id: str, listener: Listener | None = None) -> Result:
        """Go on from the last checkpoint until the debate ends, fails or waits for a person."""
        thread = await self._find(debate_id)
        with self._storage.claim(thread):
            before = await self._result(thread)
            if before.status == "done":
                return before
            await self._gateway.prepare(models_named(before.settings))
            try:
                async for event in self._graph.astream(
                    None, _config(thread), stream_mode="custom", durability="sync"
                ):
                    if listener:
                        listener(event)
            except BdogError as error:
                return result_of(_state(await self._snapshot(thread)), "failed", error)
            return await self._result(thread)

    async def require_free(self, debate_id: str | None) -> None:
        if debate_id is None:
            return
        if not (debate_id.isprintable() and 0 < len(debate_id.strip()) <= _LONGEST_ID):
            raise BdogError(f"An id is 1 to {_LONGEST_ID} printable characters.")
        if await self.has(debate_id):
            raise BdogError(f"There is already a debate '{debate_id}'. Resume or delete it.")

    async def has(self, debate_id: str) -> bool:
        return await self._storage.saver.aget_tuple(_config(thread_of(debate_id))) is not None

    async def get(self, debate_id: str) -> Result:
        return await self._result(await self._find(debate_id))

    async def all(self, status: Status | None = None) -> AsyncIterator[Result]:
        """The most recently changed first."""
        for thread in await self._storage.threads():
            snapshot = await self._snapshot(thread)
            # A server thread whose only question was refused has no debate on it.
            if "header" in snapshot.values and status in (
                None,
                (result := _result(snapshot)).status,
            ):
                yield result

    async def delete(self, debate_id: str) -> None:
        thread = await self._find(debate_id)
        with self._storage.claim(thread):
            snapshot = await self._snapshot(thread)
            await self._storage.delete(thread, snapshot.values.get("owner", ""))

    async def _find(self, debate_id: str) -> str:
        if await self.has(debate_id):
            return thread_of(debate_id)
        long_enough = len(debate_id) >= _SHORTEST_PREFIX
        matches = await self._storage.threads(debate_id) if long_enough else []
        if len(matches) > 1:
            raise BdogError(
                f"{len(matches)} debates start with '{debate_id}'. Give more of the id."
            )
        if not matches:
            raise BdogError(f"There is no debate '{debate_id}' in {self._storage.folder}.")
        return matches[0]

    async def _snapshot(self, thread: str) -> StateSnapshot:
        return await self._graph.aget_state(_config(thread))

    async def _result(self, thread: str) -> Result:
        return _result(await self._snapshot(thread))


async def intake(step: Step) -> Json:
    """`create` writes this node's result itself, so only a server's request can still need it."""
    raise BdogError("This question was sent to a server, which never started it. Send it again.")


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}}


def _state(snapshot: StateSnapshot) -> State:
    header: dict[str, Any] = snapshot.values.get("header") or {}
    if not header:
        raise BdogError("No debate was ever started on this thread.")
    if header["format"] > FORMAT:
        raise BdogError(
            f"Debate {header['id']} is in format {header['format']}, from bdog-graph "
            f"{header['version']}. This version reads up to format {FORMAT}: upgrade it."
        )
    return cast("State", snapshot.values)


def _result(snapshot: StateSnapshot) -> Result:
    state = _state(snapshot)
    if state["result"] and state["result"]["status"] == "done":
        return Result.model_validate(state["result"])
    if state["pending_review"]:
        return result_of(state, "waiting")
    errors = (from_checkpoint(task.error) for task in snapshot.tasks if task.error)
    error = next(filter(None, errors), None)
    return result_of(state, "failed" if error else "unfinished", error)
