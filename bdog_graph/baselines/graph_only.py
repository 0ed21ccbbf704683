"""`graph-only`: the moderator answers from the blueprint, with no debate."""

from __future__ import annotations

from bdog_graph.engine.flow import Flow
from bdog_graph.engine.step import Step
from bdog_graph.roles.blueprinter import draw_blueprint
from bdog_graph.roles.moderator import judge_graph
from bdog_graph.state import Update, required


async def answer_from_graph(step: Step) -> Update:
    return {"verdict": await judge_graph(step, "moderator", required(step.state.blueprint))}


def graph_only_flow() -> Flow:
    flow = Flow(takes_blueprint=True)
    flow.add_sequence({"draw_blueprint": draw_blueprint, "answer_from_graph": answer_from_graph})
    return flow
