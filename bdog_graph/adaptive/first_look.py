"""The first answer: the question is read in several ways, and stops being read when it is clear."""

from __future__ import annotations

import math

from bdog_graph.adaptive.doubt import first_odds
from bdog_graph.adaptive.state import AdaptiveUpdate, readings_of
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.evidence.printed_answer import with_printed_grounds
from bdog_graph.models.profiles import profile_of_spec
from bdog_graph.result import FirstAnswer
from bdog_graph.roles.asking.pooling import pooled, source_of
from bdog_graph.roles.asking.readings import orders_of, read_by_words, read_in_order
from bdog_graph.state import State

_FEWEST_VOTES = 4
_CLEAR = 0.9  # after two readings; more would not change the answer
_WORDS = -1  # in place of a reading's number


def readings_due(state: State) -> list[int]:
    """The numbers of the readings to take next. Reading N shows the options in their Nth order."""
    question, taken = state.question, readings_of(state)
    orders = len(orders_of(question))
    if question.form:  # readings would cost as much as the one round that settles most fields
        return []
    if not taken:
        return list(range(min(orders, 2) if question.choices else _FEWEST_VOTES))
    if not question.choices and len(taken) == _FEWEST_VOTES:
        return [len(taken)] if list(pooled(taken, question).values()) == [0.5, 0.5] else []
    if source_of(taken) == "agreement":
        # Each order equally often, so that a liking for one letter cannot pass for agreement.
        return list(range(len(taken), orders * math.ceil(_FEWEST_VOTES / orders)))
    if len(taken) > min(orders, 2) or max(pooled(taken, question).values()) >= _CLEAR:
        return []
    scores_words = profile_of_spec(str(state.settings.model)).scores_given_replies
    return [*range(2, orders), *([_WORDS] if scores_words else [])]


async def take_reading(step: Step) -> AdaptiveUpdate:
    prompt, seat, orders = Prompt("direct"), step.seat, orders_of(step.question)
    if seat == _WORDS:
        return {"readings": [await read_by_words(step, "wording", "answerer", prompt)]}
    order, sample = orders[seat % len(orders)], seat if seat >= len(orders) else None
    name = f"reading {seat + 1}"
    return {"readings": [await read_in_order(step, name, "answerer", prompt, order, sample)]}


async def weigh_readings(step: Step) -> AdaptiveUpdate:
    if readings_due(step.state) or step.question.form:
        return {}
    readings = readings_of(step.state)
    odds = first_odds(step.state, readings)
    verdict = Verdict.of(step.question, next(iter(odds)), shares=odds, source=source_of(readings))
    first = FirstAnswer(**dict(verdict), readings=readings)
    verdict = with_printed_grounds(step.state, verdict)
    step.emit("first_answer", first_answer=first)
    if first.confidence >= step.settings.debate_below:
        return {"first_answer": first, "verdict": verdict, "stop_reason": "confident"}
    is_alone = len(odds) < 2
    seems_misread = is_alone and first.confidence_source == "agreement" and first.confidence < 1
    if step.settings.debate and seems_misread:
        return {"first_answer": first}  # with no challenger, the sides may argue for any answer
    if not step.settings.debate or is_alone:
        return {"first_answer": first, "verdict": verdict}
    return {"first_answer": first, "candidates": list(odds)[:2]}
