"""Whether a debater stands against an answer."""

from __future__ import annotations

from bdog_graph.base.answers import FieldAnswer, is_the_answer, states
from bdog_graph.base.result import Round, Turn
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.blueprint.edits import AppliedEdit
from bdog_graph.blueprint.parts import canonical, key_of
from bdog_graph.state import State, required


def dissent(finished: Round, path: str, state: State) -> str | None:
    """In words, if a debater does not give the round's answer to that field."""
    answer = finished.answers[path]
    if answer.type == "table":  # debaters edit its rows, and give no answer for it
        return None
    for turn in (each for each in finished.turns if each.role in ("proponent", "opponent")):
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
        elif not state.question.agree(path, answer, own):
            return f"A debater gave '{own}'."
    return None


def _opposes(edit: AppliedEdit, path: str, answer: FieldAnswer) -> bool:
    """Whether it takes away the answer's value or a ground, or gives its field another value."""
    names = {path, *(each.names[-1] for each in answer.grounds if states(each, answer.text or ""))}
    if (
        edit.op != "prune"
        and edit.value
        and key_of(edit.attribute or " ") in map(key_of, names - {""})
    ):
        return not same_answer(edit.value, answer.text or "")
    gone = (edit.value if edit.op == "prune" else edit.previous) or ""
    if gone and same_answer(gone, answer.text or ""):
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
