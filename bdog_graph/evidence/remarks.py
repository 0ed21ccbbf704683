"""What models say of an answer: that they are unsure, what it means, or that the file is wrong."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal, InvalidOperation

from bdog_graph.base.answers import CUT_SHORT, Answers, FieldAnswer
from bdog_graph.base.field import in_words, one_of
from bdog_graph.state import State


def with_its_meaning(state: State, path: str, answer: FieldAnswer) -> FieldAnswer:
    """With the `value` and the `doubt` that its text has, going by the page text and by the models.

    A model may choose between meanings that the page leaves open, and that settles it once both
    readings choose alike. It cannot overrule the page text.
    """
    field = state.question.fields[path]
    if answer.text is None or answer.letter or field.columns:
        return answer.but(doubt=None)
    typed = state.printed.typed(field, answer.text)
    if answer.text.endswith(CUT_SHORT):
        return answer.but(value=typed.value, doubt="The model's reply ran on, and was cut short.")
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


def misfit_in(state: State, answers: Answers) -> str | None:
    """It is about the file, and so about every answer."""
    others = (each for path in state.question.fields for each in _others(state, path))
    causes = (each.remarks.misfit for each in (*answers.values(), *others) if each.remarks)
    cause, asked = next(filter(None, causes), None), "form" if state.question.form else "question"
    return cause and f"A model says that the file does not fit the {asked}: {cause.rstrip('.')}."


def unsureness_of(state: State, path: str, answer: FieldAnswer) -> str | None:
    for other in (answer, *_others(state, path)):
        is_about_it = other.text is None or state.question.agree(path, answer, other)
        if other.remarks and other.remarks.unsure and is_about_it:
            return f"A model is unsure of it: {other.remarks.unsure.rstrip('.')}."
    return None


def _others(state: State, path: str) -> Iterator[FieldAnswer]:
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
