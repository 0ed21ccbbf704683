"""The confidence of `adaptive` where there are no probabilities, and only agreement to go by."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.evidence.printed_answer import check_answer
from bdog_graph.question.field_answer import IN_DOUBT, states
from bdog_graph.question.values import days_in, value_within
from bdog_graph.result import Reading, Round
from bdog_graph.roles.asking.pooling import Odds, pooled, source_of
from bdog_graph.roles.graph import is_unanimous
from bdog_graph.state import State

CLEARED = 0.75  # still below the usual `threshold`, since the readings did differ


def first_odds(state: State, readings: Sequence[Reading]) -> Odds:
    """Each answer's share, the leader first.

    A model repeats its own mistakes, so three readings of four are no three-to-one odds. Any
    dissent is doubt, and so is print that only resembles the answer.
    """
    odds = pooled(readings, state.question)
    if source_of(readings) == "probabilities":
        return odds
    seems_misread = {answer: _seems_misread(state, answer) for answer in odds}
    ranked = sorted(odds, key=seems_misread.__getitem__)
    shares = {answer: odds[answer] for answer in ranked}
    if len(shares) > 1 or seems_misread[ranked[0]]:
        shares[ranked[0]] = min(shares[ranked[0]], IN_DOUBT)
    return shares


def _seems_misread(state: State, answer: str) -> bool:
    """Any other answer that is not printed may have been counted, computed or known."""
    checked = check_answer(state, answer)
    is_missing = checked.check == "unchecked" and bool(checked.findings)
    return is_missing and bool(checked.alike or days_in(value_within(answer)))


def is_cleared(finished: Round) -> bool:
    """Whether a debate has removed the doubt: a side conceded, or a check bears the answer out."""
    return is_unanimous(finished) or is_borne_out(finished.answer or "", finished.grounds)


def is_borne_out(answer: str, grounds: Sequence[Ground]) -> bool:
    return any(each.check == "confirmed" and states(each, answer) for each in grounds)
