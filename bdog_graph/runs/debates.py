"""The debates in one folder. The CLI, the Python API and evaluations all go through this."""

from __future__ import annotations

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, cast

import langsmith
from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, StateSnapshot

from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.intake import opening_state
from bdog_graph.debate.outcome import result_of
from bdog_graph.debate.review_request import is_final
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Host, Step
from bdog_graph.debate.store import LOCAL_OWNER, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.methods.registry import CUSTOM, METHODS, MOST_STEPS, Method, assemble, method_named
from bdog_graph.models.gateway import Gateway
from bdog_graph.question.images import Picture
from bdog_graph.question.question import Question
from bdog_graph.result import Result, Status
from bdog_graph.runs.policy import policy
from bdog_graph.runs.saver import Saver, folder_lock
from bdog_graph.runs.snapshots import result_in, state_in
from bdog_graph.runs.storage import claim, home, open_storage
from bdog_graph.settings import NO_BEARING_ON_ANSWERS, WHEN_TO_REVIEW, Settings, models_named

Listener = Callable[[Json], None]
_NAMED_DEBATES = uuid.UUID("6f1d3c0e-8a57-4b0b-9d0a-2f4c7b1e5a93")
_SHORTEST_PREFIX = 4
_LONGEST_ID = 200
_PRUNED_AT_ONCE = 200  # each holds a file open
_STATE_KEYS = State.__annotations__.keys()


@dataclass(frozen=True)
class Task:
    question: Question
    pictures: list[Picture]
    settings: Settings
    start_from: Blueprint | None = None
    id: str | None = None


def thread_of(debate_id: str) -> str:
    """A LangGraph server takes only UUIDs as thread ids, so any other id maps to one."""
    try:
        return str(uuid.UUID(debate_id))
    except ValueError:
        return str(uuid.uuid5(_NAMED_DEBATES, debate_id))


@asynccontextmanager
async def open_debates(
    gateway: Gateway, folder: Path | None = None, **patience: float
) -> AsyncIterator[Debates]:
    async with open_storage(folder or home()) as saver:
        yield Debates(saver, Host(gateway, patience=patience))


