"""Waiting for a person.

LangGraph runs an interrupted node again from its start. So one node writes the request, and
another holds nothing before its `interrupt()`.
"""

from __future__ import annotations

from langgraph.types import interrupt

from bdog_graph.engine.ending import result_of
from bdog_graph.engine.owners import deciding_user
from bdog_graph.engine.step import Step
from bdog_graph.engine.tracing import current_trace
from bdog_graph.errors import BdogError
from bdog_graph.review.decision import read_decision
from bdog_graph.review.effects import applied
from bdog_graph.review.feedback import send_feedback
from bdog_graph.review.request import review_request
from bdog_graph.state import Json, State, Update, required


async def request_review(step: Step) -> Update:
    # An audit waits long after the answer was given, and in a trace of its own.
    trace = step.state.trace if step.state.is_audited else current_trace()
    return _waiting(step.state, review_request(step.state)) | {"trace": trace}


async def await_review(step: Step) -> Update:
    request = required(step.state.pending_review)
    sent = interrupt(request)
    try:
        decision = read_decision(sent, request["action_requests"][0]["name"])
        reviewer = deciding_user() or decision.reviewer or "reviewer"
        update = applied(step.state, decision, reviewer, step.host.most_rounds)
    except BdogError as error:
        # Raising here would leave some servers unable to resume. The graph loops back instead.
        return _waiting(step.state, review_request(step.state, error.message))
    step.emit("review", review=update["reviews"][-1])
    await send_feedback(step.state, update["reviews"][-1])
    if not update["reviews"][-1].proposed:  # the debate goes on, and answers in a later trace
        update["trace"] = None
    return update


def _waiting(state: State, request: Json) -> Update:
    result = result_of(state, "waiting").model_copy(update={"review": request})
    return {"pending_review": request, "result": result}
