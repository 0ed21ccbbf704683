"""The node that waits for a person.

LangGraph runs an interrupted node again from its start. So on one visit it only writes the request,
and on the next it does nothing before its `interrupt()`.
"""

import asyncio

from langgraph.types import interrupt
from pydantic import ValidationError

from bdog_graph.debate.state import Update
from bdog_graph.errors import BdogError
from bdog_graph.extraction.long_documents import suggestions_in
from bdog_graph.review.decided import compared_with_key, doubtful
from bdog_graph.review.decision import read_decision, require_no_other_decider
from bdog_graph.review.effects import applied
from bdog_graph.review.feedback import send_feedback
from bdog_graph.review.rechecking import Recheck, as_seen, is_a_recheck, rechecked
from bdog_graph.review.request import point_due, review_request
from bdog_graph.review.state import Runtime, State, changes
from bdog_graph.runtime.nodes import this_trace
from bdog_graph.runtime.state import result_of
from bdog_graph.runtime.users import current_user, deciding_user


async def await_review(state: State, runtime: Runtime) -> Update:
    request = state.pending_review
    if state.recheck:
        return await _after_a_recheck(runtime, state.recheck)
    if request is None:
        update = compared_with_key(state)
        after = state.after(update)
        return update | _waiting(after) | this_trace() if point_due(after) else update
    sent = interrupt(request)
    if is_a_recheck(sent):
        return await _after_a_recheck(runtime, sent)
    try:
        decision = read_decision(sent, request["action_requests"][0]["name"])
        reviewer = deciding_user() or decision.reviewer or "reviewer"
        if isinstance(sent, list) and not decision.request:
            require_no_other_decider(state, deciding_user())
        update = applied(state, decision, reviewer, runtime.resources.host.most_rounds)
    except BdogError as error:
        # Raising here would leave some servers unable to resume. The graph loops back instead.
        return _waiting(state, error.message)
    runtime.emit("review", review=update["reviews"][-1])
    await send_feedback(state, update["reviews"][-1])
    if not update["reviews"][-1].proposals:  # the debate goes on, and answers in a later trace
        update |= changes(trace=None)
    # A correction may have broken a rule, which nobody has been asked about yet.
    after = state.after(update)
    is_due_again = request["final"] and after.is_final and doubtful(after) and point_due(after)
    return update | _waiting(after) if is_due_again else update


async def _after_a_recheck(runtime: Runtime, sent: object) -> Update:
    state, update = runtime.state, changes(recheck=None)
    try:
        wanted = Recheck.model_validate(sent)
    except ValidationError:
        wanted = Recheck()
    if current_user() not in (None, state.owner):  # a reviewer decides only under their own name
        wanted = Recheck()
    is_being_reviewed = await runtime.resources.host.is_on_a_screen(state)
    suggestions = None if is_being_reviewed else await suggestions_in(state, runtime)
    update |= await asyncio.to_thread(rechecked, runtime.seams, state, wanted, suggestions)
    after = state.after(update)
    if not (point := point_due(after)):
        return update | changes(pending_review=None, result=None)
    request = state.pending_review
    if request and (request["point"], as_seen(state)) != (point, as_seen(after)):
        after.pending_review = None  # the request gets a new id, so that nobody approves it unseen
    return update | _waiting(after)


def _waiting(state: State, error: str | None = None) -> Update:
    request = review_request(state, error)
    result = result_of(state, "waiting").model_copy(update={"review": request})
    return changes(pending_review=request, result=result)
