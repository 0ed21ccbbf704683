"""Review by field: which fields a person is shown, and what their decision makes of each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bdog_graph.blueprint.keys import one_line
from bdog_graph.errors import BdogError
from bdog_graph.question.field_answer import FieldAnswer, Fields
from bdog_graph.state import State


def fields_to_review(state: State, point: str | None) -> list[str]:
    """Only the doubtful ones where doubt is why it waits. Otherwise all that nobody has checked."""
    fields = (state.verdict and state.verdict.fields) or {}
    unchecked = [name for name, answer in fields.items() if answer.reviewer is None]
    doubtful = [name for name in unchecked if fields[name].is_doubtful(state.settings.threshold)]
    if point == "deadlock":
        doubtful += [name for name in unchecked if name not in (state.closed_fields or {})]
    only_doubt = point in ("unsure", "deadlock") and "verdict" not in state.settings.review
    return [name for name in unchecked if name in doubtful or not only_doubt]


def decided_fields(
    state: State, given: Mapping[str, str | None], confirmed: Sequence[str], reviewer: str
) -> Fields:
    """The fields that are `confirmed` as they stand, and those that are `given` a value."""
    form, fields = state.question.form, state.verdict and state.verdict.fields
    if given and not (form and fields):
        raise BdogError("No field has an answer yet." if form else "This question is not a form.")
    if not (form and fields):
        return {}
    if unknown := given.keys() - form.keys():
        raise BdogError(f"The form has no field '{one_line(min(unknown))[:80]}'.")
    decided = {name: fields[name] for name in form if name in confirmed or name in given}
    try:
        for name, text in given.items():
            decided[name] = _corrected(state, name, fields[name], text)
        for name, answer in decided.items():
            if answer.text is not None and answer.value is None:
                raise BdogError(f"{name} is '{answer.text}'. {answer.doubt} Correct it.")
    except BdogError as error:
        if given.keys() - {name}:
            again = "No field was changed, so give the other corrections again too."
            raise BdogError(f"{error.message} {again}") from None
        raise
    return {name: each.model_copy(update={"reviewer": reviewer}) for name, each in decided.items()}


def _corrected(state: State, name: str, proposed: FieldAnswer, text: str | None) -> FieldAnswer:
    if text is not None:
        text = one_line(text)
        if not text:
            raise BdogError(f"{name} is empty. Give its value, or mark it as not shown.")
        if text in (proposed.text, str(proposed)):
            return proposed
    answer = FieldAnswer.of(state.question.fields[name], text, document=state.printed)
    if answer.doubt:
        raise BdogError(f"{name} cannot be '{text}'. {answer.doubt}")
    return (
        proposed if (answer.status, answer.value) == (proposed.status, proposed.value) else answer
    )
