"""Asking for the answer and reading it back: the same for the moderator and for every baseline."""

from __future__ import annotations

from functools import partial

from bdog_graph.base.answers import CUT_SHORT, ROOT, ConfidenceSource, Support
from bdog_graph.base.question import Question
from bdog_graph.base.tables import tables_of
from bdog_graph.engine.form_replies import answers_part, read_all_answers
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.errors import BdogError
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, Schema, one_of, record
from bdog_graph.state import Verdict


def answer_schema(question: Question, **before: Schema) -> Schema:
    """The answer comes last, so that it can follow from the fields before it."""
    answer = one_of(question.letters) if question.choices else answers_part(question)
    return record(**before, answer=answer)


def read_verdict(reply: Reply, step: Step) -> Verdict:
    question = step.question
    try:
        data = reply.json("answer")
    except UnreadableError:
        if reply.text.lstrip("`json \n").startswith("{") or not question.choices:
            raise
        data = {"answer": reply.text, "explanation": reply.text}  # a server that ignores schemas
    answers = read_all_answers(step.state, question, data["answer"])
    if question.choices and (odds := reply.probabilities(question.letters)):
        letter = answers[ROOT].said
        answers[ROOT] = question.answer_of(letter, support_for(letter, odds))
    if reply.ran_on:  # the mark also keeps what is left from being found in the page text
        answers[ROOT] = question.answer_of(answers[ROOT].said + CUT_SHORT)
    said = data.get("explanation") or data.get("reasoning") or ""
    return Verdict(answers=answers, reasoning=str(said))


def support_for(
    answer: str, odds: dict[str, float], source: ConfidenceSource = "probabilities"
) -> Support:
    """`odds` holds each answer's probability, or its share of the votes."""
    probabilities = dict(sorted(odds.items())) if source == "probabilities" else None
    return Support(source=source, share=odds[answer], probabilities=probabilities)


def together(step: Step, verdicts: dict[str, Verdict]) -> Verdict:
    """One verdict from those of `Step.for_each_field`, with each answer of its field's type."""
    soles = {path: verdict.answers[ROOT] for path, verdict in verdicts.items()}
    return Verdict(
        answers={
            path: step.question.answer_of(sole.said, sole.support, path, step.state.printed)
            for path, sole in soles.items()
        },
        reasoning=" ".join(filter(None, (each.reasoning for each in verdicts.values()))),
    )


def refuse_tables(step: Step, who: str) -> None:
    if tables := tables_of(step.question.fields):
        raise BdogError(
            f"{who} cannot fill the table '{next(iter(tables))}'. Use the method adaptive or bdog, "
            "with the tool read.",
            "setup",
        )


async def ask_for_verdict(
    step: Step,
    name: str,
    role: str,
    prompt: Prompt,
    *,
    reasons: bool = True,
    sample: int | None = None,
) -> Verdict:
    """One call that answers the step's question, after a short explanation if `reasons`.

    A very small model is asked for each field of a form by itself.
    """
    if step.question.form and (await step.profile(role)).is_very_small:
        refuse_tables(step, "A very small model with this method")
        ask = partial(
            ask_for_verdict, name=name, role=role, prompt=prompt, reasons=reasons, sample=sample
        )
        return together(step, await step.for_each_field(ask))
    schema = answer_schema(step.question, **({"explanation": TEXT} if reasons else {}))
    return await step.ask(
        name, role, prompt, schema, lambda reply: read_verdict(reply, step), sample=sample
    )
