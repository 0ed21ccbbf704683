"""The confidence of `adaptive` where there are no probabilities, and only agreement to go by."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.asking.pooling import Odds, pooled, source_of
from bdog_graph.debate.graph import is_unanimous
from bdog_graph.engine.state import State
from bdog_graph.evidence.printed_answer import check_answer
from bdog_graph.question.field_answer import IN_DOUBT
from bdog_graph.question.values import meaning_of
from bdog_graph.result import Reading, Round

CLEARED = 0.75  # still below the usual `threshold`, since the readings did differ


def first_odds(state: State, readings: Sequence[Reading]) -> Odds:
    """Each answer's share, the leader first.

    A model repeats its own mistakes, so three readings of four are no three-to-one odds. Any
    dissent is doubt, and so is print that contradicts the answer.
    """
    odds = pooled(readings, state.question)
    if source_of(readings) == "probabilities":
        return odds
    checks = {answer: check_answer(state, answer) for answer in odds}
    ranked = sorted(odds, key=lambda answer: checks[answer].check == "contradicted")
    shares, leader = {answer: odds[answer] for answer in ranked}, checks[ranked[0]]
    if leader.instead and meaning_of(leader.instead) not in map(meaning_of, odds):
        shares = {ranked[0]: shares[ranked[0]], leader.instead: 0.0} | shares  # as its challenger
    if len(shares) > 1 or leader.check == "contradicted":
        shares[ranked[0]] = min(shares[ranked[0]], IN_DOUBT)
    return shares


def is_cleared(finished: Round) -> bool:
    """Whether a debate has removed the doubt: a side conceded, or a check bears the answer out."""
    answer = meaning_of(finished.answer or "")
    return is_unanimous(finished) or any(
        ground.check == "confirmed" and meaning_of(ground.fact.rpartition(" = ")[2]) == answer
        for ground in finished.grounds
    )
