"""Step 1: one call draws the first graph, unless the caller gave a ready-made one."""

from __future__ import annotations

from bdog_graph.blueprint.edits import Rejected, apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.wire_format import GRAPH_SCHEMA, read_proposal
from bdog_graph.engine.state import Update
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.models.replies import Reply, UnreadableError


async def draw_blueprint(step: Step) -> Update:
    def read(reply: Reply) -> tuple[Blueprint, list[Rejected]]:
        proposal = read_proposal(reply)
        size = step.settings.max_entities
        drawn = apply_edits(
            Blueprint(), proposal.edits, author="blueprint", round=0, max_entities=size
        )
        if not drawn.graph.entities:
            raise UnreadableError("it named no objects")
        return drawn.graph, proposal.malformed + drawn.rejected

    graph, rejected = step.state.blueprint, step.state.blueprint_rejected
    if graph is None:
        prompt = Prompt("blueprint")
        graph, rejected = await step.ask("blueprint", "blueprint", prompt, GRAPH_SCHEMA, read)
    step.emit("blueprint", graph=graph, rejected=rejected)
    return {"blueprint": graph, "blueprint_rejected": rejected}
