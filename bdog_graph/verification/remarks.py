"""What models say of an answer: that they are unsure, what it means, or that the file is wrong."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation

from bdog_graph.base.answers import Answers, FieldAnswer, Remarks
from bdog_graph.base.field import in_words, number_that_is, one_of
from bdog_graph.base.question import Question, keys_for
from bdog_graph.base.result import Json
from bdog_graph.base.tables import spread
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.seams import Testimony, Verifier
from bdog_graph.models.request import TEXT, Schema, enum_of, list_of, record
from bdog_graph.verification.state import VerificationState

_LONGEST_REMARK = 300


class ModelsRemarks(Verifier[VerificationState]):
    """It also gives each answer its typed value, since a remark may say what a number means."""

    def check_answers(self, state: VerificationState, answers: Answers) -> Answers:
        return {path: _with_its_meaning(state, path, each) for path, each in answers.items()}

    def testify(
        self, state: VerificationState, answers: Answers, heard: dict[str, Testimony]
    ) -> None:
        misfit = _misfit_in(state, answers)
        for path, answer in answers.items():
            heard[path].doubts += filter(None, [misfit or _unsureness_of(state, path, answer)])


def _with_its_meaning(state: VerificationState, path: str, answer: FieldAnswer) -> FieldAnswer:
    """With the `value` and the `doubt` that its text has, going by the page text and by the models.

    A model may choose between meanings that the page leaves open, and that settles it once both
    readings choose alike. It cannot overrule the page text.
    """
    field = state.question.fields[path]
    if answer.text is None or answer.letter or field.columns:
        return answer
    typed = state.printed.typed(field, answer.text)
    answer = answer.but(value=typed.value, doubt=typed.doubt)

    def meant_by(other: FieldAnswer | None) -> Decimal | date | None:
        is_same = (
            other and typed.meanings and other.text and _digits(other.text) == _digits(answer.said)
        )
        return _plain(other.remarks.means) if other and is_same and other.remarks else None

    meant = {each for each in map(meant_by, (answer, *_others(state, path))) if each is not None}
    if "%" in answer.said:  # 19% is 0.19 too
        meant = {e for e in meant if not (isinstance(e, Decimal) and 100 * e in typed.meanings)}
    if other := next(iter(meant - set(typed.meanings)), None):
        return answer.but(
            doubt=f"It reads as {answer}, but a model takes it to mean {in_words(other)}."
        )
    if len(meant) != 1 or len(typed.meanings) < 2:
        return answer
    chosen = next(each for each in typed.meanings if each in meant)
    readings = (state.answered_first.get(path), state.answered_second.get(path))
    is_settled = all(meant_by(each) is not None for each in readings)
    return answer.but(value=one_of([chosen]).value, doubt=None if is_settled else typed.doubt)


def _misfit_in(state: VerificationState, answers: Answers) -> str | None:
    """It is about the file, and so about every answer."""
    others = (each for path in state.question.fields for each in _others(state, path))
    causes = (each.remarks.misfit for each in (*answers.values(), *others) if each.remarks)
    cause, asked = next(filter(None, causes), None), "form" if state.question.form else "question"
    return cause and f"A model says that the file does not fit the {asked}: {cause.rstrip('.')}."


def _unsureness_of(state: VerificationState, path: str, answer: FieldAnswer) -> str | None:
    for other in (answer, *_others(state, path)):
        is_about_it = other.text is None or state.question.agree(path, answer, other)
        if other.remarks and other.remarks.unsure and is_about_it:
            return f"A model is unsure of it: {other.remarks.unsure.rstrip('.')}."
    return None


def _others(state: VerificationState, path: str) -> Iterator[FieldAnswer]:
    turns = state.turns or state.last_round.turns
    for answers in (state.answered_first, state.answered_second, *(e.answers for e in turns)):
        if path in answers:
            yield answers[path]


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def _plain(written: str | None) -> Decimal | date | None:
    """A model is asked to write it as 1250.5, or as 2018-03-05."""
    with suppress(ValueError, InvalidOperation):
        if written and written.count("-") == 2:
            return date.fromisoformat(written)
        number = Decimal(written or "")
        return number if number.is_finite() and abs(number.adjusted()) < 30 else None
    return None


def remarks_schema(question: Question) -> Schema:
    keys = question.reply_keys.values()
    which = {"field": enum_of(keys)} if keys else {}
    kinds = [each for each in Remarks.model_fields if keys or each != "means"]
    kinds = [each for each in kinds if each != "several" or len(question.pages) > 1]
    return list_of(record(**which, kind=enum_of(kinds), text=TEXT))


def with_remarks(question: Question, answers: Answers, data: Json) -> Answers:
    """A remark that names no field of the form, or that says it does not fit, is about them all."""
    paths = {key: path for path, key in question.reply_keys.items()}
    closed = set(keys_for(question.all_names, "field").values()) - paths.keys()
    given, said = data.get("remarks"), defaultdict[str, dict[str, str]](dict)
    remarks = [e for e in given if isinstance(e, Mapping)] if isinstance(given, list) else []
    for remark in remarks:
        kind, key = str(remark.get("kind")), str(remark.get("field"))
        is_of_the_file = kind in ("misfit", "several")
        if kind not in Remarks.model_fields or (key in closed and not is_of_the_file):
            continue
        text = one_line(str(remark.get("text") or "")) or "it gave no cause"
        text = text if kind == "several" else text[:_LONGEST_REMARK]
        for path in [paths[key]] if key in paths and not is_of_the_file else question.fields:
            earlier = said[path].get(kind) if kind == "several" else None
            said[path][kind] = f"{earlier}, {text}" if earlier else text
    # A model that cannot make an answer out may well leave it empty.
    answers = {p: FieldAnswer.of(question.fields[p], None) for p in said} | answers
    answers = {
        path: answer.but(remarks=Remarks(**said[path])) if path in said else answer
        for path, answer in answers.items()
    }
    meant = [one_line(str(each.get("text"))) for each in remarks if each.get("kind") == "means"]
    return {path: _meant_alike(each, answers, meant) for path, each in answers.items()}


def _meant_alike(table: FieldAnswer, answers: Answers, meant: list[str]) -> FieldAnswer:
    """A model says what one 1.250 means, and that holds for every such cell of a table."""
    if not (table.rows and meant):
        return table
    amounts = (
        number_that_is(e.text or "", None) for e in spread(answers).values() if e.type == "number"
    )
    groups = {
        (each.unclear_mark, Decimal(said) != each.size)
        for each in amounts
        if each and each.unclear_mark
        for said in meant
        if re.fullmatch(r"\d+(\.\d+)?", said) and Decimal(said) in (each.size, 1000 * each.size)
    }

    def with_its_meaning(cell: FieldAnswer) -> FieldAnswer:
        amount = number_that_is(cell.text or "", None) if cell.type == "number" else None
        choices = [
            parts_thousands
            for mark, parts_thousands in groups
            if amount and mark == amount.unclear_mark
        ]
        if not (amount and len(choices) == 1):
            return cell
        value = amount.signs[0] * amount.size * (1000 if choices[0] else 1)
        return cell.but(remarks=Remarks(means=f"{value:f}"))

    return table.with_rows([{n: with_its_meaning(e) for n, e in row.items()} for row in table.rows])