class Debates:
    def __init__(self, saver: Saver, host: Host) -> None:
        self._saver = saver
        self._host = host
        self._creating = asyncio.Lock()  # waiting for the folder's lock instead would mean polling
        self._graphs: dict[tuple[Method, ...], CompiledStateGraph[Any, Any, Any, Any]] = {}

    async def create(self, task: Task) -> str:
        """Store a debate, settings and all, in one checkpoint. `run` then starts it."""
        debate_id = str(uuid.uuid4()) if task.id is None else task.id
        async with self._creating, folder_lock(self._saver.folder):
            await self.require_free(debate_id)
            await self._store(debate_id, task)
        return debate_id

    async def answer(self, task: Task) -> Result:
        """Start a task, or go on with it. For a caller that has the whole folder to itself."""
        thread = thread_of(str(task.id))
        begun = await self._result(thread) if await self.has(thread) else None
        # A run that got no answer at all may be started again with other settings.
        if begun is None or not begun.calls or not _alike(begun.settings, task.settings):
            if begun:
                await self._saver.aside(self._saver.delete_thread, thread)
            await self._store(str(task.id), task)
        return await self._go_on(thread, task)

    async def run(
        self, debate_id: str, listener: Listener | None = None, decision: object = None
    ) -> Result:
        """Go on from the last checkpoint until the debate ends, fails or waits for a person."""
        thread = await self._find(debate_id)
        with claim(self._saver.folder, thread):
            before = await self._result(thread)
            if decision is not None and before.status != "waiting":
                raise BdogError(
                    f"This debate is not waiting for a decision: it is {before.status}."
                )
            if decision is None and before.status in ("done", "waiting"):
                return before
            if await self.owner_of(thread) != LOCAL_OWNER:
                policy().check(before.settings)  # a server's user could have written them
            if decision is None:
                await self._host.gateway.prepare(models_named(before.settings))
            return await self._go_on(thread, before, listener, decision)

    async def review_as(self, debate_id: str, settings: Settings) -> None:
        """Decide afresh, by these settings, whether an answer that nobody has reviewed waits."""
        thread = thread_of(debate_id)
        with claim(self._saver.folder, thread):
            state = state_in(await self.snapshot(thread))
            header = state["header"]
            chosen = {**header["settings"], **settings.model_dump(include=WHEN_TO_REVIEW)}
            if is_final(state) and not state["reviews"]:
                update: Json = {"header": {**header, "settings": chosen}}
                update |= dict.fromkeys(("pending_review", "result"))
                # This node's router is the one that either asks for a review or finishes.
                await self._write(thread, header["method"], update, "answer_from_graph")

    async def require_free(self, debate_id: str | None) -> None:
        if debate_id is None:
            return
        if not (
            isinstance(debate_id, str)
            and debate_id.isprintable()
            and 0 < len(debate_id.strip()) <= _LONGEST_ID
        ):
            raise BdogError(f"An id is 1 to {_LONGEST_ID} printable characters.")
        if await self.has(debate_id):
            raise BdogError(f"There is already a debate '{debate_id}'. Resume or delete it.")

    async def has(self, debate_id: str) -> bool:
        return await self._saver.aget_tuple(_config(thread_of(debate_id))) is not None

    async def get(self, debate_id: str) -> Result:
        return await self._result(await self._find(debate_id))

    async def all(self, status: Status | None = None) -> AsyncIterator[Result]:
        """The most recently changed first. One that cannot be read does not hide the others."""
        for thread in await self.latest_checkpoints():
            snapshot = await self.snapshot(thread)
            if "header" not in snapshot.values:
                continue  # a server refused this thread's only question
            try:
                result = result_in(snapshot)
            except BdogError as error:
                logging.getLogger("bdog_graph").warning("Left out: %s", error)
                continue
            if status in (None, result.status):
                yield result

    async def waiting(self) -> dict[str, State]:
        """By thread. This reads no other debate, and builds no Result."""
        states = {}
        for thread in await self._saver.interrupted():
            saved = await self._saver.aget_tuple(_config(thread))
            if saved and saved.checkpoint["channel_values"].get("pending_review"):
                states[thread] = cast("State", saved.checkpoint["channel_values"])
        return states

    async def prune(self, before: datetime) -> int:
        """Delete what last changed before then, unless it waits for review or is running."""
        pruned, threads = 0, await self.latest_checkpoints()
        old = [thread for thread in threads if _is_spent(await self.snapshot(thread), before)]
        for start in range(0, len(old), _PRUNED_AT_ONCE):
            with ExitStack() as claims:
                held = []
                for thread in old[start : start + _PRUNED_AT_ONCE]:
                    with suppress(BdogError):
                        claims.enter_context(claim(self._saver.folder, thread))
                        if (await self.latest_checkpoints(thread)).get(thread) == threads[thread]:
                            held.append(thread)
                await self._saver.delete_threads(held)
            pruned += len(held)
        await self._saver.aside(self._saver.shrink)
        return pruned

    async def delete(self, debate_id: str) -> None:
        thread = await self._find(debate_id)
        with claim(self._saver.folder, thread):
            await self._saver.adelete_thread(thread)

    async def pictures(self, debate_id: str) -> list[Picture]:
        thread = await self._find(debate_id)
        hashes = (await self._result(thread)).question.images
        return await load_pictures(self._saver.store, await self.owner_of(thread), hashes)

    async def owner_of(self, thread: str) -> str:
        return await self._saver.owner_of(thread)

    async def latest_checkpoints(self, prefix: str = "") -> dict[str, str]:
        return await self._saver.latest_checkpoints(prefix)

    def _graph(self, method: str | None = None) -> CompiledStateGraph[Any, Any, Any, Any]:
        """A graph with one method steps faster. The one with all of them can read any thread."""
        methods = (method_named(method),) if method else (*METHODS.values(), CUSTOM)
        if methods not in self._graphs:
            builder = assemble(intake, self._host, methods)
            self._graphs[methods] = builder.compile(
                self._saver, store=self._saver.store, name="bdog"
            )
        return self._graphs[methods]

    async def _store(self, debate_id: str, task: Task) -> None:
        state = await opening_state(
            debate_id,
            task.question,
            task.pictures,
            task.settings,
            self._saver.store,
            start_from=task.start_from,
        )
        await self._write(thread_of(debate_id), task.settings.method, state, "intake")

    async def _write(self, thread: str, method: str, update: Json, as_node: str) -> None:
        with langsmith.tracing_context(enabled=False):
            await self._graph(method).aupdate_state(_config(thread), update, as_node)

    async def _go_on(
        self,
        thread: str,
        begun: Task | Result,
        listener: Listener | None = None,
        decision: object = None,
    ) -> Result:
        config = _config(thread)
        config["metadata"] = {"debate_id": begun.id, "question": begun.question.text[:500]}
        given: Any = None if decision is None else Command(resume=decision)
        ended = None
        try:
            async for event in self._graph(begun.settings.method).astream(
                given, config, stream_mode="custom", durability="sync"
            ):
                ended = event.get("result")
                if listener:
                    listener(event)
        except BdogError as error:
            return result_of(state_in(await self.snapshot(thread)), "failed", error)
        return Result.model_validate(ended) if ended else await self._result(thread)

    async def _find(self, debate_id: str) -> str:
        if await self.has(debate_id):
            return thread_of(debate_id)
        long_enough = len(debate_id) >= _SHORTEST_PREFIX
        matches = list(await self.latest_checkpoints(debate_id)) if long_enough else []
        if len(matches) > 1:
            raise BdogError(f"Give more of the id: it could be {' or '.join(matches[:3])}.")
        if not matches:
            raise BdogError(f"There is no debate '{debate_id}' in {self._saver.folder}.")
        return matches[0]

    async def snapshot(self, thread: str) -> StateSnapshot:
        saved = await self._saver.aget_tuple(_config(thread))
        values = saved.checkpoint["channel_values"] if saved else {}
        due = [name for name in values.keys() - _STATE_KEYS if values[name] != []]
        if saved and values.get("result") and not due:
            # No node is due, so there is nothing for the graph to work out, which takes far longer.
            return StateSnapshot(
                values, (), saved.config, saved.metadata, saved.checkpoint["ts"], None, (), ()
            )
        return await self._graph().aget_state(_config(thread))

    async def _result(self, thread: str) -> Result:
        return result_in(await self.snapshot(thread))


async def intake(step: Step) -> Json:
    """`create` writes this node's result itself, so only a server's request can still need it."""
    raise BdogError("This question was sent to a server, which never started it. Send it again.")


def _is_spent(snapshot: StateSnapshot, before: datetime) -> bool:
    if "header" in snapshot.values and state_in(snapshot)["pending_review"]:
        return False
    return snapshot.created_at is not None and datetime.fromisoformat(snapshot.created_at) < before


def _alike(first: Settings, second: Settings) -> bool:
    return first.model_dump(exclude=NO_BEARING_ON_ANSWERS) == second.model_dump(
        exclude=NO_BEARING_ON_ANSWERS
    )


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}, "recursion_limit": MOST_STEPS}
