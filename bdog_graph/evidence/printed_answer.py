"""The grounds of an answer that comes with no graph: where it is printed, if it is."""

from __future__ import annotations

import re

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.blueprint.keys import line_of
from bdog_graph.engine.state import State
from bdog_graph.engine.verdict import Verdict
from bdog_graph.evidence.checks import Checked, check_text
from bdog_graph.question.values import days_in, value_within

_NEVER_A_QUOTE = re.compile(r"(yes|no|true|false|none|\d|[a-z])\W*", re.IGNORECASE)


def check_answer(state: State, answer: str) -> Checked:
    """An answer does not say whether it is a quote. So it is contradicted only by print that it
    closely resembles, or if it is a date: any other may have been counted, computed or known."""
    if state.question.choices or _NEVER_A_QUOTE.fullmatch(answer):
        return Checked()
    text = value_within(answer)
    result = check_text(state, text, is_quote=True)
    is_excused = result.check == "contradicted" and not (result.instead or days_in(text))
    return Checked("unchecked", result.findings) if is_excused else result


def printed_grounds(state: State, answer: str, about: tuple[str, str]) -> list[Ground]:
    """One at most. `about` names the entity and the attribute of its fact."""
    result = check_answer(state, answer)
    ground = Ground(
        fact=line_of(about, value_within(answer)),
        check=result.check,
        regions=[note.region for note in result.findings if note.region],
        evidence=result.findings,
    )
    return [ground] if result.findings else []


def with_printed_grounds(state: State, verdict: Verdict) -> Verdict:
    if verdict.grounds or verdict.conclusion:
        return verdict
    return verdict.resting_on(None, printed_grounds(state, verdict.answer, ("image", "text")))
