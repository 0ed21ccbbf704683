"""How far a field's answer can be trusted. Code decides that, from agreement and from checks.

The levels only rank answers. `bdog audit` measures what they are worth on a user's own files.
"""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.blueprint.grounds import Ground
from bdog_graph.engine.state import State, required
from bdog_graph.evidence.printed_answer import check_answer, printed_grounds
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import IN_DOUBT, FieldAnswer
from bdog_graph.question.values import meaning_of, value_within
from bdog_graph.tools.printed import Span
from bdog_graph.tools.registry import READ

FORM = "form"  # the entity whose attributes are the fields, where code writes the facts
CHECKED = 0.95
UNCHECKED = 0.75  # below the usual `threshold`
AGREED_ABSENT = 0.9


def rated(
    state: State, name: str, answer: FieldAnswer, others: Sequence[FieldAnswer | None] = ()
) -> FieldAnswer:
    """`others` are the debaters' answers to that field.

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
    stating, backing = _split(answer.grounds, answer.text)
    if not any(each.check != "unchecked" for each in stating):
        stating = _printed(state, name, answer.text) or stating
    answer = answer.model_copy(update={"grounds": [*stating, *backing]})
    if any(each.check == "contradicted" for each in answer.grounds):
        return answer.at_most(IN_DOUBT, "A check contradicts it.")
    # Yes or no is seldom printed, so a confirmed fact may back a choice. Any other value must be
    # confirmed itself: neither its label nor the terms of its sum vouch for it.
    facts = [each for each in backing if " = " in each.fact and state.question.choices]
    if any(each.check == "confirmed" for each in (*stating, *facts)):
        hidden = _doubt_in_the_print(state, field, answer)
        return answer.at_most(IN_DOUBT if hidden else CHECKED, hidden)
    if any(each.regions for each in answer.grounds):
        return answer.at_most(UNCHECKED, "No check has confirmed it.")
    return answer.at_most(IN_DOUBT, "It has no ground on the picture.")


def _doubt_in_the_print(state: State, field: Field, answer: FieldAnswer) -> str | None:
    """A check accepts any way of writing a value, so a model that rewrites one can hide a doubt."""
    text = required(answer.text)
    spans = state.found[READ].where(value_within(text)) if READ in state.found else []

    def doubt_in(span: Span) -> str | None:
        other = f"It is printed as '{span.text}'."
        if field.type == "date":
            printed = field.typed(span.text)
            return printed.doubt or (other if printed.value != answer.value else None)
        if field.type == "number" and f"({span.text})" in span.lines[0].text:
            is_a_debit = text.startswith(("(", "-"))
            return None if is_a_debit else "It is printed in brackets, which can mean minus."
        return other if text.isdigit() and field.type == "text" and span.text != text else None

    doubts = [doubt_in(span) for span in spans]
    return doubts[0] if doubts and all(doubts) else None


def _printed(state: State, name: str, text: str) -> list[Ground]:
    """A choice counts only if it is printed and no other is, since a list prints them all."""
    choices = state.question.choices
    free = state.for_question(state.question.model_copy(update={"choices": []}))
    found = [each for each in choices if check_answer(free, each).check == "confirmed"]
    is_telling = not choices or list(map(meaning_of, found)) == [meaning_of(text)]
    return printed_grounds(free, text, (FORM, name)) if is_telling else []


def _split(grounds: Sequence[Ground], text: str) -> tuple[list[Ground], list[Ground]]:
    """Those whose value is the answer, and the others."""
    stating = [g for g in grounds if meaning_of(g.fact.partition(" = ")[2]) == meaning_of(text)]
    return stating, [each for each in grounds if each not in stating]
