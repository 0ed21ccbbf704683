"""Every model call goes through here: one timeout, one retry layer, one usage record."""

from __future__ import annotations

import asyncio
import contextvars
import json
import logging
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import langsmith
from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables.config import ensure_config, get_async_callback_manager_for_config

from bdog_graph.base.result import Call
from bdog_graph.base.settings import OBJECT, Settings, name_of_chat
from bdog_graph.base.templates import Prompts
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_SENT_BYTES
from bdog_graph.models import failures
from bdog_graph.models.budget import Meter, Pace, price_of, turn_at
from bdog_graph.models.cache import ReplyCache
from bdog_graph.models.profiles import Profile, profile_of_chat, profile_of_spec
from bdog_graph.models.providers import adopted, build_chat, require_usable, split_spec
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.request import (
    MAX_TOKENS_OPTIONS,
    Request,
    ignored_settings,
    is_a_phrase,
    joined,
    reply_options,
    schema_options,
    token_limits,
    tokens_in,
    with_cache_marks,
    with_detail,
    without_images,
)

if TYPE_CHECKING:
    from langchain_core.language_models import LanguageModelLike

T = TypeVar("T")
_log = logging.getLogger("bdog_graph")
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120.0
_SLOW_RATE = 40  # tokens a second
_RATE_AT_HOME = 4  # the same, on a server that may have no GPU
_ENDINGS = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}


class Caller(Protocol):
    """What the gateway needs from the node that asks. `ModelClient` provides it."""

    settings: Settings
    cache: ReplyCache | None

    async def prompts(self) -> Prompts: ...

    async def record(self, call: Call) -> None:
        """Hear of every reply, usable or not."""

    async def note_retry(self, cause: str, attempt: int, attempts: int) -> None: ...


