"""What the second reading, the form's rules and a precedent say of an answer, unseen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from functools import cache

from bdog_graph.base.answers import Answers, FieldAnswer, Witness, states
from bdog_graph.base.tables import field_of
from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.parts import ROW, key_of
from bdog_graph.evidence.by_precedent import is_by_precedent, outvotes, precedent_on
from bdog_graph.evidence.grounding import stating_facts
from bdog_graph.extraction.rules import Exact, Failure, Rule, Values, exact_values, rules_of
from bdog_graph.state import State

_MOST_VARIED = 150  # values of one rule, each by itself. The work grows with their square


@dataclass
class Testimony:
    witnesses: list[Witness] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)
    is_borne_out: bool = False


def hear_witnesses(
    state: State, answers: Answers, *, with_rules: bool = True
) -> dict[str, Testimony]:
    """`answers` have been checked. They are all of the form's, since a rule may join any."""
    heard: defaultdict[str, Testimony] = defaultdict(Testimony)
    form, vouching = state.question.fields, defaultdict[str, list[Rule]](list)
    rules = rules_of(form) if with_rules else []
    values = exact_values(form, answers, state.printed) if rules else {}
    for rule in (each for each in rules if all(path in values for path in each.paths)):
        failures = rule.failures(values, True)
        for failure in failures:
            for path in failure.paths:
                heard[path].objections.append(failure.cause)
                heard[path].witnesses.append(witness_against(failure))
        vouched = [] if failures else list(_vouched_for(rule, values, answers))
        says = f"rule holds: {rule.worked(values)}" if vouched else ""
        # A sum that vouches for a column's cells shows too that none of them is missing.
        tables = {field_of(path, form) for path in vouched}.intersection(rule.paths)
        for path in [*vouched, *tables.difference(vouched)]:
            vouching[path].append(rule)
            heard[path].witnesses.append(Witness(kind="rule", says=says, agrees=True))
            heard[path].is_borne_out = True
    rivals = {**values, **exact_values(form, state.answered_second, state.printed)} if rules else {}
    is_broken = cache(lambda rule: bool(rule.failures(rivals, True)))
    for path, answer in answers.items():
        # A rule settles a difference between the readings only if the other's figures break it.
        refutes = any(map(is_broken, vouching[path]))
        refutes |= _hear_the_precedent(state, path, answer, heard[path])
        if not is_by_precedent(answer):  # whose support has counted the model's reading already
            _hear_the_readings(state, path, answer, heard[path], is_second_refuted=refutes)
    return heard


def witness_against(failure: Failure) -> Witness:
    said = failure.cause.removeprefix("The ").removesuffix(".")
    return Witness(kind="rule", says=said, agrees=False)


def _hear_the_precedent(state: State, path: str, answer: FieldAnswer, heard: Testimony) -> bool:
    """It says whether a sure precedent and the first reading together outweigh a second reading."""
    witness, objection = precedent_on(state, path, answer)
    if witness is None:
        return False
    first = state.answered_first.get(path)
    is_the_first = first is None or state.question.agree(path, answer, first)
    heard.witnesses.append(witness)
    heard.objections += [objection] if objection and not _is_settled(state, answer) else []
    if first and is_by_precedent(answer) and not first.rows:
        says = f"the model's reading: {_put(first)}"
        heard.witnesses.append(Witness(kind="reading", says=says, agrees=is_the_first))
    # It is no witness to an answer that the debate took over from its own objection.
    heard.is_borne_out |= witness.agrees and (is_the_first or is_by_precedent(answer))
    second = state.answered_second.get(path)
    return bool(witness.agrees and is_the_first and second and outvotes(state, path, second))


def _is_settled(state: State, answer: FieldAnswer) -> bool:
    """Whether a reviewer has edited the very fact."""
    stating = (each for each in answer.grounds if states(each, answer.text or ""))
    return any(key_of(*each.names) in state.locked for each in stating)


