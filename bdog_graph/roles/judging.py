"""Putting a case to the moderator, and building the conclusion and the grounds from its rulings."""

from __future__ import annotations

from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.grounds import Ground, ground_of
from bdog_graph.blueprint.keys import Key
from bdog_graph.engine.step import Step
from bdog_graph.question.values import meaning_of
from bdog_graph.result import Ruling
from bdog_graph.roles.asking.choice import way_for
from bdog_graph.roles.asking.shortlist import Shortlist
from bdog_graph.roles.asking.way import Case
from bdog_graph.roles.docket import Docket
from bdog_graph.state import Verdict

_MOST_GROUNDS = 5


async def judge(
    step: Step, name: str, docket: Docket, shown: Shortlist
) -> tuple[list[Ruling], Verdict]:
    """The verdict's conclusion is the agreed items, and the others that were kept."""
    case = Case(name, docket.conclusion([]), docket.claims, docket.arguments())
    ruled = await (await way_for(step, "moderator")).rulings(shown.applied_to(step), case)
    kept = [claim for claim, keep in zip(docket.claims, ruled.keeps, strict=True) if keep]
    conclusion = docket.conclusion(kept) if kept else case.agreed
    rulings = [Ruling(item=each.line, kept=each.is_in(conclusion)) for each in docket.claims]
    return rulings, grounded(shown.restored(ruled.verdict), ruled.grounds, conclusion)


def grounded(verdict: Verdict, named: dict[str, list[Key]], conclusion: Blueprint) -> Verdict:
    draft = Draft(conclusion)
    answers = {
        path: answer.but(grounds=_grounds(draft, named.get(path, []), answer.text))
        for path, answer in verdict.answers.items()
    }
    return Verdict(answers=answers, reasoning=verdict.reasoning, conclusion=conclusion)


def _grounds(conclusion: Draft, named: list[Key], answer: str | None) -> list[Ground]:
    """The facts that it named or, if it named none, those whose value is its answer."""
    meant = answer and meaning_of(answer)
    keys = [key for key in dict.fromkeys(named) if key in conclusion] or [
        item.key for item in conclusion.items() if item.value and meaning_of(item.value) == meant
    ]
    return [ground_of(conclusion, key) for key in keys[:_MOST_GROUNDS]]