class Gateway:
    def __init__(
        self,
        chat: LanguageModelLike | None = None,
        meter: Meter | None = None,
        objects: Mapping[str, Any] | None = None,
    ) -> None:
        """`chat` is a caller's own chat model, which then goes by `own_spec`. `objects` are those
        that the settings name: the chat models of single seats, and tools."""
        self._own = chat
        self.objects = objects or {}
        self._meter = meter or Meter()
        self.own_spec = None if chat is None else _spec_of(chat)
        self._chats: dict[tuple[asyncio.AbstractEventLoop, str], asyncio.Future[Any]] = {}
        self._refused: defaultdict[tuple[str, str | None], set[str]] = defaultdict(set)
        # The token limits that replies have turned out to need.
        self._needed_tokens: dict[tuple[object, ...], int] = {}
        self._paces: defaultdict[str, Pace] = defaultdict(Pace)
        self._told: set[tuple[str, str]] = set()

    def require_usable(self, named: Iterable[str]) -> None:
        """The quick part of `prepare`: keys and packages."""
        for spec in named:
            if not self._is_own(spec):
                require_usable(spec)

    async def prepare(self, named: Iterable[str]) -> None:
        """Raise now, before any call, if a model lacks its key, package or weights."""
        for spec in named:
            await self._chat(spec)

    def runs_any_here(self, named: Iterable[str]) -> bool:
        """Whether any of those models runs in this process. None is loaded to find out."""
        profiles = (
            profile_of_chat(self._given(e)) if self._is_own(e) else profile_of_spec(e)
            for e in named
        )
        return any(each.runs_here for each in profiles)

    async def profile(self, spec: str) -> Profile:
        return profile_of_chat(await self._chat(spec))

    async def ask(self, request: Request, read: Callable[[Reply], T], caller: Caller) -> T:
        """What `read` makes of the first usable reply."""
        cache = caller.cache
        # A caller's chat model may have settings of its own, which no key could cover.
        if cache is None or self._is_own(request.spec):
            return (await self._ask_model(request, read, caller))[0]
        key = cache.key_for(request, caller.settings)
        async with cache.turn_for(key):
            if found := await cache.get(key, request.name):
                self._meter.check()
                with suppress(UnreadableError):  # today's reader may be stricter
                    value = read(found[0])
                    await self._count(found[1], caller)
                    return value
            value, reply, call = await self._ask_model(request, read, caller)
            await cache.put(key, reply, call)
            return value

    async def _ask_model(
        self, request: Request, read: Callable[[Reply], T], caller: Caller
    ) -> tuple[T, Reply, Call]:
        profile = await self.profile(request.spec)  # loading a model is no part of a call's time
        settings, pace = caller.settings, self._paces[request.spec]
        least_tokens, most_tokens = token_limits(profile, settings)
        cache_key = (request.spec, settings.reasoning_effort, least_tokens)
        max_tokens, complaint, tries = self._needed_tokens.get(cache_key, least_tokens), None, 0
        tokens = 0 if profile.runs_here else tokens_in(request, profile, settings)
        while True:
            tries += 1
            last = tries >= settings.attempts
            try:
                async with pace.turn(tokens), turn_at(profile.served):
                    await self._meter.admit()
                    started = time.monotonic()
                    reply = await self._send(request, caller, max_tokens, complaint)
            except Exception as error:
                if isinstance(error, TimeoutError):
                    waited = _timeout_for(profile, settings, max_tokens)
                    await self._count(_timed_out(request, tokens, waited), caller)
                pace.limit = failures.token_limit(error) or pace.limit
                await _wait_or_raise(error, request.spec, tries, caller)
                continue
            call = reply.as_call(request.name, request.spec, time.monotonic() - started)
            try:
                if reply.has_filled_the_context:
                    cause = "filled its context before its reply had ended. Send less"
                    raise BdogError(f"{request.spec} {cause}.", "context")
                if reply.is_void:
                    raise UnreadableError("it did not keep to the schema")
                if reply.cut_short and (salvaged := reply.salvaged()):
                    with suppress(UnreadableError):  # it is then asked again, with more room
                        value, call.accepted = read(salvaged), True
                        return value, salvaged, call
                if not (reply.refusal or reply.cut_short):
                    value = read(reply)
                    call.accepted = True
                    if not profile.runs_here:  # where a long reply has only run on
                        self._needed_tokens[cache_key] = max(
                            max_tokens, self._needed_tokens.get(cache_key, 0)
                        )
                    return value, reply, call
            except UnreadableError as cause:
                if last:
                    message = f"{request.spec} gave no usable reply in {tries} tries: {cause}."
                    raise BdogError(message, "unreadable") from None
                request, complaint = replace(request, spell_out_schema=True), str(cause)
                continue
            finally:
                await self._count(call, caller)
            if reply.refusal:
                raise BdogError(f"{request.spec} declined to reply. ({reply.refusal})", "refused")
            # A remembered limit takes no try away, since this reply may only have run on.
            if last or least_tokens >= most_tokens:
                message = f"was cut off at its limit of {max_tokens} tokens. Raise max_tokens."
                raise BdogError(f"The reply of {request.spec} {message}", "truncated")
            least_tokens *= 2
            max_tokens = min(2 * max_tokens, most_tokens)
            complaint = "it was too long and was cut off"

    async def _count(self, call: Call, caller: Caller) -> None:
        self._meter.add(call)
        await caller.record(call)

    async def _send(
        self, request: Request, caller: Caller, max_tokens: int, complaint: str | None
    ) -> Reply:
        """One attempt. An option that the server refuses is dropped, here and in later calls."""
        chat, settings = await self._chat(request.spec), caller.settings
        # A model may refuse an option only while it thinks.
        refused = self._refused[request.spec, settings.reasoning_effort]
        profile = profile_of_chat(chat)
        for name in ignored_settings(profile, settings):
            self._tell_once(request.spec, name)
        _require_sendable(request, profile)
        is_phrase = is_a_phrase(profile, request) and not profile.runs_here
        wanted = reply_options(profile, request, settings, max_tokens)
        while True:
            options = {name: value for name, value in wanted.items() if name not in refused}
            if "logprobs" not in options:
                options.pop("top_logprobs", None)
            is_refused = "schema" in refused or (len(refused) and str(request.schema) in refused)
            constraint = {} if is_refused else schema_options(profile, request, settings)
            is_held = constraint and (profile.runs_here or not request.spell_out_schema)
            shape = None
            if request.schema and not (is_held or is_phrase):
                shape = json.dumps(request.schema, ensure_ascii=False)
            note = (await caller.prompts()).render("ask_again", complaint=complaint, shape=shape)
            messages = _with_note(request.messages, note)
            detail = None if "detail" in refused else profile.detail
            messages = [with_detail(each, detail) for each in messages] if detail else messages
            mark = (
                profile.cache_mark
                if request.cache_ends and profile.cache_mark not in refused
                else None
            )
            try:
                message = await attempt(
                    chat,
                    with_cache_marks(messages, request, mark) if mark else messages,
                    joined(options, constraint, profile),
                    name=request.name,
                    spec=request.spec,
                    timeout=None
                    if profile.runs_here
                    else _timeout_for(profile, settings, max_tokens),
                    trace_images=settings.trace_images,
                )
            except Exception as error:
                if "max_tokens" in options and failures.wants_fewer_tokens(error):
                    # What is left of the context then bounds the reply.
                    wanted = {k: v for k, v in wanted.items() if k not in MAX_TOKENS_OPTIONS}
                    continue
                further = ("schema" if constraint else None, "detail" if detail else None, mark)
                sent = [*options, *filter(None, further)]
                option = failures.rejected_option(error, sent)
                if option is None:
                    raise
                is_only_this = option == "schema" and failures.is_too_large(error)
                refused.add(str(request.schema) if is_only_this else option)
                # While a server takes the limit under one of its two names, nothing is lost.
                if is_only_this:
                    self._tell_once(request.spec, "schema as large as this form's")
                elif (
                    option not in MAX_TOKENS_OPTIONS
                    or not (wanted.keys() & MAX_TOKENS_OPTIONS) - refused
                ):
                    self._tell_once(
                        request.spec, "max_tokens" if option in MAX_TOKENS_OPTIONS else option
                    )
            else:
                reply = Reply(message)
                return reply.as_phrase() if is_phrase and not reply.refusal else reply

    def _tell_once(self, spec: str, option: str) -> None:
        if (spec, option) not in self._told:
            self._told.add((spec, option))
            _log.warning("%s takes no %s; going on without.", spec, option)

    def _is_own(self, spec: str) -> bool:
        return self._given(spec) is not None

    def _given(self, spec: str) -> LanguageModelLike | None:
        is_for_every_seat = spec.startswith(f"{OBJECT}:") and "#" not in spec
        return self._own if is_for_every_seat else self.objects.get(spec)

    async def _chat(self, spec: str) -> LanguageModelLike:
        given = self._given(spec)
        # HTTP connections belong to one event loop, so each loop has its own chat models.
        key = (asyncio.get_running_loop(), spec)
        if key not in self._chats:
            self._chats = {k: chat for k, chat in self._chats.items() if not k[0].is_closed()}
            build = partial(build_chat, spec) if given is None else partial(adopted, given)
            self._chats[key] = asyncio.ensure_future(asyncio.to_thread(build))
        try:
            chat: LanguageModelLike = await asyncio.shield(self._chats[key])
        except Exception:
            self._chats.pop(key, None)
            raise
        return chat


