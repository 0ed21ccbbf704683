"""Asking a capable model: it writes its graph, its edits and its rulings as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.keys import Key
from bdog_graph.blueprint.regions import Region
from bdog_graph.engine.answering import answer_schema, read_verdict
from bdog_graph.engine.form_replies import by_path, for_each_field, read_answers
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.limits import MAX_CLOSE_UPS
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, WHOLE_NUMBER, YES_OR_NO, list_of
from bdog_graph.question.answered import Answers
from bdog_graph.result import author_of
from bdog_graph.roles.asking.briefing import briefing, last_round_for
from bdog_graph.roles.asking.pointing import Pointing, pointing_for
from bdog_graph.roles.asking.way import Case, Proposal, Role, Rulings
from bdog_graph.roles.asking.wire_format import (
    NOTES,
    as_shown,
    graph_schema,
    read_proposal,
    turn_schema,
)
from bdog_graph.tools.findings import Look
from bdog_graph.tools.registry import ZOOM

PERSONAS = ("explainer", "solver", "analyst")


def persona_of(seat: int) -> tuple[str, int | None]:
    """A seat's persona, and its sample number if it needs one.

    From the fourth seat on, personas repeat. Those seats are sampled, so that they differ.
    """
    return PERSONAS[seat % len(PERSONAS)], seat if seat >= len(PERSONAS) else None


async def first_graph(step: Step) -> Proposal:
    pointing = await pointing_for(step, "blueprint")

    def read(reply: Reply) -> Proposal:
        proposal = read_proposal(reply, pointing)
        if not any(len(edit.key) == 1 and edit.op == "add" for edit in proposal.edits):
            raise UnreadableError("it named no objects")
        return proposal

    prompt = Prompt("blueprint", {"pointing": pointing and pointing.values})
    return await step.ask("blueprint", "blueprint", prompt, graph_schema(pointing), read)


async def turn(step: Step, role: Role, graph: Blueprint) -> Proposal:
    author, pointing = author_of(role, step.seat), await pointing_for(step, role)
    own = [look for look in step.state.looks if look.asked_by == author]
    this_turn = [look.region for look in own if look.round == step.round]
    left = MAX_CLOSE_UPS - len(this_turn) if pointing and ZOOM in step.settings.tools else 0
    persona, sample = persona_of(step.seat)
    values = briefing(step, graph, pointing) | last_round_for(step.state, role, author, graph)
    values |= {"persona": persona, "looks_left": left, "has_looked": bool(this_turn)}
    prompt = Prompt(role, values, close_ups=_labelled(own, pointing))
    schema = turn_schema(pointing, for_each_field(step.question, TEXT), may_look=left > 0)

    def read(reply: Reply) -> Proposal:
        proposal = read_proposal(reply, pointing)
        wanted = [region for region in proposal.wanted if region not in this_turn][:left]
        said = reply.json(*schema["properties"]).get("answer")
        answers = _as_asked(step, read_answers(step.state, step.question, said))
        if proposal.wanted and not (wanted or proposal.edits or answers):
            raise UnreadableError("it asked only for a look that it cannot have")
        return replace(proposal, wanted=wanted, answers=answers)

    name = f"{author}, round {step.round}" + (", after a look" if this_turn else "")
    return await step.ask(name, role, prompt, schema, read, sample=sample)


async def rulings(step: Step, case: Case) -> Rulings:
    # The entity that holds the notes says nothing, so it needs no ruling.
    argued = [
        pair for pair in zip(case.claims, case.arguments, strict=True) if pair[0].key != (NOTES,)
    ]
    claims = [claim for claim, _ in argued]
    fields = [f"keep_{number}" for number in range(1, len(claims) + 1)]
    agreed = [item for item in Draft(case.agreed).items() if item.key != (NOTES,)]
    numbered = dict(enumerate([*(c.key for c in claims), *(item.key for item in agreed)], 1))

    def read(reply: Reply) -> Rulings:
        verdict = read_verdict(reply, step)
        data = reply.json("answer") if fields or '"grounds"' in reply.text else {}
        said = {field: str(data.get(field)).lower() for field in fields}
        if unruled := [field for field in fields if said[field] not in ("true", "false")]:
            raise UnreadableError(f"{unruled[0]} was not true or false")
        keeps = [said[field] == "true" for field in fields]
        # A claim that it dropped is no ground, even if another value of that item was kept.
        allowed = {n: key for n, key in numbered.items() if n > len(keeps) or keeps[n - 1]}
        ruled = iter(keeps)
        has_notes = any(keep and c.key[0] == NOTES for c, keep in zip(claims, keeps, strict=True))
        keeps = [has_notes if each.key == (NOTES,) else next(ruled) for each in case.claims]
        named = by_path(step.question, data.get("grounds"))
        return Rulings(keeps, verdict, {n: _keys_named(each, allowed) for n, each in named.items()})

    pointing = await pointing_for(step, "moderator")
    values = briefing(step, case.agreed, pointing) | {
        "claims": [as_shown(argument) for _, argument in argued],
        "agreed": {n: as_shown(item.line) for n, item in enumerate(agreed, len(claims) + 1)},
    }
    looks = [look for look in step.state.looks if look.asked_by]
    prompt = Prompt("moderator", values, close_ups=_labelled(looks, pointing))
    keeps, grounds = (
        dict.fromkeys(fields, YES_OR_NO),
        for_each_field(step.question, list_of(WHOLE_NUMBER)),
    )
    schema = answer_schema(step.question, reasoning=TEXT, **keeps, grounds=grounds)
    return await step.ask(case.name, "moderator", prompt, schema, read)


def _keys_named(numbers: object, keys: dict[int, Key]) -> list[Key]:
    by_text = {str(number): key for number, key in keys.items()}
    named = numbers if isinstance(numbers, list) else []
    return [by_text[str(number)] for number in named if str(number) in by_text]


def _labelled(looks: Sequence[Look], pointing: Pointing | None) -> dict[Region, str | None]:
    """The latest close-ups, each with its place in the model's own terms."""
    regions = dict.fromkeys(look.region for look in looks if look.region and not look.error)
    return {
        region: f"A close-up of {json.dumps(pointing.written(region))}" if pointing else None
        for region in list(regions)[-MAX_CLOSE_UPS:]
    }


def _as_asked(step: Step, answers: Answers) -> Answers:
    """In the terms of the question that was asked. The model may have been shown other options."""
    asked = step.state.question
    return {
        path: asked.answer_of(asked.said_for(each.text or "")) if each.letter else each
        for path, each in answers.items()
    }
