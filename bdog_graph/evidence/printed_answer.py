"""The grounds of an answer that comes with no graph: where it is printed, if it is."""

from __future__ import annotations

import re

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.blueprint.keys import line_of
from bdog_graph.engine.verdict import Verdict
from bdog_graph.evidence.checks import Checked, check_text
from bdog_graph.question.amount import Amount
from bdog_graph.question.field import Field
from bdog_graph.question.values import amount_that_is, value_within
from bdog_graph.state import State

_NEVER_A_QUOTE = re.compile(r"(yes|no|true|false|none|\d|[a-z])\W*", re.IGNORECASE)


def check_answer(state: State, answer: str, as_field: Field | None = None) -> Checked:
    """An answer names no place, so print can confirm it but never contradict it."""
    if state.question.choices or _NEVER_A_QUOTE.fullmatch(answer):
        return Checked()
    is_typed = as_field and as_field.type != "text"
    text = answer if is_typed else quoted_part(state, answer)
    return check_text(state, text, is_quote=True, as_field=as_field)


def quoted_part(state: State, answer: str) -> str:
    """The value without its unit or its time. A scale word stays if it is printed too."""
    value, amount = value_within(answer), amount_that_is(answer)
    scaled = answer.strip()[: amount.end] if amount and amount.scales != (0,) else ""
    places = state.printed.where(scaled) if scaled else []
    is_printed = any(isinstance(e.value, Amount) and e.value.scales != (0,) for e in places)
    return scaled if is_printed else value


def ground_from(checked: Checked, about: tuple[str, str], value: str) -> Ground:
    """`about` names the entity and the attribute of its fact."""
    return Ground(
        fact=line_of(about, value),
        check=checked.check,
        regions=[note.region for note in checked.findings if note.region],
        evidence=checked.findings,
    )


def with_printed_grounds(state: State, verdict: Verdict) -> Verdict:
    if verdict.grounds or verdict.conclusion:
        return verdict
    checked, value = check_answer(state, verdict.answer), quoted_part(state, verdict.answer)
    ground = ground_from(checked, ("image", "text"), value)
    return verdict.resting_on(None, [ground] if checked.findings else [])