async def _wait_or_raise(error: Exception, spec: str, tries: int, caller: Caller) -> None:
    attempts = caller.settings.attempts
    failure = failures.classify(error, spec)
    # Rate limits are counted by the minute, and five tries should outlast one.
    first = _FIRST_WAIT * (10 if failures.is_rate_limit(error) else 1)
    backoff = min(first * 2 ** (tries - 1) * random.uniform(1, 1.5), _LONGEST_WAIT)
    wait = failures.requested_wait(error) or backoff
    if tries >= attempts or failure.kind != failures.TRANSIENT or wait > _LONGEST_WAIT:
        raise failure from None
    _log.info("%s Trying again in %.1f s.", failure, wait)
    await caller.note_retry(failure.message, tries + 1, attempts)
    await asyncio.sleep(wait)


def _timeout_for(profile: Profile, settings: Settings, max_tokens: int) -> float:
    """Unless the user has set it, it lets a model use its room. A reply that is cut off is paid
    for, and would be cut off again."""
    is_usual = settings.timeout == Settings.model_fields["timeout"].default
    rate = _RATE_AT_HOME if profile.served else _SLOW_RATE
    return max(settings.timeout, max_tokens / rate) if is_usual else settings.timeout


def _timed_out(request: Request, tokens: int, seconds: float) -> Call:
    """The provider may have gone on, and charged for it. Only its input can be estimated."""
    cost = price_of(request.spec, tokens, 0)
    return Call(
        name=request.name,
        model=request.spec,
        input_tokens=tokens,
        cost=cost,
        seconds=seconds,
        timed_out=True,
    )


