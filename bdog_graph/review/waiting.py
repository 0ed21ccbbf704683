"""The node that waits for a person.

LangGraph runs an interrupted node again from its start. So on one visit it only writes the request,
and on the next it does nothing before its `interrupt()`.
"""

from __future__ import annotations

import asyncio
from itertools import groupby

from langgraph.types import interrupt

from bdog_graph.engine.ending import result_of
from bdog_graph.engine.owners import deciding_user
from bdog_graph.engine.step import Step
from bdog_graph.engine.tracing import this_trace
from bdog_graph.errors import BdogError
from bdog_graph.question.answered import Answers
from bdog_graph.result import Review
from bdog_graph.review.decided import correction_by, of_several_documents, verdict_with
from bdog_graph.review.decision import read_decision
from bdog_graph.review.effects import applied
from bdog_graph.review.feedback import send_feedback
from bdog_graph.review.rechecking import is_a_recheck, rechecked
from bdog_graph.review.request import point_due, review_request
from bdog_graph.review.staleness import require_no_other_decider
from bdog_graph.settings import WHEN_TO_REVIEW, Settings
from bdog_graph.state import State, Update, as_stored, changes


async def await_review(step: Step) -> Update:
    state, request = step.state, step.state.pending_review
    if request is None and point_due(state) is None:
        return changes()
    if request is None:
        # An audit waits long after the answer was given, and in a trace of its own.
        return _waiting(state) | ({} if state.is_audited else this_trace())
    sent = interrupt(request)
    if is_a_recheck(sent):
        return await _after_a_recheck(step)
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
    return update


async def _after_a_recheck(step: Step) -> Update:
    """A request whose answers have changed gets a new id, so that nobody approves them unseen."""
    state = step.state
    suggestions = (await step.with_suggestions()).get("suggestions", {})
    if not (update := await asyncio.to_thread(rechecked, state, suggestions)):
        return _waiting(state)
    update |= changes(pending_review=None, result=None)
    after = State({**state.values, **as_stored(update)})
    return update | _waiting(after) if point_due(after) else update


def _waiting(state: State, error: str | None = None) -> Update:
    request = review_request(state, error)
    result = result_of(state, "waiting").model_copy(update={"review": request})
    return changes(pending_review=request, result=result)


def withdrawal(update: Update) -> tuple[Update, str]:
    """An update, and the node to write it as, after which a run decides afresh whether to wait."""
    return update | changes(pending_review=None, result=None), "moderator"


def reviewed_as(state: State, settings: Settings | None, inherited: Answers) -> Update:
    """What makes a final answer wait as these settings say, unless it has been reviewed.

    `inherited` were decided elsewhere. One with no reviewer is disputed, and waits in any case.
    """
    if not state.is_final:
        return changes()
    update = changes()
    if settings and all(each.point == "correction" for each in state.reviews):
        chosen = state.settings.model_copy(update=settings.model_dump(include=WHEN_TO_REVIEW))
        update = changes(header=state.header.model_copy(update={"settings": chosen}))
        if not settings.review and of_several_documents(state):  # no sheet shows it any more
            update |= changes(origin=state.origin.model_copy(update={"batch": None}))
    if inherited:
        asked = state.question  # a single question's option goes by its letter here
        inherited = {
            p: e.but(letter=None if p or not asked.choices else asked.said_for(e.text or ""))
            for p, e in inherited.items()
        }
        by_reviewer = groupby(inherited.items(), lambda pair: pair[1].reviewer)
        reviews = [_inherited(state, name, dict(pairs)) for name, pairs in by_reviewer if name]
        update |= changes(
            verdict=verdict_with(state, inherited),
            reviews=[*state.reviews, *reviews],
            disputed=[path for path, each in inherited.items() if not each.reviewer],
        )
    return update


def _inherited(state: State, reviewer: str, answers: Answers) -> Review:
    marks = {"is_inherited": True, "is_sampled": state.is_audited}
    return correction_by(state, reviewer, answers).model_copy(update=marks)
