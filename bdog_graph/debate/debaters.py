"""Steps 2 and 3: proponents and opponents edit the graph, and a side's graphs are merged."""

from __future__ import annotations

from typing import Literal

from bdog_graph.blueprint.edits import apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.merge import Merged, merge
from bdog_graph.debate.briefing import briefing
from bdog_graph.debate.wire_format import EDITS_SCHEMA, read_proposal
from bdog_graph.engine.state import Update, required
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.result import Turn

PERSONAS = ("explainer", "solver", "analyst")
Role = Literal["proponent", "opponent"]


async def proponent(step: Step) -> Update:
    turn = await _take_turn(step, "proponent", required(step.state.blueprint))
    is_alone = step.settings.debaters == 1
    return {"turns": [turn], "affirmative": turn.graph} if is_alone else {"turns": [turn]}


async def opponent(step: Step) -> Update:
    turn = await _take_turn(step, "opponent", required(step.state.affirmative))
    is_alone = step.settings.debaters == 1
    return {"turns": [turn], "negative": turn.graph} if is_alone else {"turns": [turn]}


async def merge_proponents(step: Step) -> Update:
    merged = _merge_side(step, "proponent", required(step.state.blueprint))
    return {"affirmative": merged.graph, "tied": [*step.state.tied, *merged.tied]}


async def merge_opponents(step: Step) -> Update:
    merged = _merge_side(step, "opponent", required(step.state.affirmative))
    return {"negative": merged.graph, "tied": [*step.state.tied, *merged.tied]}


def persona_of(seat: int) -> tuple[str, int | None]:
    """A seat's persona, and its sample number if it needs one.

    From the fourth seat on, personas repeat. Those seats are sampled, so that they differ.
    """
    return PERSONAS[seat % len(PERSONAS)], seat if seat >= len(PERSONAS) else None


async def _take_turn(step: Step, role: Role, graph: Blueprint) -> Turn:
    """The model lists its edits, and code applies those that keep to the constraints."""
    author, earlier = f"{role} {step.seat + 1}", step.state.last_round.turns
    objections = [e for turn in earlier if turn.role == "opponent" for e in turn.edits if e.changed]
    own_earlier = [turn for turn in earlier if (turn.role, turn.author) == (role, author)]
    persona, sample = persona_of(step.seat)
    values = briefing(step, graph) | {
        "persona": persona,
        "objections": [f"{edit.op} {edit}: {edit.reason}" for edit in objections],
        "rejected": [item for turn in own_earlier for item in turn.rejected],
    }
    name, prompt = f"{author}, round {step.round}", Prompt(role, values)
    proposal = await step.ask(name, role, prompt, EDITS_SCHEMA, read_proposal, sample=sample)
    edited = apply_edits(
        graph,
        proposal.edits,
        author=author,
        round=step.round,
        max_entities=step.settings.max_entities,
        locked=step.state.locked,
    )
    rejected = proposal.malformed + edited.rejected
    turn = Turn(role=role, author=author, edits=edited.edits, rejected=rejected, graph=edited.graph)
    step.emit("turn", round=step.round, turn=turn)
    return turn


def _merge_side(step: Step, role: Role, before: Blueprint) -> Merged:
    proposals = [required(turn.graph) for turn in step.state.turns if turn.role == role]
    return merge(before, proposals, step.settings.max_entities)
