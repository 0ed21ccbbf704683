"""Looking for an answer itself in the page text."""

from __future__ import annotations

import re

from bdog_graph.base.field import Field
from bdog_graph.base.values.amounts import Amount
from bdog_graph.base.values.plain import amount_that_is, value_within
from bdog_graph.evidence.checks import Checked, check_text
from bdog_graph.state import State

_NEVER_A_QUOTE = re.compile(r"(yes|no|true|false|none|\d|[a-z])\W*", re.IGNORECASE)
_A_FIGURE = re.compile(r"\d[.,:/-]\d|\d{4}")  # such as a price, a date or a code


def check_answer(state: State, answer: str, as_field: Field | None = None) -> Checked:
    """An answer names no place, so the page text can confirm it but never contradict it."""
    if state.question.choices or _NEVER_A_QUOTE.fullmatch(answer):
        return Checked()
    # A photo with no text is answered from what is seen. A document or a figure must be read.
    if not (state.printed.lines or state.question.pages or _A_FIGURE.search(answer)):
        return check_text(state, answer, is_quote=False)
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
