"""The node that waits for a person.

LangGraph runs an interrupted node again from its start. So on one visit it only writes the request,
and on the next it does nothing before its `interrupt()`.
"""

from __future__ import annotations

import asyncio

from langgraph.types import interrupt
from pydantic import ValidationError

from bdog_graph.engine.ending import result_of
from bdog_graph.engine.owners import current_user, deciding_user
from bdog_graph.engine.step import Step
from bdog_graph.engine.tracing import this_trace
from bdog_graph.errors import BdogError
from bdog_graph.review.decided import doubtful
from bdog_graph.review.decision import read_decision
from bdog_graph.review.effects import applied
from bdog_graph.review.feedback import send_feedback
from bdog_graph.review.rechecking import Recheck, as_seen, is_a_recheck, rechecked
from bdog_graph.review.request import point_due, review_request
from bdog_graph.review.staleness import require_no_other_decider
from bdog_graph.state import State, Update, as_stored, changes


async def await_review(step: Step) -> Update:
    state, request = step.state, step.state.pending_review
    if state.recheck:
        return await _after_a_recheck(step, state.recheck)
    if request is None:
        return _waiting(state) | this_trace() if point_due(state) else changes()
    sent = interrupt(request)
    if is_a_recheck(sent):
        return await _after_a_recheck(step, sent)
    try:
        decision = read_decision(sent, request["action_requests"][0]["name"])
        reviewer = deciding_user() or decision.reviewer or "reviewer"
        if isinstance(sent, list) and not decision.request:
            require_no_other_decider(state, deciding_user())
        update = applied(state, decision, reviewer, step.host.most_rounds)
    except BdogError as error:
        # Raising here would leave some servers unable to resume. The graph loops back instead.
        return _waiting(state, error.message)
    step.emit("review", review=update["reviews"][-1])
    await send_feedback(state, update["reviews"][-1])
    if not update["reviews"][-1].proposals:  # the debate goes on, and answers in a later trace
        update |= changes(trace=None)
    # A correction may have broken a rule, which nobody has been asked about yet.
    after = _after(state, update)
    is_due_again = request["final"] and after.is_final and doubtful(after) and point_due(after)
    return update | _waiting(after) if is_due_again else update


async def _after_a_recheck(step: Step, sent: object) -> Update:
    state, update = step.state, changes(recheck=None)
    try:
        wanted = Recheck.model_validate(sent)
    except ValidationError:
        wanted = Recheck()
    if current_user() not in (None, state.owner):  # a reviewer decides only under their own name
        wanted = Recheck()
    suggestions = None if await step.host.is_on_a_screen(state) else await step.suggestions()
    update |= await asyncio.to_thread(rechecked, state, wanted, suggestions)
    after = _after(state, update)
    if not (point := point_due(after)):
        return update | changes(pending_review=None, result=None)
    request = state.pending_review
    if request and (request["point"], as_seen(state)) != (point, as_seen(after)):
        after.pending_review = None  # the request gets a new id, so that nobody approves it unseen
    return update | _waiting(after)


def _after(state: State, update: Update) -> State:
    return State({**state.values, **as_stored(update)})


def _waiting(state: State, error: str | None = None) -> Update:
    request = review_request(state, error)
    result = result_of(state, "waiting").model_copy(update={"review": request})
    return changes(pending_review=request, result=result)
