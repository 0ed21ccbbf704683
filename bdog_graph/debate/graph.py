"""Blueprint Debate on Graphs (Zheng et al., 2024): the five steps, the loop and the stop rule.

1. Blueprint    one call draws a graph of what bears on the question      blueprinter.py
2. Affirmative  proponents edit the blueprint                             debaters.py
3. Negative     opponents edit the affirmative graph                      debaters.py
4. Moderator    it rules on what the two graphs differ on, and answers    moderator.py
5. Stop or loop it stops when the graphs match, or at the round cap       below

With several debaters on a side, they work in parallel and one more node merges their graphs.
"""

from __future__ import annotations

from typing import Literal

from langgraph.graph import START

from bdog_graph.debate.blueprinter import draw_blueprint
from bdog_graph.debate.debaters import merge_opponents, merge_proponents, opponent, proponent
from bdog_graph.debate.moderator import Judgement, judge_round
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.state import State, Update, required
from bdog_graph.engine.step import Step
from bdog_graph.result import Round, StopReason, Turn


def debate_flow() -> Flow:
    flow = Flow(takes_blueprint=True)
    flow.add_node("draw_blueprint", draw_blueprint)
    flow.add_node("proponent", proponent, seats=debaters_of_a_side)
    flow.add_node("merge_proponents", merge_proponents)
    flow.add_node("opponent", opponent, seats=debaters_of_a_side)
    flow.add_node("merge_opponents", merge_opponents)
    flow.add_node("moderator", moderator)

    flow.add_edge(START, "draw_blueprint")
    flow.add_edge("draw_blueprint", "proponent")
    flow.add_conditional_edges("proponent", after_proponents)
    flow.add_edge("merge_proponents", "opponent")
    flow.add_conditional_edges("opponent", after_opponents)
    flow.add_edge("merge_opponents", "moderator")
    flow.add_conditional_edges("moderator", stop_or_loop)
    return flow


def debaters_of_a_side(state: State) -> range:
    return range(state.settings.debaters)


def after_proponents(state: State) -> Literal["merge_proponents", "opponent"]:
    return "merge_proponents" if state.settings.debaters > 1 else "opponent"


def after_opponents(state: State) -> Literal["merge_opponents", "moderator"]:
    return "merge_opponents" if state.settings.debaters > 1 else "moderator"


def stop_or_loop(state: State) -> Literal["finish", "proponent"]:
    return "finish" if state.stop_reason else "proponent"


async def moderator(step: Step) -> Update:
    update = end_round(step, await judge_round(step))
    step.emit("round", round=step.round, summary=update["rounds"][-1])
    return update


def end_round(step: Step, judgement: Judgement) -> Update:
    """Record the round, and decide whether its answer is final."""
    state, verdict = step.state, judgement.verdict
    finished = Round(
        blueprint=state.blueprint,
        affirmative=state.affirmative,
        negative=state.negative,
        conclusion=verdict.conclusion,
        answer=verdict.answer,
        turns=state.turns,
        rulings=judgement.rulings,
        reasoning=verdict.reasoning,
        agreed=graphs_match(state),
    )
    return {
        "rounds": [*state.rounds, finished],
        "verdict": verdict,
        "stop_reason": stop_reason(step, agreed=finished.agreed),
        # The next round starts from the negative graph, and not from the moderator's conclusion.
        "blueprint": state.negative,
        "affirmative": None,
        "negative": None,
        "turns": None,
        "tied": [],
    }


def stop_reason(step: Step, *, agreed: bool) -> StopReason | None:
    """The stop rule. None means that another round follows."""
    if agreed:
        return "agreement"
    return "round_cap" if step.round >= step.settings.rounds else None


def graphs_match(state: State) -> bool:
    """Every opponent's own graph must match the affirmative one, even if they were outvoted."""
    affirmative, tolerance = required(state.affirmative), state.settings.tolerance
    return all(
        required(turn.graph).matches(affirmative, tolerance) and not _objected_in_vain(turn)
        for turn in state.turns
        if turn.role == "opponent"
    )


def _objected_in_vain(turn: Turn) -> bool:
    """An opponent whose only changes were rejected has the same graph, but does not agree."""
    return bool(turn.rejected) and not any(edit.changed for edit in turn.edits)
