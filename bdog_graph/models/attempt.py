"""One attempt at a model, as callbacks and traces see it."""

from __future__ import annotations

import asyncio
import contextvars
from typing import Any

import langsmith
from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.language_models import LanguageModelLike
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables.config import ensure_config, get_async_callback_manager_for_config

from bdog_graph.models import failures, specs
from bdog_graph.models.messages import without_images

_ENDINGS = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}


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
    provider, model = specs.split(spec)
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
