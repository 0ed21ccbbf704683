"""Keeping images out of what LangSmith is sent about the graph. Model calls see to their own."""

from __future__ import annotations

import re
from typing import Any

import langsmith
from langchain_core.runnables import ensure_config
from pydantic import BaseModel

from bdog_graph.state import Update, changes

_SHORTEST = 200  # characters
_ENCODED = re.compile(rf"data:[^,]*;base64,|[A-Za-z0-9+/=_\r\n-]{{{_SHORTEST}}}")
_LEFT_OUT = "[image left out]"


def scrubbed(value: Any) -> Any:
    """A copy of a state, input or message without its encoded images."""
    if isinstance(value, str):
        return _LEFT_OUT if len(value) >= _SHORTEST and _ENCODED.match(value) else value
    if isinstance(value, bytes):
        return _LEFT_OUT
    if isinstance(value, dict):
        return {key: scrubbed(part) if part else part for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(part) for part in value]
    return scrubbed(value.model_dump()) if isinstance(value, BaseModel) else value


def scrubbed_if_traced(value: Any) -> Any:
    """LangGraph prepares a node's trace even when nothing listens, which would cost a copy."""
    callbacks = ensure_config().get("callbacks")
    return scrubbed(value) if getattr(callbacks, "handlers", callbacks) else None


def this_trace() -> Update:
    """The changes that name the trace of the run in progress, if it has one."""
    run = langsmith.get_current_run_tree() if langsmith.utils.tracing_is_enabled() else None
    return changes(
        trace=str(run.trace_id) if run else None, trace_project=run.session_name if run else None
    )
