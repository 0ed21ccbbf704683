"""`ddcot`: split the question, answer the parts from the image, then answer the whole."""

from __future__ import annotations

from bdog_graph.baselines.prose import close_round, one_after_another, read_text, say
from bdog_graph.blueprint.parts import one_line
from bdog_graph.engine.answering import ask_for_verdict
from bdog_graph.engine.nodes import Graph
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, list_of, record
from bdog_graph.state import Update

_MOST_PARTS = 5


async def ddcot_questions(step: Step) -> Update:
    def read(reply: Reply) -> list[str]:
        parts = reply.json("sub_questions")["sub_questions"]
        texts = (
            [one_line(p) for p in parts if isinstance(p, str)] if isinstance(parts, list) else []
        )
        if not any(texts):
            raise UnreadableError("it listed no sub-questions")
        return list(dict.fromkeys(filter(None, texts)))[:_MOST_PARTS]

    prompt, schema = (
        Prompt("ddcot_questions", {"most": _MOST_PARTS}),
        record(sub_questions=list_of(TEXT, least=1)),
    )
    parts = await step.ask("sub-questions", "answerer", prompt, schema, read)
    return say(step, "sub-questions", "\n".join(parts))


async def ddcot_answers(step: Step) -> Update:
    parts = step.state.turns[-1].text.split("\n")
    fields = [f"answer_{number}" for number in range(1, len(parts) + 1)]
    prompt, schema = (
        Prompt("ddcot_answers", {"parts": parts}),
        record(**dict.fromkeys(fields, TEXT)),
    )
    answers = await step.ask(
        "sub-answers", "answerer", prompt, schema, lambda r: [read_text(r, f) for f in fields]
    )
    pairs = [f"{part} {one_line(answer)}" for part, answer in zip(parts, answers, strict=True)]
    return say(step, "sub-answers", "\n".join(pairs))


async def ddcot_answer(step: Step) -> Update:
    prompt = Prompt("ddcot", {"findings": step.state.turns[-1].text})
    return close_round(step, await ask_for_verdict(step, "answer", "answerer", prompt))


def ddcot_graph() -> Graph:
    return one_after_another(
        ddcot_questions=ddcot_questions, ddcot_answers=ddcot_answers, ddcot_answer=ddcot_answer
    )
