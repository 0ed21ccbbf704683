"""The verifier that checks facts and answers against the page text and their own formulas.

Each fact gets the check that its basis calls for. An answer is as well checked as its weakest
ground.
"""

import re
from collections.abc import Sequence

from bdog_graph.base.answers import FORMULA, NOT_SHOWN, Answers, FieldAnswer, Ground, states
from bdog_graph.base.field import Field
from bdog_graph.base.settings import READ
from bdog_graph.base.tables import address_of
from bdog_graph.base.values.agreement import gist_of, number_in, round_alike, same_answer
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.formulas import FormulaError, formula_in
from bdog_graph.blueprint.parts import Check, Draft, Evidence, Item, basis_of, canonical, key_of
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.seams import Verifier
from bdog_graph.debate.verdict import grounded
from bdog_graph.verification.comparisons import names_one_of, winner_of
from bdog_graph.verification.formula_check import check_formulas
from bdog_graph.verification.label_check import check_by_label
from bdog_graph.verification.state import VerificationState
from bdog_graph.verification.text_check import Checked, check_answer, check_text, found_at, was_read

FORM = "form"  # the entity whose attributes are the fields, where code writes the facts

_TRUTH_OF = {"yes": True, "true": True, "no": False, "false": False}


class Checks(Verifier[VerificationState]):
    def check_facts(self, state: VerificationState, graph: Draft, stated: Sequence[Edit]) -> None:
        if not state.settings.tools:
            return
        for edit in stated:
            _check(state, graph, graph[edit.key], is_quote=basis_of(edit) == "read", at=edit.region)
        check_formulas(state, graph)  # all of them, since any term may have changed or gone

    def check_answers(self, state: VerificationState, answers: Answers) -> Answers:
        """A table and its cells have checks of their own."""
        form, checked = state.question.fields, dict(answers)
        for path in (p for p in answers if not (form[p].columns or address_of(p, form))):
            answer = _with_its_check(state, path, answers[path])
            doubt = answer.doubt or doubt_of_a_check(path, answer, form[path].question)
            checked[path] = answer.but(doubt=doubt or _earlier_doubt(state, path, answer))
        return checked


def _check_quote(
    state: VerificationState,
    text: str,
    label: str | None,
    names: Sequence[str],
    at: Region | None,
    as_field: Field | None = None,
) -> Checked:
    if label and was_read(state):
        return check_by_label(state, text, label, as_field, names, at)
    return check_text(state, text, is_quote=True, at=at, as_field=as_field)


def place_given(evidence: Sequence[Evidence]) -> Region | None:
    """A debater who restates a fact without its place still means the place given before."""
    return next((e.region for e in reversed(evidence) if e.region and not e.is_finding), None)


def _check(
    state: VerificationState, draft: Draft, item: Item, *, is_quote: bool, at: Region | None = None
) -> None:
    if len(item.key) == 3 or item.formula:
        return
    text, at = item.value or item.parts[0], at or place_given(item.evidence)
    if is_quote:
        result = _check_quote(state, text, item.label, item.parts, at)
    else:
        result = check_text(state, text, is_quote=False, at=at)
    if result.findings:
        draft.mark(item.key, result.check, result.findings)


def _with_its_check(state: VerificationState, path: str, answer: FieldAnswer) -> FieldAnswer:
    field, state = state.question.fields[path], state.for_field(path)
    if (text := answer.text) is None or answer.value is None:
        return answer
    stating = [each for each in answer.grounds if states(each, text)]
    stating = [_as_this_field(state, e, field, text) for e in stating] if path else stating
    backing = [each for each in answer.grounds if not states(each, text)]
    # "Red" on a sign confirms no colour, and a sum is not right because it is printed somewhere.
    has_its_basis = any(each.basis or each.check != "unchecked" for each in stating)
    is_worked_out = not stating and any(
        each.formula or each.basis == "measured" or _is_rounded_to(each, text) for each in backing
    )
    if (
        not (has_its_basis or is_worked_out or _is_made_of(text, backing, field))
        and (found := _in_the_page_text(state, field, text)).findings
    ):
        names = stating[0].names if stating else [FORM, path] if path else ["image", "text"]
        stating = [_with(Ground(names=names, value=text, basis="read"), found)]
    grounds = [*stating, *backing]
    # A diagram prints all its labels, the wrong answers too, so finding this one proves nothing.
    # A form's text field is exempt: it asks for a copy, and a sparse page can look like a diagram.
    is_copied = bool(path) and not field.options
    is_a_label = state.printed.is_a_diagram and not (is_copied or re.search(r"\d", text))
    is_stated = any(not is_a_label or _is_not_merely_printed(each) for each in stating)
    return answer.but(grounds=grounds, check=_weakest(grounds, is_stated=is_stated))


