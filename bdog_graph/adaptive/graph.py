"""The flow of `adaptive`: a first look, and then the paper's debate between two candidates.

The debate's own nodes run unchanged, on a question that has only those two options.
"""

from __future__ import annotations

from typing import Literal

from langgraph.graph import START

from bdog_graph.adaptive.doubt import CLEARED, is_borne_out
from bdog_graph.adaptive.first_look import readings_due, take_reading, weigh_readings
from bdog_graph.adaptive.overturning import settle
from bdog_graph.adaptive.state import AdaptiveState, candidates_of
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.step import Node, Step
from bdog_graph.question.field_answer import IN_DOUBT
from bdog_graph.roles.asking.shortlist import between
from bdog_graph.roles.blueprinter import draw_blueprint
from bdog_graph.roles.debaters import opponent, proponent
from bdog_graph.roles.graph import (
    debate_flow,
    debaters_of_a_side,
    end_round,
    moderator,
    stop_or_loop,
)
from bdog_graph.roles.moderator import Judgement, judge_round
from bdog_graph.state import State, Update


def adaptive_flow() -> Flow:
    flow = debate_flow()
    flow.own_state = AdaptiveState
    flow.add_node("weigh_readings", weigh_readings)
    flow.add_node("take_reading", take_reading, seats=readings_due)
    flow.add_node("draw_blueprint", _between_candidates(draw_blueprint))
    flow.add_node(
        "proponent", _between_candidates(proponent, argues_for=0), seats=debaters_of_a_side
    )
    flow.add_node("opponent", _between_candidates(opponent, argues_for=1), seats=debaters_of_a_side)
    flow.add_node("moderator", _moderate_candidates)
    flow.add_node("settle", settle)

    flow.add_edge(START, "weigh_readings")
    flow.add_conditional_edges("weigh_readings", after_weighing)
    flow.add_edge("take_reading", "weigh_readings")
    flow.add_conditional_edges("moderator", after_moderator)
    flow.add_conditional_edges("settle", stop_or_loop)
    return flow


def after_weighing(state: State) -> Literal["take_reading", "finish", "draw_blueprint"]:
    if readings_due(state):
        return "take_reading"
    return "finish" if state.verdict else "draw_blueprint"


def after_moderator(state: State) -> Literal["settle", "finish", "proponent"]:
    return "settle" if candidates_of(state) else stop_or_loop(state)


def _between_candidates(node: Node, argues_for: int | None = None) -> Node:
    async def run(step: Step) -> Update:
        candidates, argued = candidates_of(step.state), None
        if candidates and argues_for is not None:
            argued = step.question.text_of(candidates[argues_for])
        return await node(between(step.question, candidates).applied_to(step, candidate=argued))

    return run


async def _moderate_candidates(step: Step) -> Update:
    """This round is not announced yet, since `settle` may still change its answer."""
    candidates = candidates_of(step.state)
    if step.question.form:
        return await moderator(step)
    if not candidates:
        judgement = await judge_round(step)
        is_confirmed = is_borne_out(judgement.verdict.answer, judgement.verdict.grounds)
        sureness = {"confidence": CLEARED if is_confirmed else IN_DOUBT}
        verdict = judgement.verdict.model_copy(update=sureness | {"confidence_source": "agreement"})
        return end_round(step, Judgement(judgement.rulings, verdict))
    shown = between(step.question, candidates)
    judgement = await judge_round(shown.applied_to(step))
    return end_round(step, Judgement(judgement.rulings, shown.restored(judgement.verdict)))
