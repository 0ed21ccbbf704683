"""A person changes an answer that is final. The record keeps what it was before."""

from __future__ import annotations

from bdog_graph.base.result import Review, now
from bdog_graph.engine.ending import ended, result_of
from bdog_graph.errors import BdogError
from bdog_graph.review.decided import decided, proposals_for, with_review
from bdog_graph.review.decision import Decision
from bdog_graph.review.staleness import STALE, decided_by, stage_of
from bdog_graph.state import State, Update, as_stored


def corrected(state: State, decision: Decision, seen: str | None = None) -> Update:
    """Of the decision, a single question takes the `answer`, and a form the `fields`.

    `seen` is the debate's `stage_of` as the person saw it.
    """
    reviewer = decision.reviewer or "reviewer"
    if seen not in (None, stage_of(state.header.created, len(state.reviews))):
        cause = decided_by(state.reviews[-1]) if state.reviews else "The debate has changed."
        raise BdogError(cause, STALE)
    if state.pending_review:
        raise BdogError("This debate waits for review, so give its answer as a decision.")
    if not (state.result and state.result.status == "done"):
        raise BdogError("This debate has not ended, so it has no answer to correct.")
    if not (answers := decided(state, decision, [], reviewer)):
        raise BdogError("Give the right answer or, for a form, the field to correct.")
    review = Review(
        point="correction",
        time=now(),
        round=state.rounds_finished,
        reviewer=reviewer,
        action="answer",
        before=state.blueprint,
        after=state.blueprint,
        answers=answers,
        proposals=proposals_for(state, answers),
    )
    update = with_review(state, review)
    return update | ended(state, result_of(State({**state.values, **as_stored(update)}), "done"))
