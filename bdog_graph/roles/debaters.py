"""Steps 2 and 3: proponents and opponents edit the graph, and a side's graphs are merged."""

from __future__ import annotations

from functools import partial

from bdog_graph.base.findings import ToolCall
from bdog_graph.base.result import Turn, author_of
from bdog_graph.base.settings import ZOOM
from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.merge import merge as majority
from bdog_graph.engine.step import Step
from bdog_graph.evidence.fact_checks import with_checks, with_formulas_checked
from bdog_graph.evidence.objections import objections_to
from bdog_graph.roles.strategies.selection import strategy_for
from bdog_graph.roles.strategies.strategy import Role
from bdog_graph.state import Update, changes, required


async def proponent(step: Step) -> Update:
    update = await _take_turn(step, "proponent", required(step.state.blueprint))
    is_the_sides = step.settings.debaters == 1 and "turns" in update
    return update | changes(affirmative=update["turns"][0].graph) if is_the_sides else update


async def opponent(step: Step) -> Update:
    update = await _take_turn(step, "opponent", required(step.state.affirmative))
    is_the_sides = step.settings.debaters == 1 and "turns" in update
    return update | changes(negative=update["turns"][0].graph) if is_the_sides else update


async def merge(step: Step) -> Update:
    """A side's graphs become one, by majority, once none of its debaters waits for a close-up."""
    state = step.state
    if state.wanted_looks:
        return changes()
    role = "opponent" if state.affirmative else "proponent"
    proposals = [required(turn.graph) for turn in state.turns if turn.role == role]
    side = majority(
        required(state.affirmative or state.blueprint), proposals, step.settings.max_entities
    )
    graph = with_formulas_checked(state, side.graph)
    made = changes(negative=graph) if state.affirmative else changes(affirmative=graph)
    return made | changes(tied=[*state.tied, *side.tied])


async def _take_turn(step: Step, role: Role, graph: Blueprint) -> Update:
    """The model proposes edits. Code applies those within the constraints, and checks them."""
    state, author = step.state, author_of(role, step.seat)
    proposal = await (await strategy_for(step, role)).turn(step, role, graph)
    if proposal.wanted:  # it is asked again once those close-ups have been cut
        look = partial(ToolCall, tool=ZOOM, asked_by=author, round=step.round)
        return changes(wanted_looks=[look(image=r.image, region=r) for r in proposal.wanted])
    objections = objections_to(state, graph, proposal.edits) if role == "opponent" else []
    edited = apply_edits(
        graph,
        [*objections, *proposal.edits],
        author=author,
        round=step.round,
        max_entities=step.settings.max_entities,
        locked=state.locked,
    )
    edited = with_checks(state, edited)
    turn = Turn(
        role=role,
        author=author,
        edits=edited.edits,
        rejected=proposal.malformed + edited.rejected,
        graph=edited.graph,
        text=proposal.remark,
        answers=proposal.answers,
    )
    step.emit("turn", round=step.round, turn=turn)
    return proposal.update | changes(turns=[turn])
