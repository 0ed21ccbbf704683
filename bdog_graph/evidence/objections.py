"""What checks and witnesses dispute becomes the opponent's objections."""

from __future__ import annotations

from collections.abc import Collection

from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.edits import Edit, edit_of
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.keys import Key
from bdog_graph.evidence.answer_check import with_its_check
from bdog_graph.evidence.grounding import grounded, stating_facts
from bdog_graph.evidence.remarks import with_its_meaning
from bdog_graph.evidence.witnesses import testimony_on
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.question.answered import Answers
from bdog_graph.state import State

BY_A_CHECK = "Raised by a check: "  # starts the reason, so that nobody takes it for a model's


def proposed_answers(state: State) -> Answers:
    """To the open fields: those that the proponents now give, or else those that came first."""
    answers = dict(state.answered_first)
    for turn in (each for each in reversed(state.turns) if each.role == "proponent"):
        answers |= turn.answers
    return {path: each for path, each in answers.items() if path not in state.closed_fields}


def disputes(state: State, graph: Blueprint) -> dict[str, list[str]]:
    """By path, what the witnesses have against the proposed answers."""
    if not state.has_witnesses:
        return {}
    answers = {
        path: with_its_check(state, path, with_its_meaning(state, path, each))
        for path, each in grounded(state.question, proposed_answers(state), graph, {}).items()
    }
    heard = testimony_on(state, state.closed_fields | answers)
    is_secret = state.settings.hide_options and state.question.choices  # a reading names an option
    return {
        path: heard[path].objections
        for path in answers
        if any(not each.agrees for each in heard[path].witnesses)
        and heard[path].objections
        and not is_secret
    }


def objections_to(state: State, graph: Blueprint, edits: Collection[Edit]) -> list[Edit]:
    """For each disputed attribute that the opponent's own edits leave alone.

    A tool or a witness can be wrong too. So it only prunes, and never writes a value in the fact's
    place. It objects once, and a debater who restates the fact after that is left to the moderator.
    """
    draft, causes = Draft(graph), dict[Key, str]()
    # A very small model's opponent has weighed the second reading already.
    for path, said in ({} if state.glances else disputes(state, graph)).items():
        text = proposed_answers(state)[path].text
        causes |= dict.fromkeys(stating_facts(state.question, path, text, draft)[:1], said[0])
    for item in (each for each in draft.items() if each.check == "contradicted" and each.value):
        causes[item.key] = "; ".join(f"{e.author} {e.text}" for e in item.evidence if e.is_finding)
    left: set[Key] = {*state.locked, *(edit.key for edit in edits)}
    pruned = {edit.key for edit in edits if edit.op == "prune"}
    last = state.last_round
    objected = {
        str(e) for turn in last.turns for e in turn.edits if e.reason.startswith(BY_A_CHECK)
    }
    objected |= {each.fact for each in last.negative.overruled} if last.negative else set()
    return [
        edit_of("prune", draft[key], (BY_A_CHECK + cause)[:MAX_TEXT_LENGTH])
        for key, cause in causes.items()
        if key not in left and key[:1] not in pruned and draft[key].line not in objected
    ]
