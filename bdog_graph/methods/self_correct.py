"""`self-correct`: answer, criticise that answer, then answer again."""

from __future__ import annotations

from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.debate.wiring import Wiring
from bdog_graph.methods.prose import (
    close_round,
    final_answer,
    read_text,
    reasoned_answer,
    say,
    turns_so_far,
)
from bdog_graph.models.schema import passage, record


async def first_attempt(step: Step) -> Json:
    verdict = await reasoned_answer(step, "first attempt", "cot")
    return say(step, "first attempt", verdict["reasoning"], answer=verdict["answer"])


async def critique(step: Step) -> Json:
    message = await step.message("critique", answers=True, attempt=turns_so_far(step)[0])
    schema = record(critique=passage("The "))
    text = await step.ask(
        "critique", "answerer", message, schema, lambda r: read_text(r, "critique")
    )
    return say(step, "critique", text)


async def corrected_answer(step: Step) -> Json:
    attempt, criticism = turns_so_far(step)
    verdict = await final_answer(
        step, "answer", "corrected", attempt=attempt, critique=criticism.text
    )
    return close_round(step, verdict)


def wire(graph: Wiring) -> str:
    graph.nodes(first_attempt, critique, corrected_answer)
    graph.edge("first_attempt", "critique")
    graph.edge("critique", "corrected_answer")
    graph.answers(corrected_answer)
    return "first_attempt"
