"""Checking a derived fact: code works its formula out from the facts that it names."""

import math
import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import product
from typing import TYPE_CHECKING

from bdog_graph.base.answers import FORMULA
from bdog_graph.base.field import Field, number_that_is
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.base.values.amounts import amounts_in
from bdog_graph.base.values.dates import date_that_is
from bdog_graph.base.values.reading import without_latex
from bdog_graph.blueprint.formulas import (
    OF_RELATIONS,
    TRIGONOMETRY,
    Formula,
    FormulaError,
    Functions,
    Term,
    Thing,
    Things,
    formula_in,
    of_numbers,
)
from bdog_graph.blueprint.parts import Draft, Item, entities_of
from bdog_graph.blueprint.quantities import Quantity
from bdog_graph.debate.verdict import terms_in
from bdog_graph.verification.comparisons import names_one_of, winner_of
from bdog_graph.verification.state import VerificationState
from bdog_graph.verification.text_check import Checked, finding, unsettled

if TYPE_CHECKING:
    from bdog_graph.verification.relations import Relations

_NUMBER, _DATE, _TRUTH = (Field(question="?", type=each) for each in ("number", "date", "boolean"))
_LONGEST_CHAIN = 20  # of formulas that use each other's results
_MOST_ROUNDED_OFF = Decimal("0.05")  # of a result
_USUAL_NUMBERS = {0, 1, 2, 90, 180, 360}
_EXACTLY = Decimal("1e-9")  # of a result, which is worked out to 12 digits
_IN_DEGREES: Functions = {
    "sin": of_numbers(lambda angle: math.sin(math.radians(angle))),
    "cos": of_numbers(lambda angle: math.cos(math.radians(angle))),
    "tan": of_numbers(lambda angle: math.tan(math.radians(angle))),
    "asin": of_numbers(lambda ratio: math.degrees(math.asin(ratio))),
    "acos": of_numbers(lambda ratio: math.degrees(math.acos(ratio))),
    "atan": of_numbers(lambda ratio: math.degrees(math.atan(ratio))),
}
_TO_BASE_TEN: Functions = {"log": of_numbers(lambda number, base=10: math.log(number, base))}
_SCHOOL_PI: Functions = {"pi": of_numbers(lambda: 3.14)}
_UNIT = re.compile(r" ?(?:\u00b0|(?!pi\b)\b[A-Za-z]{1,12}[\u00b2\u00b3]?(?: [a-z]+)?)$")


@dataclass(frozen=True)
class _Outcome:
    """What a fact's formula works out as."""

    formula: Formula
    terms: dict[str, Item]  # the facts that it names
    result: Term
    is_the_value: bool | None  # that the fact states. None if the two cannot be compared

    @property
    def compared(self) -> tuple[str, str] | None:
        """What the larger and the smaller of two facts are about, such as "pears" and "plums".

        A comparison that does not hold tells that as well as one that does. A tie has no larger.
        """
        if not self.formula.compared:
            return None
        first, second = (self.terms[name] for name in self.formula.compared)
        if same_answer(first.value, second.value, ""):
            return None
        larger, smaller = (first, second) if self.result else (second, first)
        names = zip(larger.parts, smaller.parts, strict=False)
        return next((pair for pair in names if pair[0] != pair[1]), None)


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
    circular = _unworkable(state, "its formula goes round in a circle")
    for key in due:
        draft.mark(key, circular.check, circular.findings)


