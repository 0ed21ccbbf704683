"""A contradicted fact is the opponent's objection, with the finding as its evidence."""

from __future__ import annotations

from collections.abc import Collection

from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.edits import Edit, edit_of
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.keys import Key
from bdog_graph.limits import MAX_TEXT_LENGTH
from bdog_graph.state import State

BY_A_CHECK = "Raised by a check: "  # starts the reason, so that nobody takes it for a model's


def objections_to(state: State, graph: Blueprint, edits: Collection[Edit]) -> list[Edit]:
    """For each contradicted attribute that the opponent's own edits leave alone.

    A tool can be wrong too. So it only prunes, and never writes what it read in the fact's place.
    It objects once, and a debater who restates the fact after that is left to the moderator.
    """
    draft, objections = Draft(graph), []
    left: set[Key] = {*state.locked, *(edit.key for edit in edits)}
    objected = (
        {each.fact for each in state.last_round.negative.overruled}
        if state.last_round.negative
        else set()
    )
    for item in draft.items():
        if item.check != "contradicted" or not item.value or item.line in objected:
            continue
        if item.key not in left and item.key[:1] not in {e.key for e in edits if e.op == "prune"}:
            notes = [note for note in item.evidence if note.is_finding]
            reason = BY_A_CHECK + "; ".join(f"{note.author} {note.text}" for note in notes)
            objections.append(edit_of("prune", item, reason[:MAX_TEXT_LENGTH]))
    return objections
