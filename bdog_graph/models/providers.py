"""Building a provider's chat model."""

from __future__ import annotations

import os

from langchain_core.language_models import BaseChatModel

from bdog_graph.errors import BdogError
from bdog_graph.models import specs
from bdog_graph.models.profiles import COMPATIBLE_SERVER, profile_of_spec


def build(spec: str) -> BaseChatModel:
    """A chat model that makes one attempt a call. Slow: it imports, or loads weights."""
    specs.require_usable(spec)
    provider, name = specs.split(spec)
    if endpoint := specs.endpoint_of(provider):
        return _openai(name, endpoint)
    dialect = profile_of_spec(spec).dialect
    if dialect == "embedded":
        from bdog_graph.models.embedded.chat import EmbeddedChatModel

        return EmbeddedChatModel.loaded(name)
    if dialect == "gemini":
        from langchain_google_genai import ChatGoogleGenerativeAI

        base_url = os.environ.get("GOOGLE_GEMINI_BASE_URL") or None
        return ChatGoogleGenerativeAI(model=name, max_retries=1, base_url=base_url)
    return _other(provider, name)


def _openai(name: str, endpoint: specs.Endpoint) -> BaseChatModel:
    from langchain_openai import ChatOpenAI
    from pydantic import SecretStr

    from bdog_graph.models.compatible import MendingClient

    return ChatOpenAI(
        model=name,
        base_url=endpoint.url,
        # Never None: the client would then send OPENAI_API_KEY to somebody else's server.
        api_key=SecretStr(endpoint.key or "none"),
        max_retries=0,
        metadata={COMPATIBLE_SERVER: bool(endpoint.url)},
        openai_proxy=None,  # which cannot go with a client of our own; HTTPS_PROXY can
        use_responses_api=False if endpoint.url else None,
        # The shared default client would outlive the event loop that its connections are on.
        http_async_client=MendingClient(),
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
        elif provider == "ollama" and isinstance(error, ImportError):
            cause = (
                "set BDOG_ENDPOINT_OLLAMA_URL=http://localhost:11434/v1. Ollama speaks OpenAI's "
                "API at that address, so no further package is needed."
            )
        raise BdogError(f"Cannot use {provider}:{name}: {cause}", "setup") from None
