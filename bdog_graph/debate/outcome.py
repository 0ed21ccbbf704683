"""The Result that a state amounts to, and the node that ends every method."""

from __future__ import annotations

from typing import Any

import langsmith
from langchain_core.messages import AIMessage

from bdog_graph.debate.chat import reply_text
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Step
from bdog_graph.errors import BdogError, spent_calls
from bdog_graph.result import Call, Result, Status, total_usage


def result_of(state: State, status: Status, error: BdogError | None = None) -> Result:
    """Only a debate that is done has an answer. Tentative ones stay in its rounds."""
    calls = [Call(**call) for call in state["calls"] + (spent_calls(error) if error else [])]
    fields: dict[str, Any] = {
        **state["header"],
        "status": status,
        "review": state["pending_review"] if status == "waiting" else None,
        "error": error and {"kind": error.kind, "message": error.message},
        "first_answer": state.get("first_answer"),
        "blueprint": _first_blueprint(state),
        "blueprint_rejected": state["blueprint_rejected"],
        "rounds": state["rounds"],
        "open_turns": [turn for turn in state["turns"] if turn["role"] != "reviewer"],
        "reviews": state["reviews"],
        "calls": calls,
        "usage": total_usage(calls),
    }
    if status == "done":
        fields |= {**(state["verdict"] or {}), "stop_reason": state["stop_reason"]}
    return Result.model_validate(fields)


async def finish(step: Step) -> Json:
    result = result_of(step.state, "done")
    if (run := langsmith.get_current_run_tree()) is not None:
        run.add_metadata({"stop_reason": result.stop_reason, "answer": result.answer})
    update: Json = {"result": result.model_dump(mode="json")}
    step.emit("result", **update)
    return (
        update | {"messages": [AIMessage(reply_text(result))]} if step.state["by_chat"] else update
    )


def _first_blueprint(state: State) -> Json | None:
    graphs = [review["before"] for review in state["reviews"] if review["point"] == "blueprint"]
    graphs += [finished["blueprint"] for finished in state["rounds"]]
    first: Json | None = [*graphs, state["blueprint"]][0]
    return first
