"""What a model's spec means, whether it can be used here, and building its chat model.

A provider's package is imported only when its model is built.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from bdog_graph.base.settings import OBJECT
from bdog_graph.base.values.reading import is_json_object
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.models.profiles import (
    BY_PROVIDER,
    COMPATIBLE_SERVER,
    OLLAMA_TYPE,
    SERVED,
    Served,
    profile_of_spec,
)

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

EMBEDDED = "local:HuggingFaceTB/SmolVLM-500M-Instruct"
_STRONGER = (
    "It is very small. For a stronger one, set OPENAI_API_KEY or add --model ollama:qwen3.5."
)
_BAD_GATEWAY = 502
_OLLAMA_HIDDEN = (
    "This is Ollama's /v1, which silently drops what passes its context length. "
    "Make /api/version, /api/show and /api/chat reachable beside it."
)


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server; OpenAI itself when `url` is None."""

    url: str | None
    key: str | None
    key_variable: str


def default_model() -> str:
    if chosen := os.environ.get("BDOG_MODEL"):
        return chosen
    for provider, profile in BY_PROVIDER.items():
        if profile.default_model and _first_set(*profile.key_variables):
            return f"{provider}:{profile.default_model}"
    return EMBEDDED


def announcement(models: Sequence[str]) -> str:
    """What a command says of the models that it is about to use."""
    said = f"Model: {', '.join(models) or 'the default of the server'}"
    return f"{said}\n{_STRONGER}" if EMBEDDED in models else said


def split_spec(spec: str) -> tuple[str, str]:
    provider, _, name = spec.partition(":")
    if not provider or not name:
        raise BdogError(
            f"'{spec}' is not a model. Write PROVIDER:NAME, such as openai:NAME, "
            "google_genai:NAME or local:HUB_ID_OR_FOLDER."
        )
    return provider, name


def anchored(spec: str) -> str:
    """A spec that means the same from any working folder."""
    provider, name = split_spec(spec)
    folder = Path(os.path.expanduser(name))
    is_folder = profile_of_spec(spec).runs_here and folder.is_dir()
    return f"{provider}:{folder.resolve()}" if is_folder else spec


def endpoint_of(provider: str) -> Endpoint | None:
    if provider == "openai":
        url = _first_set("OPENAI_BASE_URL", "OPENAI_API_BASE")
        return Endpoint(url, _first_set("OPENAI_API_KEY"), "OPENAI_API_KEY")
    prefix = f"BDOG_ENDPOINT_{provider.upper()}"
    url = _first_set(f"{prefix}_URL")
    return Endpoint(url, _first_set(f"{prefix}_KEY"), f"{prefix}_KEY") if url else None


def key_variable(spec: str) -> str:
    if endpoint := endpoint_of(split_spec(spec)[0]):
        return endpoint.key_variable
    return next(iter(profile_of_spec(spec).key_variables), "its API key")


def require_usable(spec: str) -> None:
    provider, _ = split_spec(spec)
    endpoint, profile = endpoint_of(provider), profile_of_spec(spec)
    if profile.runs_here and not all(map(find_spec, ("torch", "transformers", "llguidance"))):
        error = missing_extra("local", "The embedded model")
        others = "set OPENAI_API_KEY or GOOGLE_API_KEY, or give a model such as --model ollama:NAME"
        raise BdogError(f"{error} (or {others}).", error.kind)
    if provider == OBJECT:
        seat = spec.partition("#")[2].rstrip("0123456789")
        setting = f"{seat}_models" if seat.endswith("ponent") else f"{seat}_model".lstrip("_")
        advice = f"Resume it from Python, with {setting}=."
        raise BdogError(f"This debate began with a chat model object. {advice}", "setup")
    if endpoint and endpoint.url:
        if not endpoint.url.startswith(("http://", "https://")):
            raise BdogError(f"The address for {provider}: must start with http:// or https://.")
    elif profile.dialect == "gemini" and _uses_vertex():
        return  # which goes by the machine's own credentials
    elif profile.key_variables and not _first_set(*profile.key_variables):
        raise BdogError(f"{spec} needs a key. Set {key_variable(spec)}.", "setup")


def _uses_vertex() -> bool:
    return os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", "").lower() in ("true", "1", "yes")


def _first_set(*names: str) -> str | None:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)


