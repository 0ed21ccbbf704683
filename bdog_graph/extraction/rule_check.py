"""A form's rules as witnesses. No model is shown them before it answers."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal

from bdog_graph.base.answers import Answers, FieldAnswer, Witness
from bdog_graph.base.result import Objection
from bdog_graph.base.tables import field_of
from bdog_graph.blueprint.parts import ROW
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.extraction.rules import Exact, Failure, Rule, Values, exact_values, rules_of
from bdog_graph.extraction.state import ExtractionState

_MOST_VARIED = 150  # values of one rule, each by itself. The work grows with their square


class RuleCheck(Verifier[ExtractionState]):
    def testify(
        self, state: ExtractionState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        form = state.question.fields
        if not (rules := rules_of(form)):
            return
        values = exact_values(form, answers, state.printed)
        rivals = {**values, **exact_values(form, state.answered_second, state.printed)}
        for rule in (each for each in rules if all(path in values for path in each.paths)):
            failures = rule.failures(values, True)
            for failure in failures:
                for path in _suspects_among(failure.paths, answers):
                    heard[path].objections.append(Objection(by="rule", reason=failure.cause))
                    heard[path].witnesses.append(witness_against(failure))
            if failures or not (vouched := list(_vouched_for(rule, values, answers))):
                continue
            holds = Witness(kind="rule", says=f"rule holds: {rule.worked(values)}", agrees=True)
            # A rule settles a difference between the readings only if the other's figures break it.
            refutes_the_second = bool(rule.failures(rivals, True))
            # A sum that vouches for a column's cells shows too that none of them is missing.
            tables = {field_of(path, form) for path in vouched}.intersection(rule.paths)
            for path in [*vouched, *tables.difference(vouched)]:
                heard[path].witnesses.append(holds)
                heard[path].is_borne_out = True
                heard[path].is_rival_refuted |= refutes_the_second


def _suspects_among(paths: list[str], answers: Answers) -> list[str]:
    """If a sum over a table fails, its confirmed cells are not why. The table stays in doubt."""
    is_of_a_table = any(answers[path].type == "table" for path in paths)
    return [p for p in paths if not (is_of_a_table and ROW.match(p) and _is_read(answers[p]))]


def witness_against(failure: Failure) -> Witness:
    said = failure.cause.removeprefix("The ").removesuffix(".")
    return Witness(kind="rule", says=said, agrees=False)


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
        case: object = value
        if is_long and isinstance(value, Decimal):
            case = columns, value.as_tuple().exponent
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
    if isinstance(value, date) and 1 < value.year < 9999:
        return [value - timedelta(1), value + timedelta(1)]
    return [value]
