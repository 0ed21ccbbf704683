"""Proponents and opponents, and the nodes that merge a side's proposals."""

from __future__ import annotations

from dataclasses import dataclass

from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.merge import merge
from bdog_graph.debate.briefing import briefing
from bdog_graph.debate.state import Json, State
from bdog_graph.debate.step import Step
from bdog_graph.debate.wire_format import edits_schema, read_proposal
from bdog_graph.result import Turn

PERSONAS = ("explainer", "solver", "analyst")


@dataclass(frozen=True)
class Side:
    role: str
    reads: str  # keys of the state
    writes: str
    opening: str  # of a very small model's evidence; were both alike, one would copy the other

    def graph_before(self, state: State) -> Blueprint:
        return Blueprint.model_validate(state.get(self.reads))

    def candidate(self, step: Step) -> str | None:
        """The answer that this side argues for, if the debate is between two."""
        candidates = step.state.get("candidates")
        return step.question.text_of(candidates[self.role == "opponent"]) if candidates else None

    def turns(self, turns: list[Json]) -> list[Turn]:
        return [Turn.model_validate(turn) for turn in turns if turn["role"] == self.role]


PROPONENTS = Side("proponent", reads="blueprint", writes="affirmative", opening="The image shows ")
OPPONENTS = Side(
    "opponent", reads="affirmative", writes="negative", opening="The image also shows "
)


def persona_of(seat: int) -> tuple[str, int | None]:
    """Past the third seat a persona comes round again, and only sampling sets it apart."""
    return PERSONAS[seat % len(PERSONAS)], seat if seat >= len(PERSONAS) else None


async def proponent(step: Step) -> Json:
    return await _take_turn(step, PROPONENTS)


async def opponent(step: Step) -> Json:
    return await _take_turn(step, OPPONENTS)


async def merge_proponents(step: Step) -> Json:
    return _merge_side(step, PROPONENTS)


async def merge_opponents(step: Step) -> Json:
    return _merge_side(step, OPPONENTS)


async def _take_turn(step: Step, side: Side) -> Json:
    graph, author = side.graph_before(step.state), f"{side.role} {step.seat + 1}"
    last_round = step.state["rounds"][-1]["turns"] if step.state["rounds"] else []
    objections = [e for turn in OPPONENTS.turns(last_round) for e in turn.edits if e.changed]
    persona, sample = persona_of(step.seat)
    message = await step.message(
        side.role,
        answers=False,
        **briefing(step, graph),
        persona=persona,
        candidate=side.candidate(step),
        objections=[f"{edit.op} {edit}: {edit.reason}" for edit in objections],
        rejected=[
            r for turn in side.turns(last_round) if turn.author == author for r in turn.rejected
        ],
    )
    proposal = await step.ask(
        f"{author}, round {step.round}",
        side.role,
        message,
        edits_schema(side.opening if step.question.images else "The "),
        read_proposal,
        sample=sample,
    )
    outcome = apply_edits(
        graph,
        proposal.edits,
        author=author,
        round=step.round,
        max_entities=step.settings.max_entities,
        locked=step.locked,
    )
    rejected = proposal.malformed + outcome.rejected
    turn = Turn(
        role=side.role, author=author, edits=outcome.edits, rejected=rejected, graph=outcome.graph
    )
    step.emit("turn", round=step.round, turn=turn.model_dump())
    alone = {side.writes: outcome.graph.model_dump()} if step.settings.debaters == 1 else {}
    return {"turns": [turn.model_dump()], **alone}


def _merge_side(step: Step, side: Side) -> Json:
    proposals = [turn.graph for turn in side.turns(step.state["turns"]) if turn.graph is not None]
    merged = merge(side.graph_before(step.state), proposals, step.settings.max_entities)
    tied = [*step.state["tied"], *map(list, merged.tied)]
    return {side.writes: merged.graph.model_dump(), "tied": tied}