def _require_sendable(request: Request, profile: Profile) -> None:
    contents = (each.content for each in request.messages if isinstance(each.content, list))
    size = sum(
        len(b.get("base64", "")) for blocks in contents for b in blocks if isinstance(b, dict)
    )
    if size and profile.served and not profile.served.sees:  # it might ignore them
        raise BdogError(f"{request.spec} does not take images. Choose a vision model.", "vision")
    if size > MAX_SENT_BYTES and not profile.runs_here:
        raise BdogError(
            f"The pictures for {request.spec} come to {size / 10**6:.0f} MB, and a call takes "
            f"{MAX_SENT_BYTES // 10**6}. Send fewer, or lower image_edge.",
            "request",
        )


def _with_note(messages: list[BaseMessage], note: str) -> list[BaseMessage]:
    if not note:
        return messages
    *earlier, last = messages
    # Some servers take each block for a message, and would part the note from the question.
    blocks: list[Any] = [*last.content_blocks]
    said = blocks.pop()["text"] if blocks and blocks[-1]["type"] == "text" else ""
    return [*earlier, HumanMessage([*blocks, {"type": "text", "text": f"{said}\n{note}"}])]


def _spec_of(chat: object) -> str:
    if not hasattr(chat, "ainvoke"):
        raise BdogError(f"A model is a spec or a LangChain chat model, not {type(chat).__name__}.")
    return f"{OBJECT}:{name_of_chat(chat) or type(chat).__name__}"


async def attempt(
    chat: LanguageModelLike,
    messages: list[BaseMessage],
    options: dict[str, Any],
    *,
    name: str,
    spec: str,
    timeout: float | None,
    trace_images: bool,
) -> AIMessage:
    """Call the model out of sight, and report the call to the caller's handlers ourselves.

    That keeps images and keys out of a trace even when a host application owns the tracer,
    and keeps a debater's JSON out of a chat client's message stream.
    """
    shown = messages if trace_images else [without_images(message) for message in messages]
    (run,) = await _callbacks(spec).on_chat_model_start({}, [shown], name=name)
    try:
        async with asyncio.timeout(timeout):
            call = _untraced(chat, messages, options)
            reply = await asyncio.create_task(call, context=contextvars.Context())
    except Exception as error:
        if isinstance(error, TimeoutError):
            error.args = (f"nothing came in {timeout} s",)
        await run.on_llm_error(failures.classify(error, spec))
        raise
    metadata = {k: v for k, v in reply.response_metadata.items() if k != "logprobs"}
    reported = reply.model_copy(update={"response_metadata": metadata})
    await run.on_llm_end(LLMResult(generations=[[ChatGeneration(message=reported)]]))
    return reply


def _callbacks(spec: str) -> AsyncCallbackManager:
    provider, model = split_spec(spec)
    manager = get_async_callback_manager_for_config(ensure_config())
    manager.add_tags(["nostream"], inherit=False)
    manager.add_metadata({"ls_provider": provider, "ls_model_name": model}, inherit=False)
    return manager


async def _untraced(
    chat: LanguageModelLike, messages: list[BaseMessage], options: dict[str, Any]
) -> AIMessage:
    try:
        with langsmith.tracing_context(enabled=False):
            reply = await chat.ainvoke(messages, **options)
    except IndexError:
        raise RuntimeError("the response had no choices") from None
    except Exception as error:
        # OpenAI's client raises on a structured reply that ended early, which is still paid for.
        ending = (
            "length" if failures.ran_out_of_tokens(error) else _ENDINGS.get(type(error).__name__)
        )
        if ending is None:
            raise
        return _ended_early(ending, getattr(error, "completion", None))
    return reply if isinstance(reply, AIMessage) else AIMessage(str(reply))


def _ended_early(ending: str, completion: Any) -> AIMessage:
    reply = AIMessage("", response_metadata={"finish_reason": ending})
    if usage := completion and completion.usage:
        reply.usage_metadata = {
            "input_tokens": usage.prompt_tokens,
            "output_tokens": usage.completion_tokens,
            "total_tokens": usage.total_tokens,
        }
    return reply
