"""Keeping images out of what LangSmith is sent about the graph. Model calls see to their own."""

from __future__ import annotations

import re
from typing import Any

import langsmith
from langchain_core.runnables import ensure_config
from pydantic import BaseModel

_SHORTEST = 200  # characters
_ENCODED = re.compile(rf"(data:[\w/+.-]*;base64,)?[A-Za-z0-9+/=_-]{{{_SHORTEST}}}")
_LEFT_OUT = "[image left out]"


def scrubbed(value: Any) -> Any:
    """A copy of a state, input or message without its encoded images."""
    if isinstance(value, str):
        return _LEFT_OUT if len(value) >= _SHORTEST and _ENCODED.match(value) else value
    if isinstance(value, dict):
        return {key: scrubbed(part) if part else part for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(part) for part in value]
    return scrubbed(value.model_dump()) if isinstance(value, BaseModel) else value


def scrubbed_if_traced(value: Any) -> Any:
    """LangGraph prepares a node's trace even when nothing listens, which would cost a copy."""
    callbacks = ensure_config().get("callbacks")
    return scrubbed(value) if getattr(callbacks, "handlers", callbacks) else None


def current_trace() -> str | None:
    run = langsmith.get_current_run_tree()
    return str(run.trace_id) if run and langsmith.utils.tracing_is_enabled() else None
