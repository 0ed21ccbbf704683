"""Reading a stored thread as a debate."""

from __future__ import annotations

from typing import Any, cast

from langgraph.types import StateSnapshot

from bdog_graph.debate.outcome import result_of
from bdog_graph.debate.state import State
from bdog_graph.errors import BdogError, from_checkpoint
from bdog_graph.result import FORMAT, Result


def state_in(snapshot: StateSnapshot) -> State:
    header: dict[str, Any] = snapshot.values.get("header") or {}
    if not header:
        raise BdogError("No debate was ever started on this thread.")
    if header["format"] > FORMAT:
        raise BdogError(
            f"Debate {header['id']} is in format {header['format']}, from bdog-graph "
            f"{header['version']}. This version reads up to format {FORMAT}: upgrade it."
        )
    return cast("State", snapshot.values)


def result_in(snapshot: StateSnapshot) -> Result:
    try:
        return _read_result(snapshot)
    except BdogError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        thread = snapshot.config["configurable"]["thread_id"]
        raise BdogError(f"The state of debate {thread} is not valid.", "storage") from None


def _read_result(snapshot: StateSnapshot) -> Result:
    state = state_in(snapshot)
    if state["result"] and state["result"]["status"] == "done":
        return Result.model_validate(state["result"])
    if state["pending_review"] and snapshot.interrupts:  # a kill can fall between the two
        return result_of(state, "waiting")
    errors = (from_checkpoint(task.error) for task in snapshot.tasks if task.error)
    error = next(filter(None, errors), None)
    return result_of(state, "failed" if error else "unfinished", error)