def _checked(state: VerificationState, item: Item, draft: Draft) -> Checked:
    if not item.formula:
        # A comparison by eye or a conclusion has no formula. A number that is worked out needs one.
        is_a_number = any(map(str.isdigit, item.value)) and not date_that_is(item.value, None)
        return _unworkable(state, "it has no formula to check") if is_a_number else Checked()
    try:
        outcome = _outcome_of(state, item, draft)
    except FormulaError as error:
        return _unworkable(state, f"its formula {error}")
    formula, terms, is_right = outcome.formula, outcome.terms, outcome.is_the_value
    shown = formula.with_terms({name: each.value or each.parts[0] for name, each in terms.items()})
    said = f"{shown} gives {_in_words(outcome.result)}"
    if larger_and_smaller := outcome.compared:
        winner = winner_of(*larger_and_smaller, item.parts[1], state.question.text)
        if winner and (named := names_one_of(item.value, larger_and_smaller)):
            is_right, said = named == winner, f"{said}, so it is {winner}"
    if is_right is False:
        return Checked("contradicted", [finding(state, FORMULA, said)])
    if is_right is None:
        return unsettled(state, FORMULA, said, raises_doubt=False)
    if formula.function == "count" and (left := _left_out(list(terms.values()), draft)):
        return unsettled(state, FORMULA, f"{said}, but leaves out {left.line}", raises_doubt=True)
    is_backed = terms and all(each.check == "confirmed" for each in terms.values())
    if is_backed and not _has_numbers_of_its_own(state, formula):
        return Checked("confirmed", [finding(state, FORMULA, said)])
    return unsettled(state, FORMULA, said, raises_doubt=False)


def _outcome_of(state: VerificationState, item: Item, draft: Draft) -> _Outcome:
    """Of the results that its formula may mean, the one that the fact states, or the likeliest."""
    formula, terms = formula_in(str(item.formula)), terms_in(item, draft)
    if missing := [name for name in formula.names if name not in terms]:
        raise FormulaError(f"names '{missing[0]}', which is not in the graph")
    outcomes = [
        _Outcome(formula, terms, result, _gives(state, result, values, item, formula, terms, draft))
        for result, values in _worked_out(state, formula, terms, draft)
    ]
    return next((each for each in outcomes if each.is_the_value), outcomes[0])


def comparisons_in(
    state: VerificationState, draft: Draft
) -> Iterator[tuple[Item, tuple[str, str]]]:
    """Each fact that compares two others, with the larger's name and the smaller's."""
    for item in (each for each in draft.items() if each.formula):
        with suppress(FormulaError):  # which the fact's own check reports
            is_a_comparison = formula_in(str(item.formula)).compared
            if is_a_comparison and (pair := _outcome_of(state, item, draft).compared):
                yield item, pair


def _in_words(result: Term) -> str:
    if isinstance(result, Things):
        return ", ".join(result) or "none"
    return ("no", "yes")[result] if isinstance(result, bool) else str(result)


def _unworkable(state: VerificationState, cause: str) -> Checked:
    return unsettled(state, FORMULA, cause, raises_doubt=True)


def _worked_out(
    state: VerificationState, formula: Formula, terms: dict[str, Item], draft: Draft
) -> Iterator[tuple[Term, dict[str, Term]]]:
    """Each result that the formula may mean, the likeliest first, with its terms' values.

    A formula does not say how it takes its terms: by their likeliest meaning or their other one,
    18% as 18 or as 0.18, and "4.5 million" without its scale if all have it.
    """
    amounts = filter(None, (number_that_is(each.value, None) for each in terms.values()))
    has_one_scale = len({each.scales for each in amounts if each.unit != "%"}) == 1
    options = product((False, True), (False, True), (False, True) if has_one_scale else (False,))
    readings = [{name: _term(state, e, *each) for name, e in terms.items()} for each in options]
    relations: Functions = {}
    if formula.functions & set(OF_RELATIONS):
        relations = _relations_of(draft).functions
    ways, failures = list(product(readings, _conventions(formula, terms))), []
    for values, functions in ways:
        try:
            yield formula.value(values, {**relations, **functions}), values
        except FormulaError as error:
            failures.append(error)
    if len(failures) == len(ways):
        raise failures[0]


def _conventions(formula: Formula, terms: dict[str, Item]) -> list[Functions]:
    """Nor does it say whether angles are in degrees, `log` is natural, or pi is taken as 3.14."""
    used, choices = formula.functions, list[list[Functions]]()
    if used & set(TRIGONOMETRY) and not used & {"degrees", "radians"}:
        written = " ".join([formula.text, *(each.value for each in terms.values())])
        is_marked = re.search(r"\u00b0|\bdeg", written) and "pi" not in used
        choices.append([_IN_DEGREES] if is_marked else [_IN_DEGREES, {}])
    choices += [[{}, _TO_BASE_TEN]] if "log" in used else []
    choices += [[{}, _SCHOOL_PI]] if "pi" in used else []
    return [dict(ChainMap(*map(dict, each))) for each in product(*choices)]


