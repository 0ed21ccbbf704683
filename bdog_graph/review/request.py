"""When a debate waits, and what the reviewer is shown: LangChain's request shape, and more."""

import secrets
from typing import Literal

from bdog_graph.base.answers import ROOT, described, witness_lines
from bdog_graph.base.result import Difference, Json, ReviewRequest, Round
from bdog_graph.base.settings import ReviewPoint
from bdog_graph.base.tables import path_of, rows_to_check
from bdog_graph.blueprint.graph import Blueprint, disputed, lines
from bdog_graph.debate.state import Verdict, required
from bdog_graph.review.decided import (
    confidence_against_key,
    doubtful,
    of_several_documents,
    paths_to_review,
)
from bdog_graph.review.decision import ACCEPT, CONTINUE, Decision
from bdog_graph.review.state import State
from bdog_graph.runtime.chat import escaped

_DECISION_SCHEMA = Decision.model_json_schema()


def point_due(state: State) -> ReviewPoint | Literal["audit"] | None:
    """Several points can fall on one moment. The debate then waits once, at the first listed."""
    if state.is_audited and paths_to_review(state, "audit"):
        return "audit"
    if state.disputed and set(state.disputed).intersection(doubtful(state)):
        return "unsure"
    if state.stop_reason == "reviewer" and not state.rechecks:
        return None
    if state.origin.batch and state.is_final and of_several_documents(state):
        return "unsure"  # a sheet must not show them as one, whatever it is set to review
    if state.origin.batch and state.is_final and confidence_against_key(state) is not None:
        return "unsure"  # those rows are what a key is checked for
    if not state.settings.review:
        return None
    reached: dict[ReviewPoint, bool] = {
        "blueprint": state.verdict is None,
        "deadlock": state.stop_reason == "round_cap",
        "unsure": state.is_final and bool(doubtful(state)),
        "verdict": state.is_final,
        "round": state.verdict is not None and bool(state.rounds),
    }
    due = (point for point, now in reached.items() if now and point in state.settings.review)
    # A final answer waits only while there is something left to decide.
    return next((e for e in due if not state.is_final or paths_to_review(state, e)), None)


def review_request(state: State, error: str | None = None) -> ReviewRequest:
    point, verdict, last = required(point_due(state)), state.verdict or Verdict(), state.last_round
    graph = state.blueprint.model_dump() if state.blueprint and point != "audit" else None
    paths, views = paths_to_review(state, point), verdict.model_dump(mode="json")
    sides = last.model_dump(include={"affirmative", "negative", "conclusion"})
    request = ReviewRequest(
        action_requests=[],
        review_configs=[],
        # After a decision that was not valid, the same request is put again.
        id=state.pending_review["id"] if state.pending_review else secrets.token_hex(6),
        point=point,
        round=len(state.rounds),
        final=state.is_final,
        error=error,
        answers=views["answers"],
        to_review=paths,
        graph=graph,
        affirmative=sides["affirmative"],
        negative=sides["negative"],
        conclusion=sides["conclusion"],
        differences=_differences(last),
        answer=verdict.answer,
        answer_text=verdict.answer_text,
        confidence=verdict.confidence,
        grounds=[ground for path in paths for ground in views["answers"][path]["grounds"]],
        fields=views["fields"],
        fields_to_review=[path for path in paths if path != ROOT],
    )
    name, is_form = ACCEPT if state.is_final else CONTINUE, bool(state.question.form)
    args: Json = {"graph": graph, "guidance": "", "action": "approve"} if graph else {}
    args |= {"fields": _as_typed(state, paths)} if is_form else {"answer": None}
    how = "Edit corrects the fields." if is_form else "Respond sets the answer."
    rejecting = "asks for another round" if state.is_final else "stops the debate"
    action = {
        "name": name,
        "args": args,
        # Agent Inbox reads this name, and sends it all back, the request's id included.
        "arguments": {key: value or "" for key, value in args.items()} | {"request": request["id"]},
        "description": _describe(state, request, f"{how} Reject {rejecting}." if graph else how),
    }
    allowed = ["approve", "edit", *(["reject"] if graph else []), *([] if is_form else ["respond"])]
    config = {"action_name": name, "allowed_decisions": allowed, "args_schema": _DECISION_SCHEMA}
    return request | {"action_requests": [action], "review_configs": [config]}


def _as_typed(state: State, paths: list[str]) -> dict[str, str]:
    """Those answers as a person would type them, with the cells that are to be checked."""
    texts = {}
    for path in paths:
        answer = required(state.verdict).answers[path]
        texts[path] = str(answer)
        for number in rows_to_check(
            answer, state.settings.threshold, is_by_code=state.has_rows_by_code
        ):
            row = (answer.rows or [])[number]
            texts |= {path_of(path, number + 1, name): str(each) for name, each in row.items()}
    return texts


def _differences(last: Round) -> list[Difference]:
    if last.affirmative is None or last.negative is None:
        return []
    kept = {ruling.item for ruling in last.rulings if ruling.kept}
    return [
        {
            "item": claim.line,
            "side": "affirmative" if claim.graph is last.affirmative else "negative",
            "kept": claim.line in kept,
        }
        for claim in disputed(last.affirmative, last.negative)
    ]


def _describe(state: State, request: ReviewRequest, how: str) -> str:
    """Markdown, for inboxes that show nothing else."""
    options = [f"{letter}. {text}" for letter, text in state.question.options.items()]
    graph = lines(state.blueprint or Blueprint()).values()
    proposed = {path: required(state.verdict).answers[path] for path in request["to_review"]}
    grounds = [ground for each in proposed.values() for ground in each.grounds]
    sections = {
        "Your last decision was not taken": [request["error"]] if request["error"] else [],
        "Question": [state.question.text, *options],
        "Graph": list(graph),
        "Disputed": [f"{each['item']} ({each['side']})" for each in request["differences"]],
        "Proposed answer": [
            f"{path}: {text}" if path else text
            for path, text in _as_typed(state, request["to_review"]).items()
        ],
        "In doubt": list(dict.fromkeys(each.doubt for each in proposed.values() if each.doubt)),
        "Witnesses": witness_lines(proposed),
        "Its grounds": [described(ground, state.question.picture_names) for ground in grounds],
    }
    parts = [
        f"**{title}**\n" + "\n".join(f"- {escaped(row)}" for row in rows)
        for title, rows in sections.items()
        if rows
    ]
    return "\n\n".join([*parts, how])
