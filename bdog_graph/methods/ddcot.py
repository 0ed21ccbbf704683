"""`ddcot`: split the question, answer the parts from the image, then answer the whole."""

from __future__ import annotations

from bdog_graph.blueprint.graph import one_line
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.debate.wiring import Wiring
from bdog_graph.methods.prose import close_round, final_answer, read_text, say, turns_so_far
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import list_of, record, sentence

_MOST_PARTS = 5


async def ddcot_questions(step: Step) -> Json:
    def read(reply: Reply) -> list[str]:
        parts = reply.json("sub_questions")["sub_questions"]
        texts = (
            [one_line(p) for p in parts if isinstance(p, str)] if isinstance(parts, list) else []
        )
        if not any(texts):
            raise UnreadableError("it listed no sub-questions")
        return list(dict.fromkeys(filter(None, texts)))[:_MOST_PARTS]

    message = await step.message("ddcot_questions", answers=False, most=_MOST_PARTS)
    schema = record(
        sub_questions=list_of(sentence("(What|Which|Where|How) ", end="?"), brief=2, least=1)
    )
    parts = await step.ask("sub-questions", "answerer", message, schema, read)
    return say(step, "sub-questions", "\n".join(parts))


async def ddcot_answers(step: Step) -> Json:
    parts = turns_so_far(step)[-1].text.split("\n")
    fields = [f"answer_{number}" for number in range(1, len(parts) + 1)]
    message = await step.message("ddcot_answers", answers=False, parts=parts)
    schema = record(**dict.fromkeys(fields, sentence("The ")))
    answers = await step.ask(
        "sub-answers", "answerer", message, schema, lambda r: [read_text(r, f) for f in fields]
    )
    pairs = [f"{part} {one_line(answer)}" for part, answer in zip(parts, answers, strict=True)]
    return say(step, "sub-answers", "\n".join(pairs))


async def ddcot_answer(step: Step) -> Json:
    verdict = await final_answer(step, "answer", "ddcot", findings=turns_so_far(step)[-1].text)
    return close_round(step, verdict)


def wire(graph: Wiring) -> str:
    graph.nodes(ddcot_questions, ddcot_answers, ddcot_answer)
    graph.edge("ddcot_questions", "ddcot_answers")
    graph.edge("ddcot_answers", "ddcot_answer")
    graph.answers(ddcot_answer)
    return "ddcot_questions"
