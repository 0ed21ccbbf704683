"""What a reviewer's decision does to the debate that waits for it."""

from __future__ import annotations

from bdog_graph.base.result import Review, Turn, now
from bdog_graph.blueprint.edits import Edited, apply_edits, diff
from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError
from bdog_graph.review.decided import decided, proposals_for, verdict_with, with_review
from bdog_graph.review.decision import Decision
from bdog_graph.review.staleness import require_current
from bdog_graph.state import CLEAR, State, Update, Verdict, changes, required


def applied(state: State, decision: Decision, reviewer: str, most_rounds: int) -> Update:
    """What the decision changes in a debate that waits. It raises if the decision is not valid."""
    require_current(state, decision.request)
    request = required(state.pending_review)
    changes_the_debate = decision.edits or decision.graph or decision.guidance
    if request["point"] == "audit" and (changes_the_debate or decision.action != "approve"):
        raise BdogError("An audit only confirms or corrects an answer.")
    edited = _edit(state, decision, reviewer)
    accepts = request["final"] and decision.action != "another_round"
    accepts = accepts and not (edited or decision.guidance)
    answers = decided(state, decision, request["to_review"] if accepts else [], reviewer)
    review = Review(
        request=request["id"],
        time=now(),
        point=request["point"],
        round=request["round"],
        reviewer=reviewer,
        action=decision.action if decision.answer is None else "answer",
        guidance=one_line(decision.guidance),
        edits=edited.edits if edited else [],
        before=state.blueprint,
        after=edited.graph if edited else state.blueprint,
        answers=answers,
        proposals=proposals_for(state, answers),
    )
    update = with_review(state, review) if accepts else changes()
    verdict = update.get("verdict") or verdict_with(state, answers)
    update |= _effect(state, review, verdict, most_rounds, ending=request["final"])
    update |= changes(reviews=[*state.reviews, review], pending_review=None, result=None)
    if review.edits or review.guidance:
        update |= changes(glances=CLEAR)  # those were taken without this reviewer's word
    if edited:
        turn = Turn(role="reviewer", author=reviewer, edits=edited.edits, graph=edited.graph)
        locked = [*state.locked, *edited.touched]
        update |= changes(turns=[turn], blueprint=edited.graph, locked=locked)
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


def _effect(
    state: State, review: Review, verdict: Verdict, most_rounds: int, *, ending: bool
) -> Update:
    """`ending` says that the answers under review would have been final."""
    changed = bool(review.edits or review.guidance)
    theirs = {path: each for path, each in verdict.answers.items() if each.reviewer}
    if len(theirs) == len(state.question.fields):  # nothing is left to debate
        if review.edits or verdict.conclusion is None:
            verdict.conclusion = review.after
        goes_its_way = ending and review.action == "approve" and not changed
        return changes(
            verdict=verdict, stop_reason=state.stop_reason if goes_its_way else "reviewer"
        )
    if review.before is None and (changed or review.action == "another_round"):
        raise BdogError("This answer has no graph, so approve or set the answer.")
    stop_reason, reopens = state.stop_reason, False
    if review.action == "stop":
        # After changes the old answers no longer hold, so the moderator answers once more.
        stop_reason, reopens = "reviewer", changed
    elif ending and (changed or review.action == "another_round"):
        if state.rounds_finished >= most_rounds:
            raise BdogError(
                f"That needs another round, and no debate here may pass {most_rounds} "
                "rounds. Set the answer; or stop, so that the moderator answers from your "
                "changes; or approve with no edits and no guidance."
            )
        stop_reason, reopens = None, True
    # What a person has decided is never debated again. All else is, if they ask for more.
    closed = theirs if reopens or (changed and state.verdict) else state.closed_fields | theirs
    update = changes(
        verdict=verdict if state.verdict and not reopens else None,
        stop_reason=stop_reason,
        closed_fields=theirs if state.verdict and len(closed) == len(verdict.answers) else closed,
    )
    if reopens:
        replaced = {path: each for path, each in state.replaced.items() if path in theirs}
        update |= changes(replaced=replaced, disputed=[])
    return update
