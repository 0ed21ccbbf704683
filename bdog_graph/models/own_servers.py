"""Asking a server at a user's address what it is, and what it knows of its model."""

from typing import Any

import httpx

from bdog_graph.models.profiles import Served

_PATIENCE = 5  # seconds
_WITH_GRAMMARS = ("llamacpp", "vllm", "sglang")  # as each names itself in its list of models


def root_of(url: str) -> str:
    """Ollama's own API is beside its OpenAI-style one."""
    return url.rstrip("/").removesuffix("/v1")


def is_ollama(url: str, key: str | None) -> bool:
    return "version" in _get(f"{root_of(url)}/api/version", key)


def served_at(url: str, key: str | None, name: str) -> Served | None:
    """None for any server but those that people run themselves. A provider's list is long, and
    tells nothing of use, so an https address is not asked for it."""
    listed = _get(f"{url.rstrip('/')}/models", key).get("data") if url.startswith("http:") else None
    match listed:
        case [{"owned_by": str(owner)}, *others] if owner in _WITH_GRAMMARS:
            # llama.cpp serves its only model under any name.
            own = [each.get("meta") or {} for each in listed if each["id"] == name or not others]
            return Served(url, parameters=own[0].get("n_params") if own else None)
    return None


def _get(url: str, key: str | None) -> dict[str, Any]:
    """Empty on any failure. If the server is down, the first real call says so."""
    headers = {"authorization": f"Bearer {key}"} if key else {}
    try:
        # Loading the certificates takes longer than a request to this machine.
        response = httpx.get(url, headers=headers, timeout=_PATIENCE, verify=url[:5] != "http:")
        body = response.raise_for_status().json()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        return {}
    return body if isinstance(body, dict) else {}