def _is_rounded_to(ground: Ground, text: str) -> bool:
    """As a result or an estimate of 9.27 is to 9.3. A copied value is never rounded."""
    return ground.basis in ("derived", "measured", "seen") and round_alike(ground.value or "", text)


def _is_not_merely_printed(ground: Ground) -> bool:
    return any(each.is_finding and each.author != READ for each in ground.evidence)


def _is_made_of(text: str, grounds: Sequence[Ground], field: Field) -> bool:
    """As "Pears, and plums at $4.60" is of two facts. Such an answer is printed nowhere whole."""
    said = gist_of(" ".join(each.fact for each in grounds if each.check == "confirmed"))
    return bool(said) and len(gist_of(text)) > 1 and gist_of(text) <= said | gist_of(field.question)


def doubt_of_a_check(path: str, answer: FieldAnswer, asked: str = "") -> str | None:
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
    results = [each for each in others if each.formula and not _picks(each, answer, asked)]
    results = [each for each in results if not _is_about(each, answer.text or "")]
    is_stated = len(others) < len(answer.grounds)
    is_stated |= any(_is_rounded_to(each, answer.text or "") for each in others)
    return f"Its grounds work out as '{results[0].fact}'." if results and not is_stated else None


def _earlier_doubt(state: VerificationState, path: str, answer: FieldAnswer) -> str | None:
    """To drop a fact that a check objected to, and keep its value as the answer, settles nothing.

    Only a check that confirms the value by a label or a formula does. And a result that was worked
    out wrongly is not saved by being printed too, as when it equals one of its own terms.
    """
    now = [e for e in answer.grounds[:1] if e.check == "confirmed" and (e.label or e.formula)]
    graphs = [state.blueprint, state.affirmative]
    graphs += [graph for each in state.rounds for graph in (each.blueprint, each.affirmative)]
    for graph in filter(None, graphs):
        then = grounded(state.question, {path: answer}, graph)[path]
        stating = [each for each in then.grounds[:1] if states(each, answer.text or "")]
        is_settled = now and (now[0].formula or not any(each.formula for each in stating))
        if stating and not is_settled and (doubt := doubt_of_a_check(path, then)):
            return doubt
    return None


def _is_about(ground: Ground, text: str) -> bool:
    """Whether it is a number about the thing that is the whole answer, such as its weight."""
    words = gist_of(text)
    is_a_name = bool(words) and not re.search(r"\d", " ".join(words))
    is_named = is_a_name and words == gist_of(ground.names[0])
    return is_named and number_in(ground.value or "") is not None


def _picks(ground: Ground, answer: FieldAnswer, asked: str) -> bool:
    """Whether it is a comparison, and the answer is the side that is asked for. A tie has none."""
    try:
        sides = formula_in(ground.formula or "").compared
    except FormulaError:
        return False
    holds = _TRUTH_OF.get(canonical(ground.value or ""))
    if not sides or holds is None:
        return False
    first, second = (key_of(*name.split(":", 1)) for name in sides)
    values = {key_of(*each.names): each.value or "" for each in answer.grounds}
    if same_answer(values.get(first, ""), values.get(second, ""), ""):
        return False
    pair = (first[0], second[0]) if holds else (second[0], first[0])
    return names_one_of(answer.text or "", pair) == (winner_of(*pair, asked) or "")


def _said(note: Evidence) -> str:
    who = "the reader" if note.author == READ else note.author
    return note.text if note.author == FORMULA else f"{who} {note.text}"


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


def _as_this_field(state: VerificationState, ground: Ground, field: Field, text: str) -> Ground:
    """A fact is checked with no field in mind. The field's type may ask more of the page text.

    The code 7 is not 007, and with `day_first` a printed 05/03/2018 is not 3 May.
    """
    authors = {each.author for each in ground.evidence if each.is_finding}
    if ground.basis != "read" or ground.formula or field.options or authors - {READ}:
        return ground
    at = place_given(ground.evidence)
    checked = _check_quote(state, text, ground.label, ground.names, at, field)
    return _with(ground, checked) if checked.findings else ground


def _in_the_page_text(state: VerificationState, field: Field, text: str) -> Checked:
    """For an answer that no fact gives a basis for."""
    if not field.options:
        return check_answer(state, text, field)
    # A choice counts only if it is printed and no other is, since a list prints them all.
    free = state.for_question(state.question.model_copy(update={"choices": []}))
    boxes = [state.printed.layout.option_at(each) for each in state.printed.where(text)]
    if boxes and all(boxes) and not any(each and each.is_ticked for each in boxes):
        return found_at(state, READ, state.printed.where(text))
    printed = [each for each in field.options if check_answer(free, each).check == "confirmed"]
    is_telling = len(printed) == 1 and same_answer(printed[0], text)
    return check_answer(free, text) if is_telling else Checked()
