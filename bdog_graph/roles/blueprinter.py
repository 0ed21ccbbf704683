"""Step 1: one call draws the first graph, unless the caller gave a ready-made one."""

from __future__ import annotations

from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.step import Step
from bdog_graph.evidence.checks import with_checks
from bdog_graph.roles.asking.choice import way_for
from bdog_graph.roles.asking.shortlist import in_dispute
from bdog_graph.state import Update, changes


async def draw_blueprint(step: Step) -> Update:
    graph, rejected, update = step.state.blueprint, step.state.blueprint_rejected, changes()
    if graph is None:
        proposal = await (await way_for(step, "blueprint")).first_graph(
            in_dispute(step).applied_to(step)
        )
        size = step.settings.max_entities
        drawn = apply_edits(
            Blueprint(), proposal.edits, author="blueprint", round=0, max_entities=size
        )
        graph = with_checks(step.state, drawn).graph
        rejected, update = proposal.malformed + drawn.rejected, proposal.update
    step.emit("blueprint", graph=graph, rejected=rejected)
    return update | changes(blueprint=graph, blueprint_rejected=rejected)
