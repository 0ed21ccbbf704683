"""`cot`: chain of thought. One call reasons, then answers."""

from __future__ import annotations

from bdog_graph.baselines.prose import conclude, one_after_another
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.nodes import Graph
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.state import Update

THINK_THEN_ANSWER = Prompt("cot", show_options=True)


async def cot_answer(step: Step) -> Update:
    return conclude(step, await ask_for_verdict(step, "answer", "answerer", THINK_THEN_ANSWER))


def cot_graph() -> Graph:
    return one_after_another(cot_answer=cot_answer)
