"""When a debate waits, and what the reviewer is shown: LangChain's request shape, and more."""

from __future__ import annotations

import secrets
from typing import Literal

from pydantic_core import to_jsonable_python

from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.blueprint.grounds import Ground, described
from bdog_graph.blueprint.merge import disputed
from bdog_graph.engine.chat_replies import escaped
from bdog_graph.result import Round
from bdog_graph.review.decision import ACCEPT, CONTINUE, Decision
from bdog_graph.review.fields import fields_to_review
from bdog_graph.settings import ReviewPoint
from bdog_graph.state import Json, State


def is_final(state: State) -> bool:
    """Whether the answer would stand if nobody stepped in."""
    is_graph_debate = bool(state.rounds_finished) and state.values["blueprint"] is not None
    has_rounds_to_come = is_graph_debate and state.stop_reason is None
    return state.verdict is not None and not has_rounds_to_come


def point_due(state: State) -> ReviewPoint | Literal["audit"] | None:
    """Several points can fall on one moment. The debate then waits once, at the first listed."""
    if state.is_audited and not any(review.point == "audit" for review in state.reviews):
        return "audit"
    if not state.settings.review or state.stop_reason == "reviewer":
        return None
    reached: dict[ReviewPoint, bool] = {
        "blueprint": state.verdict is None,
        "deadlock": state.stop_reason == "round_cap",
        "unsure": is_final(state) and _is_doubtful(state),
        "verdict": is_final(state),
        "round": state.verdict is not None and bool(state.rounds_finished),
    }
    return next(
        (point for point, now in reached.items() if now and point in state.settings.review), None
    )


def _is_doubtful(state: State) -> bool:
    if state.verdict and state.verdict.fields:
        return bool(fields_to_review(state, "unsure"))
    confidence = state.verdict.confidence if state.verdict else None
    return confidence is None or confidence < state.settings.threshold


def review_request(state: State, error: str | None = None) -> Json:
    last, verdict = state.last_round, state.verdict
    point, fields = point_due(state), (verdict and verdict.fields) or {}
    graph = state.blueprint.model_dump() if state.blueprint and point != "audit" else None
    to_review = fields_to_review(state, point)
    grounds = [each for name in to_review for each in fields[name].grounds]
    details = {
        # After a decision that was not valid, the same request is put again.
        "id": state.pending_review["id"] if state.pending_review else secrets.token_hex(6),
        "point": point,
        "round": state.rounds_finished,
        "final": is_final(state),
        "error": error,
        "answer": verdict and verdict.answer,
        "answer_text": verdict and verdict.answer_text,
        "confidence": verdict and verdict.confidence,
        "grounds": to_jsonable_python(verdict.grounds if verdict and not fields else grounds),
        "fields": to_jsonable_python(fields) or None,
        "fields_to_review": to_review,
        "graph": graph,
        **last.model_dump(include={"affirmative", "negative", "conclusion"}),
        "differences": _differences(last),
    }
    name = ACCEPT if details["final"] else CONTINUE
    form: Json = {"graph": graph, "guidance": "", "action": "approve"} if graph else {}
    texts = {name: str(fields[name]) for name in to_review}
    form |= {"fields": texts} if state.question.form else {"answer": None}
    action = {
        "name": name,
        "args": form,
        # Agent Inbox reads this name, and sends it all back, the request's id included.
        "arguments": {key: value or "" for key, value in form.items()} | {"request": details["id"]},
        "description": _describe(state, details),
    }
    responding = [] if state.question.form else ["respond"]
    config = {
        "action_name": name,
        "allowed_decisions": ["approve", "edit", *(["reject"] if graph else []), *responding],
        "args_schema": Decision.model_json_schema(),
    }
    return {"action_requests": [action], "review_configs": [config], **details}


def _differences(last: Round) -> list[Json]:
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


def _describe(state: State, details: Json) -> str:
    """Markdown, for inboxes that show nothing else."""
    options = [f"{letter}. {text}" for letter, text in state.question.options.items()]
    graph = lines(state.blueprint or Blueprint()).values()
    grounds = map(Ground.model_validate, details["grounds"])
    fields = (state.verdict and state.verdict.fields) or {}
    proposed = [f"{name}: {fields[name]}" for name in details["fields_to_review"]]
    sections = {
        "Your last decision was not taken": [details["error"]] if details["error"] else [],
        "Question": [state.question.text, *options],
        "Graph": list(graph),
        "Disputed": [f"{each['item']} ({each['side']})" for each in details["differences"]],
        "Proposed answer": proposed or ([details["answer_text"]] if details["answer"] else []),
        "Its grounds": [described(ground, state.question.picture_names) for ground in grounds],
    }
    parts = [
        f"**{title}**\n" + "\n".join(f"- {escaped(row)}" for row in rows)
        for title, rows in sections.items()
        if rows
    ]
    rejecting = "asks for another round" if details["final"] else "stops the debate"
    how = "Edit corrects the fields." if state.question.form else "Respond sets the answer."
    parts.append(f"{how} Reject {rejecting}." if details["graph"] else how)
    return "\n\n".join(parts)
