"""The Result that a state amounts to, and the node that ends every method."""

from __future__ import annotations

from collections.abc import Sequence

import langsmith
from langchain_core.messages import AIMessage

from bdog_graph.base.result import Call, Failure, Result, Status, total_usage
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.chat_replies import reply_text, without_progress
from bdog_graph.engine.step import Step
from bdog_graph.engine.tracing import this_trace
from bdog_graph.errors import BdogError, spent_calls
from bdog_graph.state import State, Update, Verdict, changes


def result_of(
    state: State,
    status: Status,
    error: BdogError | None = None,
    unsaved_calls: Sequence[Call] = (),
) -> Result:
    """Only a debate that is done has an answer. Tentative ones stay in its rounds.

    `unsaved_calls` were paid for by nodes that did not finish.
    """
    calls = [*state.calls, *unsaved_calls]
    return Result(
        **dict(state.header),
        **dict(state.verdict if state.verdict and status == "done" else Verdict()),
        status=status,
        protocol=max(state.protocols, default=None),  # "short_questions", if any role had those
        stop_reason=state.stop_reason if status == "done" else None,
        review=state.pending_review if status == "waiting" else None,
        error=Failure(kind=error.kind, message=error.message) if error else None,
        first_answer=state.first_answer,
        blueprint=_first_blueprint(state),
        blueprint_rejected=state.blueprint_rejected,
        rounds=state.rounds,
        open_turns=[turn for turn in state.turns if turn.role != "reviewer"],
        reviews=state.reviews,
        cleared=state.cleared,
        replaced=state.replaced,
        rechecks=state.rechecks,
        is_audited=state.is_audited,
        looks=state.looks,
        calls=calls,
        usage=total_usage(calls),
    )


def calls_in(error: BdogError) -> list[Call]:
    return [Call.model_validate(call) for call in spent_calls(error)]


async def finish(step: Step) -> Update:
    result = result_of(step.state, "done")
    if (run := langsmith.get_current_run_tree()) is not None:
        run.add_metadata({"stop_reason": result.stop_reason, "answer": result.answer})
    step.emit("result", result=result)
    return ended(step.state, result) | ({} if step.state.trace else this_trace())


def ended(state: State, result: Result) -> Update:
    if not state.by_chat:
        return changes(result=result)
    reply = AIMessage(reply_text(result, state.unread))
    return changes(result=result) | {"messages": [*without_progress(state.header), reply]}


def _first_blueprint(state: State) -> Blueprint | None:
    graphs = [review.before for review in state.reviews if review.point == "blueprint"]
    graphs += [finished.blueprint for finished in state.rounds]
    return graphs[0] if graphs else state.blueprint
