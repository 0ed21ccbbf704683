"""What the methods without a graph share. Their steps are recorded as turns with text."""

from __future__ import annotations

from bdog_graph.debate.answering import answer_schema, read_verdict
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import Schema, passage, text
from bdog_graph.result import Round, Turn


def reasoning(step: Step) -> Schema:
    return passage("The image shows " if step.question.images else "The ")


async def reasoned_answer(
    step: Step, name: str, template: str, *, sample: int | None = None, **values: object
) -> Json:
    """One call that reasons and then answers."""
    message = await step.message(template, answers=True, **values)
    schema = answer_schema(step.question, reasoning=reasoning(step))
    return await step.ask(
        name, "answerer", message, schema, lambda r: read_verdict(r, step.question), sample=sample
    )


async def final_answer(step: Step, name: str, template: str, **values: object) -> Json:
    """One call that answers from earlier work, on the same terms as the debate's moderator."""
    message = await step.message(template, answers=False, **values)
    schema = answer_schema(step.question, reasoning=text(brief=0))
    return await step.ask(
        name, "answerer", message, schema, lambda r: read_verdict(r, step.question)
    )


def read_text(reply: Reply, field: str) -> str:
    said = reply.json(field)[field]
    if not (isinstance(said, str) and said.strip()):
        raise UnreadableError(f"its {field} was not text")
    return said.strip()


def say(
    step: Step, role: str, said: str, *, author: str | None = None, answer: str | None = None
) -> Json:
    turn = Turn(role=role, author=author or role, text=said, answer=answer).model_dump()
    step.emit("turn", round=step.round, turn=turn)
    return {"turns": [turn]}


def turns_so_far(step: Step) -> list[Turn]:
    return [Turn.model_validate(turn) for turn in step.state["turns"]]


def close_round(step: Step, verdict: Json, *, agreed: bool = False) -> Json:
    finished = Round(
        turns=turns_so_far(step),
        answer=verdict["answer"],
        reasoning=verdict["reasoning"],
        agreed=agreed,
    )
    return {
        "rounds": [*step.state["rounds"], finished.model_dump()],
        "turns": None,
        "verdict": verdict,
    }
