"""Adding the places where a person may step in to a method's flow."""

from __future__ import annotations

from typing import Literal

from bdog_graph.engine.flow import FINISH, Flow, Route
from bdog_graph.review.nodes import await_review, request_review
from bdog_graph.review.request import is_final, point_due
from bdog_graph.settings import WHEN_TO_REVIEW, Settings
from bdog_graph.state import State, Update, required


def add_review(flow: Flow, *, before: str | None = None, on_stop: str | None = None) -> Flow:
    """The flow may wait on its way to the finish, and on its way to the node `before`.

    After a decision that leaves no final answer, it goes on at `before`. If the reviewer stopped
    it without an answer, the node `on_stop` gives one.
    """
    pauses_before = {FINISH, before}

    def reviewed(route: Route) -> Route:
        def choose(state: State) -> str:
            target = route.choose(state)
            return "request_review" if target in pauses_before and point_due(state) else target

        return Route(choose, (*route.targets, "request_review"))

    def after_request(state: State) -> Literal["await_review", "request_review", "finish"]:
        if state.pending_review:
            return "await_review"
        # A batch that is run with another threshold withdraws its requests, to be decided afresh.
        return "request_review" if point_due(state) else "finish"

    def after_decision(state: State) -> str:
        if state.pending_review:  # the decision was not valid
            return "await_review"
        if is_final(state):
            return FINISH
        return required(on_stop if state.stop_reason == "reviewer" else before)

    for source, route in list(flow.routes.items()):
        if pauses_before.intersection(route.targets):
            flow.routes[source] = reviewed(route)
    flow.add_node("request_review", request_review)
    flow.add_node("await_review", await_review)
    flow.add_conditional_edges("request_review", after_request)
    onward = dict.fromkeys(filter(None, ("await_review", FINISH, before, on_stop)))
    flow.routes["await_review"] = Route(after_decision, tuple(onward))
    return flow


def withdrawal(changes: Update) -> tuple[Update, str]:
    """An update, and the node to write it as, after which a run decides afresh whether to wait."""
    return changes | {"pending_review": None, "result": None}, "request_review"


def reviewed_as(state: State, settings: Settings) -> Update:
    """What makes a final answer wait as these settings say. Nothing, once it is reviewed."""
    if not is_final(state) or state.reviews:
        return {}
    chosen = state.settings.model_copy(update=settings.model_dump(include=WHEN_TO_REVIEW))
    return {"header": state.header.model_copy(update={"settings": chosen})}
