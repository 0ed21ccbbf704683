"""A person changes an answer that is final. The record keeps what it was before."""

from __future__ import annotations

from bdog_graph.engine.ending import ended, result_of
from bdog_graph.engine.verdict import Verdict
from bdog_graph.errors import BdogError
from bdog_graph.result import Review, now
from bdog_graph.review.decision import Decision
from bdog_graph.review.effects import answer_given, proposed_in
from bdog_graph.review.fields import decided_fields
from bdog_graph.review.staleness import STALE, decided_by, stage_of
from bdog_graph.state import State, Update, as_stored, required


def corrected(state: State, decision: Decision, seen: str | None = None) -> Update:
    """Of the decision, a single question takes the `answer`, and a form the `fields`.

    `seen` is the debate's `stage_of` as the person saw it.
    """
    answer, fields, reviewer = decision.answer, decision.fields, decision.reviewer or "reviewer"
    if seen not in (None, stage_of(state.header.created, len(state.reviews))):
        cause = decided_by(state.reviews[-1]) if state.reviews else "The debate has changed."
        raise BdogError(cause, STALE)
    if state.pending_review:
        raise BdogError("This debate waits for review, so give its answer as a decision.")
    if not (state.result and state.result.status == "done"):
        raise BdogError("This debate has not ended, so it has no answer to correct.")
    question, verdict = state.question, required(state.verdict)
    if question.form and (answer is not None or not fields):
        raise BdogError(f"Name the field to correct: {', '.join(question.form)}.")
    decided = decided_fields(state, fields, [], reviewer)
    review = Review(
        point="correction",
        time=now(),
        round=state.rounds_finished,
        reviewer=reviewer,
        action="answer",
        answer=None if decided else answer_given(question, answer or ""),
        before=state.blueprint,
        after=state.blueprint,
        proposed=proposed_in(state, decided, is_judged=True),
        fields=decided,
    )
    update: Update = {
        "reviews": [*state.reviews, review],
        "verdict": Verdict.of(question, review.answer, conclusion=verdict.conclusion)
        if review.answer
        else verdict.with_fields(required(verdict.fields) | decided),
    }
    return update | ended(state, result_of(State({**state.values, **as_stored(update)}), "done"))
