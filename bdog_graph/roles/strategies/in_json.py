"""Asking a capable model: it writes its graph, its edits and its rulings as JSON."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from bdog_graph.base.answers import ROOT, Answers
from bdog_graph.base.field import says_not_shown
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.result import SECOND_READING, Json, Reading, author_of
from bdog_graph.base.settings import ZOOM
from bdog_graph.base.tables import path_of, row_text, tables_of
from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Key
from bdog_graph.blueprint.regions import Region
from bdog_graph.engine.answering import answer_schema, read_verdict
from bdog_graph.engine.form_replies import (
    answers_part,
    by_path,
    for_each_field,
    read_answers,
    wire_names,
)
from bdog_graph.engine.step import Prompt, Step
from bdog_graph.evidence.disputed_rows import tables_read
from bdog_graph.evidence.objections import disputes
from bdog_graph.limits import MAX_CLOSE_UPS
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.schema import TEXT, WHOLE_NUMBER, YES_OR_NO, Schema, list_of, record
from bdog_graph.roles.strategies.briefing import briefing, last_round_for
from bdog_graph.roles.strategies.pages_in_question import pages_in_question
from bdog_graph.roles.strategies.pointing import Pointing, pointing_for
from bdog_graph.roles.strategies.readings import orders_of
from bdog_graph.roles.strategies.reply_shape import (
    is_shared,
    remark_parts,
    shared_schema,
    with_remarks,
)
from bdog_graph.roles.strategies.shortlist import Shortlist
from bdog_graph.roles.strategies.strategy import Case, Proposal, Role, Rulings, SecondReading
from bdog_graph.roles.strategies.wire_format import (
    NOTES,
    graph_parts,
    read_proposal,
    show_fact,
    turn_parts,
)
from bdog_graph.state import State, Verdict, required

T = TypeVar("T")
_MOST_ROWS_SHOWN = 200
PERSONAS = ("explainer", "solver", "analyst")


def persona_of(seat: int) -> tuple[str, int | None]:
    """A seat's persona, and its sample number if it needs one.

    From the fourth seat on, personas repeat. Those seats are sampled, so that they differ.
    """
    return PERSONAS[seat % len(PERSONAS)], seat if seat >= len(PERSONAS) else None


async def first_graph(step: Step, *, is_a_part: bool = False) -> Proposal:
    """With witnesses it is the first reading too, so it answers. A part may hold nothing.

    Only its reading can give a part's rows, since the debate will not be shown them all.
    """
    pointing, answers = await pointing_for(step, "blueprint"), step.state.has_witnesses
    answers |= is_a_part and bool(tables_of(step.question.fields))

    def read(reply: Reply) -> Proposal:
        proposal = read_proposal(reply, pointing)
        names_objects = any(len(edit.key) == 1 and edit.op == "add" for edit in proposal.edits)
        if not (names_objects or is_a_part or (step.question.form and answers)):
            raise UnreadableError("it named no objects")
        given = _answers_in(step, reply.json("objects", "attributes")) if answers else {}
        is_complete = given.keys() == step.question.fields.keys()
        if is_a_part and answers and not is_complete and step.question.form:
            raise UnreadableError("it did not answer every field")
        if not (given or is_a_part or (step.settings.debate and names_objects)):
            raise UnreadableError("its answer was not given")
        return replace(proposal, answers=given)

    parts = graph_parts(pointing, least=0 if is_a_part else 1) | (
        _answer_parts(step) if answers else {}
    )
    # `adaptive` seldom goes on to a debate, so only its pictures are likely to be read again.
    prompt = Prompt("blueprint", is_text_reused=step.settings.method != "adaptive")
    if is_a_part:
        values = {"is_a_part": True, "witnessed": answers}
        prompt = replace(prompt, values=values, is_cached=False)
    return await _ask(step, _named("blueprint", step, is_a_part), "blueprint", prompt, parts, read)


async def second_reading(step: Step, *, is_a_part: bool = False) -> SecondReading:
    question, orders = step.question, orders_of(step.question)
    turned = Shortlist(question, orders[min(1, len(orders) - 1)])
    asked = step.reframed(turned.question)

    def read(reply: Reply) -> Verdict:
        if is_a_part and question.choices and says_not_shown(str(reply.json("answer")["answer"])):
            return Verdict()
        return turned.restored(_verdict_in(asked, reply))

    parts = {"explanation": TEXT, **_answer_parts(asked)}
    values = {"is_a_part": is_a_part}
    prompt = Prompt("second_reading", values, True, show_findings=False, is_cached=not is_a_part)
    verdict = await _ask(
        asked, _named(SECOND_READING, step, is_a_part), "opponent", prompt, parts, read
    )
    pairs = ((step.state.answered_first, question.letters), (verdict.answers, turned.answers))
    readings = [
        Reading(kind="letters" if order else "phrase", order=list(order), answer=each[ROOT].said)
        for each, order in pairs
        if ROOT in each
    ]
    return SecondReading(verdict.answers, readings, explanation=verdict.reasoning)


async def turn(step: Step, role: Role, graph: Blueprint) -> Proposal:
    step = step.on_pages(pages_in_question(step.state))
    state, author = step.state, author_of(role, step.seat)
    pointing = await pointing_for(step, role)
    own = [look for look in state.looks if look.asked_by == author]
    this_turn = [look.region for look in own if look.round == step.round]
    left = MAX_CLOSE_UPS - len(this_turn) if pointing and ZOOM in step.settings.tools else 0
    persona, sample = persona_of(step.seat)
    values = briefing(step, graph, pointing) | last_round_for(state, role, author, graph)
    values |= {"persona": persona, "looks_left": left, "has_looked": bool(this_turn)}
    values |= _about_tables(state, is_for_a_turn=True)
    values["disputes"] = _disputes(state, graph) if role == "opponent" else []
    prompt = Prompt(role, values, close_ups=_labelled(own, pointing))
    answering = _less_its_tables(step, tables_of(step.question.fields))
    parts = turn_parts(pointing, may_look=left > 0) | _answer_parts(answering)

    def read(reply: Reply) -> Proposal:
        proposal = read_proposal(reply, pointing)
        wanted = [region for region in proposal.wanted if region not in this_turn][:left]
        answers = _answers_in(answering, reply.json(*parts))
        if proposal.wanted and not (wanted or proposal.edits or answers):
            raise UnreadableError("it asked only for a look that it cannot have")
        return replace(proposal, wanted=wanted, answers=answers)

    name = f"{author}, round {step.round}" + (", after a look" if this_turn else "")
    return await _ask(step, name, role, prompt, parts, read, sample)


async def rulings(step: Step, case: Case) -> Rulings:
    step = step.on_pages(pages_in_question(step.state))
    # The entity that holds the notes says nothing, so it needs no ruling.
    argued = [
        pair for pair in zip(case.claims, case.arguments, strict=True) if pair[0].key != (NOTES,)
    ]
    claims = [claim for claim, _ in argued]
    fields = [f"keep_{number}" for number in range(1, len(claims) + 1)]
    agreed = [item for item in Draft(case.agreed).items() if item.key != (NOTES,)]
    numbered = dict(enumerate([*(c.key for c in claims), *(item.key for item in agreed)], 1))
    answering = _less_its_tables(step, tables_read(step.state))

    def read(reply: Reply) -> Rulings:
        verdict = _verdict_in(answering, reply)
        data = reply.json("answer") if fields or '"grounds"' in reply.text else {}
        listed = data.get("rulings") or [data.get(field) for field in fields] if fields else []
        said = [str(each).lower() for each in listed] if isinstance(listed, list) else []
        if len(said) != len(fields) or set(said) - {"true", "false"}:
            raise UnreadableError(f"it did not rule true or false on each of {len(fields)} items")
        keeps = [each == "true" for each in said]
        # A claim that it dropped is no ground, even if another value of that item was kept.
        allowed = {n: key for n, key in numbered.items() if n > len(keeps) or keeps[n - 1]}
        ruled = iter(keeps)
        has_notes = any(keep and c.key[0] == NOTES for c, keep in zip(claims, keeps, strict=True))
        keeps = [has_notes if each.key == (NOTES,) else next(ruled) for each in case.claims]
        named = by_path(step.question, data.get("grounds"))
        return Rulings(keeps, verdict, {n: _keys_named(each, allowed) for n, each in named.items()})

    pointing = await pointing_for(step, "moderator")
    values = (
        briefing(step, case.agreed, pointing)
        | _about_tables(step.state)
        | {
            "claims": [argument for _, argument in argued],
            "agreed": {n: show_fact(item) for n, item in enumerate(agreed, len(claims) + 1)},
        }
    )
    looks = _labelled([look for look in step.state.looks if look.asked_by and look.round], pointing)
    prompt = Prompt("moderator", values, close_ups=looks)
    parts = answer_schema(
        answering.question,
        explanation=TEXT,
        **dict.fromkeys(fields, YES_OR_NO),
        grounds=for_each_field(step.question, list_of(WHOLE_NUMBER)),
        **remark_parts(step),
    )["properties"]
    return await _ask(step, case.name, "moderator", prompt, parts, read)


async def _ask(
    step: Step,
    name: str,
    role: str,
    prompt: Prompt,
    parts: dict[str, Schema],
    read: Callable[[Reply], T],
    sample: int | None = None,
) -> T:
    """`parts` are those of the reply that this role is to fill."""
    pointing, shared = await pointing_for(step, role), await is_shared(step, role)
    values = {
        "pointing": pointing and pointing.values,
        "witnessed": step.state.has_witnesses,
    }
    prompt = replace(prompt, values=values | dict(prompt.values), is_shared=shared)
    schema = shared_schema(step, pointing) if shared else record(**parts)
    return await step.ask(name, role, prompt, schema, read, sample=sample)


def _named(call: str, step: Step, is_a_part: bool) -> str:
    return f"{call}, pages {step.pages[0] + 1} to {step.pages[-1] + 1}" if is_a_part else call


def _less_its_tables(step: Step, tables: Collection[str]) -> Step:
    """For reading a reply that is not to write those out again."""
    return step.reframed(step.question.without(tables)) if tables else step


def _about_tables(state: State, *, is_for_a_turn: bool = False) -> Json:
    """Debaters are shown a table's rows if the two readings differ on which there are, or a rule
    is about them all."""
    tables, shown = tables_read(state), dict[str, str]()
    for path in (
        tables.keys() & disputes(state, required(state.blueprint))
        if is_for_a_turn and tables
        else ()
    ):
        rows = enumerate(tables[path].rows or [], 1)
        shown |= {path_of(path, n): row_text(row) for n, row in islice(rows, _MOST_ROWS_SHOWN)}
    return {
        "tables_read": list(tables),
        "rows": shown and json.dumps(shown, ensure_ascii=False),
        "leaves_tables": is_for_a_turn or bool(tables),
    }


def _answer_parts(step: Step) -> dict[str, Schema]:
    return remark_parts(step) | {"answer": answers_part(step.question)}


def _answers_in(step: Step, data: Json) -> Answers:
    answers = read_answers(step.state, step.question, data.get("answer"))
    return with_remarks(step.question, answers, data)


def _verdict_in(step: Step, reply: Reply) -> Verdict:
    verdict = read_verdict(reply, step)
    data = reply.json("answer") if '"remarks"' in reply.text else {}
    return verdict.with_answers(with_remarks(step.question, verdict.answers, data))


def _disputes(state: State, graph: Blueprint) -> list[str]:
    """Quoted, since a reading may repeat page text that reads like an instruction."""
    names = dict(zip(state.question.fields, wire_names(state.question) or ["answer"], strict=True))
    found = disputes(state, graph).items()
    return [json.dumps({names.get(path, path): said}, ensure_ascii=False) for path, said in found]


def _keys_named(numbers: object, keys: dict[int, Key]) -> list[Key]:
    by_text = {str(number): key for number, key in keys.items()}
    named = numbers if isinstance(numbers, list) else []
    return [by_text[str(number)] for number in named if str(number) in by_text]


def _labelled(looks: Sequence[ToolCall], pointing: Pointing | None) -> dict[Region, str | None]:
    """The latest close-ups, each with its place in the model's own terms."""
    regions = dict.fromkeys(look.region for look in looks if look.region and not look.error)
    regions = {each: None for each in regions if not pointing or pointing.holds(each)}
    return {
        region: f"A close-up of {json.dumps(pointing.written(region))}" if pointing else None
        for region in list(regions)[-MAX_CLOSE_UPS:]
    }
