"""A form's answers as they stand: the machine's, with people's decisions laid over them.

A debate, a sheet and an audit all work that out here, so they cannot differ.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from bdog_graph.evidence.cell_by_cell import as_its_weakest_part
from bdog_graph.evidence.confidence import in_doubt
from bdog_graph.evidence.witnesses import witness_against
from bdog_graph.question.answered import Answers
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.rules import Failure, Rule, exact_values, rules_of
from bdog_graph.question.tables import Row, is_decided, own_doubt, path_of, spread, spread_form
from bdog_graph.question.values import letters_and_digits


def standing_answers(form: Mapping[str, Field], machine: Answers, decided: Answers) -> Answers:
    """The form's rules speak of the values as the decisions have left them."""
    answers = {path: each for path in form if (each := decided.get(path) or machine.get(path))}
    if not decided:
        return answers
    changed = _under_the_rules(form, machine, answers)
    for path, answer in answers.items():
        answers[path] = changed.get(path, answer)
        if answer.rows is not None and (path in decided or path in changed):
            rows = [
                {name: changed.get(path_of(path, number, name), e) for name, e in row.items()}
                for number, row in enumerate(answer.rows, 1)
            ]
            answers[path] = as_its_weakest_part(answers[path].with_rows(rows))
    return answers


def signed_by(reviewer: str, answer: FieldAnswer) -> FieldAnswer:
    """For a person who was shown all of it."""
    signed = answer.throughout(reviewer=reviewer)
    return signed.but(doubt=None) if signed.is_corrected else signed


def signed_unseen(
    reviewer: str, table: FieldAnswer, before: FieldAnswer, threshold: float
) -> FieldAnswer:
    """For a person who corrected some of a table's cells, and was not asked about its doubts.

    Those stay open. A cell's goes if it was typed. The table's goes if it has more or fewer rows
    now, or if it quotes a row that was corrected, as "no row accounts for ..." does.
    """
    rows = [
        {
            name: cell
            if cell.confidence is not None and (cell.reviewer or cell.is_doubtful(threshold))
            else cell.but(reviewer=reviewer)
            for name, cell in row.items()
        }
        for row in table.rows or []
    ]
    signed = table.with_rows(rows).but(reviewer=reviewer, confidence=None, doubt=None)
    doubt = None if is_decided(before) else own_doubt(before)
    corrected = (row for row in rows if any(cell.is_corrected for cell in row.values()))
    is_met = any(_quotes(doubt or "", row) for row in corrected)
    if is_met or len(rows) != len(before.rows or []):
        return signed
    return signed.but(doubt=doubt, apart_from_rules=before.apart_from_rules)


def _quotes(doubt: str, row: Row) -> bool:
    said = letters_and_digits(doubt)
    return all(letters_and_digits(cell.text or "") in said for cell in row.values())


def _under_the_rules(form: Mapping[str, Field], machine: Answers, answers: Answers) -> Answers:
    """The fields and cells that a rule now says something else of."""
    if all(path in machine and each.value == machine[path].value for path, each in answers.items()):
        return {}
    flat, then = spread(answers), {key for key, *_ in _worked_out(form, machine)}
    now = [(key in then, rule, failures) for key, rule, failures in _worked_out(form, answers)]
    touched = {path for is_old, rule, _ in now if not is_old for path in rule.paths}
    changed = {path: _apart_from_rules(flat[path]) for path in touched}
    for is_old, _, failures in now:
        for failure in failures:
            witness = witness_against(failure)
            # A person who approved a value while this very failure was shown has accepted it.
            is_accepted = any(
                flat[path].reviewer and witness in flat[path].witnesses for path in failure.paths
            )
            paths = [path for path in failure.paths if path in touched]
            doubted = [path for path in paths if not flat[path].reviewer]
            if not (doubted or is_old or is_accepted):
                doubted = _least_checked(paths, flat)
            for path in paths:
                answer = changed[path].but(witnesses=[*changed[path].witnesses, witness])
                changed[path] = in_doubt(answer, failure.cause) if path in doubted else answer
    return changed


def _worked_out(
    form: Mapping[str, Field], answers: Answers
) -> Iterator[tuple[object, Rule, list[Failure]]]:
    """Each rule that can be worked out, with a key that changes when one of its values does."""
    fields = spread_form(form, answers)
    rules = [each for each in rules_of(fields) if each.can_run]
    values = exact_values(fields, spread(answers)) if rules else {}
    for rule in (each for each in rules if all(path in values for path in each.paths)):
        yield (rule.name, *map(values.get, rule.paths)), rule, rule.failures(values, True)


def _apart_from_rules(answer: FieldAnswer) -> FieldAnswer:
    has_failed = any(each.kind == "rule" and not each.agrees for each in answer.witnesses)
    answer = answer.but(witnesses=[each for each in answer.witnesses if each.kind != "rule"])
    rating = answer.apart_from_rules
    if answer.is_corrected:  # only a table has a doubt then. See `signed_unseen`
        return answer.but(doubt=answer.doubt and rating.doubt) if rating else answer
    if answer.reviewer:
        return answer.but(doubt=None)
    if rating:
        return answer.but(**dict(rating))
    # Format 3 did not record whether anything else spoke against it.
    return in_doubt(answer, "A rule failed for it before a correction.") if has_failed else answer


def _least_checked(paths: Collection[str], flat: Answers) -> list[str]:
    """What was only approved is doubted before what was typed, and a field before many cells."""
    ranks = {path: (flat[path].is_corrected, "[" in path) for path in paths}
    least = min(ranks.values(), default=None)
    return [path for path in paths if ranks[path] == least]
