"""Every model call goes through here: one timeout, one retry layer, one usage record."""

from __future__ import annotations

import asyncio
import json
import logging
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import BaseMessage, HumanMessage

from bdog_graph.errors import BdogError
from bdog_graph.models import failures, providers, specs
from bdog_graph.models.attempt import attempt
from bdog_graph.models.meter import Meter
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import Schema, portable
from bdog_graph.result import Call
from bdog_graph.settings import Settings
from bdog_graph.templates import Prompts

T = TypeVar("T")
_log = logging.getLogger("bdog_graph")
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120.0
_MOST_ROOM = 4  # times max_tokens


@dataclass(frozen=True)
class Request:
    name: str  # in traces and usage, such as "opponent 1, round 2"
    spec: str
    messages: list[BaseMessage]
    schema: Schema | None = None
    sample: int | None = None  # numbers a draw that must differ from its siblings
    recite: Sequence[str] = ()  # for the embedded model: replies to score, in place of its own


class Gateway:
    def __init__(self, chat: LanguageModelLike | None = None, meter: Meter | None = None) -> None:
        """`chat` is a caller's own chat model, which then goes by `own_spec`."""
        self._own = chat
        self._meter = meter or Meter()
        self.own_spec = None if chat is None else _spec_of(chat)
        self._chats: dict[tuple[asyncio.AbstractEventLoop, str], asyncio.Future[Any]] = {}
        self._refused: defaultdict[str, set[str]] = defaultdict(set)
        self._ignores_schema: set[str] = set()

    def require_usable(self, named: Iterable[str]) -> None:
        """The quick part of `prepare`: keys and packages."""
        for spec in named:
            if not self._is_own(spec):
                specs.require_usable(spec)

    async def prepare(self, named: Iterable[str]) -> None:
        """Raise now, before any call, if a model lacks its key, package or weights."""
        for spec in named:
            await self._chat(spec)

    async def ask(
        self,
        request: Request,
        read: Callable[[Reply], T],
        settings: Settings,
        prompts: Prompts,
        calls: list[Call],
    ) -> T:
        """What `read` makes of the first usable reply. Every reply is added to `calls`."""
        await self._chat(request.spec)  # loading a model is no part of a call's time
        room, complaint, tries = settings.max_tokens, None, 0
        while True:
            tries += 1
            last = tries >= settings.attempts
            await self._meter.admit()
            started = time.monotonic()
            try:
                reply = await self._send(request, settings, prompts, room, complaint)
            except Exception as error:
                await _wait_or_raise(error, request.spec, tries, last=last)
                continue
            calls.append(reply.as_call(request.name, request.spec, time.monotonic() - started))
            self._meter.add(calls[-1])
            if reply.refusal:
                raise BdogError(f"{request.spec} declined to reply. ({reply.refusal})", "refused")
            if reply.cut_short:
                if last or room >= _MOST_ROOM * settings.max_tokens:
                    message = f"was cut off at its limit of {room} tokens. Raise max_tokens."
                    raise BdogError(f"The reply of {request.spec} {message}", "truncated")
                room, complaint = 2 * room, "it was too long and was cut off"
                continue
            try:
                value = read(reply)
            except UnreadableError as cause:
                if last:
                    message = f"{request.spec} gave no usable reply in {tries} tries: {cause}."
                    raise BdogError(message, "unreadable") from None
                complaint = str(cause)
                self._ignores_schema.add(request.spec)
                continue
            calls[-1].accepted = True
            return value

    async def _send(
        self,
        request: Request,
        settings: Settings,
        prompts: Prompts,
        room: int,
        complaint: str | None,
    ) -> Reply:
        """One attempt. A parameter that the server does not take is dropped, once and for all."""
        chat = await self._chat(request.spec)
        embedded = providers.dialect(chat) == providers.EMBEDDED
        seed = None if settings.seed is None else settings.seed + (request.sample or 0)
        wanted = providers.sampling_options(
            chat, room, settings.temperature, seed, varied=request.sample is not None
        )
        wanted |= providers.scoring_options(chat, request.schema, request.recite)
        while True:
            refused = self._refused[request.spec]
            options = {name: value for name, value in wanted.items() if name not in refused}
            if "logprobs" not in options:
                options.pop("top_logprobs", None)
            constraint, shape = {}, None
            if request.schema and "schema" not in refused:
                constraint = providers.schema_options(chat, request.schema)
            doubted = request.spec in self._ignores_schema and not embedded
            if request.schema and (doubted or not constraint):
                shape = json.dumps(portable(request.schema), ensure_ascii=False)
            note = prompts.render("ask_again", complaint=complaint, shape=shape)
            try:
                message = await attempt(
                    chat,
                    _with_note(request.messages, note),
                    options | constraint,
                    name=request.name,
                    spec=request.spec,
                    timeout=None if embedded else settings.timeout,
                    trace_images=settings.trace_images,
                )
            except Exception as error:
                if "max_tokens" in options and failures.wants_less_room(error):
                    # What is left of the context then bounds the reply.
                    wanted = {k: v for k, v in wanted.items() if k not in providers.ROOM}
                    continue
                option = failures.rejected_option(
                    error, [*options, *(["schema"] if constraint else [])]
                )
                if option is None:
                    raise
                if option not in (*refused, "extra_body"):  # several calls may find out at once
                    _log.warning("%s takes no %s; going on without.", request.spec, option)
                refused.add(option)
            else:
                return Reply(message)

    def _is_own(self, spec: str) -> bool:
        return self._own is not None and spec.startswith(f"{specs.OBJECT}:")

    async def _chat(self, spec: str) -> LanguageModelLike:
        if self._own is not None and self._is_own(spec):
            return self._own
        # HTTP connections belong to one event loop, so each loop has its own chat models.
        key = (asyncio.get_running_loop(), spec)
        if key not in self._chats:
            self._chats = {k: chat for k, chat in self._chats.items() if not k[0].is_closed()}
            self._chats[key] = asyncio.ensure_future(asyncio.to_thread(providers.build, spec))
        try:
            chat: LanguageModelLike = await asyncio.shield(self._chats[key])
        except Exception:
            self._chats.pop(key, None)
            raise
        return chat


