"""Single readings of a question with options: in some order of the options, or by their words."""

from __future__ import annotations

from dataclasses import replace

from bdog_graph.base.question import Question
from bdog_graph.base.result import Reading
from bdog_graph.base.settings import model_for
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.models.request import Request
from bdog_graph.roles.strategies.pooling import reading_of, softmax
from bdog_graph.roles.strategies.shortlist import Shortlist, movable

_MOST_ROTATIONS = 6


def orders_of(question: Question) -> list[list[str]]:
    """Rotations of the options: as given, then turned halfway, then the others."""
    moving = movable(question)
    count = max(min(len(moving), _MOST_ROTATIONS), 1)
    orders = []
    for step in dict.fromkeys([0, count // 2, *range(count)]):
        start = step * len(moving) // count
        moved = dict(zip(moving, moving[start:] + moving[:start], strict=True))
        orders.append([moved.get(letter, letter) for letter in question.letters])
    return orders


async def read_in_order(
    step: Step, name: str, role: str, prompt: Prompt, order: list[str]
) -> Reading:
    shown, prompt = Shortlist(step.question, order), replace(prompt, show_options=True)
    verdict = await ask_for_verdict(
        step.reframed(shown.question), name, role, prompt, reasons=False
    )
    return reading_of(shown.restored(verdict), shown.answers)


async def read_by_words(step: Step, name: str, role: str, prompt: Prompt) -> Reading:
    """How likely each option is as the model's own reply, with no options shown."""
    question, spec = step.question, model_for(step.settings, role, step.seat)
    message = await step.message(replace(prompt, name=None, show_options=False), role)
    name = step.call_name(name)
    request = Request(name, spec, [message], recite=question.choices, image_edge=prompt.image_edge)
    scores = await step.send(request, lambda reply: reply.likelihoods)
    odds = softmax(dict(zip(question.letters, scores, strict=True)))
    return Reading(kind="words", answer=max(odds, key=odds.__getitem__), probabilities=odds)
