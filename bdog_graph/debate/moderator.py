"""Step 4: the moderator keeps or drops each item that is not agreed, and answers from the graph."""

from __future__ import annotations

from dataclasses import dataclass

from bdog_graph.asking.choice import way_for
from bdog_graph.asking.way import Case, Rulings
from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.grounds import Ground, ground_of
from bdog_graph.debate.docket import Docket, docket_of
from bdog_graph.engine.step import Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.question.values import meaning_of
from bdog_graph.result import Ruling

_MOST_GROUNDS = 5


@dataclass(frozen=True)
class Judgement:
    rulings: list[Ruling]
    verdict: Verdict  # its conclusion is the agreed items, and the others that were kept


async def judge_round(step: Step) -> Judgement:
    return await judge(step, f"moderator, round {step.round}", docket_of(step.state))


async def judge(step: Step, name: str, docket: Docket) -> Judgement:
    case = Case(name, docket.conclusion([]), docket.claims, docket.arguments())
    ruled = await (await way_for(step, "moderator")).rulings(step, case)
    kept = [claim for claim, keep in zip(docket.claims, ruled.keeps, strict=True) if keep]
    conclusion = docket.conclusion(kept)
    rulings = [Ruling(item=each.line, kept=each.is_in(conclusion)) for each in docket.claims]
    return Judgement(rulings, ruled.verdict.resting_on(conclusion, _grounds(conclusion, ruled)))


async def judge_graph(step: Step, name: str, graph: Blueprint) -> Verdict:
    """The moderator's answer from one graph, with nothing in dispute."""
    ruled = await (await way_for(step, "moderator")).rulings(step, Case(name, graph))
    return ruled.verdict.resting_on(graph, _grounds(graph, ruled))


def _grounds(conclusion: Blueprint, ruled: Rulings) -> list[Ground]:
    """The facts that it named or, if it named none, those whose value is its answer."""
    draft, answer = Draft(conclusion), meaning_of(ruled.verdict.answer_text)
    keys = [key for key in dict.fromkeys(ruled.grounds) if key in draft] or [
        item.key for item in draft.items() if item.value and meaning_of(item.value) == answer
    ]
    return [ground_of(draft, key) for key in keys[:_MOST_GROUNDS]]
