"""Step 5: whether a round's answer is final, and which fields a further round is about."""

from __future__ import annotations

from bdog_graph.blueprint.edits import AppliedEdit
from bdog_graph.blueprint.graph import lines
from bdog_graph.blueprint.keys import canonical, key_of
from bdog_graph.engine.step import Step
from bdog_graph.question.agreement import agree
from bdog_graph.question.answered import Answers
from bdog_graph.question.field_answer import FieldAnswer, is_the_answer, states
from bdog_graph.question.values import meaning_of
from bdog_graph.result import Round, StopReason, Turn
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


def dissent(finished: Round, path: str, state: State) -> str | None:
    """In words, if a debater does not give the round's answer to that field."""
    answer = finished.answers[path]
    if answer.type == "table":  # debaters edit its rows, and give no answer for it
        return None
    for turn in (each for each in finished.turns if each.role != "reviewer"):
        if getattr(state.settings, turn.role):  # a user's function gives only edits
            opposing = (
                e
                for e in turn.edits
                if _opposes(e, path, answer) or _took_it_along(e, turn, answer)
            )
            if edit := next(opposing, None):
                return f"The {turn.role} objects: {edit.reason.rstrip('.') or edit}."
        elif (own := turn.answers.get(path)) is None:
            return "A debater gave no answer."
        elif not agree(state.question, path, answer, own):
            return f"A debater gave '{own}'."
    return None


def _objected_in_vain(turn: Turn) -> bool:
    """An opponent whose only changes were rejected has the same graph, but does not agree."""
    return bool(turn.rejected) and not any(edit.changed for edit in turn.edits)


def _opposes(edit: AppliedEdit, path: str, answer: FieldAnswer) -> bool:
    """Whether it takes away the answer's value or a ground, or gives its field another value."""
    names = {path, *(each.names[-1] for each in answer.grounds if states(each, answer.text or ""))}
    if (
        edit.op != "prune"
        and edit.value
        and key_of(edit.attribute or " ") in map(key_of, names - {""})
    ):
        return meaning_of(edit.value) != meaning_of(answer.text or "")
    gone = (edit.value if edit.op == "prune" else edit.previous) or ""
    if gone and meaning_of(gone) == meaning_of(answer.text or ""):
        return True
    return edit.changed and any(
        key_of(*each.names)[: len(edit.key)] == edit.key
        and (edit.op == "prune" or each.value == gone)
        for each in answer.grounds
    )


def _took_it_along(edit: AppliedEdit, turn: Turn, answer: FieldAnswer) -> bool:
    """Whether it pruned an entity that had the answer as an attribute's value."""
    gone = (each.fact.partition(" = ") for each in required(turn.graph).overruled)
    return (edit.op, len(edit.key)) == ("prune", 1) and any(
        canonical(name).startswith(f"{edit.key[0]}: ") and is_the_answer(value, answer.text or " ")
        for name, _, value in gone
    )
