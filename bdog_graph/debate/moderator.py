"""Step 4: the moderator keeps or drops each disputed item, and answers from the graph."""

from __future__ import annotations

from dataclasses import dataclass

from bdog_graph.blueprint.graph import Blueprint, facts
from bdog_graph.blueprint.keys import key_of
from bdog_graph.blueprint.merge import Claim, conclude, disputed
from bdog_graph.debate.briefing import briefing
from bdog_graph.engine.answering import answer_schema, read_verdict
from bdog_graph.engine.state import required
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.engine.verdict import Verdict
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, YES_OR_NO
from bdog_graph.result import Ruling, Turn


@dataclass(frozen=True)
class Judgement:
    rulings: list[Ruling]
    verdict: Verdict  # its conclusion is the agreed items, and the disputed ones that were kept


async def judge_round(step: Step) -> Judgement:
    state, size = step.state, step.settings.max_entities
    affirmative, negative = required(state.affirmative), required(state.negative)
    agreed = conclude(affirmative, negative, [], state.tied, size)
    claims = disputed(affirmative, negative, state.tied)
    described = [_describe(claim, affirmative, negative, state.turns) for claim in claims]
    keeps, verdict = await _ask(step, f"moderator, round {step.round}", agreed, described)
    kept = [claim for claim, keep in zip(claims, keeps, strict=True) if keep]
    conclusion = conclude(affirmative, negative, kept, state.tied, size)
    rulings = [Ruling(item=claim.line, kept=_holds(conclusion, claim)) for claim in claims]
    return Judgement(rulings, verdict.resting_on(conclusion))


async def judge_graph(step: Step, name: str, graph: Blueprint) -> Verdict:
    """The moderator's answer from one graph, with nothing in dispute."""
    _, verdict = await _ask(step, name, graph, [])
    return verdict.resting_on(graph)


async def _ask(
    step: Step, name: str, agreed: Blueprint, claims: list[str]
) -> tuple[list[bool], Verdict]:
    """Whether to keep each claim, and the answer."""
    fields = [f"keep_{number}" for number in range(1, len(claims) + 1)]

    def read(reply: Reply) -> tuple[list[bool], Verdict]:
        data = reply.json("answer") if fields else {}
        said = {field: str(data.get(field)).lower() for field in fields}
        if unruled := [field for field in fields if said[field] not in ("true", "false")]:
            raise UnreadableError(f"{unruled[0]} was not true or false")
        return [said[field] == "true" for field in fields], read_verdict(reply, step.question)

    schema = answer_schema(step.question, reasoning=TEXT, **dict.fromkeys(fields, YES_OR_NO))
    prompt = Prompt("moderator", briefing(step, agreed) | {"claims": claims})
    return await step.ask(name, "moderator", prompt, schema, read)


def _holds(graph: Blueprint, claim: Claim) -> bool:
    return facts(graph).get(claim.key) == facts(claim.graph)[claim.key]


def _describe(claim: Claim, affirmative: Blueprint, negative: Blueprint, turns: list[Turn]) -> str:
    """The item, who holds it, and what was said for and against it this round."""
    holders = {"proponents": _holds(affirmative, claim), "opponents": _holds(negative, claim)}
    held_by = " and ".join(side for side, holds in holders.items() if holds)
    arguments = []
    for edit in (edit for turn in turns for edit in turn.edits if edit.reason):
        if edit.key == claim.key:
            same = not edit.attribute or key_of(edit.value or "") == (
                facts(claim.graph)[claim.key],
            )
            arguments.append(
                f"{'for' if same and edit.op != 'prune' else 'against'}: {edit.reason}"
            )
    return "; ".join([f"{claim.line} (from the {held_by})", *dict.fromkeys(arguments)])