def build_chat(spec: str) -> BaseChatModel:
    """A chat model that makes one attempt a call. Slow: it imports, or loads weights."""
    from bdog_graph.models.own_servers import is_ollama, root_of, served_at

    require_usable(spec)
    provider, name = split_spec(spec)
    endpoint, dialect = endpoint_of(provider), profile_of_spec(spec).dialect
    url, key = (endpoint.url, endpoint.key) if endpoint else (None, None)
    if dialect == "ollama" or (url and is_ollama(url, key)):
        from langchain_ollama import ChatOllama

        headers = {"authorization": f"Bearer {key}"} if key else {}
        options = {"headers": headers}
        return adopted(ChatOllama(model=name, base_url=url and root_of(url), client_kwargs=options))
    if endpoint:
        return _openai(name, endpoint, served_at(url, key, name) if url else None)
    if dialect == "embedded":
        from bdog_graph.models.embedded.chat import EmbeddedChatModel

        return EmbeddedChatModel.loaded(name)
    if dialect == "gemini":
        from langchain_google_genai import ChatGoogleGenerativeAI

        base_url = os.environ.get("GOOGLE_GEMINI_BASE_URL") or None
        return ChatGoogleGenerativeAI(model=name, max_retries=1, base_url=base_url)
    return _other(provider, name)


def adopted(chat: Any) -> BaseChatModel:
    """A caller's chat model as it is, unless it is one that would let Ollama drop input."""
    if getattr(chat, "_llm_type", None) != OLLAMA_TYPE or hasattr(chat, "bound"):
        return cast("BaseChatModel", chat)
    from bdog_graph.models.ollama import OllamaChat

    return OllamaChat.like(chat)


def _openai(name: str, endpoint: Endpoint, served: Served | None) -> BaseChatModel:
    from langchain_openai import ChatOpenAI
    from openai import DefaultAsyncHttpxClient
    from pydantic import SecretStr

    class MendingClient(DefaultAsyncHttpxClient):
        """Mends three faults of servers that speak OpenAI's API."""

        async def send(self, request: Any, **options: Any) -> Any:
            response = await super().send(request, **options)
            if response.is_success and not options.get("stream"):
                # A body of any other shape is for OpenAI's client to complain about.
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    body = response.json()
                    if body.get("system_fingerprint") == "fp_ollama" and _may_be_cut(request):
                        body = {"error": {"message": _OLLAMA_HIDDEN, "code": 400}}
                    if status := _status_of_error(body) or (_reply_recovered(body) and 200):
                        return type(response)(status, json=body, request=request)
            return response

    return ChatOpenAI(
        model=name,
        base_url=endpoint.url,
        # Never None: the client would then send OPENAI_API_KEY to somebody else's server.
        api_key=SecretStr(endpoint.key or "none"),
        max_retries=0,
        metadata={COMPATIBLE_SERVER: bool(endpoint.url), SERVED: served},
        openai_proxy=None,  # which cannot go with a client of our own; HTTPS_PROXY can
        use_responses_api=False if endpoint.url else None,
        # The shared default client would outlive the event loop that its connections are on.
        http_async_client=MendingClient(),
    )


def _may_be_cut(request: Any) -> bool:
    """By Ollama's own count, whether a request may pass the least context that it gives a model."""
    contents = [each["content"] for each in json.loads(request.content)["messages"]]
    blocks = [b for each in contents for b in ([{"text": each}] if isinstance(each, str) else each)]
    return sum(len(each["text"]) // 3 if "text" in each else 768 for each in blocks) > 4096


def _status_of_error(body: dict[str, Any]) -> int | None:
    """A proxy that has begun its response can report a failure only in the body."""
    error = body.get("error") or (body["choices"][0].get("error") if body.get("choices") else None)
    if not error:
        return None
    body["error"] = error
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if code.isdecimal() and 400 <= int(code) < 600 else _BAD_GATEWAY


def _reply_recovered(body: dict[str, Any]) -> bool:
    """A server that expects thinking first can take a model's whole reply for thinking.

    Only a bare JSON object is taken for the reply. Anything else may be a draft.
    """
    message = body["choices"][0]["message"]
    thinking = message.get("reasoning_content") or message.get("reasoning")
    if (message.get("content") or "").strip() or not isinstance(thinking, str):
        return False
    message["content"] = thinking if is_json_object(thinking) else f"<think>{thinking}"
    return True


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
