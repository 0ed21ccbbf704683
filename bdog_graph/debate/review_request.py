"""When a debate waits, and what the reviewer is shown: LangChain's request shape, and more."""

from __future__ import annotations

from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.blueprint.merge import disputed
from bdog_graph.debate.chat import escaped
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Step, settings_of
from bdog_graph.decision import ACCEPT, CONTINUE, Decision
from bdog_graph.result import Round
from bdog_graph.settings import ReviewPoint


def is_final(state: State) -> bool:
    """Whether the answer would stand if nobody stepped in."""
    debated = bool(state["rounds"]) and state["blueprint"] is not None
    goes_on = debated and state["stop_reason"] is None
    return state["verdict"] is not None and not goes_on


def point_due(state: State) -> ReviewPoint | None:
    """Where several points fall together, the debate waits once, at the most particular."""
    reached: dict[ReviewPoint, bool] = {
        "blueprint": state["verdict"] is None,
        "deadlock": state["stop_reason"] == "round_cap",
        "unsure": is_final(state) and _is_doubtful(state),
        "verdict": is_final(state),
        "round": state["verdict"] is not None and bool(state["rounds"]),
    }
    wanted = settings_of(state).review
    return next((point for point, now in reached.items() if now and point in wanted), None)


def _is_doubtful(state: State) -> bool:
    confidence = (state["verdict"] or {}).get("confidence")
    return confidence is None or confidence < settings_of(state).threshold


def review_request(step: Step, error: str | None = None) -> Json:
    state = step.state
    last = Round.model_validate(state["rounds"][-1]) if state["rounds"] else Round()
    verdict = state["verdict"] or {}
    details = {
        "point": point_due(state),
        "round": len(state["rounds"]),
        "final": is_final(state),
        "error": error,
        "answer": verdict.get("answer"),
        "answer_text": verdict.get("answer_text"),
        "confidence": verdict.get("confidence"),
        "graph": state["blueprint"],
        **last.model_dump(include={"affirmative", "negative", "conclusion"}),
        "differences": _differences(last),
    }
    name = ACCEPT if details["final"] else CONTINUE
    has_graph = state["blueprint"] is not None
    form = {"graph": state["blueprint"], "guidance": "", "action": "approve"} if has_graph else {}
    action = {
        "name": name,
        "args": form | {"answer": None},
        "description": _describe(step, details),
    }
    config = {
        "action_name": name,
        "allowed_decisions": ["approve", "edit", *(["reject"] if has_graph else []), "respond"],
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


def _describe(step: Step, details: Json) -> str:
    """Markdown, for inboxes that show nothing else."""
    options = [f"{letter}. {text}" for letter, text in step.question.options.items()]
    graph = lines(Blueprint.model_validate(details["graph"] or {})).values()
    sections = {
        "Your last decision was not taken": [details["error"]] if details["error"] else [],
        "Question": [step.question.text, *options],
        "Graph": list(graph),
        "Disputed": [f"{each['item']} ({each['side']})" for each in details["differences"]],
        "Proposed answer": [details["answer_text"]] if details["answer"] else [],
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
