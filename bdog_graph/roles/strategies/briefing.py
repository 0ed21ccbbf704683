"""What a role is told about the graph before it, and about the debate so far."""

from __future__ import annotations

from bdog_graph.base.result import Json
from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.edits import AppliedEdit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import canonical
from bdog_graph.engine.step import Step
from bdog_graph.evidence.objections import BY_A_CHECK
from bdog_graph.roles.strategies.pointing import Pointing
from bdog_graph.roles.strategies.strategy import Role
from bdog_graph.roles.strategies.wire_format import NOTES, show_evidence, show_graph
from bdog_graph.state import State


def briefing(step: Step, graph: Blueprint, pointing: Pointing | None) -> Json:
    """The values of graph.txt. Users' own prompts refer to them, so their names are fixed."""
    return reviewers_word(step.state) | {
        "graph": show_graph(graph, pointing),
        "evidence": show_evidence(graph),
        "has_checks": any(n.is_finding for item in Draft(graph).items() for n in item.evidence),
        "has_closed_fields": bool(step.state.closed_fields),
        "pointing": pointing and pointing.values,
    }


def reviewers_word(state: State) -> Json:
    return {
        "settled": [f"{edit.op} {edit}" for review in state.reviews for edit in review.edits],
        "guidance": [review.guidance for review in state.reviews if review.guidance],
    }


def last_round_for(state: State, role: Role, author: str, graph: Blueprint) -> Json:
    """The objections that stood, the rulings, and what became of this debater's own edits."""
    last, now = state.last_round, Draft(graph)
    negative = Draft(last.negative)
    objections = [
        edit
        for turn in last.turns
        if turn.role == "opponent"
        for edit in turn.edits
        if edit.changed and edit.key != (NOTES,)
    ]
    held = {canonical(item.line) for item in now.items()}
    own = [turn for turn in last.turns if (turn.role, turn.author) == (role, author)]
    return {
        "objections": list(
            dict.fromkeys(_said(edit) for edit in objections if _stands(edit, negative))
        ),
        "own_edits": [
            {"edit": _said(edit), "stands": _stands(edit, now)}
            for turn in own
            for edit in turn.edits
            if edit.changed and edit.key != (NOTES,) and not edit.reason.startswith(BY_A_CHECK)
        ],
        "dropped": [ruling.item for ruling in last.rulings if not ruling.kept],
        "kept": [
            ruling.item
            for ruling in last.rulings
            if ruling.kept and canonical(ruling.item) not in {*held, NOTES}
        ],
        "rejected": [item for turn in own for item in turn.rejected],
    }


def _said(edit: AppliedEdit) -> str:
    return f"{edit.op} {edit}: {edit.reason}"


def _stands(edit: AppliedEdit, graph: Draft) -> bool:
    if edit.op == "prune" or edit.key not in graph:
        return (edit.op == "prune") == (edit.key not in graph)
    return not edit.attribute or canonical(graph[edit.key].value) == canonical(edit.value or "")
