"""A model on Ollama, through its own API, with a context that fits each prompt.

Left to its defaults, Ollama gives a model as few as 4,096 tokens, and silently drops the pictures
and the text that do not fit. Its OpenAI-style API has no way to change either.
"""

import os
from typing import Any, Self

import httpx
import ollama
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_ollama import ChatOllama

from bdog_graph.errors import BdogError
from bdog_graph.models.profiles import SERVED, Served

_LEAST_CONTEXT = 8192
_PATIENCE = 30  # seconds, for a description of the model
_OF_THE_OWNER = {"temperature", "top_p", "top_k", "seed", "stop", "repeat_penalty", "num_gpu"}
# By server and model. Ollama loads a model again for each new size, so a size never shrinks.
_contexts: dict[tuple[str, str], int] = {}


class OllamaChat(ChatOllama):
    """A call takes the options that `reply_options` gives, under the names of other providers."""

    longest_context: int

    @classmethod
    def like(cls, chat: ChatOllama) -> Self:
        """With the same address and settings. It asks the server about the model, so it blocks."""
        shown = _description(chat)
        facts, can = shown.modelinfo or {}, shown.capabilities
        served = Served(
            address=chat.base_url or "ollama",
            parameters=facts.get("general.parameter_count"),
            sees=can is None or "vision" in can,
            thinks="thinking" in (can or ()) and chat.reasoning is not False,
            # The server does not tell, and would keep further calls waiting until they time out.
            calls_at_once=int(os.environ.get("OLLAMA_NUM_PARALLEL") or 1) or 1,
        )
        own = {name: getattr(chat, name) for name in chat.model_fields_set - {"profile"}}
        own["async_client_kwargs"] = (chat.async_client_kwargs or {}) | {"auth": _without_cutting}
        own["metadata"] = {SERVED: served}
        longest = facts.get(f"{facts.get('general.architecture')}.context_length")
        return cls(**own, longest_context=longest or 2**17)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **given: Any,
    ) -> ChatResult:
        most, needed = given.pop("max_tokens"), given.pop("prompt_tokens")
        # A penalty on repeats, which older versions have by default, falls on JSON's own signs and
        # on an option's letter.
        options = {"repeat_penalty": 1.0, "num_predict": most}
        options |= self.model_dump(include=_OF_THE_OWNER, exclude_none=True)
        options |= {name: given.pop(name) for name in _OF_THE_OWNER & given.keys()}
        if effort := given.pop("reasoning_effort", None):
            given["reasoning"] = effort != "none"
        context = self._context_for(needed + most)
        while True:
            can_grow = context < self.longest_context
            options["num_ctx"] = context
            try:
                result = await super()._agenerate(
                    messages, stop, run_manager, options=options, stream=False, **given
                )
            except ollama.ResponseError as error:
                if not (can_grow and "context" in error.error and error.status_code == 400):
                    raise
            else:
                said = result.generations[0].generation_info or {}
                # An older server cuts the prompt to the context in spite of being told not to.
                used = (said.get("prompt_eval_count") or 0) + (said.get("eval_count") or 0)
                if used < context:
                    said["logprobs"] = {"content": said.get("logprobs") or []}
                    return result
                if not can_grow:
                    cause = f"filled its context of {context:,} tokens. Send less."
                    raise BdogError(f"ollama:{self.model} {cause}", "context")
            context = self._context_for(2 * context)

    def _context_for(self, tokens: int) -> int:
        key = (self.base_url or "", self.model)
        least = max(_contexts.get(key, _LEAST_CONTEXT), self.num_ctx or 0)
        _contexts[key] = least if tokens <= least else 1 << (tokens - 1).bit_length()
        return min(_contexts[key], self.longest_context)


def _description(chat: ChatOllama) -> ollama.ShowResponse:
    options = (chat.client_kwargs or {}) | {"timeout": _PATIENCE}
    where = chat.base_url or os.environ.get("OLLAMA_HOST") or "its usual address"
    where = where.rpartition("@")[2]  # without a password
    try:
        return ollama.Client(chat.base_url, **options).show(chat.model)
    except (ConnectionError, httpx.TransportError):
        advice = "Start it with `ollama serve`, or give its address in OLLAMA_HOST."
        raise BdogError(f"No Ollama answers at {where}. {advice}", "unavailable") from None
    except ollama.ResponseError as error:
        if error.status_code == 404:
            advice = f"Get it with `ollama pull {chat.model}`."
            raise BdogError(f"Ollama has no model {chat.model}. {advice}", "model") from None
        kind = "auth" if error.status_code in (401, 403) else "unavailable"
        raise BdogError(f"Ollama at {where} said: {error.error[:400]}", kind) from None


def _without_cutting(request: httpx.Request) -> httpx.Request:
    """Adds two fields that Ollama's client has no argument for. With them, a prompt that is too
    long is an error. httpx lets only an `auth` function replace a request."""
    body = b'{"truncate":false,"shift":false,' + request.content.removeprefix(b"{")
    headers = {**request.headers, "content-length": str(len(body))}
    return httpx.Request(
        request.method, request.url, headers=headers, content=body, extensions=request.extensions
    )
