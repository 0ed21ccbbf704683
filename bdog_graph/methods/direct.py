"""`direct`: one call that only answers, optionally after worked examples."""

from __future__ import annotations

import asyncio
import json

from langchain_core.messages import AIMessage, BaseMessage

from bdog_graph.debate.answering import answer_schema, read_verdict
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step, compose
from bdog_graph.debate.wiring import Wiring
from bdog_graph.methods.examples import load_examples


async def direct_answer(step: Step) -> Json:
    shots: list[BaseMessage] = []
    if step.settings.examples:
        prompts = await step.prompts()
        for example in await asyncio.to_thread(load_examples, step.settings.examples):
            values = {"question": example.question, "show_options": True}
            shots.append(compose(prompts, "direct", example.pictures, values))
            shots.append(AIMessage(json.dumps({"answer": example.answer})))
    verdict = await step.ask(
        "answer",
        "answerer",
        await step.message("direct", answers=True),
        answer_schema(step.question),
        lambda reply: read_verdict(reply, step.question),
        after=shots,
    )
    return {"verdict": verdict}


def wire(graph: Wiring) -> str:
    graph.nodes(direct_answer)
    graph.answers(direct_answer)
    return "direct_answer"
