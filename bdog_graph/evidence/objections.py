"""What checks and witnesses dispute becomes the opponent's objections."""

from __future__ import annotations

from collections.abc import Collection

from bdog_graph.base.answers import Answers
from bdog_graph.base.tables import address_of, path_of
from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.edits import Edit, edit_of
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Key
from bdog_graph.evidence.answer_check import objection_by_a_check
from bdog_graph.evidence.cell_by_cell import checked_cell_by_cell
from bdog_graph.evidence.disputed_rows import second_readings_case
from bdog_graph.evidence.grounding import grounded, stating_facts
from bdog_graph.evidence.witnesses import hear_witnesses
from bdog_graph.limits import MAX_TEXT_LENGTH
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
    proposed = grounded(state.question, proposed_answers(state), graph, {})
    form, (flat, answers) = state.question.fields, checked_cell_by_cell(state, proposed)
    heard, found = hear_witnesses(flat, flat.closed_fields | answers), dict[str, list[str]]()
    is_secret = state.settings.hide_options and state.question.choices  # a reading names an option
    for path, answer in {} if is_secret else answers.items():
        said = heard[path].objections if any(not e.agrees for e in heard[path].witnesses) else []
        if row := address_of(path, form):  # what is said of its whole table is said only once
            is_in_the_graph = path_of(row.table, row.number) in state.disputed_rows
            said = [e for e in said if is_in_the_graph and e not in heard[row.table].objections]
        elif form[path].columns:
            said = [*said, *filter(None, [objection_by_a_check(path, answer)])]
        found |= {path: said} if said else {}
    return found


def objections_to(state: State, graph: Blueprint, edits: Collection[Edit]) -> list[Edit]:
    """For each disputed attribute that the opponent's own edits leave alone.

    A tool or a witness can be wrong too. So it only prunes, and never writes a value in the fact's
    place. It objects once, and a debater who restates the fact after that is left to the moderator.
    """
    draft, causes = Draft(graph), dict[Key, str]()
    # A very small model's opponent has weighed the second reading already.
    for path, said in ({} if state.glances else disputes(state, graph)).items():
        text = own.text if (own := proposed_answers(state).get(path)) else None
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
    # A row that the opponent has left alone is set against the second reading's, once.
    is_due = not (state.rounds_finished or "short_questions" in state.protocols)
    rivals = second_readings_case(state, graph, left) if is_due else []
    rivals = [each.model_copy(update={"reason": BY_A_CHECK + each.reason}) for each in rivals]
    left |= {each.key for each in rivals}
    pruned |= {each.key for each in rivals if each.op == "prune"}
    return rivals + [
        edit_of("prune", draft[key], (BY_A_CHECK + cause)[:MAX_TEXT_LENGTH])
        for key, cause in causes.items()
        if key not in left and key[:1] not in pruned and draft[key].line not in objected
    ]
