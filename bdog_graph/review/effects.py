"""What a reviewer's decision does to the debate that waits for it."""

from __future__ import annotations

from bdog_graph.blueprint.edits import Edited, apply_edits, diff
from bdog_graph.blueprint.keys import one_line
from bdog_graph.engine.verdict import Verdict
from bdog_graph.errors import BdogError
from bdog_graph.question.answers import named_choice
from bdog_graph.question.field_answer import FieldAnswer, Fields
from bdog_graph.question.question import ONLY_FIELD, Question
from bdog_graph.result import Review, Turn, now
from bdog_graph.review.decision import Decision
from bdog_graph.review.fields import decided_fields
from bdog_graph.review.request import is_final
from bdog_graph.review.staleness import require_current
from bdog_graph.state import State, Update, required


def applied(state: State, decision: Decision, reviewer: str, most_rounds: int) -> Update:
    """What the decision changes in a debate that waits. It raises if the decision is not valid."""
    require_current(state, decision.request)
    request = required(state.pending_review)
    if state.question.form and decision.answer is not None:
        raise BdogError("A form is decided by field. Give the right values in fields.")
    changes_the_debate = decision.edits or decision.graph or decision.guidance
    if request["point"] == "audit" and (changes_the_debate or decision.action != "approve"):
        raise BdogError("An audit only confirms or corrects an answer.")
    edited = _edit(state, decision, reviewer)
    accepts = request["final"] and decision.action != "another_round"
    accepts = accepts and not (edited or decision.guidance)
    confirmed = request.get("fields_to_review", []) if accepts else []
    fields = decided_fields(state, decision.fields, confirmed, reviewer)
    answer = None if decision.answer is None else answer_given(state.question, decision.answer)
    review = Review(
        request=request["id"],
        time=now(),
        point=request["point"],
        round=request["round"],
        reviewer=reviewer,
        action=decision.action if decision.answer is None else "answer",
        guidance=one_line(decision.guidance),
        answer=answer,
        edits=edited.edits if edited else [],
        before=state.blueprint,
        after=edited.graph if edited else state.blueprint,
        proposed=proposed_in(state, fields, is_judged=accepts or decision.answer is not None),
        fields=fields,
    )
    update = _effect_on_the_answer(state, review, most_rounds, ending=request["final"])
    if state.verdict and state.verdict.fields:
        update = _effect_on_the_fields(state, review, update)
    update |= {"reviews": [*state.reviews, review], "pending_review": None, "result": None}
    if review.edits or review.guidance:
        update["glances"] = None  # those were taken without this reviewer's word
    if edited:
        update["turns"] = [
            Turn(role="reviewer", author=reviewer, edits=edited.edits, graph=edited.graph)
        ]
        update["blueprint"] = edited.graph
        update["locked"] = [*state.locked, *edited.touched]
    return update


def proposed_in(state: State, decided: Fields, *, is_judged: bool) -> Fields:
    """The machine's answers that this decision confirms or replaces. An audit counts them."""
    verdict = state.verdict
    if verdict and verdict.fields:
        return {name: verdict.fields[name].model_copy(update={"grounds": []}) for name in decided}
    if not (verdict and is_judged):
        return {}
    field = state.question.fields[ONLY_FIELD]
    return {ONLY_FIELD: FieldAnswer.of(field, verdict.answer_text, verdict.confidence)}


def _effect_on_the_fields(state: State, review: Review, update: Update) -> Update:
    """What a person has decided is never debated again. All else is, if they ask for more."""
    verdict = required(state.verdict)
    fields = required(verdict.fields) | review.fields
    decided = {name: each for name, each in fields.items() if each.reviewer}
    if len(decided) == len(fields) and (update or not is_final(state)):  # nothing is left to debate
        return {"verdict": verdict.with_fields(fields), "stop_reason": "reviewer"}
    reopens = update.get("verdict", verdict) is None or review.edits or review.guidance
    closed = decided if reopens else (state.closed_fields or {}) | decided
    update["closed_fields"] = closed if len(closed) < len(fields) else decided
    if update.get("verdict", verdict):
        update["verdict"] = verdict.with_fields(fields)
    return update


def _edit(state: State, decision: Decision, reviewer: str) -> Edited | None:
    graph = state.blueprint
    if decision.graph is None and not decision.edits:
        return None
    if graph is None:
        raise BdogError("This answer has no graph to edit.")
    edits = (diff(graph, decision.graph) if decision.graph else []) + decision.edits
    size, round = state.settings.max_entities, state.rounds_finished
    edited = apply_edits(graph, edits, author=reviewer, round=round, max_entities=size)
    return edited.whole() if edits else None


def answer_given(question: Question, given: str) -> str:
    answer = named_choice(given, question.choices) if question.choices else one_line(given)
    if not answer:
        options = f"one of {', '.join(question.letters)}, or an option's text"
        raise BdogError(f"The answer must be {options if question.choices else 'some text'}.")
    return answer


def _effect_on_the_answer(
    state: State, review: Review, most_rounds: int, *, ending: bool
) -> Update:
    """`ending` says that the answer under review would have been final."""
    verdict = state.verdict
    changed = bool(review.edits or review.guidance)
    if review.answer is not None:
        conclusion = review.after if review.edits or verdict is None else verdict.conclusion
        given = Verdict.of(state.question, review.answer, conclusion=conclusion)
        return {"verdict": given, "stop_reason": "reviewer"}
    if review.before is None and (changed or review.action == "another_round"):
        raise BdogError("This answer has no graph, so approve or set the answer.")
    if review.action == "stop":
        # After changes the old answer no longer holds, so the moderator answers once more.
        return {"stop_reason": "reviewer", "verdict": None if changed else verdict}
    if ending and (changed or review.action == "another_round"):
        if state.rounds_finished >= most_rounds:
            raise BdogError(
                f"That needs another round, and no debate here may pass {most_rounds} "
                "rounds. Set the answer; or stop, so that the moderator answers from your "
                "changes; or approve with no edits and no guidance."
            )
        return {"stop_reason": None, "verdict": None}
    return {}
