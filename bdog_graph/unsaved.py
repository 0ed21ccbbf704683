"""What a step's nodes have left behind, if the checkpoint after that step was never written."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from bdog_graph.errors import BdogError, from_checkpoint

# LangGraph's channels for a task that has not finished.
_ERROR = "__error__"
_UNFINISHED = (_ERROR, "__interrupt__", "__resume__", "__error_source_node__")
CANCELLED = (_ERROR, "CancelledError()")  # the write of a task that was stopped, and did not fail


@dataclass
class Unsaved:
    """Both go by task id."""

    writes: dict[str, dict[str, Any]] = field(default_factory=dict)  # of the tasks that finished
    errors: dict[str, BdogError] = field(default_factory=dict)

    @classmethod
    def of(cls, pending_writes: Iterable[tuple[str, str, Any]]) -> Self:
        unsaved, errors = cls(), {}
        for task, channel, value in pending_writes:
            if channel not in _UNFINISHED:
                unsaved.writes.setdefault(task, {})[channel] = value
            elif channel == _ERROR and (error := from_checkpoint(value)):
                errors[task] = error
        unsaved.errors = {task: e for task, e in errors.items() if task not in unsaved.writes}
        # LangGraph would apply them in the order of their seats, which their calls are named by.
        unsaved.writes = dict(sorted(unsaved.writes.items(), key=lambda pair: _seat_order(pair[1])))
        return unsaved


def _seat_order(writes: dict[str, Any]) -> list[tuple[bool, int, str]]:
    names = (call["name"] for call in (writes.get("calls") or [])[-1:])
    return [(not any(map(str.isdigit, name)), len(name), name) for name in names]