def _vouched_for(rule: Rule, values: Values, answers: Answers) -> Iterator[str]:
    """The fields whose values could have broken it.

    A model can invent a value that fits, so all must be in the page text. And it can give one value
    for two fields, so those that are equal are varied together. What a rule asks of one field
    alone, such as to be whole, is as true of many wrong values.
    """
    figures = [path for path in rule.paths if isinstance(values[path], Decimal | date)]
    if not all(map(_is_read, (answers[path] for path in figures))) or rule.failures(values, False):
        return
    own, is_long = {path: values[path] for path in rule.paths}, len(figures) > _MOST_VARIED
    if is_long and not rule.is_even:
        return
    by_value, verdicts = defaultdict[Exact, list[str]](list), dict[object, bool]()
    for path in figures:
        by_value[values[path]].append(path)
    for value, same in by_value.items():
        # To a sum, one cell of a column is like any other with as many decimals.
        columns = tuple(ROW.sub(r"\g<table>", path) for path in same)
        case = (
            (columns, value.as_tuple().exponent)
            if is_long and isinstance(value, Decimal)
            else value
        )
        if case not in verdicts:
            varied = (own | dict.fromkeys(same, each) for each in _neighbours(value))
            verdicts[case] = all(any(e.paths[1:] for e in rule.failures(v, False)) for v in varied)
        yield from same if verdicts[case] else ()


def _is_read(answer: FieldAnswer) -> bool:
    is_quoted = any(each.basis == "read" and not each.formula for each in answer.grounds[:1])
    return answer.reviewer is not None or (answer.check == "confirmed" and is_quoted)


def _neighbours(value: Exact) -> list[Exact]:
    """The values that differ from it by one in its last digit."""
    if isinstance(value, Decimal):
        step = Decimal(1).scaleb(int(value.as_tuple().exponent))
        return [value - step, value + step]
    days = (
        (timedelta(-1), timedelta(1)) if isinstance(value, date) and 1 < value.year < 9999 else ()
    )
    return [value + each for each in days if isinstance(value, date)] or [value]


def _hear_the_readings(
    state: State, path: str, answer: FieldAnswer, heard: Testimony, *, is_second_refuted: bool
) -> None:
    if _is_settled(state, answer):
        heard.is_borne_out = True
        return
    if (second := state.answered_second.get(path)) is None:
        return
    agrees = state.question.agree(path, answer, second)
    first = state.answered_first.get(path)
    if first and not state.question.agree(path, answer, first):
        heard.witnesses.append(
            Witness(kind="reading", says=f"first reading: {_put(first)}", agrees=False)
        )
    heard.witnesses.append(
        Witness(kind="reading", says=f"second reading: {_put(second)}", agrees=agrees)
    )
    if not agrees:
        if not is_second_refuted:
            heard.objections.append(f"A second reading gave {_put(second)}.")
    elif _is_not_from_the_second(state, path, answer, first):
        heard.is_borne_out = True
    elif not heard.is_borne_out:
        earlier = (
            f"The first reading gave {_put(first)}" if first else "A proponent gave another answer"
        )
        heard.objections.append(
            f"{earlier}, and the second {_put(second)}."
            if first
            else f"{earlier} before it heard the second reading."
        )


def _is_not_from_the_second(
    state: State, path: str, answer: FieldAnswer, first: FieldAnswer | None
) -> bool:
    """The second reading is no witness to an answer that the debate merely took over from it.

    It is, if somebody gave that answer before it was heard, or if code has refuted the other.
    """
    opening = state.rounds[0] if state.rounds_finished else None
    turns = opening.turns if opening else state.turns
    before = [
        *filter(None, [first]),
        *(e.answers[path] for e in turns if e.role == "proponent" and path in e.answers),
    ]
    if not before or any(state.question.agree(path, answer, each) for each in before):
        return True
    draft = Draft(opening.blueprint if opening else state.blueprint)
    keys = stating_facts(state.question, path, before[0].text, draft)[:1]
    return any(draft[key].check == "contradicted" for key in keys)


def _put(answer: FieldAnswer) -> str:
    return f"'{answer.text}'" if answer.text else "not shown"
