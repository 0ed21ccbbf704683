"""The first answer of `adaptive`: the question is read in several ways, until it is clear."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cache
from typing import Any

from langgraph.graph import END, START
from langgraph.types import Send

from bdog_graph.engine.answering import support_for
from bdog_graph.engine.nodes import Router, in_parallel, small_graph
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.evidence.confidence import Signals
from bdog_graph.evidence.printed_answer import seems_misread
from bdog_graph.evidence.rating import rated
from bdog_graph.models.profiles import profile_of_spec
from bdog_graph.question.answered import ROOT
from bdog_graph.result import FirstAnswer
from bdog_graph.roles.asking.pooling import pooled, source_of
from bdog_graph.roles.asking.readings import orders_of, read_by_words, read_in_order
from bdog_graph.settings import SEATS
from bdog_graph.state import State, Update, Verdict, changes

_FEWEST_VOTES = 4
_CLEAR = 0.9  # after two readings; more would not change the answer
_WORDS = -1  # in place of a reading's number


@cache
def first_look() -> Any:
    graph = small_graph(take_reading=take_reading, weigh_readings=weigh_readings)
    graph.add_edge(START, "weigh_readings")
    graph.add_conditional_edges("weigh_readings", Router(read_on), ["take_reading", END])
    graph.add_edge("take_reading", "weigh_readings")
    return graph.compile(name="first_look")


def read_on(state: State) -> str | list[Send]:
    due = _readings_due(state)
    return in_parallel("take_reading", state, due) if due else END


async def take_reading(step: Step) -> Update:
    prompt, seat, orders = Prompt("direct"), step.seat, orders_of(step.question)
    if seat == _WORDS:
        return changes(readings=[await read_by_words(step, _name(seat), "answerer", prompt)])
    order, sample = orders[seat % len(orders)], seat if seat >= len(orders) else None
    return changes(
        readings=[await read_in_order(step, _name(seat), "answerer", prompt, order, sample)]
    )


async def weigh_readings(step: Step) -> Update:
    """It gives a verdict, unless the answer is to be debated."""
    state, settings = step.state, step.settings
    if _readings_due(state) or not state.readings:
        return changes()
    odds, source = pooled(state.readings, step.question), source_of(state.readings)
    ranked, objection = list(odds), None
    if source == "agreement":
        ranked.sort(key=lambda answer: seems_misread(state, answer))
        # A model repeats its own mistakes, so three readings of four are no three-to-one odds.
        objection = next(
            (f"A reading gave '{step.question.text_of(e)}'." for e in ranked[1:]), None
        )
    answer = step.question.answer_of(ranked[0], support_for(ranked[0], odds, source))
    verdict = Verdict(answers={ROOT: rated(state, ROOT, answer, Signals(objection))})
    first = FirstAnswer.of(verdict.answers[ROOT], state.readings)
    step.emit("first_answer", first_answer=first)
    if settings.debate and any(getattr(settings, seat) for seat in SEATS):
        # A user's function may know what no reading does, so it always has its turn.
        return changes(first_answer=first, candidates=ranked[:2] if ranked[1:] else [])
    if first.confidence >= settings.debate_below:
        return changes(first_answer=first, verdict=verdict, stop_reason="confident")
    if settings.debate and len(ranked) > 1:
        return changes(first_answer=first, candidates=ranked[:2])
    # With no challenger, the sides may argue for any answer.
    is_debated = settings.debate and verdict.answers[ROOT].doubt
    return changes(first_answer=first, verdict=None if is_debated else verdict)


def _readings_due(state: State) -> list[int]:
    """The numbers of the readings to take next. Reading N shows the options in their Nth order."""
    question, taken, orders = state.question, state.readings, len(orders_of(state.question))
    if question.form:  # readings would cost as much as the one round that settles most fields
        return []
    made = {call.name for call in state.calls if call.accepted}

    def left_of(numbers: Iterable[int]) -> list[int]:
        return [number for number in numbers if _name(number) not in made]

    if due := left_of(range(min(orders, 2) if question.choices else _FEWEST_VOTES)):
        return due
    if not question.choices:
        is_tied = list(pooled(taken, question).values()) == [0.5, 0.5]
        return left_of([_FEWEST_VOTES] if is_tied else [])
    if source_of(taken) == "agreement":
        # Each order equally often, so that a liking for one letter cannot pass for agreement.
        return left_of(range(orders * math.ceil(_FEWEST_VOTES / orders)))
    if len(taken) <= min(orders, 2) and max(pooled(taken, question).values()) >= _CLEAR:
        return []
    scores_words = profile_of_spec(str(state.settings.model)).scores_given_replies
    return left_of([*range(orders), *([_WORDS] if scores_words else [])])


def _name(number: int) -> str:
    return "wording" if number == _WORDS else f"reading {number + 1}"
