"""Keeping images out of what LangSmith is sent about the graph. Model calls see to their own."""

from __future__ import annotations

import re
from typing import Any

from pydantic import BaseModel

_ENCODED = re.compile(r"(data:[\w/+.-]*;base64,)?[A-Za-z0-9+/=_-]{200}")
_LEFT_OUT = "[image left out]"


def scrubbed(value: Any) -> Any:
    """A copy of a state, input or message without its encoded images."""
    if isinstance(value, BaseModel):
        return scrubbed(value.model_dump())
    if isinstance(value, dict):
        return {key: scrubbed(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(part) for part in value]
    return _LEFT_OUT if isinstance(value, str) and _ENCODED.match(value) else value
