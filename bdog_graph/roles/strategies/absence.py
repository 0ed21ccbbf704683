"""Which fields of a form a picture does not show. A very small model answers all the same."""

from __future__ import annotations

import asyncio
import re

from bdog_graph.base.answers import Answers, FieldAnswer
from bdog_graph.base.field import NO, YES, Field
from bdog_graph.base.result import Sample
from bdog_graph.base.settings import models_named
from bdog_graph.base.values.plain import gist_of
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.evidence.checks import was_read
from bdog_graph.evidence.confidence import Signals, with_confidence
from bdog_graph.evidence.printed_answer import check_answer
from bdog_graph.roles.strategies.readings import read_in_order
from bdog_graph.roles.strategies.sampling import A_PAGE
from bdog_graph.roles.strategies.topic import subjects_of
from bdog_graph.state import State

_SURELY_ABSENT = 0.8
_A_CODE = re.compile(r"(\d.*){3}")  # more digits than anybody counts


async def absent_fields(step: Step, firsts: dict[str, Sample]) -> Answers:
    """A field is absent if what it asks about is, or if its first answer was surely invented.

    With other models in the debate, it is for them to say.
    """
    form, state = step.question.form, step.state
    if form is None or len(models_named(step.settings)) > 1 or not step.question.images:
        return {}
    form = {name: form[name] for name in firsts}
    lines = [line.text for line in state.printed.lines]
    printed = gist_of(" ".join(lines))
    subjects = {
        name: [
            each
            for each in subjects_of(field.question, step.question.text)
            if not gist_of(each) & printed
        ]
        for name, field in form.items()
        if len(lines) < A_PAGE or not _is_printed(state.for_field(name), firsts[name])
    }
    asked = list(dict.fromkeys(each for some in subjects.values() for each in some))
    answers = await asyncio.gather(*(_is_absent(step, each) for each in asked))
    missing = {subject for subject, is_absent in zip(asked, answers, strict=True) if is_absent}
    has_no_digits = was_read(state) and not re.search(r"\d", "".join(lines))
    absent = {}
    for name, field in form.items():
        gone = next((each for each in subjects.get(name, []) if each in missing), None)
        is_invented = has_no_digits and _needs_digits(field, firsts[name].reading.answer)
        if gone or is_invented:
            # Only the reader's word is a check. The model is often wrong about what is there.
            is_checked = is_invented or (was_read(state) and not lines and not field.options)
            signals = Signals(gap=f"The model saw no {gone}.", is_witnessed=is_checked)
            absent[name] = with_confidence(FieldAnswer.of(field, None), signals)
    return absent


async def _is_absent(step: Step, subject: str) -> bool:
    text = (await step.prompts()).render("presence", subject=subject)
    question = step.question.model_copy(update={"form": None, "text": text, "choices": [YES, NO]})
    prompt, name = Prompt("direct", show_findings=False), f"presence of {subject}"
    # A document's first page shows what it is.
    shown = step.on_pages([0] if all(step.question.pages or [None]) else None)
    reading = await read_in_order(shown.reframed(question), name, "blueprint", prompt, ["A", "B"])
    return (reading.probabilities or {}).get("B", 0) >= _SURELY_ABSENT


def _is_printed(state: State, first: Sample) -> bool:
    return check_answer(state, first.reading.answer).check == "confirmed"


def _needs_digits(field: Field, said: str) -> bool:
    return field.type == "date" or (not field.options and _A_CODE.search(said) is not None)
