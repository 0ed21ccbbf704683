"""A form's answers as they stand: the machine's, with people's decisions laid over them.

A debate, a sheet and an audit all work that out here, so they cannot differ.
"""

from collections.abc import Collection, Iterator, Mapping

from bdog_graph.base.answer_key import AnswerKey, expected_answer
from bdog_graph.base.answers import ROOT, Answers, FieldAnswer, Witness, per_cent_of
from bdog_graph.base.field import Field
from bdog_graph.base.question import Question
from bdog_graph.base.tables import (
    as_its_weakest_part,
    is_decided,
    own_doubt,
    path_of,
    spread,
    spread_form,
)
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.seams import Testimony
from bdog_graph.debate.verdict import with_confidence
from bdog_graph.extraction.rule_check import witness_against
from bdog_graph.extraction.rules import Failure, Rule, exact_values, rules_of
from bdog_graph.limits import MAX_TEXT_LENGTH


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


def against_the_key(question: Question, answers: Answers, key: AnswerKey, reason: str) -> Answers:
    """An answer that differs from the key is in doubt. One that agrees gains nothing by that, since
    it is the key that is being checked. `reason` is the debate's own for its answer."""
    compared = dict(answers)
    for path, answer in ((p, e) for p, e in answers.items() if p in key and not e.reviewer):
        expected = expected_answer(question, path, key[path])
        agrees = expected is not None and question.agree(path, answer, expected)
        if not agrees:
            theirs = question.labelled(expected.said) if expected else key[path]
            ours = question.labelled(answer.letter or str(answer))
            doubt = (
                f"The key says '{theirs}'{'' if expected else ', which is none of the options'}, "
                f"but the debate gives '{ours}' "
                f"({answer.assurance}, {per_cent_of(answer.confidence or 0)})."
            )
            why = one_line(reason if path == ROOT else "").rstrip(".")[:MAX_TEXT_LENGTH]
            compared[path] = in_doubt(answer, f"{doubt} {why}." if why else doubt)
        witness = Witness(kind="key", says=f"the key: '{key[path]}'", agrees=agrees)
        compared[path] = compared[path].but(witnesses=[*answer.witnesses, witness])
    return compared


def signed_by(reviewer: str, answer: FieldAnswer) -> FieldAnswer:
    """Mark an answer and all its cells as decided, for a person who was shown all of it."""
    signed = answer.throughout(reviewer=reviewer)
    return signed.but(doubt=None) if signed.is_corrected else signed


def signed_unseen(
    reviewer: str, table: FieldAnswer, before: FieldAnswer, threshold: float
) -> FieldAnswer:
    """For a person who corrected some of a table's cells, and was not asked about its doubts.

    Those stay open, except for the cells that were typed.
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
    return table.with_rows(rows).but(
        reviewer=reviewer,
        confidence=None,
        doubt=None if is_decided(before) else own_doubt(before),
        witnesses=[],
        apart_from_rules=before.apart_from_rules,
    )


def _under_the_rules(form: Mapping[str, Field], machine: Answers, answers: Answers) -> Answers:
    """The fields and cells whose rating changes, when the rules run on the decided values."""
    if not (now := list(_worked_out(form, answers))):
        return {}
    flat, before = spread(answers), spread(machine)
    then = {key: failures for key, _, failures in _worked_out(form, machine)}
    failing = [failure for *_, failures in now for failure in failures]
    standing = list(map(witness_against, failing))
    # The machine's answers have already been doubted for an old failure, unless its rule is new.
    old = [
        failure
        for key, _, failures in now
        for failure in failures
        if key in then and any(before[path].doubt for path in failure.paths if path in before)
    ]
    touched = {path for key, rule, _ in now if key not in then for path in rule.paths}
    touched |= {path for failure in failing if failure not in old for path in failure.paths}
    touched |= {p for p, e in flat.items() if any(w not in standing for w in _failed_rules(e))}
    # A sum that has come right shows that none of a table's rows is missing.
    mended = {path for failures in then.values() for each in failures for path in each.paths}
    mended -= {path for failure in failing for path in failure.paths}
    changed = {path: _apart_from_rules(flat[path], is_mended=path in mended) for path in touched}
    for failure, witness in zip(failing, standing, strict=True):
        paths = [path for path in failure.paths if path in touched]
        # A person who approved a value while this very failure was shown has accepted it.
        accepted = [p for p in failure.paths if flat[p].reviewer and witness in flat[p].witnesses]
        doubted = [path for path in paths if not flat[path].reviewer]
        if not (doubted or accepted or failure in old):
            doubted = _least_checked(paths, flat)
        for path in {*doubted, *accepted}.intersection(paths):
            answer = changed[path].but(witnesses=[*changed[path].witnesses, witness])
            changed[path] = in_doubt(answer, failure.cause) if path in doubted else answer
    return changed


def _failed_rules(answer: FieldAnswer) -> list[Witness]:
    return [each for each in answer.witnesses if each.kind == "rule" and not each.agrees]


def broken_rules(form: Mapping[str, Field], answers: Answers) -> list[str]:
    """A sentence for each rule that the answers break, even if a person has approved them."""
    worked_out = _worked_out(form, answers) if answers else ()
    failures = (failure for *_, some in worked_out for failure in some)
    return [f"{each.paths[0]}: {each.cause}" for each in failures]


def _worked_out(
    form: Mapping[str, Field], answers: Answers
) -> Iterator[tuple[object, Rule, list[Failure]]]:
    """Each rule that can be worked out, with a key that changes when one of its values does."""
    fields = spread_form(form, answers)
    rules = [each for each in rules_of(fields) if each.can_run]
    values = exact_values(fields, spread(answers)) if rules else {}
    for rule in (each for each in rules if all(path in values for path in each.paths)):
        yield (rule.name, *map(values.get, rule.paths)), rule, rule.failures(values, True)


def _apart_from_rules(answer: FieldAnswer, *, is_mended: bool) -> FieldAnswer:
    has_failed, rating = _failed_rules(answer), answer.apart_from_rules
    answer = answer.but(witnesses=[each for each in answer.witnesses if each.kind != "rule"])
    if answer.is_corrected and answer.doubt:  # a table with an open doubt. See `signed_unseen`
        return answer.but(doubt=None if is_mended else rating.doubt if rating else answer.doubt)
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


def in_doubt(answer: FieldAnswer, doubt: str) -> FieldAnswer:
    """It is left to a person again, whatever was said of it before."""
    return with_confidence(answer.but(reviewer=None, doubt=doubt), Testimony())
