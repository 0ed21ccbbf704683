"""`graph-only`: the moderator answers from the blueprint, with no debate."""

from __future__ import annotations

from bdog_graph.debate.blueprinter import draw_blueprint
from bdog_graph.debate.moderator import judge_graph
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.state import Update, required
from bdog_graph.engine.step import Step


async def answer_from_graph(step: Step) -> Update:
    return {"verdict": await judge_graph(step, "moderator", required(step.state.blueprint))}


def graph_only_flow() -> Flow:
    flow = Flow(takes_blueprint=True)
    flow.add_sequence({"draw_blueprint": draw_blueprint, "answer_from_graph": answer_from_graph})
    return flow
