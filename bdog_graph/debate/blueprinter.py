"""The first node of a debate: one call draws the graph."""

from __future__ import annotations

from bdog_graph.blueprint.edits import Rejected, apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.debate.wire_format import GRAPH_SCHEMA, read_proposal
from bdog_graph.models.replies import Reply, UnreadableError


async def draw_blueprint(step: Step) -> Json:
    def read(reply: Reply) -> tuple[Blueprint, list[Rejected]]:
        proposal = read_proposal(reply)
        size = step.settings.max_entities
        drawn = apply_edits(
            Blueprint(), proposal.edits, author="blueprint", round=0, max_entities=size
        )
        if not drawn.graph.entities:
            raise UnreadableError("it named no objects")
        return drawn.graph, proposal.malformed + drawn.rejected

    update = {
        "blueprint": step.state["blueprint"],
        "blueprint_rejected": step.state["blueprint_rejected"],
    }
    if update["blueprint"] is None:
        message = await step.message("blueprint", answers=False)
        graph, rejected = await step.ask("blueprint", "blueprint", message, GRAPH_SCHEMA, read)
        update = {
            "blueprint": graph.model_dump(),
            "blueprint_rejected": [item.model_dump() for item in rejected],
        }
    step.emit("blueprint", graph=update["blueprint"], rejected=update["blueprint_rejected"])
    return update
