"""Step 4: the moderator keeps or drops each item that is not agreed, and answers from the graph."""

from __future__ import annotations

from bdog_graph.base.answers import ROOT
from bdog_graph.base.result import Round, Ruling
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.answering import support_for
from bdog_graph.engine.step import Step
from bdog_graph.evidence.disputed_rows import tables_in
from bdog_graph.evidence.dissent import dissent
from bdog_graph.evidence.fact_checks import with_formulas_checked
from bdog_graph.evidence.grounding import grounded
from bdog_graph.evidence.rating import rated
from bdog_graph.roles.docket import docket_of, without_lost_ties
from bdog_graph.roles.stop_rule import graphs_match, stop_reason, undisputed
from bdog_graph.roles.strategies.selection import strategy_for
from bdog_graph.roles.strategies.strategy import Case, Rulings
from bdog_graph.state import CLEAR, State, Update, Verdict, changes, required


async def moderator(step: Step) -> Update:
    if step.state.negative:
        return await _end_round(step)
    # There was no debate, or a reviewer has stopped it.
    graph = with_formulas_checked(step.state, required(step.state.blueprint))
    ruled = await (await strategy_for(step, "moderator")).rulings(step, Case("moderator", graph))
    return changes(verdict=_rated(step, ruled, graph))


async def _end_round(step: Step) -> Update:
    state, docket = step.state, docket_of(step.state)
    name = f"moderator, round {step.round}"
    case = Case(name, docket.conclusion([]), docket.claims, docket.arguments())
    ruled = await (await strategy_for(step, "moderator")).rulings(step, case)
    kept = [claim for claim, keep in zip(docket.claims, ruled.keeps, strict=True) if keep]
    conclusion = with_formulas_checked(state, docket.conclusion(kept) if kept else case.agreed)
    lead = _lead_over_the_first(state, ruled.verdict)
    if lead is not None and lead <= step.settings.margin and step.settings.margin:
        ruled = Rulings(ruled.keeps, _first_verdict(state, ruled.verdict), {})
    verdict = _rated(step, ruled, conclusion)
    finished = Round(
        blueprint=state.blueprint,
        affirmative=state.affirmative,
        negative=state.negative,
        conclusion=verdict.conclusion,
        answers=verdict.answers,
        turns=state.turns,
        rulings=[Ruling(item=each.line, kept=each.is_in(conclusion)) for each in docket.claims],
        reasoning=verdict.reasoning,
        agreed=graphs_match(state),
        lead=lead,
    )
    step.emit("round", round=step.round, summary=finished)
    closed = state.closed_fields | undisputed(finished, state)
    same_answer = len(closed) == len(verdict.answers)
    return changes(
        rounds=[*state.rounds, finished],
        verdict=verdict,
        stop_reason=stop_reason(step, agreed=finished.agreed, same_answer=same_answer),
        closed_fields={} if same_answer else closed,  # a further round is about the others
        # The next round starts from the negative graph, and not from the moderator's conclusion.
        blueprint=without_lost_ties(state, conclusion),
        affirmative=None,
        negative=None,
        turns=CLEAR,
        tied=[],
    )


def _lead_over_the_first(state: State, verdict: Verdict) -> float | None:
    """If `adaptive` now gives another answer, and no person has had a hand in that."""
    first = state.first_answer
    if state.settings.method != "adaptive" or first is None or state.is_steered:
        return None
    answer, odds = verdict.answers[ROOT], verdict.probabilities
    if state.question.agree(ROOT, answer, state.question.answer_of(first.answer)):
        return None
    return round(odds[answer.said] - odds[first.answer], 6) if odds else 1


def _first_verdict(state: State, verdict: Verdict) -> Verdict:
    said, odds = required(state.first_answer).answer, verdict.probabilities
    support = support_for(said, odds) if odds else None
    return Verdict(answers={ROOT: state.question.answer_of(said, support)})


def _rated(step: Step, ruled: Rulings, conclusion: Blueprint) -> Verdict:
    """With the fields that were closed earlier, in the form's order."""
    state = step.state
    answers = grounded(state.question, ruled.verdict.answers, conclusion, ruled.grounds)
    answers |= tables_in(state, conclusion)
    # A debate that a reviewer has stopped is left with what its last round disputed.
    latest = state.turns if any(e.role != "reviewer" for e in state.turns) else []
    latest = latest or state.last_round.turns
    # A function objects by pruning. The next round then lacks the fact, but has not answered that.
    of_functions = [
        turn
        for turn in (*(e for finished in state.rounds for e in finished.turns), *state.turns)
        if getattr(step.settings, turn.role, None)
    ]
    objections = {}
    for path, answer in answers.items():
        # A very small model's own replies are all counted in its answer's support already.
        turns = of_functions if answer.support else [*latest, *of_functions]
        objections[path] = dissent(Round(answers=answers, turns=turns), path, state)
    answers = rated(state, answers, objections)
    return Verdict(answers=answers, reasoning=ruled.verdict.reasoning, conclusion=conclusion)
