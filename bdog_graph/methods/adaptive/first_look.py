"""The first answer: the question is read in several ways, and stops being read when it is clear."""

from __future__ import annotations

import math

from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.state import State
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.methods.adaptive.pooling import pooled, reading_of, softmax, source_of
from bdog_graph.methods.adaptive.shortlist import Shortlist, movable
from bdog_graph.methods.adaptive.state import AdaptiveUpdate, readings_of
from bdog_graph.models.profiles import profile_of_spec
from bdog_graph.models.request import Request
from bdog_graph.question.question import Question
from bdog_graph.result import FirstAnswer, Reading

_MOST_ROTATIONS = 6
_FEWEST_VOTES = 4
_CLEAR = 0.9  # after two readings; more would not change the answer
_WORDS = -1  # in place of a reading's number


def readings_due(state: State) -> list[int]:
    """The numbers of the readings to take next. Reading N shows the options in their Nth order."""
    question, taken = state.question, readings_of(state)
    orders = len(_orders(question))
    if not taken:
        return list(range(min(orders, 2) if question.choices else _FEWEST_VOTES))
    if source_of(taken) == "agreement":
        # Each order equally often, so that a liking for one letter cannot pass for agreement.
        return list(range(len(taken), orders * math.ceil(_FEWEST_VOTES / orders)))
    if len(taken) > min(orders, 2) or max(pooled(taken).values()) >= _CLEAR:
        return []
    scores_words = profile_of_spec(str(state.settings.model)).scores_given_replies
    return [*range(2, orders), *([_WORDS] if scores_words else [])]


async def take_reading(step: Step) -> AdaptiveUpdate:
    reading = await (_read_words(step) if step.seat == _WORDS else _read_letters(step))
    return {"readings": [reading]}


async def weigh_readings(step: Step) -> AdaptiveUpdate:
    if readings_due(step.state):
        return {}
    readings = readings_of(step.state)
    odds = pooled(readings)
    verdict = Verdict.of(step.question, next(iter(odds)), shares=odds, source=source_of(readings))
    first = FirstAnswer(**dict(verdict), readings=readings)
    step.emit("first_answer", first_answer=first)
    if first.confidence >= step.settings.debate_below:
        return {"first_answer": first, "verdict": verdict, "stop_reason": "confident"}
    if not step.settings.debate:
        return {"first_answer": first, "verdict": verdict}
    return {"first_answer": first, "candidates": list(odds)[:2]}


def _orders(question: Question) -> list[list[str]]:
    """Rotations of the options: as given, then turned halfway, then the others."""
    moving = movable(question)
    count = max(min(len(moving), _MOST_ROTATIONS), 1)
    orders = []
    for step in dict.fromkeys([0, count // 2, *range(count)]):
        start = step * len(moving) // count
        moved = dict(zip(moving, moving[start:] + moving[:start], strict=True))
        orders.append([moved.get(letter, letter) for letter in question.letters])
    return orders


async def _read_letters(step: Step) -> Reading:
    orders = _orders(step.question)
    shown = Shortlist(step.question, orders[step.seat % len(orders)])
    verdict = await ask_for_verdict(
        step.reframed(shown.question),
        f"reading {step.seat + 1}",
        "answerer",
        Prompt("direct", show_options=True),
        reasons=False,
        sample=step.seat if step.seat >= len(orders) else None,
    )
    return reading_of(shown.restored(verdict), shown.answers)


async def _read_words(step: Step) -> Reading:
    """How likely each option is as the model's own reply, with no options shown."""
    question = step.question
    message = await step.message(Prompt(None, show_options=False))
    request = Request("wording", str(step.settings.model), [message], recite=question.choices)
    scores = await step.send(request, lambda reply: reply.likelihoods)
    odds = softmax(dict(zip(question.letters, scores, strict=True)))
    return Reading(kind="words", answer=max(odds, key=odds.__getitem__), probabilities=odds)
