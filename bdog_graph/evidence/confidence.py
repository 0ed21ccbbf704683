"""The one place where an answer gets its confidence. Methods and checks only give it signals.

An answer is sure when its value has one meaning, no objection to it is open, and a witness agrees.
The levels rank answers, and are not probabilities. `bdog audit` measures what they are worth.
"""

from __future__ import annotations

from dataclasses import dataclass

from bdog_graph.base.answers import (
    AGREED,
    DISPUTED,
    PLAUSIBLE,
    SURE,
    UNCHECKED,
    VERIFIED,
    FieldAnswer,
)


@dataclass(frozen=True)
class Signals:
    """Besides those on the answer itself: its method's `support`, its `check` and its `doubt`."""

    objection: str | None = None  # that still stands, such as a debater's other answer
    is_witnessed: bool = False
    gap: str = "Nothing independent bears it out."  # why it has no witness, if it has none


def with_confidence(answer: FieldAnswer, signals: Signals) -> FieldAnswer:
    """The level that its evidence earns, times the share of its method's replies that favour it."""
    share = answer.support.share if answer.support else 1.0
    if objection := answer.doubt or signals.objection:
        level, doubt = DISPUTED, objection
    elif signals.is_witnessed:
        level = VERIFIED if answer.check == "confirmed" else AGREED
        doubt = f"The model's own replies favour it by only {share:.0%}."
        if answer.support and answer.support.source == "precedent":
            doubt = f"Your decisions on other files make it only {share:.0%} likely."
    else:
        is_measured = answer.support is not None and answer.support.source != "likelihood"
        level, doubt = (
            PLAUSIBLE if answer.check == "confirmed" or is_measured else UNCHECKED,
            signals.gap,
        )
    confidence = round(level * share, 6)
    return answer.but(confidence=confidence, doubt=doubt if confidence < SURE else None)


def in_doubt(answer: FieldAnswer, doubt: str) -> FieldAnswer:
    """It is left to a person again, whatever was said of it before."""
    return with_confidence(answer.but(reviewer=None, doubt=doubt), Signals())
