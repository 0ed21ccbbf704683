"""Asking for an answer with no graph: in one call, or field by field."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from bdog_graph.base.answers import ROOT
from bdog_graph.base.tables import tables_of
from bdog_graph.debate.answer_formats import read_verdict
from bdog_graph.debate.prompting import ask_model, prepared
from bdog_graph.debate.seams import Prompt
from bdog_graph.debate.state import Verdict
from bdog_graph.errors import BdogError
from bdog_graph.methods.state import Runtime
from bdog_graph.models.request import TEXT, record

T = TypeVar("T")


async def ask_for_verdict(
    runtime: Runtime, name: str, prompt: Prompt, *, reasons: bool = True, sample: int | None = None
) -> Verdict:
    """One call that answers the question, after a short explanation if `reasons`.

    A very small model is asked for each field of a form by itself.
    """
    if runtime.question.form and (await runtime.models.profile(prompt.role)).is_very_small:
        refuse_tables(runtime, "A very small model with this method")
        ask = partial(ask_for_verdict, name=name, prompt=prompt, reasons=reasons, sample=sample)
        return together(runtime, await for_each_field(runtime, ask))
    if (parts := runtime.in_parts(name))[1:]:
        verdicts = [
            await ask_for_verdict(*e, prompt, reasons=reasons, sample=sample) for e in parts
        ]
        answers = {path: answer for each in verdicts for path, answer in each.answers.items()}
        return Verdict(answers=answers, reasoning=verdicts[0].reasoning)
    answer = runtime.answer_format.schema(runtime.question, is_final=True)
    schema = record(**({"explanation": TEXT} if reasons else {}), answer=answer)
    prompt = await prepared(runtime, prompt)
    return await ask_model(runtime, name, prompt, schema, partial(read_verdict, runtime), sample)


async def for_each_field(runtime: Runtime, work: Callable[[Runtime], Awaitable[T]]) -> dict[str, T]:
    """What `work` gives for each open field by its path, as if that were the only question.

    A table is no such question, and is left out.
    """
    await runtime.models.take_over_earlier_calls()  # once, before the fields' calls race to do so
    state, question = runtime.state, runtime.question
    parts = {
        path: replace(
            runtime, state=state.for_field(path), question=question.alone(path), path=path
        )
        for path, field in question.fields.items()
        if not field.columns
    }
    # Every field ends before any failure is raised, so that the ledger has all the calls.
    ends = await asyncio.gather(*map(work, parts.values()), return_exceptions=True)
    if failure := next((each for each in ends if isinstance(each, BaseException)), None):
        raise failure
    return dict(zip(parts, cast("list[T]", ends), strict=True))


def together(runtime: Runtime, verdicts: dict[str, Verdict]) -> Verdict:
    """One verdict from those of `for_each_field`, with each answer of its field's type."""
    soles = {path: verdict.answers[ROOT] for path, verdict in verdicts.items()}
    return Verdict(
        answers={
            path: runtime.question.answer_of(sole.said, sole.support, path, runtime.state.printed)
            for path, sole in soles.items()
        },
        reasoning=" ".join(filter(None, (each.reasoning for each in verdicts.values()))),
    )


def refuse_tables(runtime: Runtime, who: str) -> None:
    if tables := tables_of(runtime.question.fields):
        raise BdogError(
            f"{who} cannot fill the table '{next(iter(tables))}'. Use the method adaptive or bdog, "
            "with the tool read.",
            "setup",
        )
