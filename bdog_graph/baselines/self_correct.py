"""`self-correct`: answer, criticise that answer, then answer again."""

from __future__ import annotations

from bdog_graph.baselines.cot import THINK_THEN_ANSWER
from bdog_graph.baselines.prose import close_round, one_after_another, read_text, say
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.nodes import Graph
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.models.schema import TEXT, record
from bdog_graph.state import Update


async def first_attempt(step: Step) -> Update:
    verdict = await ask_for_verdict(step, "first attempt", "answerer", THINK_THEN_ANSWER)
    return say(step, "first attempt", verdict)


async def critique(step: Step) -> Update:
    prompt = Prompt("critique", {"attempt": step.state.turns[0]}, show_options=True)
    text = await step.ask(
        "critique", "answerer", prompt, record(critique=TEXT), lambda r: read_text(r, "critique")
    )
    return say(step, "critique", text)


async def corrected_answer(step: Step) -> Update:
    attempt, criticism = step.state.turns
    prompt = Prompt("corrected", {"attempt": attempt, "critique": criticism.text})
    return close_round(step, await ask_for_verdict(step, "answer", "answerer", prompt))


def self_correct_graph() -> Graph:
    return one_after_another(
        first_attempt=first_attempt, critique=critique, corrected_answer=corrected_answer
    )
