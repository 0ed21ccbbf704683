"""When a debate waits, and what the reviewer is shown: LangChain's request shape, and more."""

from __future__ import annotations

from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.blueprint.grounds import described
from bdog_graph.blueprint.merge import disputed
from bdog_graph.engine.chat import escaped
from bdog_graph.engine.state import Json, State
from bdog_graph.result import Round
from bdog_graph.review.decision import ACCEPT, CONTINUE, Decision
from bdog_graph.settings import ReviewPoint


def is_final(state: State) -> bool:
    """Whether the answer would stand if nobody stepped in."""
    is_graph_debate = bool(state.rounds_finished) and state.values["blueprint"] is not None
    has_rounds_to_come = is_graph_debate and state.stop_reason is None
    return state.verdict is not None and not has_rounds_to_come


def point_due(state: State) -> ReviewPoint | None:
    """Several points can fall on one moment. The debate then waits once, at the first listed."""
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
    confidence = state.verdict.confidence if state.verdict else None
    return confidence is None or confidence < state.settings.threshold


def review_request(state: State, error: str | None = None) -> Json:
    last, verdict = state.last_round, state.verdict
    graph = state.blueprint and state.blueprint.model_dump()
    details = {
        "point": point_due(state),
        "round": state.rounds_finished,
        "final": is_final(state),
        "error": error,
        "answer": verdict and verdict.answer,
        "answer_text": verdict and verdict.answer_text,
        "confidence": verdict and verdict.confidence,
        "grounds": [ground.model_dump() for ground in verdict.grounds] if verdict else [],
        "graph": graph,
        **last.model_dump(include={"affirmative", "negative", "conclusion"}),
        "differences": _differences(last),
    }
    name = ACCEPT if details["final"] else CONTINUE
    form = {"graph": graph, "guidance": "", "action": "approve"} if graph else {}
    action = {
        "name": name,
        "args": form | {"answer": None},
        "description": _describe(state, details),
    }
    config = {
        "action_name": name,
        "allowed_decisions": ["approve", "edit", *(["reject"] if graph else []), "respond"],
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
    grounds = state.verdict.grounds if state.verdict else []
    sections = {
        "Your last decision was not taken": [details["error"]] if details["error"] else [],
        "Question": [state.question.text, *options],
        "Graph": list(graph),
        "Disputed": [f"{each['item']} ({each['side']})" for each in details["differences"]],
        "Proposed answer": [details["answer_text"]] if details["answer"] else [],
        "Its grounds": [described(ground, len(state.question.images)) for ground in grounds],
    }
    parts = [
        f"**{title}**\n" + "\n".join(f"- {escaped(row)}" for row in rows)
        for title, rows in sections.items()
        if rows
    ]
    rejecting = "asks for another round" if details["final"] else "stops the debate"
    parts.append(
        f"Respond sets the answer. Reject {rejecting}." if graph else "Respond sets the answer."
    )
    return "\n\n".join(parts)
