"""Bringing a debate that has its answer in step with the decision log. No model is called.

Decisions that were taken elsewhere are only laid over the debate's own answers, and are never
read back from it. So when one changes or goes, the next recheck undoes all that it did.
"""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from bdog_graph.base.answer_key import AnswerKey
from bdog_graph.base.answers import Answers, FieldAnswer, Suggestion
from bdog_graph.base.result import machine_answers
from bdog_graph.base.settings import ReviewPoint, has_a_function
from bdog_graph.debate.seams import Seams
from bdog_graph.debate.state import Update, required
from bdog_graph.debate.verdict import assess, dissent
from bdog_graph.extraction.precedent_check import WITHDRAWN, is_sure, revision_under
from bdog_graph.methods.small_model.precedents import led_on_a_recheck
from bdog_graph.review.decided import laid_over
from bdog_graph.review.state import State, changes
from bdog_graph.verification.second_reading import is_by_precedent


class ReviewTerms(BaseModel):
    """What a batch wants reviewed. With no batch, they take a debate out of the queue."""

    review: list[ReviewPoint] = []
    threshold: float
    batch: str | None = None


class Recheck(BaseModel):
    """What a debate is resumed with, in a decision's place. None leaves a thing as it is."""

    recheck: Literal[True] = True
    request: str | None = None  # the id of the review request that the debate waits on
    decided: Answers | None = None  # the log's. One with no reviewer must be decided again
    terms: ReviewTerms | None = None
    is_audited: bool | None = None
    expected: AnswerKey | None = None


def is_a_recheck(sent: object) -> bool:
    return isinstance(sent, dict) and sent.get("recheck") is True


def rechecked(
    seams: Seams, state: State, wanted: Recheck, suggestions: dict[str, Suggestion] | None
) -> Update:
    """The changes, if there are any. With no `suggestions`, precedents are left as they were."""
    if not state.is_final:
        return changes()
    before = machine_answers(required(state.verdict).answers, state.replaced, state.reviews)
    rerated = {} if suggestions is None else _by_precedents(seams, state, before, suggestions)
    # Format 3 recorded a decision from elsewhere as a review.
    reviews = [each for each in state.reviews if not each.is_inherited]
    decided = state.borrowed if wanted.decided is None else wanted.decided
    update = changes(expected=state.expected if wanted.expected is None else wanted.expected)
    update |= laid_over(state.after(update), before | rerated, reviews, decided)

    def is_doubtful(answers: Answers, path: str) -> bool:
        return path in answers and answers[path].is_doubtful(state.settings.threshold)

    waited = dict.fromkeys([*state.cleared, *(p for p in rerated if is_doubtful(before, p))])
    update |= changes(cleared=[path for path in waited if not is_doubtful(rerated, path)])
    if terms := wanted.terms:
        settings = state.settings.model_copy(update=terms.model_dump(exclude={"batch"}))
        update |= changes(
            header=state.header.model_copy(update={"settings": settings}),
            origin=state.origin.model_copy(update={"batch": terms.batch}),
        )
    if wanted.is_audited is not None:
        update |= changes(is_audited=wanted.is_audited)
    if all(getattr(state, key) == value for key, value in update.items()):
        return changes()
    return update | changes(
        rechecks=state.rechecks + 1,
        suggestions=state.suggestions if suggestions is None else suggestions,
        closed_fields={path: update["verdict"].answers[path] for path in state.closed_fields},
    )


def as_seen(state: State) -> Mapping[str, object]:
    """The parts of the answers that a reviewer is shown. If they change, so does the request."""
    answers = state.verdict.answers if state.verdict else {}
    return {
        path: (
            each.value,
            each.reviewer,
            each.is_doubtful(state.settings.threshold),
            [witness.offers for witness in each.witnesses if witness.offers],
            [witness.says for witness in each.witnesses if witness.kind == "rule"],
        )
        for path, each in answers.items()
    }


def _by_precedents(
    seams: Seams, state: State, machine: Answers, suggestions: dict[str, Suggestion]
) -> Answers:
    """The machine's answers that today's precedents bear on, rated afresh.

    A precedent can always lose its say. It lifts a doubt only while that keeps the debate waiting,
    and not once a person or a user's function has had a hand in the debate.
    """
    decided = {path for each in state.reviews if not each.is_inherited for path in each.answers}
    may_lift = state.pending_review and state.pending_review["point"] == "unsure"
    may_lift = may_lift and not (state.is_steered or has_a_function(state.settings))

    def is_due(path: str, answer: FieldAnswer) -> bool:
        if revision_under(answer) is not None:
            return True
        is_open = answer.is_doubtful(state.settings.threshold)
        if path in suggestions:
            return bool(may_lift and (is_open or is_sure(suggestions[path])))
        return bool(may_lift and is_open and path in state.suggestions)

    due = {path: e for path, e in machine.items() if path not in decided and is_due(path, e)}
    if not due:
        return {}
    before, after = state.model_copy(), state.model_copy()
    before.closed_fields = {path: e for path, e in machine.items() if path not in due}
    after.closed_fields, after.suggestions = before.closed_fields, suggestions
    # A doubt that checks and witnesses do not account for is a debater's, and still stands.
    debaters = {
        path: due[path].doubt
        for path, each in assess(seams, before, due).answers.items()
        if path in due and each.doubt != due[path].doubt and not is_by_precedent(due[path])
    }
    has_led = any(map(is_by_precedent, due.values()))
    # Where an earlier recheck let a precedent answer, this starts again from the debate's answer.
    debated = {p: e for p, e in state.last_round.answers.items() if not is_by_precedent(e)}
    due |= {p: debated[p] for p, e in due.items() if is_by_precedent(e) and p in debated}
    debaters |= {p: said for p, e in due.items() if (said := _hidden_dissent(state, p, e))}
    for path, answer in due.items():
        own = state.answered_first.get(path) if is_by_precedent(answer) else answer
        if led := led_on_a_recheck(after, path, own, has_led=has_led):
            due[path], debaters[path] = led, None
        elif is_by_precedent(answer):
            # The model was asked once or never. A value that it never gave stays marked as a
            # precedent's, so that no later recheck counts it as a reading.
            due[path], debaters[path] = own or answer, WITHDRAWN
    rated = assess(seams, after, due, debaters).answers
    return {path: each for path, each in rated.items() if path in due}


def _hidden_dissent(state: State, path: str, answer: FieldAnswer) -> str | None:
    """An answer shows one doubt only, so a debater's may lie behind that of a witness."""
    debated = [each for each in state.rounds if any(path in turn.answers for turn in each.turns)]
    if answer.support or not debated:  # a very small model's replies are counted in its support
        return None
    return dissent(state, debated[-1].turns, path, answer)
