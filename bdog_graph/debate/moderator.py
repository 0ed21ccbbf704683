"""The moderator rules on each disputed item and answers. Code decides whether the sides agree."""

from __future__ import annotations

from bdog_graph.blueprint.graph import Blueprint, facts, key_of
from bdog_graph.blueprint.merge import Claim, conclude, disputed
from bdog_graph.debate.answering import answer_schema, read_verdict
from bdog_graph.debate.briefing import briefing
from bdog_graph.debate.debaters import OPPONENTS
from bdog_graph.debate.shortlist import Shortlist
from bdog_graph.debate.state import Json
from bdog_graph.debate.step import Step
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import text
from bdog_graph.result import Round, Ruling, StopReason, Turn


async def moderator(step: Step) -> Json:
    state, size = step.state, step.settings.max_entities
    affirmative = Blueprint.model_validate(state["affirmative"])
    negative = Blueprint.model_validate(state["negative"])
    turns = [Turn.model_validate(turn) for turn in state["turns"]]
    tied = [tuple(key) for key in state["tied"]]
    claims = disputed(affirmative, negative, tied)
    described = [_describe(claim, affirmative, negative, turns) for claim in claims]
    common = conclude(affirmative, negative, [], tied, size)
    name = f"moderator, round {step.round}"
    keeps, verdict = await rule(step, name, common, described, step.shortlist)
    kept = [claim for claim, keep in zip(claims, keeps, strict=True) if keep]
    conclusion = conclude(affirmative, negative, kept, tied, size)
    finished = Round(
        blueprint=Blueprint.model_validate(state["blueprint"]),
        affirmative=affirmative,
        negative=negative,
        conclusion=conclusion,
        answer=verdict["answer"],
        turns=turns,
        rulings=[Ruling(item=claim.line, kept=_holds(conclusion, claim)) for claim in claims],
        reasoning=verdict["reasoning"],
        agreed=all(
            _agrees(turn, affirmative, step.settings.tolerance)
            for turn in OPPONENTS.turns(state["turns"])
        ),
    ).model_dump()
    if not state.get("candidates"):  # or else the round's answer is still to be settled
        step.emit("round", round=step.round, summary=finished)
    return {
        "rounds": [*state["rounds"], finished],
        "verdict": {**verdict, "conclusion": finished["conclusion"]},
        "stop_reason": stop_reason(step, agreed=finished["agreed"]),
        "blueprint": state["negative"],
        **dict.fromkeys(("affirmative", "negative", "turns")),
        "tied": [],
    }


def stop_reason(step: Step, *, agreed: bool) -> StopReason | None:
    if agreed:
        return "agreement"
    return "round_cap" if step.round >= step.settings.rounds else None


async def answer_from_graph(step: Step) -> Json:
    """The moderator answers from the blueprint as it stands, with nothing in dispute."""
    graph = Blueprint.model_validate(step.state["blueprint"])
    _, verdict = await rule(step, "moderator", graph, [], Shortlist(step.question, []))
    return {"verdict": {**verdict, "conclusion": graph.model_dump()}}


async def rule(
    step: Step, name: str, graph: Blueprint, claims: list[str], shown: Shortlist
) -> tuple[list[bool], Json]:
    fields = [f"keep_{number}" for number in range(1, len(claims) + 1)]

    def read(reply: Reply) -> tuple[list[bool], Json]:
        data = reply.json("answer") if fields else {}
        rulings = [str(data.get(field)).lower() for field in fields]
        if unruled := [
            f for f, r in zip(fields, rulings, strict=True) if r not in ("true", "false")
        ]:
            raise UnreadableError(f"{unruled[0]} was not true or false")
        verdict = shown.restored(read_verdict(reply, shown.question))
        return [ruling == "true" for ruling in rulings], verdict

    rulings = {field: {"type": "boolean"} for field in fields}
    schema = answer_schema(shown.question, reasoning=text(brief=0), **rulings)
    values = {"question": shown.question, "claims": claims, "relettered": bool(shown.answers)}
    message = await step.message("moderator", answers=False, **briefing(step, graph), **values)
    return await step.ask(name, "moderator", message, schema, read)


def _agrees(turn: Turn, affirmative: Blueprint, tolerance: int) -> bool:
    # An objection that was rejected is still an objection, whatever else the turn restated.
    only_rejected = bool(turn.rejected) and not any(edit.changed for edit in turn.edits)
    return (
        not only_rejected and turn.graph is not None and turn.graph.matches(affirmative, tolerance)
    )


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
