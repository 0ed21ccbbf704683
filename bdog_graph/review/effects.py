"""What a person's decision does to a debate that waits, or their correction to one that ended."""

from bdog_graph.base.result import Review, Turn, now
from bdog_graph.blueprint.edits import Edited, apply_edits, diff
from bdog_graph.blueprint.parts import one_line
from bdog_graph.debate.seams import ContextProvider, Prompt
from bdog_graph.debate.state import CLEAR, Update, Verdict, required
from bdog_graph.errors import BdogError
from bdog_graph.review.decided import decided, proposals_for, verdict_with, with_review
from bdog_graph.review.decision import STALE, Decision, decided_by, require_current, stage_of
from bdog_graph.review.state import Runtime, State, changes
from bdog_graph.runtime.chat import ended
from bdog_graph.runtime.state import result_of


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
    size, round = state.settings.max_entities, len(state.rounds)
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
        if len(state.rounds) >= most_rounds:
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


def corrected(state: State, decision: Decision, seen: str | None = None) -> Update:
    """Correct a debate that has ended, with the decision's `answer` or a form's `fields`.

    `seen` is the debate's `stage_of` as the person saw it.
    """
    reviewer = decision.reviewer or "reviewer"
    if seen not in (None, stage_of(state.header.created, len(state.reviews))):
        cause = decided_by(state.reviews[-1]) if state.reviews else "The debate has changed."
        raise BdogError(cause, STALE)
    if state.pending_review:
        raise BdogError("This debate waits for review, so give its answer as a decision.")
    if not (state.result and state.result.status == "done"):
        raise BdogError("This debate has not ended, so it has no answer to correct.")
    if not (answers := decided(state, decision, [], reviewer)):
        raise BdogError("Give the right answer or, for a form, the field to correct.")
    review = Review(
        point="correction",
        time=now(),
        round=len(state.rounds),
        reviewer=reviewer,
        action="answer",
        before=state.blueprint,
        after=state.blueprint,
        answers=answers,
        proposals=proposals_for(state, answers),
    )
    update = with_review(state, review)
    return update | ended(state, result_of(state.after(update), "done"))


class ReviewersWord(ContextProvider):
    """The values of reviewer.txt: a reviewer's edits and guidance are shown from then on."""

    async def provide(self, runtime: Runtime, prompt: Prompt) -> None:
        reviews = runtime.state.reviews
        prompt.values["settled"] = [f"{e.op} {e}" for review in reviews for e in review.edits]
        prompt.values["guidance"] = [review.guidance for review in reviews if review.guidance]
