"""What every role is told about the graph before it."""

from __future__ import annotations

from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.debate.wire_format import show_evidence, show_graph
from bdog_graph.engine.state import Json
from bdog_graph.engine.step import Step


def briefing(step: Step, graph: Blueprint) -> Json:
    """The values of graph.txt. Users' own prompts refer to them, so their names are fixed."""
    reviews = step.state.reviews
    return {
        "graph": show_graph(graph),
        "evidence": show_evidence(graph),
        "settled": [f"{edit.op} {edit}" for review in reviews for edit in review.edits],
        "guidance": [review.guidance for review in reviews if review.guidance],
    }
