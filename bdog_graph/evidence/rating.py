"""Checking an answer against its grounds and the print, and gathering the signals about it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.blueprint.parts import Check
from bdog_graph.evidence.checks import Checked, finding
from bdog_graph.evidence.confidence import Signals, with_confidence
from bdog_graph.evidence.printed_answer import check_answer, seems_misread
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer, states
from bdog_graph.question.values import meaning_of
from bdog_graph.state import State
from bdog_graph.tools.registry import READ

FORM = "form"  # the entity whose attributes are the fields, where code writes the facts


def rated(
    state: State,
    path: str,
    answer: FieldAnswer,
    signals: Signals | None = None,
    checked: Checked | None = None,
) -> FieldAnswer:
    """`signals` are those of the method. `checked` is the answer's check, if it has had one."""
    field, state, signals = state.question.fields[path], state.for_field(path), signals or Signals()
    if (text := answer.text) is None:
        return with_confidence(answer, replace(signals, gap="Nobody looked a second time."))
    stating = [_as_this_field(state, e, field, text) for e in answer.grounds if states(e, text)]
    backing = [each for each in answer.grounds if not states(each, text)]
    if checked is None:
        checked = _in_the_print(state, field, text, stating)
    if checked.findings and (checked.check != "unchecked" or not answer.grounds):
        names = stating[0].names if stating else [FORM, path] if path else ["image", "text"]
        regions = [note.region for note in checked.findings if note.region]
        found = {"check": checked.check, "regions": regions, "evidence": checked.findings}
        stating = [Ground.model_validate({"names": names, "value": text, "basis": "read"} | found)]
    # Yes or no is seldom printed, so a confirmed fact may back it. Any other value must be
    # confirmed itself: its label, the terms of its sum and a rival option do not vouch for it.
    is_yes_or_no = field.type == "boolean"
    facts = [e for e in backing if e.value and (is_yes_or_no or e.check == "contradicted")]
    facts = facts if field.options else []
    answer = answer.but(grounds=[*stating, *backing], check=_check_of([*stating, *facts]))
    has_place = any(not region.is_whole for each in answer.grounds for region in each.regions)
    is_missing = checked.check == "unchecked" and bool(checked.findings)
    is_a_number = field.type in ("number", "date") or (is_missing and any(map(str.isdigit, text)))
    # Asking one way many times cannot tell what is on the page from an invention. A form asks
    # only for the first, and `adaptive` asks in several ways.
    is_unprinted = is_missing and state.settings.method != "adaptive"
    is_a_guess = answer.support is not None and (bool(path) or is_unprinted)
    gap = f"The reader {checked.findings[0].text}." if is_missing else signals.gap
    signals = replace(
        signals,
        objection=signals.objection or _objection_to(state, answer),
        gap="No check has confirmed it." if has_place else gap,
        has_place=has_place,
        lacks_a_needed_check=(is_a_number or is_a_guess) and answer.check != "confirmed",
    )
    return with_confidence(answer, signals)


def _objection_to(state: State, answer: FieldAnswer) -> str | None:
    if against := [each for each in answer.grounds if each.check == "contradicted"]:
        found = [f": {n.author} {n.text}" for n in against[0].evidence if n.is_finding]
        return f"A check contradicts it{''.join(found[:1])}."
    # A model repeats its own misreadings, so readings that agree on one are no witness.
    is_agreed = answer.support and answer.support.source == "agreement"
    if is_agreed and answer.check != "confirmed" and seems_misread(state, answer.said):
        return "It is not printed, and may be misread."
    return None


def _check_of(grounds: Sequence[Ground]) -> Check:
    checks = {each.check for each in grounds}
    if "contradicted" in checks:
        return "contradicted"
    return "confirmed" if "confirmed" in checks else "unchecked"


def _as_this_field(state: State, ground: Ground, field: Field, text: str) -> Ground:
    """A fact is checked with no field in mind. The field's type may ask more of the print.

    The code 7 is not 007, and with `day_first` the print 05/03/2018 is not 3 May.
    """
    was_read = any(note.is_finding and note.author == READ for note in ground.evidence)
    if ground.check != "confirmed" or not was_read or field.options:
        return ground
    if check_answer(state, text, field).check == "confirmed" or state.printed.where(text, field):
        return ground
    note = finding(state, READ, f"found this only in a form that is another {field.type}")
    return ground.model_copy(update={"check": "unchecked", "evidence": [*ground.evidence, note]})


def _in_the_print(state: State, field: Field, text: str, stating: Sequence[Ground]) -> Checked:
    """For an answer whose own grounds have not been checked."""
    # "Red" on a sign confirms no colour. A number or a date is the same however it was come by.
    is_no_quote = field.type not in ("number", "date") and any(
        each.basis not in (None, "read") for each in stating
    )
    if is_no_quote or any(each.check != "unchecked" for each in stating):
        return Checked()
    if not field.options:
        return check_answer(state, text, field)
    # A choice counts only if it is printed and no other is, since a list prints them all.
    free = state.for_question(state.question.model_copy(update={"choices": []}))
    found = [each for each in field.options if check_answer(free, each).check == "confirmed"]
    is_telling = list(map(meaning_of, found)) == [meaning_of(text)]
    return check_answer(free, text) if is_telling else Checked()
