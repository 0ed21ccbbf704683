"""Which node comes next."""

from __future__ import annotations

from typing import Literal

from langgraph.types import Send

from bdog_graph.debate.state import State
from bdog_graph.debate.step import settings_of

Next = str | list[Send]


def in_parallel(node: str, count: int, state: State) -> Next:
    if count == 1:
        return node
    # What is sent is stored once for each seat, so it leaves out what no seat reads.
    shared = {
        key: value for key, value in state.items() if key not in ("messages", "calls", "result")
    }
    return [Send(node, {**shared, "seat": seat}) for seat in range(count)]


def to_proponents(state: State) -> Next:
    return in_parallel("proponent", settings_of(state).debaters, state)


def to_opponents(state: State) -> Next:
    return in_parallel("opponent", settings_of(state).debaters, state)


def after_proponent(state: State) -> Literal["opponent", "merge_proponents"]:
    return "opponent" if settings_of(state).debaters == 1 else "merge_proponents"


def after_opponent(state: State) -> Literal["moderator", "merge_opponents"]:
    return "moderator" if settings_of(state).debaters == 1 else "merge_opponents"


def after_moderator(state: State) -> Next:
    return "finish" if state["stop_reason"] else to_proponents(state)
