"""Steps 2 and 3: proponents and opponents edit the graph, and a side's graphs are merged."""

from __future__ import annotations

from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.merge import Merged, merge
from bdog_graph.engine.step import Step
from bdog_graph.evidence.checks import with_checks
from bdog_graph.evidence.objections import objections_to
from bdog_graph.result import Turn, author_of
from bdog_graph.roles.asking.choice import way_for
from bdog_graph.roles.asking.way import Role
from bdog_graph.state import Update, required
from bdog_graph.tools.findings import Look
from bdog_graph.tools.registry import ZOOM


async def proponent(step: Step) -> Update:
    update = await _take_turn(step, "proponent", required(step.state.blueprint))
    if step.settings.debaters == 1 and (turns := update.get("turns")):
        update["affirmative"] = turns[0].graph
    return update


async def opponent(step: Step) -> Update:
    update = await _take_turn(step, "opponent", required(step.state.affirmative))
    if step.settings.debaters == 1 and (turns := update.get("turns")):
        update["negative"] = turns[0].graph
    return update


async def merge_proponents(step: Step) -> Update:
    merged = _merge_side(step, "proponent", required(step.state.blueprint))
    return {"affirmative": merged.graph, "tied": [*step.state.tied, *merged.tied]}


async def merge_opponents(step: Step) -> Update:
    merged = _merge_side(step, "opponent", required(step.state.affirmative))
    return {"negative": merged.graph, "tied": [*step.state.tied, *merged.tied]}


async def _take_turn(step: Step, role: Role, graph: Blueprint) -> Update:
    """The model proposes edits. Code applies those within the constraints, and checks them."""
    state, author = step.state, author_of(role, step.seat)
    proposal = await (await way_for(step, role)).turn(step, role, graph)
    if proposal.wanted:  # it is asked again once those close-ups have been cut
        return {
            "wanted_looks": [
                Look(tool=ZOOM, image=r.image, region=r, asked_by=author, round=step.round)
                for r in proposal.wanted
            ]
        }
    objections = objections_to(state, graph, proposal.edits) if role == "opponent" else []
    edited = apply_edits(
        graph,
        [*objections, *proposal.edits],
        author=author,
        round=step.round,
        max_entities=step.settings.max_entities,
        locked=state.locked,
    )
    edited = with_checks(state, edited, proposal.quotes)
    turn = Turn(
        role=role,
        author=author,
        edits=edited.edits,
        rejected=proposal.malformed + edited.rejected,
        graph=edited.graph,
        text=proposal.remark,
        answer=proposal.answer,
        fields=proposal.fields,
    )
    step.emit("turn", round=step.round, turn=turn)
    return proposal.update | {"turns": [turn]}


def _merge_side(step: Step, role: Role, before: Blueprint) -> Merged:
    proposals = [required(turn.graph) for turn in step.state.turns if turn.role == role]
    return merge(before, proposals, step.settings.max_entities)
