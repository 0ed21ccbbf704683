"""The first answer: the question is read in several ways, and stops being read when it is clear."""

from __future__ import annotations

import math

from langgraph.types import Send

from bdog_graph.debate import routing
from bdog_graph.debate.answering import answer_schema, read_verdict
from bdog_graph.debate.shortlist import Shortlist, movable
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Step, question_of, settings_of
from bdog_graph.methods.adaptive.pooling import pooled, softmax, source_of
from bdog_graph.models import specs
from bdog_graph.models.gateway import Request
from bdog_graph.question.question import Question
from bdog_graph.result import FirstAnswer, Reading

_MOST_ROTATIONS = 6
_FEWEST_VOTES = 4
_CLEAR = 0.9  # after two readings; more would not change the answer
_WORDS = -1  # in place of a reading's number


def readings_due(state: State) -> list[int]:
    """Reading N shows the options in their Nth order."""
    question, taken = question_of(state), _readings(state)
    orders = len(_orders(question))
    if not taken:
        return list(range(min(orders, 2) if question.choices else _FEWEST_VOTES))
    if source_of(taken) == "agreement":
        # Each order equally often, so that a liking for one letter cannot pass for agreement.
        return list(range(len(taken), orders * math.ceil(_FEWEST_VOTES / orders)))
    if len(taken) > min(orders, 2) or max(pooled(taken).values()) >= _CLEAR:
        return []
    scores_text = specs.split(str(settings_of(state).model))[0] == "local"
    return [*range(2, orders), *([_WORDS] if scores_text else [])]


async def take_reading(step: Step) -> Json:
    reading = await (_read_words(step) if step.seat == _WORDS else _read_letters(step))
    return {"readings": [reading.model_dump()]}


async def weigh_readings(step: Step) -> Json:
    if readings_due(step.state):
        return {}
    readings = _readings(step.state)
    odds, source = pooled(readings), source_of(readings)
    answer = next(iter(odds))
    first = FirstAnswer(
        answer=answer,
        answer_text=step.question.text_of(answer),
        confidence=odds[answer],
        confidence_source=source,
        probabilities=dict(sorted(odds.items())) if source == "probabilities" else None,
        readings=readings,
    )
    update = {"first_answer": first.model_dump()}
    step.emit("first_answer", **update)
    verdict = first.model_dump(exclude={"readings"})
    if first.confidence >= step.settings.debate_below:
        return update | {"verdict": verdict, "stop_reason": "confident"}
    if not step.settings.debate:
        return update | {"verdict": verdict}
    return update | {"candidates": list(odds)[:2]}


def after_weighing(state: State) -> routing.Next:
    if due := readings_due(state):
        return [Send("take_reading", routing.for_seat(state, number)) for number in due]
    return routing.review_or_finish(state) if state["verdict"] else "draw_blueprint"


def _readings(state: State) -> list[Reading]:
    return [Reading.model_validate(each) for each in state["readings"]]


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
    name = f"reading {step.seat + 1}"
    verdict = await step.ask(
        name,
        "answerer",
        await step.message("direct", answers=True, question=shown.question),
        answer_schema(shown.question),
        lambda reply: shown.restored(read_verdict(reply, shown.question)),
        sample=step.seat if step.seat >= len(orders) else None,
    )
    return Reading(kind="letters", order=list(shown.answers), **verdict)


async def _read_words(step: Step) -> Reading:
    """How likely each option is as the model's own reply, with no options shown."""
    question = step.question
    message = await step.message(None, answers=False, show_options=False)
    request = Request("wording", str(step.settings.model), [message], recite=question.choices)
    scores = await step.send(request, lambda reply: reply.likelihoods)
    odds = softmax(dict(zip(question.letters, scores, strict=True)))
    return Reading(kind="words", answer=max(odds, key=odds.__getitem__), probabilities=odds)
