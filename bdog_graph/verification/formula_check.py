"""Checking a derived fact: code works its formula out from the facts that it names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import product

from bdog_graph.base.answers import FORMULA
from bdog_graph.base.field import Field, number_that_is
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.base.values.amounts import amounts_in
from bdog_graph.base.values.dates import date_that_is
from bdog_graph.blueprint.formulas import Formula, FormulaError, Quantity, Term, Thing, formula_in
from bdog_graph.blueprint.parts import Draft, Item, entities_of
from bdog_graph.debate.verdict import terms_in
from bdog_graph.verification.state import VerificationState
from bdog_graph.verification.text_check import Checked, finding, unsettled

_NUMBER, _DATE, _TRUTH = (Field(question="?", type=each) for each in ("number", "date", "boolean"))
_LONGEST_CHAIN = 20  # of formulas that use each other's results
_MOST_ROUNDED_OFF = Decimal("0.05")  # of a result


def check_formulas(state: VerificationState, draft: Draft) -> None:
    """Marks every derived fact afresh, since any of its terms may have changed."""
    due = {item.key: item for item in draft.items() if item.formula or item.basis == "derived"}
    for _ in range(_LONGEST_CHAIN):
        ready = [
            e
            for e in due.values()
            if not any(term.key in due for term in terms_in(e, draft).values())
        ]
        for item in ready:
            result = _checked(state, due.pop(item.key), draft)
            draft.mark(item.key, result.check, result.findings)
    for key in due:
        draft.mark(
            key, "unchecked", _unworkable(state, "its formula goes round in a circle").findings
        )


def _checked(state: VerificationState, item: Item, draft: Draft) -> Checked:
    if not item.formula:
        # A comparison by eye or a conclusion has no formula. A number that is worked out needs one.
        is_a_number = any(map(str.isdigit, item.value)) and not date_that_is(item.value, None)
        return _unworkable(state, "it has no formula to check") if is_a_number else Checked()
    try:
        formula = formula_in(item.formula)
        terms = terms_in(item, draft)
        if missing := [name for name in formula.names if name not in terms]:
            return _unworkable(
                state, f"its formula names '{missing[0]}', which is not in the graph"
            )
        amounts = filter(None, (number_that_is(each.value, None) for each in terms.values()))
        has_one_scale = len({each.scales for each in amounts if each.unit != "%"}) == 1
        tried = [way for way in _WAYS if has_one_scale or not way[2]]
        ways = [{n: _term(state, e, *way) for n, e in terms.items()} for way in tried]
        results = [formula.value(each) for each in ways]
    except FormulaError as error:
        return _unworkable(state, f"its formula {error}")
    verdicts = [
        _gives(state, e, item, formula, terms, way) for e, way in zip(results, ways, strict=True)
    ]
    best = verdicts.index(True) if True in verdicts else 0
    result = results[best]
    shown = formula.with_terms({name: each.value or each.parts[0] for name, each in terms.items()})
    said = f"{shown} gives {('no', 'yes')[result] if isinstance(result, bool) else result}"
    if verdicts[best] is False:
        return Checked("contradicted", [finding(state, FORMULA, said)])
    if verdicts[best] is None:
        return unsettled(state, FORMULA, said, raises_doubt=False)
    if formula.function == "count" and (left := _left_out(list(terms.values()), draft)):
        return unsettled(state, FORMULA, f"{said}, but leaves out {left.line}", raises_doubt=True)
    is_backed = terms and all(each.check == "confirmed" for each in terms.values())
    if is_backed and not _has_numbers_of_its_own(state, formula):
        return Checked("confirmed", [finding(state, FORMULA, said)])
    return unsettled(state, FORMULA, said, raises_doubt=False)


def _unworkable(state: VerificationState, cause: str) -> Checked:
    return unsettled(state, FORMULA, cause, raises_doubt=True)


# A formula does not say how it takes its terms, so each way is tried: by their likeliest meaning or
# their other one, 18% as 18 or as 0.18, and "4.5 million" without its scale if all have it.
_WAYS = list(product((False, True), repeat=3))


def _term(
    state: VerificationState, item: Item, is_other: bool, is_a_share: bool, is_unscaled: bool
) -> Term:
    if not item.value:
        return Thing(item.key[0])
    place = -1 if is_other else 0
    if date_that_is(item.value, state.settings.locale):
        days = state.printed.typed(_DATE, item.value).meanings
        day = days[place] if days else None
        return day if isinstance(day, date) else item.value
    if amount := number_that_is(item.value, state.settings.locale):
        value = state.printed.typed(_NUMBER, item.value).meanings[place]
        if is_unscaled and amount.scales != (0,):
            value = replace(amount, scales=(0,)).meanings(state.printed.conventions)[place]
        if isinstance(value, Decimal):
            return Quantity(value.scaleb(-2) if is_a_share and amount.unit == "%" else value)
    truth = _TRUTH.typed(item.value).value
    return truth if isinstance(truth, bool) else item.value


def _gives(
    state: VerificationState,
    result: Term,
    item: Item,
    formula: Formula,
    terms: dict[str, Item],
    values: dict[str, Term],
) -> bool | None:
    """Whether the result is the fact's value. None if the two cannot be compared."""
    if isinstance(result, bool):
        # With any other value than yes or no, the formula is the reason that is given for it.
        truth = _TRUTH.typed(item.value).value
        return truth == result if truth is not None else None if result else False
    if isinstance(result, str):
        return same_answer(result, item.value)
    owners = [
        name
        for name, each in terms.items()
        if any(same_answer(item.value, part) for part in each.parts)
    ]
    if owners and formula.function in ("min", "max"):  # as in "Which year had the most?"
        return any(values[name] == result for name in owners)
    if isinstance(result, date):
        days = _DATE.typed(item.value).meanings
        return result in days if days else None
    # Of a value in a sentence, such as "They cost $18.00", the first number counts.
    first = next((item.value[e.start : e.end] for e in amounts_in(item.value, None)), item.value)
    text = item.value if number_that_is(item.value, None) else first
    if (amount := number_that_is(text, state.settings.locale)) is None:
        return None
    claims = [e for e in _NUMBER.typed(text).meanings if isinstance(e, Decimal)]
    claims += [each.scaleb(-2) for each in claims] if amount.unit == "%" else []
    return any(
        abs(claim - result.value)
        <= min(Quantity.printed(claim).half_step, abs(result.value) * _MOST_ROUNDED_OFF)
        for claim in claims
    )


