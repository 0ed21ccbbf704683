"""The one place where an answer gets its confidence. Methods and checks only give it signals.

The levels rank answers, and are not probabilities. `bdog audit` measures what they are worth.
"""

from __future__ import annotations

from dataclasses import dataclass

from bdog_graph.question.field_answer import FieldAnswer

CONFIRMED = 0.95
AGREED_ABSENT = 0.9
UNCHECKED = 0.75  # below the usual `threshold`
IN_DOUBT = 0.5  # below the usual `debate_below` too


@dataclass(frozen=True)
class Signals:
    """Besides those on the answer itself: its method's `support`, its `check` and its `doubt`."""

    objection: str | None = None  # that still stands, such as a debater's other answer
    is_cleared: bool = False  # its readings differed, and a debate has settled that
    gap: str = "It has no ground on the picture."  # why no check confirms it, if none does
    has_place: bool = False
    lacks_a_needed_check: bool = False  # a model repeats its own slips, as in counting and adding
    is_absence_witnessed: bool = False


def with_confidence(answer: FieldAnswer, signals: Signals) -> FieldAnswer:
    """Its confidence is its method's support, and no more than the evidence allows."""
    support = answer.support
    share = support.share if support else 1.0
    # A very small model's liking for its own words vouches for nothing.
    is_vouched_for = support is not None and support.source != "likelihood"
    limit, doubt = 1.0, None
    if objection := answer.doubt or signals.objection:
        limit, doubt = IN_DOUBT, objection
    elif answer.text is None:
        is_agreed = is_vouched_for or signals.is_absence_witnessed
        limit, doubt = (AGREED_ABSENT, None) if is_agreed else (UNCHECKED, signals.gap)
    elif is_vouched_for:
        limit, doubt = (UNCHECKED, signals.gap) if signals.lacks_a_needed_check else (1.0, None)
    elif answer.check == "confirmed":
        limit = CONFIRMED
    else:
        limit, doubt = UNCHECKED if signals.has_place else IN_DOUBT, signals.gap
    share = max(share, UNCHECKED) if signals.is_cleared else share
    return answer.but(confidence=min(share, limit), doubt=doubt)
