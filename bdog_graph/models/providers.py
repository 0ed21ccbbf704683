"""Building a provider's chat model, and saying the same request in each one's words."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel

from bdog_graph.errors import BdogError
from bdog_graph.models import specs
from bdog_graph.models.schema import Schema, only_letters, portable

EMBEDDED = "bdog-embedded"
ROOM = ("max_tokens", "extra_body")  # the options that bound a reply
_OPENAI = ("openai-chat", "azure-openai-chat")
_COMPATIBLE = "bdog_compatible_server"
_GEMINI = "chat-google-generative-ai"


def build(spec: str) -> BaseChatModel:
    """A chat model that makes one attempt a call. Slow: it imports, or loads weights."""
    specs.require_usable(spec)
    provider, name = specs.split(spec)
    if endpoint := specs.endpoint_of(provider):
        return _openai(name, endpoint)
    if provider == "local":
        from bdog_graph.models.embedded.chat import EmbeddedChatModel

        embedded = EmbeddedChatModel(model=name)
        embedded.load()
        return embedded
    if provider == "google_genai":
        from langchain_google_genai import ChatGoogleGenerativeAI

        base_url = os.environ.get("GOOGLE_GEMINI_BASE_URL") or None
        return ChatGoogleGenerativeAI(model=name, max_retries=1, base_url=base_url)
    return _other(provider, name)


def dialect(chat: object) -> str:
    """Which provider's words a chat model takes, also through `bind` and the like."""
    return str(getattr(getattr(chat, "bound", chat), "_llm_type", ""))


def schema_options(chat: object, schema: Schema) -> dict[str, Any]:
    """Empty for a provider that we do not know how to constrain."""
    kind = dialect(chat)
    if kind == EMBEDDED:
        return {"schema": schema}
    if kind == _GEMINI:
        return {"response_mime_type": "application/json", "response_json_schema": portable(schema)}
    if kind in _OPENAI:
        named = {"name": "reply", "strict": True, "schema": portable(schema)}
        return {"response_format": {"type": "json_schema", "json_schema": named}}
    return {}


def scoring_options(chat: object, schema: Schema | None, recite: Sequence[str]) -> dict[str, Any]:
    """After any reasoning a letter is all but certain, so its probability is not asked for."""
    if recite:
        return {"recite": list(recite)}
    if schema and only_letters(schema) and dialect(chat) in _OPENAI:
        return {"logprobs": True, "top_logprobs": 5}  # the most that Azure gives
    return {}


def sampling_options(
    chat: object, max_tokens: int, temperature: float | None, seed: int | None, *, varied: bool
) -> dict[str, Any]:
    """`varied` asks for a real draw. Providers draw by default; the embedded model does not."""
    kind = dialect(chat)
    if varied and (temperature == 0 or (kind == EMBEDDED and temperature is None)):
        temperature = 0.7
    options: dict[str, Any] = {"temperature": temperature}
    if kind in (EMBEDDED, _GEMINI, *_OPENAI):
        options |= {
            "max_output_tokens" if kind == _GEMINI else "max_tokens": max_tokens,
            "seed": seed,
        }
    if kind in _OPENAI and (getattr(chat, "metadata", None) or {}).get(_COMPATIBLE):
        # The client sends OpenAI's newer name for this, which Ollama and others ignore.
        options["extra_body"] = {"max_tokens": max_tokens}
    return {name: value for name, value in options.items() if value is not None}


def _openai(name: str, endpoint: specs.Endpoint) -> BaseChatModel:
    from langchain_openai import ChatOpenAI
    from openai import DefaultAsyncHttpxClient
    from pydantic import SecretStr

    return ChatOpenAI(
        model=name,
        base_url=endpoint.url,
        # Never None: the client would then send OPENAI_API_KEY to somebody else's server.
        api_key=SecretStr(endpoint.key or "none"),
        max_retries=0,
        metadata={_COMPATIBLE: bool(endpoint.url)},
        openai_proxy=None,  # which cannot go with a client of our own; HTTPS_PROXY can
        use_responses_api=False if endpoint.url else None,
        # The shared default client would outlive the event loop that its connections are on.
        http_async_client=DefaultAsyncHttpxClient(),
    )


def _other(provider: str, name: str) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    try:
        return init_chat_model(name, model_provider=provider, max_retries=0)
    except (ImportError, ValueError) as error:
        cause = " ".join(str(error).split())
        if cause.startswith("Unsupported"):
            cause = (
                f"LangChain has no provider '{provider}'. For an OpenAI-compatible server "
                f"of that name, set BDOG_ENDPOINT_{provider.upper()}_URL."
            )
        raise BdogError(f"Cannot use {provider}:{name}: {cause}", "setup") from None