def _relations_of(draft: Draft) -> "Relations":
    from bdog_graph.verification.relations import Relations  # networkx is slow to load

    return Relations(draft)


def _term(
    state: VerificationState, item: Item, is_other: bool, is_a_share: bool, is_unscaled: bool
) -> Term:
    if not item.value:
        return Thing(item.key[0])
    if exact := _exact_value(item.value):
        return exact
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
            value = value.scaleb(-2) if is_a_share and amount.unit == "%" else value
            # An earlier result, such as a root, may have been rounded before it was used again.
            is_rounded = bool(item.formula and re.search(r"[a-z]\(|/|\^|\*\*|pi", item.formula))
            return Quantity(value, Quantity.printed(value, may_be_rounded=is_rounded).slack)
    truth = _TRUTH.typed(item.value).value
    return truth if isinstance(truth, bool) else item.value


def _exact_value(text: str) -> Quantity | None:
    """Of a value that is an angle or is written exactly, such as 30 degrees, a root or 3/4."""
    if not re.search(r"[\u00b0\u221a\u03c0]|sqrt|\bpi\b|^\d{1,3}/\d{1,3}\b(?!/)", text):
        return None
    with suppress(FormulaError):
        value = formula_in(_UNIT.sub("", without_latex(text))).value({})
        return value if isinstance(value, Quantity) else None
    return None


def _gives(
    state: VerificationState,
    result: Term,
    values: dict[str, Term],
    item: Item,
    formula: Formula,
    terms: dict[str, Item],
    draft: Draft,
) -> bool | None:
    """Whether the result is the fact's value. None if the two cannot be compared."""
    if isinstance(result, bool):
        # With any other value than yes or no, the formula is the reason that is given for it.
        truth = _TRUTH.typed(item.value).value
        return truth == result if truth is not None else None if result else False
    if isinstance(result, Things):
        count = number_that_is(item.value, None) if formula.function != "route" else None
        if count:
            return count.plain_size == len(result)
        return _relations_of(draft).are_named(result, item.value)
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
    if "\u00b0" not in item.value and (exact := _exact_value(item.value)):
        return abs(exact.value - result.value) <= result.slack + abs(result.value) * _EXACTLY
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
        + result.slack
        for claim in claims
    )


def kind_of(item: Item) -> str:
    """An entity's name without its number, as "cow" is of "cow 3"."""
    return re.sub(r"[\W\d]+$|^[\W\d]+", "", item.key[0])


def _left_out(listed: Sequence[Item], draft: Draft) -> Item | None:
    """An entity that is named like those counted, and that no fact sets apart from them."""

    def facts_about(item: Item) -> set[tuple[str, ...]]:
        others = (e for e in draft.items() if len(e.key) > 1 and item.key[0] in entities_of(e.key))
        return {(*("" if p == item.key[0] else p for p in e.key), e.fact[1]) for e in others}

    kinds, keys = {kind_of(each) for each in listed}, {each.key for each in listed}
    if len(kinds) != 1 or any(each.value for each in listed):
        return None
    alike = (
        e for e in draft.items() if len(e.key) == 1 and e.key not in keys and {kind_of(e)} == kinds
    )
    # Things in another picture, or that another fact counts, belong to another count.
    pictures = {each.region.image for each in listed if each.region}
    counted = {term.key for each in draft.items() for term in terms_in(each, draft).values()}
    numbered = (
        each
        for each in alike
        if kind_of(each) != each.key[0] and each.key not in counted
        if not (pictures and each.region) or each.region.image in pictures
    )
    return next((e for e in numbered if facts_about(e) in map(facts_about, listed)), None)


def _has_numbers_of_its_own(state: VerificationState, formula: Formula) -> bool:
    """Nothing has checked those, unless the question gives them or they only scale, average or
    are the usual angles."""
    asked = f"{state.question.text} {state.question.context}"
    known = {*_USUAL_NUMBERS, len(formula.names), *(e.plain_size for e in amounts_in(asked, None))}
    return any(e not in known and e.normalize().as_tuple().digits != (1,) for e in formula.numbers)
