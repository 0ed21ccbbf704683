"""Waiting for a person. One node writes the request; another holds the `interrupt()` alone."""

from __future__ import annotations

from langgraph.types import interrupt

from bdog_graph.blueprint.edits import Outcome, apply_edits, diff
from bdog_graph.blueprint.graph import Blueprint, one_line
from bdog_graph.debate.outcome import result_of
from bdog_graph.debate.review_request import review_request
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.decision import Decision, read_decision
from bdog_graph.errors import BdogError
from bdog_graph.question.answers import named_choice
from bdog_graph.result import Review, Turn


async def request_review(step: Step) -> Json:
    return _waiting(step, review_request(step))


async def await_review(step: Step) -> Json:
    request = step.state["pending_review"] or {}
    sent = interrupt(request)
    try:
        update = _apply(step, read_decision(sent, request["action_requests"][0]["name"]), request)
    except BdogError as error:
        # Raising here would leave some servers unable to resume. The graph loops back instead.
        return _waiting(step, review_request(step, error.message))
    step.emit("review", review=update["reviews"][-1])
    return {**update, "pending_review": None, "result": None}


def _waiting(step: Step, request: Json) -> Json:
    result = result_of({**step.state, "pending_review": request}, "waiting")
    return {"pending_review": request, "result": result.model_dump(mode="json")}


def _apply(step: Step, decision: Decision, request: Json) -> Json:
    state = step.state
    reviewer = step.user or decision.reviewer or "reviewer"
    before = None if state["blueprint"] is None else Blueprint.model_validate(state["blueprint"])
    outcome = _edit(step, before, decision, reviewer)
    review = Review(
        point=request["point"],
        round=request["round"],
        reviewer=reviewer,
        action=decision.action if decision.answer is None else "answer",
        guidance=one_line(decision.guidance),
        answer=None if decision.answer is None else _answer(step, decision.answer),
        edits=outcome.edits if outcome else [],
        before=before,
        after=outcome.graph if outcome else before,
    )
    update: Json = {"reviews": [*state["reviews"], review.model_dump()]}
    if outcome:
        turn = Turn(role="reviewer", author=reviewer, edits=outcome.edits, graph=outcome.graph)
        update["turns"] = [turn.model_dump()]
        update["blueprint"] = outcome.graph.model_dump()
        update["locked"] = [*state["locked"], *map(list, outcome.touched)]
    if outcome or review.guidance:
        update["candidates"] = None  # what a person adds may point to any answer, by any margin
    return update | _sequel(step, review, ending=request["final"])


def _edit(step: Step, graph: Blueprint | None, decision: Decision, reviewer: str) -> Outcome | None:
    if decision.graph is None and not decision.edits:
        return None
    if graph is None:
        raise BdogError("This answer has no graph to edit.")
    edits = (diff(graph, decision.graph) if decision.graph else []) + decision.edits
    size = step.settings.max_entities
    outcome = apply_edits(graph, edits, author=reviewer, round=step.round - 1, max_entities=size)
    return outcome.whole() if edits else None


def _answer(step: Step, given: str) -> str:
    question = step.question
    answer = named_choice(given, question.choices) if question.choices else one_line(given)
    if not answer:
        options = f"one of {', '.join(question.letters)}, or an option's text"
        raise BdogError(f"The answer must be {options if question.choices else 'some text'}.")
    return answer


def _sequel(step: Step, review: Review, *, ending: bool) -> Json:
    """What the routers read. With no verdict, a stopped debate gets one more moderator's call."""
    verdict = step.state["verdict"] or {}
    changed = bool(review.edits or review.guidance)
    if review.answer is not None:
        graph = review.after and review.after.model_dump()
        conclusion = graph if review.edits else verdict.get("conclusion", graph)
        text = step.question.text_of(review.answer)
        given = {"answer": review.answer, "answer_text": text, "conclusion": conclusion}
        return {"verdict": given, "stop_reason": "reviewer"}
    if review.before is None and (changed or review.action == "another_round"):
        raise BdogError("This answer has no graph, so approve or set the answer.")
    if review.action == "stop":
        return {"stop_reason": "reviewer", **({"verdict": None} if changed else {})}
    if ending and (changed or review.action == "another_round"):
        if step.round > step.host.most_rounds:
            raise BdogError(
                f"That needs another round, and no debate here may pass {step.host.most_rounds} "
                "rounds. Set the answer; or stop, so that the moderator answers from your "
                "changes; or approve with no edits and no guidance."
            )
        return {"stop_reason": None, "verdict": None}
    return {}
