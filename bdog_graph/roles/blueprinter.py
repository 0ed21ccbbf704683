"""Step 1: one call draws the first graph, unless the caller gave a ready-made one."""

from __future__ import annotations

from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.step import Step
from bdog_graph.evidence.fact_checks import checked_afresh, with_checks
from bdog_graph.roles.asking.choice import way_for
from bdog_graph.state import Update, changes


async def draw_blueprint(step: Step) -> Update:
    state, update = step.state, changes()
    if state.blueprint is None:
        proposal = await (await way_for(step, "blueprint")).first_graph(step)
        size = step.settings.max_entities
        drawn = apply_edits(
            Blueprint(), proposal.edits, author="blueprint", round=0, max_entities=size
        )
        graph, rejected = with_checks(state, drawn).graph, proposal.malformed + drawn.rejected
        update = proposal.update | changes(answered_first=state.answered_first or proposal.answers)
    else:
        graph, rejected = checked_afresh(state, state.blueprint), state.blueprint_rejected
    step.emit("blueprint", graph=graph, rejected=rejected)
    return update | changes(blueprint=graph, blueprint_rejected=rejected)
