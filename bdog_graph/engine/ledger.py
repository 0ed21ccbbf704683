"""Replies that were paid for by a node that never finished.

A node's calls reach the state only with its result. If it fails, is cancelled or is killed first,
they would be forgotten. So they are also written to the store, under the node's task id, which is
the same when the node runs again.
"""

from __future__ import annotations

import asyncio

from langgraph.store.base import BaseStore
from pydantic import BaseModel

from bdog_graph.base.result import Call, now
from bdog_graph.engine.owners import label_of

LEDGERS = ("bdog", "ledgers")
_RETRY = "retry"


def ledger_namespace(thread: str) -> tuple[str, ...]:
    return (*LEDGERS, label_of(thread))


class Retry(BaseModel):
    """A thread's latest call that is being tried again, for whoever watches the debate."""

    cause: str
    attempt: int
    attempts: int
    time: str


async def last_retry(store: BaseStore, thread: str) -> Retry | None:
    item = await asyncio.to_thread(store.get, ledger_namespace(thread), _RETRY)
    return Retry.model_validate(item.value) if item else None


class Ledger:
    """The calls of one task, over all its runs. Without a store or a thread, only of this run."""

    def __init__(
        self, store: BaseStore | None, thread: str | None, task: str, *, is_new: bool = False
    ) -> None:
        self._store = store if thread else None
        self._place = (ledger_namespace(str(thread)), task)
        self._is_open = is_new
        self.calls: list[Call] = []

    async def read(self) -> list[Call]:
        item = await asyncio.to_thread(self._store.get, *self._place) if self._store else None
        return [Call.model_validate(call) for call in item.value["calls"]] if item else []

    async def write(self, calls: list[Call]) -> None:
        if self._store and calls:
            value = {"calls": [call.model_dump() for call in calls]}
            await asyncio.to_thread(self._store.put, *self._place, value, index=False)

    async def open(self) -> None:
        """Take over the calls of earlier runs. Whatever those had accepted was lost with them."""
        if not self._is_open:
            self._is_open = True
            earlier = await self.read()
            self.calls[:0] = [call.model_copy(update={"accepted": False}) for call in earlier]

    async def record(self, call: Call) -> None:
        self.calls.append(call)
        # A node whose first reply is accepted is about to be checkpointed, and needs no write.
        if len(self.calls) > 1 or not call.accepted:
            await self.write(self.calls)

    async def note_retry(self, cause: str, attempt: int, attempts: int) -> None:
        if self._store:
            value = Retry(cause=cause, attempt=attempt, attempts=attempts, time=now()).model_dump()
            await asyncio.to_thread(self._store.put, self._place[0], _RETRY, value, index=False)
