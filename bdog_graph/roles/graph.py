"""Blueprint Debate on Graphs (Zheng et al., 2024): the five steps, the loop and the stop rule.

1. Blueprint    one call draws a graph of what bears on the question      blueprinter.py
2. Affirmative  proponents edit the blueprint                             debaters.py
3. Negative     opponents edit the affirmative graph                      debaters.py
4. Moderator    it rules on what the two graphs differ on, and answers    moderator.py
5. Stop or loop it stops when the graphs match, or at the round cap       below

With several debaters on a side, they work in parallel and one more node merges their graphs.
The nodes that use tools, and those that wait for a person, are added to this flow from outside.
"""

from __future__ import annotations

from typing import Literal

from langgraph.graph import START

from bdog_graph.blueprint.graph import lines
from bdog_graph.blueprint.grounds import Ground
from bdog_graph.engine.flow import Flow
from bdog_graph.engine.step import Step
from bdog_graph.question.field_answer import Fields
from bdog_graph.question.values import meaning_of
from bdog_graph.result import Round, StopReason, Turn
from bdog_graph.roles.blueprinter import draw_blueprint
from bdog_graph.roles.debaters import merge_opponents, merge_proponents, opponent, proponent
from bdog_graph.roles.docket import without_lost_ties
from bdog_graph.roles.moderator import Judgement, judge_round
from bdog_graph.state import State, Update, required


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
        grounds=verdict.grounds,
        fields=verdict.fields,
        agreed=graphs_match(state),
    )
    closed = (state.closed_fields or {}) | undisputed_fields(finished)
    same_answer = len(closed) == len(verdict.fields) if verdict.fields else answers_match(finished)
    return {
        "rounds": [*state.rounds, finished],
        "verdict": verdict,
        "stop_reason": stop_reason(step, agreed=finished.agreed, same_answer=same_answer),
        "closed_fields": closed or None,  # a further round is only about a form's other fields
        # The next round starts from the negative graph, and not from the moderator's conclusion.
        "blueprint": without_lost_ties(state, required(verdict.conclusion)),
        "affirmative": None,
        "negative": None,
        "turns": None,
        "tied": [],
    }


def stop_reason(step: Step, *, agreed: bool, same_answer: bool = False) -> StopReason | None:
    """The stop rule. None means that another round follows."""
    if agreed:
        return "agreement"
    if same_answer and (step.settings.stop == "answers" or step.state.question.form):
        return "same_answer"
    return "round_cap" if step.round >= step.settings.rounds else None


def graphs_match(state: State) -> bool:
    """Every opponent's own graph must match the affirmative one, even if they were outvoted."""
    affirmative, tolerance = required(state.affirmative), state.settings.tolerance
    return all(
        required(turn.graph).matches(affirmative, tolerance) and not _objected_in_vain(turn)
        for turn in state.turns
        if turn.role == "opponent"
    )


def answers_match(finished: Round) -> bool:
    """Every debater gives the moderator's answer, and none of its grounds is in dispute."""
    return is_unanimous(finished) and _are_undisputed(finished.grounds, finished)


def undisputed_fields(finished: Round) -> Fields:
    """The same test, for each field of a form."""
    said = [turn.fields or {} for turn in finished.turns if turn.role != "reviewer"]
    return {
        name: answer
        for name, answer in (finished.fields or {}).items()
        if all(name in each and each[name].meaning == answer.meaning for each in said)
        and _are_undisputed(answer.grounds, finished)
    }


def _are_undisputed(grounds: list[Ground], finished: Round) -> bool:
    # An item that only the negative graph has is disputed too, if it replaced a value.
    replaced = {str(edit) for turn in finished.turns for edit in turn.edits if edit.previous}
    held = set(lines(required(finished.affirmative)).values())
    opposed = {ruling.item for ruling in finished.rulings} & (held | replaced)
    return not any(each.fact in opposed or each.check == "contradicted" for each in grounds)


def is_unanimous(finished: Round) -> bool:
    answers = [turn.answer for turn in finished.turns if turn.role != "reviewer"]
    return all(each and meaning_of(each) == meaning_of(finished.answer or "") for each in answers)


def _objected_in_vain(turn: Turn) -> bool:
    """An opponent whose only changes were rejected has the same graph, but does not agree."""
    return bool(turn.rejected) and not any(edit.changed for edit in turn.edits)
