"""Which fields of a form a picture does not show. A very small model answers all the same."""

import asyncio
import re

from bdog_graph.base.answers import Answers, FieldAnswer
from bdog_graph.base.field import NO, YES, Field
from bdog_graph.base.result import Sample
from bdog_graph.base.settings import models_named
from bdog_graph.base.values.agreement import gist_of
from bdog_graph.debate.seams import Prompt, Testimony
from bdog_graph.debate.verdict import with_confidence
from bdog_graph.methods.small_model.sampling import A_PAGE, read_in_order
from bdog_graph.methods.small_model.topic import subjects_of
from bdog_graph.methods.state import MethodState, Runtime
from bdog_graph.verification.text_check import check_answer, was_read

_SURELY_ABSENT = 0.8
_A_CODE = re.compile(r"(\d.*){3}")  # more digits than anybody counts


async def absent_fields(runtime: Runtime, firsts: dict[str, Sample]) -> Answers:
    """A field is absent if what it asks about is, or if its first answer was surely invented.

    With other models in the debate, it is for them to say.
    """
    form, state = runtime.question.form, runtime.state
    if form is None or len(models_named(runtime.settings)) > 1 or not runtime.question.images:
        return {}
    form = {name: form[name] for name in firsts}
    lines = [line.text for line in state.printed.lines]
    printed = gist_of(" ".join(lines))
    subjects = {
        name: [
            each
            for each in subjects_of(field.question, runtime.question.text)
            if not gist_of(each) & printed
        ]
        for name, field in form.items()
        if len(lines) < A_PAGE or not _is_printed(state.for_field(name), firsts[name])
    }
    asked = list(dict.fromkeys(each for some in subjects.values() for each in some))
    answers = await asyncio.gather(*(_is_absent(runtime, each) for each in asked))
    missing = {subject for subject, is_absent in zip(asked, answers, strict=True) if is_absent}
    has_no_digits = was_read(state) and not re.search(r"\d", "".join(lines))
    absent = {}
    for name, field in form.items():
        gone = next((each for each in subjects.get(name, []) if each in missing), None)
        is_invented = has_no_digits and _needs_digits(field, firsts[name].reading.answer)
        if gone or is_invented:
            # Only the reader's word is a check. The model is often wrong about what is there.
            is_checked = is_invented or (was_read(state) and not lines and not field.options)
            answer, heard = FieldAnswer.of(field, None), Testimony(is_borne_out=is_checked)
            absent[name] = with_confidence(answer, heard, f"The model saw no {gone}.")
    return absent


async def _is_absent(runtime: Runtime, subject: str) -> bool:
    text = (await runtime.models.prompts()).render("presence", subject=subject)
    question = runtime.question.model_copy(
        update={"form": None, "text": text, "choices": [YES, NO]}
    )
    prompt, name = Prompt("direct", "blueprint", is_blind=True), f"presence of {subject}"
    # A document's first page shows what it is.
    shown = runtime.on_pages([0] if all(runtime.question.pages or [None]) else None)
    reading = await read_in_order(shown.asking(question), name, prompt, ["A", "B"])
    return (reading.probabilities or {}).get("B", 0) >= _SURELY_ABSENT


def _is_printed(state: MethodState, first: Sample) -> bool:
    return check_answer(state, first.reading.answer).is_printed


def _needs_digits(field: Field, said: str) -> bool:
    return field.type == "date" or (not field.options and _A_CODE.search(said) is not None)
