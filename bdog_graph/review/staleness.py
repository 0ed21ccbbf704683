"""A decision applies only to the request that its sender saw."""

from __future__ import annotations

from bdog_graph.base.result import Review
from bdog_graph.errors import BdogError
from bdog_graph.state import State

STALE = "stale"


def require_current(state: State, request: str | None) -> None:
    """`request` is the id that a decision names. One that names none is never stale."""
    if request is None or (state.pending_review and request == state.pending_review["id"]):
        return
    review = review_of(state, request)
    cause = decided_by(review) if review else "The request that you answered no longer stands."
    raise BdogError(cause, STALE)


def require_no_other_decider(state: State, sender: str | None) -> None:
    """For Agent Inbox's responses, which name no request and may come from a page long open."""
    if state.reviews and state.reviews[-1].reviewer != sender:
        raise BdogError(
            f"{state.reviews[-1].reviewer} has decided on this debate before, and a response does "
            "not say which request it answers. Give the answer with Edit.",
            STALE,
        )


def review_of(state: State, request: str) -> Review | None:
    return next((each for each in state.reviews if each.request == request), None)


def decided_by(review: Review) -> str:
    when = f" at {review.time[:19].replace('T', ' ')} UTC" if review.time else ""
    return f"This was already decided by {review.reviewer}{when}."


def stage_of(created: str, decisions: int) -> str:
    """Changes when a debate is decided or corrected, and when its thread gets a new question."""
    return f"{created} {decisions}"
