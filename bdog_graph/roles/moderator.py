"""Step 4: the moderator keeps or drops each item that is not agreed, and answers from the graph."""

from __future__ import annotations

from bdog_graph.engine.step import Step
from bdog_graph.evidence.confidence import Signals
from bdog_graph.evidence.rating import rated
from bdog_graph.result import Round
from bdog_graph.roles.asking.choice import way_for
from bdog_graph.roles.asking.shortlist import in_dispute
from bdog_graph.roles.asking.way import Case
from bdog_graph.roles.docket import docket_of, without_lost_ties
from bdog_graph.roles.judging import grounded, judge
from bdog_graph.roles.second_order import is_second_order_due, judge_in_second_order
from bdog_graph.roles.stop_rule import dissent, graphs_match, stop_reason, undisputed
from bdog_graph.state import CLEAR, Update, Verdict, changes, required


async def moderator(step: Step) -> Update:
    if step.state.negative:
        return await _end_round(step)
    if is_second_order_due(step.state):
        return await judge_in_second_order(step)
    # There was no debate, or a reviewer has stopped it.
    graph = required(step.state.blueprint)
    ruled = await (await way_for(step, "moderator")).rulings(step, Case("moderator", graph))
    return changes(verdict=_rated(step, grounded(ruled.verdict, ruled.grounds, graph)))


async def _end_round(step: Step) -> Update:
    state, name = step.state, f"moderator, round {step.round}"
    rulings, verdict = await judge(step, name, docket_of(state), in_dispute(step))
    verdict = _rated(step, verdict)
    finished = Round(
        blueprint=state.blueprint,
        affirmative=state.affirmative,
        negative=state.negative,
        conclusion=verdict.conclusion,
        answers=verdict.answers,
        turns=state.turns,
        rulings=rulings,
        reasoning=verdict.reasoning,
        agreed=graphs_match(state),
    )
    if not state.open_candidates:  # or else the second order may still change its answer
        step.emit("round", round=step.round, summary=finished)
    closed = state.closed_fields | undisputed(finished, step.settings)
    same_answer = len(closed) == len(verdict.answers)
    return changes(
        rounds=[*state.rounds, finished],
        verdict=verdict,
        stop_reason=stop_reason(step, agreed=finished.agreed, same_answer=same_answer),
        closed_fields={} if same_answer else closed,  # a further round is about the others
        # The next round starts from the negative graph, and not from the moderator's conclusion.
        blueprint=without_lost_ties(state, required(verdict.conclusion)),
        affirmative=None,
        negative=None,
        turns=CLEAR,
        tied=[],
    )


def _rated(step: Step, verdict: Verdict) -> Verdict:
    """With the fields that were closed earlier, in the form's order."""
    state, answers = step.state, dict(step.state.closed_fields)
    # A debate that a reviewer has stopped is left with what its last round disputed.
    latest = state.turns if any(e.role != "reviewer" for e in state.turns) else []
    latest = latest or state.last_round.turns
    # A function objects by pruning. The next round then lacks the fact, but has not answered that.
    of_functions = [
        turn
        for turn in (*(e for finished in state.rounds for e in finished.turns), *state.turns)
        if getattr(step.settings, turn.role, None)
    ]
    has_debaters = any(turn.answers for turn in latest)
    for path, answer in verdict.answers.items():
        # A very small model's own replies are all counted in its answer's support already.
        turns = of_functions if answer.support else [*latest, *of_functions]
        objection = dissent(Round(answers=verdict.answers, turns=turns), path, step.settings)
        signals = Signals(objection, is_absence_witnessed=has_debaters or bool(answer.support))
        answers[path] = rated(state, path, answer, signals)
    return verdict.model_copy(update={"answers": {p: answers[p] for p in state.question.fields}})
