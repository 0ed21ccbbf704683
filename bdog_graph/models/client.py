"""How one run of a node calls models, and the record of what it has paid for."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import TypeVar

from langgraph.store.base import BaseStore
from pydantic import BaseModel

from bdog_graph.base.owners import label_of
from bdog_graph.base.result import Call, Json, now, tokens_of
from bdog_graph.base.settings import Settings, model_for
from bdog_graph.base.templates import Prompts, load_prompts
from bdog_graph.models.cache import ReplyCache
from bdog_graph.models.gateway import Gateway
from bdog_graph.models.profiles import Profile
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.request import Request

T = TypeVar("T")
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
    """The calls of a node that did not finish.

    A node's calls reach the state only with its result. If it fails, is cancelled or is killed
    first, they would be forgotten. So they are also written to the store, under the node's task id,
    which is the same when the node runs again.
    """

    def __init__(self, store: BaseStore | None, thread: str | None, task: str) -> None:
        self._store = store if thread else None
        self._thread, self._task = str(thread), task

    async def read(self) -> list[Call]:
        if self._store is None:
            return []
        item = await asyncio.to_thread(self._store.get, ledger_namespace(self._thread), self._task)
        return [Call.model_validate(call) for call in item.value["calls"]] if item else []

    async def write(self, calls: list[Call]) -> None:
        if calls:
            await self.put(self._task, {"calls": [call.model_dump() for call in calls]})

    async def put(self, key: str, value: Json) -> None:
        if self._store:
            namespace = ledger_namespace(self._thread)
            await asyncio.to_thread(self._store.put, namespace, key, value, index=False)


@dataclass
class ModelClient:
    gateway: Gateway
    settings: Settings
    seat: int
    ledger: Ledger
    cache: ReplyCache | None
    admit: Callable[[int], None]  # is told the node's tokens so far, and raises if it may not call
    ignoring_schemas: Collection[str]  # models whose replies were unreadable earlier in the debate
    may_have_run_before: bool = True
    calls: list[Call] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)  # models whose replies were so in this node

    def spec(self, role: str) -> str:
        return model_for(self.settings, role, self.seat)

    async def profile(self, role: str) -> Profile:
        return await self.gateway.profile(self.spec(role))

    async def prompts(self) -> Prompts:
        return await prompts_of(self.settings)

    async def ask(self, request: Request, read: Callable[[Reply], T]) -> T:
        """What `read` makes of the model's first usable reply."""
        await self.take_over_earlier_calls()
        self.admit(tokens_of(self.calls))
        if request.schema and request.spec in self.ignoring_schemas:
            request = replace(request, spell_out_schema=True)

        def read_and_note(reply: Reply) -> T:
            try:
                return read(reply)
            except UnreadableError:
                self.unreadable.add(request.spec)
                raise

        return await self.gateway.ask(request, read_and_note, self)

    async def take_over_earlier_calls(self) -> None:
        """Whatever an earlier run of this node had accepted was lost with it."""
        if self.may_have_run_before:
            self.may_have_run_before = False
            earlier = await self.ledger.read()
            self.calls[:0] = [call.model_copy(update={"accepted": False}) for call in earlier]

    async def record(self, call: Call) -> None:
        self.calls.append(call)
        # A node whose first reply is accepted is about to be checkpointed, and needs no write.
        if len(self.calls) > 1 or not call.accepted:
            await self.ledger.write(self.calls)

    async def note_retry(self, cause: str, attempt: int, attempts: int) -> None:
        retry = Retry(cause=cause, attempt=attempt, attempts=attempts, time=now())
        await self.ledger.put(_RETRY, retry.model_dump())


async def prompts_of(settings: Settings) -> Prompts:
    folder = settings.prompts
    return await asyncio.to_thread(load_prompts, folder) if folder else load_prompts()
