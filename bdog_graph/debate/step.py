"""What a node works with: the question, the settings, the prompts and the way to a model."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.runtime import get_runtime

from bdog_graph.background import run_blocking
from bdog_graph.blueprint.graph import Key
from bdog_graph.debate.shortlist import Shortlist, between
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.store import LOCAL_OWNER, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_ROUNDS
from bdog_graph.models.gateway import Gateway, Request
from bdog_graph.models.replies import Reply
from bdog_graph.models.schema import Schema
from bdog_graph.question.images import Picture
from bdog_graph.question.question import Question
from bdog_graph.result import Call
from bdog_graph.settings import Settings, model_for
from bdog_graph.templates import Prompts, load_prompts

T = TypeVar("T")
Node = Callable[["Step"], Awaitable[Json]]


@dataclass(frozen=True)
class Host:
    """What the process that runs a graph gives it, and holds it to."""

    gateway: Gateway
    most_rounds: int = MAX_ROUNDS  # even a reviewer cannot ask for more
    patience: Mapping[str, float] = field(default_factory=dict)  # replaces timeout and attempts
    admit: Callable[[Step], None] = lambda step: None  # raises if a node may not run on its state


class Step:
    """One run of one node."""

    def __init__(self, state: State, host: Host) -> None:
        self.state = state
        self.host = host
        self.runtime = get_runtime()
        self.calls: list[Call] = []

    @property
    def user(self) -> str | None:
        """Who sent this run, on a server that knows."""
        server = self.runtime.server_info
        name = server.user.identity if server and server.user else None
        return None if name == LOCAL_OWNER else name or None

    @cached_property
    def settings(self) -> Settings:
        return settings_of(self.state).model_copy(update=self.host.patience)

    @cached_property
    def question(self) -> Question:
        return question_of(self.state)

    @cached_property
    def shortlist(self) -> Shortlist:
        """The answers that are being debated."""
        return between(self.question, self.state.get("candidates") or [])

    @property
    def round(self) -> int:
        """The number of the round in progress, from 1."""
        return len(self.state["rounds"]) + 1

    @property
    def seat(self) -> int:
        return self.state.get("seat", 0)

    @property
    def locked(self) -> list[Key]:
        return [tuple(key) for key in self.state["locked"]]

    def emit(self, event: str, **fields: Any) -> None:
        """Tell whoever is streaming the run in `custom` mode."""
        self.runtime.stream_writer({"event": event, **fields})

    async def prompts(self) -> Prompts:
        folder = self.settings.prompts
        return await asyncio.to_thread(load_prompts, folder) if folder else load_prompts()

    async def message(
        self, template: str | None, *, answers: bool, **values: object
    ) -> HumanMessage:
        """The images, the question, and then the named prompt."""
        values = {
            "question": self.shortlist.question,
            "relettered": bool(self.shortlist.answers),
            "show_options": answers or not self.settings.hide_options,
            "source": ("question", "image", "images")[min(len(self.question.images), 2)],
            "max_entities": self.settings.max_entities,
            **values,
        }
        return compose(await self.prompts(), template, await self._pictures(), values)

    async def ask(
        self,
        name: str,
        role: str,
        message: HumanMessage,
        schema: Schema,
        read: Callable[[Reply], T],
        *,
        sample: int | None = None,
        after: Sequence[BaseMessage] = (),
    ) -> T:
        spec = model_for(self.settings, role, self.seat)
        return await self.send(Request(name, spec, [*after, message], schema, sample), read)

    async def send(self, request: Request, read: Callable[[Reply], T]) -> T:
        prompts = await self.prompts()
        return await self.host.gateway.ask(request, read, self.settings, prompts, self.calls)

    async def _pictures(self) -> list[Picture]:
        if inline := self.state["inline_images"]:
            return [Picture(**inline[image_hash]) for image_hash in self.question.images]
        return await load_pictures(self.runtime.store, self.state["owner"], self.question.images)


def compose(
    prompts: Prompts, template: str | None, pictures: list[Picture], values: Mapping[str, object]
) -> HumanMessage:
    text = "\n".join(prompts.render(name, **values) for name in ("question", template) if name)
    images = [{"type": "image", "base64": p.base64, "mime_type": p.mime_type} for p in pictures]
    return HumanMessage([*images, {"type": "text", "text": text}])


def question_of(state: State) -> Question:
    return Question.model_validate(state["header"]["question"])


def settings_of(state: State) -> Settings:
    return Settings.model_validate(state["header"]["settings"])


class NodeRunner(Runnable[State, Json]):
    """Runs a node under `invoke` as well as `ainvoke`, and records its model calls."""

    def __init__(self, node: Node, host: Host) -> None:
        self._node = node
        self._host = host

    def invoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Json:
        return run_blocking(self.ainvoke(input))

    async def ainvoke(self, input: State, config: RunnableConfig | None = None, **_: Any) -> Json:
        step = Step(input, self._host)
        if self._node.__name__ != "intake":  # which makes the state, whatever was there before
            self._host.admit(step)
        try:
            update = await self._node(step)
        except BdogError as error:
            spent = [call.model_dump() for call in step.calls]
            raise BdogError(error.message, error.kind, spent) from None
        calls = [call.model_dump() for call in step.calls]
        return {**update, "calls": calls} if calls else update
