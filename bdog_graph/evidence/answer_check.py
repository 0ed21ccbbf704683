"""Checking an answer against its grounds and the page text. The weakest ground decides."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.base.answers import FORMULA, NOT_SHOWN, FieldAnswer, Ground, states
from bdog_graph.base.field import Field
from bdog_graph.base.settings import READ
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.blueprint.parts import Check, Evidence, canonical, key_of
from bdog_graph.evidence.checks import Checked
from bdog_graph.evidence.fact_checks import check_quote, place_given
from bdog_graph.evidence.printed_answer import check_answer
from bdog_graph.state import State

FORM = "form"  # the entity whose attributes are the fields, where code writes the facts


def with_its_check(state: State, path: str, answer: FieldAnswer) -> FieldAnswer:
    field, state = state.question.fields[path], state.for_field(path)
    if (text := answer.text) is None or answer.value is None:
        return answer
    stating = [each for each in answer.grounds if states(each, text)]
    stating = [_as_this_field(state, e, field, text) for e in stating] if path else stating
    backing = [each for each in answer.grounds if not states(each, text)]
    # "Red" on a sign confirms no colour, and a sum is not right because it is printed somewhere.
    has_its_basis = any(each.basis or each.check != "unchecked" for each in stating)
    is_worked_out = not stating and any(each.formula for each in backing)
    if (
        not (has_its_basis or is_worked_out)
        and (found := _in_the_page_text(state, field, text)).findings
    ):
        names = stating[0].names if stating else [FORM, path] if path else ["image", "text"]
        stating = [_with(Ground(names=names, value=text, basis="read"), found)]
    grounds = [*stating, *backing]
    return answer.but(grounds=grounds, check=_weakest(grounds, is_stated=bool(stating)))


def objection_by_a_check(path: str, answer: FieldAnswer) -> str | None:
    """In words that say where to look."""
    for ground in sorted(answer.grounds, key=lambda each: each.check != "contradicted"):
        notes = [each for each in ground.evidence if each.is_finding]
        which = "it" if states(ground, answer.text or NOT_SHOWN) else f"'{ground.fact}'"
        if ground.check == "contradicted":
            return f"A check contradicts {which}{''.join(f': {_said(e)}' for e in notes[:1])}."
        if note := next((each for each in notes if each.raises_doubt), None):
            return f"A check doubts {which}: {_said(note)}."
    others = [each for each in answer.grounds if not states(each, answer.text or "")]
    if own := [each for each in others if key_of(*each.names[1:]) == (canonical(path),)]:
        return f"The graph has '{own[0].fact}'."
    results = [each for each in others if each.formula]
    is_stated = len(others) < len(answer.grounds)
    return f"Its grounds work out as '{results[0].fact}'." if results and not is_stated else None


def _said(note: Evidence) -> str:
    return note.text if note.author == FORMULA else f"{note.author} {note.text}"


def _weakest(grounds: Sequence[Ground], *, is_stated: bool) -> Check:
    """A yes, or an option, is not confirmed by facts that only back it."""
    if any(each.check == "contradicted" for each in grounds):
        return "contradicted"
    are_confirmed = all(each.check == "confirmed" for each in grounds if each.value)
    return "confirmed" if is_stated and are_confirmed else "unchecked"


def _with(ground: Ground, checked: Checked) -> Ground:
    evidence = [*(each for each in ground.evidence if not each.is_finding), *checked.findings]
    regions = [each.region for each in checked.findings if each.region] or ground.regions
    return ground.model_copy(
        update={"check": checked.check, "regions": regions, "evidence": evidence}
    )


def _as_this_field(state: State, ground: Ground, field: Field, text: str) -> Ground:
    """A fact is checked with no field in mind. The field's type may ask more of the page text.

    The code 7 is not 007, and with `day_first` a printed 05/03/2018 is not 3 May.
    """
    authors = {each.author for each in ground.evidence if each.is_finding}
    if ground.basis != "read" or ground.formula or field.options or authors - {READ}:
        return ground
    at = place_given(ground.evidence)
    checked = check_quote(state, text, ground.label, ground.names, at, field)
    return _with(ground, checked) if checked.findings else ground


def _in_the_page_text(state: State, field: Field, text: str) -> Checked:
    """For an answer that no fact gives a basis for."""
    if not field.options:
        return check_answer(state, text, field)
    # A choice counts only if it is printed and no other is, since a list prints them all.
    free = state.for_question(state.question.model_copy(update={"choices": []}))
    printed = [each for each in field.options if check_answer(free, each).check == "confirmed"]
    is_telling = len(printed) == 1 and same_answer(printed[0], text)
    return check_answer(free, text) if is_telling else Checked()
