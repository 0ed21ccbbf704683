"""Where a debate that stands before a node of format 1 or 2 goes on in today's graph."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langgraph.checkpoint.base import CheckpointTuple

from bdog_graph.base.migrations.answers import as_two_readings
from bdog_graph.errors import BdogError, from_checkpoint, spent_calls

# LangGraph's channels for a task that has not finished.
_ERROR = "__error__"
_UNFINISHED = (_ERROR, "__interrupt__", "__resume__", "__error_source_node__")
CANCELLED = (_ERROR, "CancelledError()")  # the write of a task that was stopped, and did not fail
# LangGraph saves an update's writes before its checkpoint. If a kill parts the two, this task id
# keeps those writes from being taken for a node's.
TASK = "00000000-0000-0000-0000-000000000003"
_DUE = "branch:to:"  # begins the name of the channel that makes a node due
_SENDS = "__pregel_tasks"
_BASELINES = (
    *("direct_answer", "cot_answer", "custom_method", "open_vote", "sample", "tally"),
    *("ddcot_questions", "ddcot_answers", "ddcot_answer"),
    *("first_attempt", "critique", "corrected_answer"),
    *("open_round", "prose_proponent", "open_rebuttal", "prose_opponent", "prose_moderator"),
)
_FIRST_LOOK = ("weigh_readings", "take_reading")
# For each node that is gone, the node of today's graph whose edges lead to its work: while that is
# still to do, and once its model calls have been made.
_TAKEN_UP_AFTER = {
    "use_tool": ("intake", "intake"),
    **dict.fromkeys((*_BASELINES, *_FIRST_LOOK), ("read", "read")),
    "merge_proponents": ("proponent", "proponent"),
    "merge_opponents": ("opponent", "opponent"),
    "zoom_on_facts": ("merge", "merge"),
    "blind_look": ("merge", "merge"),
    "settle": ("moderator", "moderator"),
    "answer_from_graph": ("await_review", "moderator"),
    "request_review": ("moderator", "moderator"),
}


class Unsaved(NamedTuple):
    """What a step's tasks left after the last checkpoint, by task id."""

    writes: dict[str, dict[str, Any]]  # of the tasks that finished
    errors: dict[str, BdogError]


def unsaved_in(saved: CheckpointTuple) -> Unsaved:
    writes: dict[str, dict[str, Any]] = {}
    errors = {}
    for task, channel, value in (each for each in saved.pending_writes or [] if each[0] != TASK):
        if channel not in _UNFINISHED:
            writes.setdefault(task, {})[channel] = value
        elif channel == _ERROR and (error := from_checkpoint(value)):
            errors[task] = error
    # LangGraph would apply them in the order of their seats, which their calls are named by.
    in_order = dict(sorted(writes.items(), key=lambda pair: _seat_order(pair[1])))
    return Unsaved(in_order, {task: e for task, e in errors.items() if task not in writes})


def _seat_order(writes: dict[str, Any]) -> list[tuple[bool, int, str]]:
    names = (call["name"] for call in (writes.get("calls") or [])[-1:])
    return [(not any(map(str.isdigit, name)), len(name), name) for name in names]


class Onward(NamedTuple):
    """Written to the thread as an update of that node, it leaves the right node due."""

    node: str
    updates: list[dict[str, Any]]


def is_older(values: Mapping[str, Any]) -> bool:
    return isinstance(header := values.get("header"), dict) and header.get("format") in (1, 2)


def onward(saved: CheckpointTuple) -> Onward | None:
    """None unless a node that is gone is due, or was about to be."""
    values, unsaved = saved.checkpoint["channel_values"], unsaved_in(saved)
    due = _due_in(values)
    if not due or ("header" in values and not is_older(values)):
        return None
    if gone := next((name for name in due if name in _TAKEN_UP_AFTER), None):
        # Work that cost no call is simply done again.
        updates = [each for each in unsaved.writes.values() if each.get("calls")]
        node = _TAKEN_UP_AFTER[gone][bool(updates)]
        verdicts = [each.get("verdict") for each in (values, *updates)]
        if gone == "request_review" and not any(verdicts):
            node = "second_reading"
        elif node == "read" and _has_ended(values, updates):
            node = "baseline"
    else:
        updates = list(unsaved.writes.values())
        next_due = {name for each in updates for name in _due_in(each)}
        if not next_due & _TAKEN_UP_AFTER.keys():
            return None
        # If only some of a side's debaters have spoken, the edges of these two lead to the rest.
        rest = "merge" if any(each.get("wanted_looks") for each in updates) else "zoom"
        node = due[0] if len(updates) >= len(due) else rest
    # The calls of a failed step were paid for, and its successor has a ledger of its own.
    wasted = [c | {"accepted": False} for e in unsaved.errors.values() for c in spent_calls(e)]
    taken = [reading for each in (values, *updates) for reading in each.get("readings") or []]
    carried = as_two_readings(values["header"], taken) if taken and gone in _FIRST_LOOK else {}
    updates = [{key: e[key] for key in e.keys() - {"readings", "candidates"}} for e in updates]
    return Onward(node, [*updates, {"calls": wasted} | carried])


def _due_in(channels: Mapping[str, Any]) -> list[str]:
    sends = channels.get(_SENDS) or []
    named = [name.removeprefix(_DUE) for name in channels if name.startswith(_DUE)]
    return [*named, *(send.node for send in (sends if isinstance(sends, list) else [sends]))]


def _has_ended(values: Mapping[str, Any], updates: list[dict[str, Any]]) -> bool:
    """Only `mad` has an answer before its end."""
    ending = "stop_reason" if values["header"]["method"] == "mad" else "verdict"
    return any(each.get(ending) for each in updates)
