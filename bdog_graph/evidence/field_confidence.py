"""How far a field's answer can be trusted. Code decides that, from agreement and from checks.

The levels only rank answers. `bdog audit` measures what they are worth on a user's own files.
"""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.blueprint.parts import Check
from bdog_graph.evidence.checks import Checked, finding
from bdog_graph.evidence.printed_answer import check_answer, ground_from
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import IN_DOUBT, FieldAnswer, states
from bdog_graph.question.values import meaning_of
from bdog_graph.state import State
from bdog_graph.tools.registry import READ

FORM = "form"  # the entity whose attributes are the fields, where code writes the facts
CHECKED = 0.95
UNCHECKED = 0.75  # below the usual `threshold`
AGREED_ABSENT = 0.9


def rated(
    state: State,
    name: str,
    answer: FieldAnswer,
    others: Sequence[FieldAnswer | None] = (),
    checked: Checked | None = None,
) -> FieldAnswer:
    """`others` are the debaters' answers to that field. `checked` is the answer's own check,
    if the caller has made one.

    A confidence that the answer has already is only ever lowered.
    """
    field, state = state.question.fields[name], state.for_field(name)
    was_weighed = answer.confidence is not None and not answer.doubt
    dissent = [each for each in others if each is None or each.meaning != answer.meaning]
    if dissent and not was_weighed:
        other = next(filter(None, dissent), None)
        doubt = f"A debater gave '{other}'." if other else "A debater gave no answer."
        answer = answer.at_most(IN_DOUBT, doubt)
    if answer.text is None:
        if others or was_weighed:
            return answer.at_most(AGREED_ABSENT)
        return answer.at_most(UNCHECKED, "Nobody looked a second time.")
    text = answer.text
    stating = [_as_this_field(state, e, field, text) for e in answer.grounds if states(e, text)]
    backing = [each for each in answer.grounds if not states(each, text)]
    if checked is None and all(each.check == "unchecked" for each in stating):
        checked = _in_the_print(state, field, text)
        checked = checked if checked.check == "confirmed" or not stating else None
    if checked and checked.findings:
        stating = [ground_from(checked, (FORM, name), text)]
    # Yes or no is seldom printed, so a confirmed fact may back a choice. Any other value must be
    # confirmed itself: neither its label nor the terms of its sum vouch for it.
    facts = [each for each in backing if " = " in each.fact and state.question.choices]
    check = _check_of([*stating, *facts])
    answer = answer.model_copy(update={"grounds": [*stating, *backing], "check": check})
    if against := [each for each in answer.grounds if each.check == "contradicted"]:
        found = [f": {n.author} {n.text}" for n in against[0].evidence if n.is_finding]
        return answer.at_most(IN_DOUBT, f"A check contradicts it{''.join(found[:1])}.")
    if check == "confirmed":
        return answer.at_most(CHECKED)
    if any(not region.is_whole for each in answer.grounds for region in each.regions):
        return answer.at_most(UNCHECKED, "No check has confirmed it.")
    return answer.at_most(IN_DOUBT, _why_it_has_no_place(checked))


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


def _in_the_print(state: State, field: Field, text: str) -> Checked:
    """A choice counts only if it is printed and no other is, since a list prints them all."""
    if not field.options:
        return check_answer(state, text, field)
    free = state.for_question(state.question.model_copy(update={"choices": []}))
    found = [each for each in field.options if check_answer(free, each).check == "confirmed"]
    is_telling = list(map(meaning_of, found)) == [meaning_of(text)]
    return check_answer(free, text) if is_telling else Checked()


def _why_it_has_no_place(checked: Checked | None) -> str:
    if checked and checked.findings:
        return f"The reader {checked.findings[0].text}."
    return "It has no ground on the picture."
