"""`direct`: one call that only answers, optionally after worked examples."""

from __future__ import annotations

import asyncio
import json

from langchain_core.messages import AIMessage, BaseMessage

from bdog_graph.baselines.examples import load_examples
from bdog_graph.baselines.prose import conclude, one_after_another
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.image_loader import fitted, labelled
from bdog_graph.engine.nodes import Graph
from bdog_graph.engine.step import Prompt, Step, compose
from bdog_graph.state import Update


async def direct_answer(step: Step) -> Update:
    shots: list[BaseMessage] = []
    if step.settings.examples:
        prompts, profile = await step.prompts(), await step.profile("answerer")
        for example in await asyncio.to_thread(load_examples, step.settings.examples):
            values = {
                "question": example.question,
                "show_options": True,
                "very_small": profile.is_very_small,
            }
            edge = step.image_edge(profile)
            shown = labelled([await fitted(each, profile, edge) for each in example.pictures])
            shots.append(compose(prompts, ["question", "direct"], shown, values))
            shots.append(AIMessage(json.dumps({"answer": example.answer})))
    prompt = Prompt("direct", show_options=True, after=shots)
    return conclude(step, await ask_for_verdict(step, "answer", "answerer", prompt, reasons=False))


def direct_graph() -> Graph:
    return one_after_another(direct_answer=direct_answer)
