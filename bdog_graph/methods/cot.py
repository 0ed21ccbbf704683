"""`cot`: chain of thought. One call reasons, then answers."""

from __future__ import annotations

from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.debate.wiring import Wiring
from bdog_graph.methods.prose import reasoned_answer


async def cot_answer(step: Step) -> Json:
    return {"verdict": await reasoned_answer(step, "answer", "cot")}


def wire(graph: Wiring) -> str:
    graph.nodes(cot_answer)
    graph.answers(cot_answer)
    return "cot_answer"
