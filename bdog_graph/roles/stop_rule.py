"""Step 5: whether a round's answer is final, and which fields a further round is about."""

from __future__ import annotations

from bdog_graph.base.answers import Answers
from bdog_graph.base.result import Round, StopReason, Turn
from bdog_graph.blueprint.graph import lines
from bdog_graph.engine.step import Step
from bdog_graph.evidence.dissent import dissent
from bdog_graph.state import State, required


def stop_reason(step: Step, *, agreed: bool, same_answer: bool = False) -> StopReason | None:
    """None means that another round follows."""
    if agreed:
        return "agreement"
    if same_answer and (step.settings.stop == "answers" or step.state.question.form):
        return "same_answer"
    return "round_cap" if step.round >= step.settings.rounds else None


def graphs_match(state: State) -> bool:
    """Every opponent's own graph must match the affirmative one, even if they were outvoted."""
    affirmative, tolerance = required(state.affirmative), state.settings.tolerance
    return all(
        required(turn.graph).matches(affirmative, tolerance) and not _objected_in_vain(turn)
        for turn in state.turns
        if turn.role == "opponent"
    )


def undisputed(finished: Round, state: State) -> Answers:
    """The answers that every debater gives too, and none of whose grounds is in dispute."""
    # An item that only the negative graph has is disputed too, if it replaced a value.
    replaced = {str(edit) for turn in finished.turns for edit in turn.edits if edit.previous}
    held = set(lines(required(finished.affirmative)).values())
    opposed = {ruling.item for ruling in finished.rulings} & (held | replaced)
    return {
        path: answer
        for path, answer in finished.answers.items()
        if dissent(finished, path, state) is None
        and not any(e.fact in opposed or e.check == "contradicted" for e in answer.grounds)
    }


def _objected_in_vain(turn: Turn) -> bool:
    """An opponent whose only changes were rejected has the same graph, but does not agree."""
    return bool(turn.rejected) and not any(edit.changed for edit in turn.edits)
