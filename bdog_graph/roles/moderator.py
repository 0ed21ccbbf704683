"""Step 4: the moderator keeps or drops each item that is not agreed, and answers from the graph."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.grounds import Ground, ground_of
from bdog_graph.blueprint.keys import Key
from bdog_graph.engine.step import Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.evidence.field_confidence import rated
from bdog_graph.question.question import ONLY_FIELD
from bdog_graph.question.values import meaning_of
from bdog_graph.result import Ruling, Turn
from bdog_graph.roles.asking.choice import way_for
from bdog_graph.roles.asking.way import Case, Rulings
from bdog_graph.roles.docket import Docket, docket_of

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
    return Judgement(rulings, _grounded(step, ruled, conclusion, docket.round.turns))


async def judge_graph(step: Step, name: str, graph: Blueprint) -> Verdict:
    """The moderator's answer from one graph, with nothing in dispute."""
    ruled = await (await way_for(step, "moderator")).rulings(step, Case(name, graph))
    return _grounded(step, ruled, graph, [])


def _grounded(step: Step, ruled: Rulings, conclusion: Blueprint, turns: Sequence[Turn]) -> Verdict:
    verdict, draft = ruled.verdict, Draft(conclusion)
    if verdict.fields is None:
        named = ruled.grounds.get(ONLY_FIELD, [])
        return verdict.resting_on(conclusion, _grounds(draft, named, verdict.answer_text))
    fields = dict(step.state.closed_fields or {})
    for name, answer in verdict.fields.items():
        grounds = _grounds(draft, ruled.grounds.get(name, []), answer.text)
        others = [turn.fields.get(name) for turn in turns if turn.fields is not None]
        grounded = answer.model_copy(update={"grounds": grounds})
        fields[name] = rated(step.state, name, grounded, others)
    in_order = {name: fields[name] for name in step.state.question.fields}
    return Verdict.of_form(in_order, reasoning=verdict.reasoning, conclusion=conclusion)


def _grounds(conclusion: Draft, named: list[Key], answer: str | None) -> list[Ground]:
    """The facts that it named or, if it named none, those whose value is its answer."""
    meant = answer and meaning_of(answer)
    keys = [key for key in dict.fromkeys(named) if key in conclusion] or [
        item.key for item in conclusion.items() if item.value and meaning_of(item.value) == meant
    ]
    return [ground_of(conclusion, key) for key in keys[:_MOST_GROUNDS]]