def _left_out(listed: Sequence[Item], draft: Draft) -> Item | None:
    """An entity that is named like those counted, and that no fact sets apart from them."""

    def kind_of(item: Item) -> str:
        return re.sub(r"[\W\d]+$|^[\W\d]+", "", item.key[0])

    def facts_about(item: Item) -> set[tuple[str, ...]]:
        others = (e for e in draft.items() if len(e.key) > 1 and item.key[0] in entities_of(e.key))
        return {(*("" if p == item.key[0] else p for p in e.key), e.fact[1]) for e in others}

    kinds, keys = {kind_of(each) for each in listed}, {each.key for each in listed}
    if len(kinds) != 1 or any(each.value for each in listed):
        return None
    alike = (
        e for e in draft.items() if len(e.key) == 1 and e.key not in keys and {kind_of(e)} == kinds
    )
    numbered = (each for each in alike if kind_of(each) != each.key[0])
    return next((e for e in numbered if facts_about(e) in map(facts_about, listed)), None)


def _has_numbers_of_its_own(state: VerificationState, formula: Formula) -> bool:
    """Nothing has checked those, unless the question gives them or they only scale or average."""
    asked = f"{state.question.text} {state.question.context}"
    known = {each.plain_size for each in amounts_in(asked, None)} | {0, 1, 2, len(formula.names)}
    return any(e not in known and e.normalize().as_tuple().digits != (1,) for e in formula.numbers)