async def _wait_or_raise(error: Exception, spec: str, tries: int, *, last: bool) -> None:
    failure = failures.classify(error, spec)
    # Rate limits are counted by the minute, and five tries should outlast one.
    first = _FIRST_WAIT * (10 if failures.is_rate_limit(error) else 1)
    backoff = min(first * 2 ** (tries - 1) * random.uniform(1, 1.5), _LONGEST_WAIT)
    wait = failures.requested_wait(error) or backoff
    if last or failure.kind != failures.TRANSIENT or wait > _LONGEST_WAIT:
        raise failure from None
    _log.info("%s Trying again in %.1f s.", failure, wait)
    await asyncio.sleep(wait)


def _with_note(messages: list[BaseMessage], note: str) -> list[BaseMessage]:
    if not note:
        return messages
    *earlier, last = messages
    # Ollama takes each block for a message, and would part the note from the question.
    blocks: list[Any] = [*last.content_blocks]
    said = blocks.pop()["text"] if blocks and blocks[-1]["type"] == "text" else ""
    return [*earlier, HumanMessage([*blocks, {"type": "text", "text": f"{said}\n{note}"}])]


def _spec_of(chat: object) -> str:
    if not hasattr(chat, "ainvoke"):
        raise BdogError(f"A model is a spec or a LangChain chat model, not {type(chat).__name__}.")
    names = (getattr(chat, attribute, None) for attribute in ("model_name", "model"))
    return f"{specs.OBJECT}:{next((n for n in names if isinstance(n, str)), type(chat).__name__)}"
