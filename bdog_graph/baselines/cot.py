"""`cot`: chain of thought. One call reasons, then answers."""

from __future__ import annotations

from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.state import Update

THINK_THEN_ANSWER = Prompt("cot", show_options=True)


async def cot_answer(step: Step) -> Update:
    return {"verdict": await ask_for_verdict(step, "answer", "answerer", THINK_THEN_ANSWER)}


def cot_flow() -> Flow:
    flow = Flow()
    flow.add_sequence({"cot_answer": cot_answer})
    return flow
