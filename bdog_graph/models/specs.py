"""What a model's spec means, and whether it can be used here. Imports no provider."""

from __future__ import annotations

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bdog_graph.errors import BdogError, missing_extra

EMBEDDED = "local:HuggingFaceTB/SmolVLM-500M-Instruct"
OBJECT = "object"  # the provider of a chat model that was passed in from Python
_KEYS = {"openai": ("OPENAI_API_KEY",), "google_genai": ("GOOGLE_API_KEY", "GEMINI_API_KEY")}
_DEFAULTS = {"openai": "openai:gpt-5.4-mini", "google_genai": "google_genai:gemini-3.8-flash"}


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server; OpenAI itself when `url` is None."""

    url: str | None
    key: str | None
    key_variable: str


def default_model() -> str:
    if chosen := os.environ.get("BDOG_MODEL"):
        return chosen
    return next((spec for name, spec in _DEFAULTS.items() if _first_set(*_KEYS[name])), EMBEDDED)


def split(spec: str) -> tuple[str, str]:
    provider, _, name = spec.partition(":")
    if not provider or not name:
        raise BdogError(
            f"'{spec}' is not a model. Write PROVIDER:NAME, such as openai:NAME, "
            "google_genai:NAME or local:HUB_ID_OR_FOLDER."
        )
    return provider, name


def anchored(spec: str) -> str:
    """A spec that means the same from any working folder."""
    provider, name = split(spec)
    folder = Path(os.path.expanduser(name))
    return f"local:{folder.resolve()}" if provider == "local" and folder.is_dir() else spec


def endpoint_of(provider: str) -> Endpoint | None:
    if provider == "openai":
        url = _first_set("OPENAI_BASE_URL", "OPENAI_API_BASE")
        return Endpoint(url, _first_set("OPENAI_API_KEY"), "OPENAI_API_KEY")
    prefix = f"BDOG_ENDPOINT_{provider.upper()}"
    url = _first_set(f"{prefix}_URL")
    return Endpoint(url, _first_set(f"{prefix}_KEY"), f"{prefix}_KEY") if url else None


def key_variable(provider: str) -> str:
    endpoint = endpoint_of(provider)
    return endpoint.key_variable if endpoint else _KEYS.get(provider, ("its API key",))[0]


def require_usable(spec: str) -> None:
    provider, _ = split(spec)
    endpoint = endpoint_of(provider)
    if provider == "local" and not all(map(find_spec, ("torch", "transformers", "llguidance"))):
        error = missing_extra("local", "The embedded model")
        others = "set OPENAI_API_KEY or GOOGLE_API_KEY, or name your server's model in BDOG_MODEL"
        raise BdogError(f"{error} (or {others}).", error.kind)
    if provider == OBJECT:
        raise BdogError(
            "This debate began with a chat model object. Resume it from Python, with model=.",
            "setup",
        )
    if endpoint and endpoint.url:
        if not endpoint.url.startswith(("http://", "https://")):
            raise BdogError(f"The address for {provider}: must start with http:// or https://.")
    elif provider in _KEYS and not _first_set(*_KEYS[provider]):
        raise BdogError(f"{spec} needs a key. Set {key_variable(provider)}.", "setup")


def _first_set(*names: str) -> str | None:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)
