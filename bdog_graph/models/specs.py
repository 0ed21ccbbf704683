"""What a model's spec means, and whether it can be used here. Imports no provider."""

from __future__ import annotations

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.models.profiles import BY_PROVIDER, profile_of_spec

EMBEDDED = "local:HuggingFaceTB/SmolVLM-500M-Instruct"
OBJECT = "object"  # the provider of a chat model that was passed in from Python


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
    if endpoint := endpoint_of(split(spec)[0]):
        return endpoint.key_variable
    return next(iter(profile_of_spec(spec).key_variables), "its API key")


def require_usable(spec: str) -> None:
    provider, _ = split(spec)
    endpoint, profile = endpoint_of(provider), profile_of_spec(spec)
    if profile.runs_here and not all(map(find_spec, ("torch", "transformers", "llguidance"))):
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
    elif profile.dialect == "gemini" and _uses_vertex():
        return  # which goes by the machine's own credentials
    elif profile.key_variables and not _first_set(*profile.key_variables):
        raise BdogError(f"{spec} needs a key. Set {key_variable(spec)}.", "setup")


def _uses_vertex() -> bool:
    return os.environ.get("GOOGLE_GENAI_USE_VERTEXAI", "").lower() in ("true", "1", "yes")


def _first_set(*names: str) -> str | None:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)
