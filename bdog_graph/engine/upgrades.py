"""The one place where state that an older version stored is brought up to date.

Checkpoints are never rewritten. A state is upgraded whenever it is read, and its header goes on
naming the format that the debate began in. So an upgrade must leave newer values alone.
"""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from bdog_graph.errors import BdogError
from bdog_graph.result import FORMAT

Values = Mapping[str, Any]


def upgraded(values: Values) -> Values:
    header = values.get("header")
    if not header:
        raise BdogError("No debate was ever started on this thread.")
    if header["format"] > FORMAT:
        raise BdogError(
            f"Debate {header['id']} is in format {header['format']}, from bdog-graph "
            f"{header['version']}. This version reads up to format {FORMAT}: upgrade it."
        )
    # Format 3 only adds keys, and each has a default.
    return _from_1(values) if header["format"] == 1 else values


def _from_1(values: Values) -> Values:
    changes: dict[str, Any] = {"origin": values.get("origin") or {}}
    # It had no tools, and a debate keeps the settings that it began with.
    header = values["header"]
    changes["header"] = header | {"settings": {"tools": []} | header["settings"]}
    # Format 1 kept a ready-made graph even for a method that never reads one, and then took that
    # method for a debate with rounds still to come.
    if header["method"] not in ("bdog", "adaptive", "graph-only"):
        changes["blueprint"] = None
    if (request := values.get("pending_review")) and "id" not in request:
        asked = f"{header['id']} {header['created']} {len(values['reviews'])} {request['point']}"
        changes["pending_review"] = request | {"id": sha256(asked.encode()).hexdigest()[:12]}
    return {**values, **changes}
