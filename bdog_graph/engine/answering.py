"""Asking for the answer and reading it back: the same for the moderator and for every baseline."""

from __future__ import annotations

import json

from bdog_graph.blueprint.keys import one_line
from bdog_graph.engine.form_replies import for_each_field, read_all_fields
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, Schema, one_of, record
from bdog_graph.question.answers import read_answer
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.question import Question
from bdog_graph.question.wrappers import without_latex


def answer_schema(question: Question, **before: Schema) -> Schema:
    """The answer comes last, so that it can follow from the fields before it."""
    answer = one_of(question.letters) if question.choices else for_each_field(question, TEXT)
    return record(**before, answer=answer)


def read_verdict(reply: Reply, step: Step) -> Verdict:
    question = step.question
    try:
        data = reply.json("answer")
    except UnreadableError:
        if reply.text.lstrip("`json \n").startswith("{") or not question.choices:
            raise
        data = {"answer": reply.text, "reasoning": reply.text}  # a server that ignores schemas
    said, reasoning = data["answer"], str(data.get("reasoning") or "")
    if question.form:
        return Verdict.of_form(read_all_fields(step.state, question, said), reasoning=reasoning)
    said = json.dumps(said) if isinstance(said, bool | int | float) else said
    if not isinstance(said, str):
        raise UnreadableError("its answer was not text")
    answer = (
        read_answer(said, question.choices) if question.choices else one_line(without_latex(said))
    )
    if not answer:
        wanted = f"one of {', '.join(question.letters)}" if question.choices else "given"
        raise UnreadableError(f"its answer was not {wanted}")
    shares = reply.probabilities(question.letters)
    return Verdict.of(question, answer, shares=shares, reasoning=reasoning)


async def ask_for_verdict(
    step: Step,
    name: str,
    role: str,
    prompt: Prompt,
    *,
    reasons: bool = True,
    sample: int | None = None,
) -> Verdict:
    """One call that answers the step's question, after giving its reasoning if `reasons`.

    A very small model is asked for each field of a form by itself.
    """
    if (form := step.question.form) and (await step.profile(role)).is_very_small:
        said = await step.for_each_field(
            lambda part: ask_for_verdict(part, name, role, prompt, reasons=reasons, sample=sample)
        )
        return Verdict.of_form(
            {
                n: FieldAnswer.of(form[n], v.answer_text, v.confidence, step.state.printed)
                for n, v in said.items()
            },
            reasoning=" ".join(filter(None, (each.reasoning for each in said.values()))),
        )
    schema = answer_schema(step.question, **({"reasoning": TEXT} if reasons else {}))
    return await step.ask(
        name, role, prompt, schema, lambda reply: read_verdict(reply, step), sample=sample
    )
