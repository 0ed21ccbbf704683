"""Which node comes next."""

from __future__ import annotations

from typing import Literal

from langgraph.types import Send

from bdog_graph.debate.review_request import is_final, point_due
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import settings_of

Next = str | list[Send]


def in_parallel(node: str, count: int, state: State) -> Next:
    return node if count == 1 else [Send(node, for_seat(state, seat)) for seat in range(count)]


def for_seat(state: State, seat: int) -> Json:
    """What is sent is stored once for each seat, so it leaves out what no seat reads."""
    unread = ("messages", "calls", "result", "readings", "first_answer")
    return {key: value for key, value in state.items() if key not in unread} | {"seat": seat}


def after_proponent(state: State) -> Literal["opponent", "merge_proponents"]:
    return "opponent" if settings_of(state).debaters == 1 else "merge_proponents"


def to_opponents(state: State) -> Next:
    return in_parallel("opponent", settings_of(state).debaters, state)


def after_opponent(state: State) -> Literal["moderator", "merge_opponents"]:
    return "moderator" if settings_of(state).debaters == 1 else "merge_opponents"


def after_moderator(state: State) -> Next:
    return "settle" if state.get("candidates") else review_or_go_on(state)


def review_or_go_on(state: State) -> Next:
    return "request_review" if point_due(state) else _go_on(state)


def review_or_finish(state: State) -> Literal["request_review", "finish"]:
    stopped = state["stop_reason"] == "reviewer"
    return "request_review" if point_due(state) and not stopped else "finish"


def after_review(state: State) -> Next:
    return "await_review" if state["pending_review"] else _go_on(state)


def _go_on(state: State) -> Next:
    if is_final(state):
        return "finish"
    if state["stop_reason"] == "reviewer" or state["header"]["method"] == "graph-only":
        return "answer_from_graph"
    return in_parallel("proponent", settings_of(state).debaters, state)
