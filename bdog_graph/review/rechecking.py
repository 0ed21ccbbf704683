"""Checking a waiting answer again, against what people have decided since. No model is called."""

import copy
from collections.abc import Mapping

from bdog_graph.evidence.by_precedent import is_by_precedent, is_sure, led_answer, may_lead
from bdog_graph.evidence.dissent import dissent
from bdog_graph.evidence.rating import rated
from bdog_graph.question.answered import Answers
from bdog_graph.question.field_answer import FieldAnswer, Suggestion
from bdog_graph.result import Json, Round
from bdog_graph.review.decided import doubtful
from bdog_graph.settings import has_a_function
from bdog_graph.state import State, Update, changes, required


def recheck_of(request: str) -> Json:
    """What a debate is resumed with, in a decision's place."""
    return {"recheck": True, "request": request}


def is_a_recheck(sent: object) -> bool:
    return isinstance(sent, dict) and sent.get("recheck") is True


def may_be_rechecked(state: State) -> bool:
    """Only doubt can be lifted like this, and not once a person or a user's function has spoken."""
    request, settings = state.pending_review, state.settings
    has_others = state.is_steered or state.disputed or has_a_function(settings)
    return bool(request and request["point"] == "unsure" and settings.precedents and not has_others)


def rechecked(state: State, suggestions: dict[str, Suggestion]) -> Update:
    """The changes, if the reviewer would see any."""
    if not (suggestions and may_be_rechecked(state)):
        return changes()
    verdict, in_doubt = required(state.verdict), doubtful(state)
    due = {
        path: each
        for path, each in verdict.answers.items()
        if path in suggestions
        and not each.reviewer
        and (path in in_doubt or is_sure(suggestions[path]))
    }
    before, after = copy.copy(state), copy.copy(state)
    before.closed_fields = {p: e for p, e in verdict.answers.items() if p not in due}
    after.closed_fields, after.suggestions = before.closed_fields, suggestions
    # A doubt that checks and witnesses do not account for is a debater's, and still stands.
    debaters = {
        path: due[path].doubt
        for path, each in rated(before, due).items()
        if path in due and each.doubt != due[path].doubt
    }
    debaters |= {p: said for p, e in due.items() if (said := _hidden_dissent(state, p, e))}
    led = _led(after, due) if "short_questions" in state.protocols and may_lead(state) else {}
    answers = rated(after, due | led, {p: e for p, e in debaters.items() if p not in led})
    if _as_seen(answers, state) == _as_seen(verdict.answers, state):
        return changes()
    cleared = [p for p in in_doubt if not answers[p].is_doubtful(state.settings.threshold)]
    return changes(
        verdict=verdict.with_answers(answers),
        suggestions=state.suggestions | suggestions,
        closed_fields={path: answers[path] for path in state.closed_fields},
        cleared=[*state.cleared, *cleared],
    )


def _hidden_dissent(state: State, path: str, answer: FieldAnswer) -> str | None:
    """An answer shows one doubt only, so a debater's may lie behind that of a witness."""
    debated = [each for each in state.rounds if any(path in turn.answers for turn in each.turns)]
    if answer.support or not debated:  # a very small model's replies are counted in its support
        return None
    return dissent(Round(answers={path: answer}, turns=debated[-1].turns), path, state)


def _led(state: State, due: Answers) -> Answers:
    """As they would be if the debate began now."""
    models = {p: state.answered_first.get(p) if is_by_precedent(e) else e for p, e in due.items()}
    found = {path: led_answer(state, path, models[path]) for path in due}
    return {p: e for p, e in found.items() if e and (not e.rows or is_sure(state.suggestions[p]))}


def _as_seen(answers: Answers, state: State) -> Mapping[str, object]:
    return {
        path: (
            e.meaning,
            e.is_doubtful(state.settings.threshold),
            [w.offers for w in e.witnesses if w.offers],
        )
        for path, e in answers.items()
    }
