"""Asking a very small model, which cannot write a graph that is true or to the point.

It is only ever asked the question itself, each time with other evidence before it. Code turns
its replies into edits. A side changes the answer's fact when the replies so far, each weighed by
its check, favour another value.

Each field of a form is asked like a single question. A turn's fields go to the model together, so
that it reads the picture and its text once for them all.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bdog_graph.base.answers import ROOT, Answers, Support
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.question import Question
from bdog_graph.base.result import SECOND_READING, FirstAnswer, Reading, Sample, author_of
from bdog_graph.base.settings import ZOOM
from bdog_graph.base.values.agreement import same_answer
from bdog_graph.base.values.plain import value_within
from bdog_graph.base.values.reading import named_choice
from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Basis, Key, key_of
from bdog_graph.blueprint.regions import Region
from bdog_graph.engine.answering import support_for, together
from bdog_graph.engine.step import Step
from bdog_graph.evidence.answer_check import FORM
from bdog_graph.evidence.disputed_rows import tables_read
from bdog_graph.evidence.printed_answer import check_answer, quoted_part
from bdog_graph.evidence.tool_nodes import cut_close_ups
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from bdog_graph.roles.strategies.absence import absent_fields
from bdog_graph.roles.strategies.leading import (
    closed_by_precedent,
    likely_by_precedent,
    sure_by_precedent,
)
from bdog_graph.roles.strategies.proposed_rows import proposed_tables, read_again
from bdog_graph.roles.strategies.sampling import region_to_enlarge, second_samples, take_sample
from bdog_graph.roles.strategies.strategy import Case, Proposal, Role, Rulings, SecondReading
from bdog_graph.roles.strategies.topic import topic_of
from bdog_graph.roles.strategies.weighing import is_beyond_doubt, mentions_beside, weighed
from bdog_graph.state import Verdict, changes

_IN_LINE = "in line with"
_BY_PRECEDENT = "People's decisions on other files point to this."
_OUTWEIGHED = "The replies so far, weighed by their checks, favour this."


async def first_graph(step: Step) -> Proposal:
    """A field whose precedent is sure costs no call, and one that a precedent leads costs one."""
    whole, led = step, sure_by_precedent(step.state)
    step = step.reframed(step.question.without(led))
    firsts = {}
    if ROOT not in led:
        firsts = await step.for_each_field(
            lambda part: take_sample(part, "blueprint", "blueprint", [])
        )
    absent = await absent_fields(step, firsts) if firsts else {}
    update = changes()
    if step.state.first_answer is None and ROOT in firsts:
        update |= changes(first_answer=_first_answer(step.question, firsts[ROOT]))
        step.emit("first_answer", first_answer=update["first_answer"])

    async def state_it(part: Step) -> Proposal:
        if part.path in led:
            return Proposal()
        first = firsts[part.path]
        said = first.reading.answer
        value = said if part.question.choices else quoted_part(part.state, said)
        proposal = _stating(part, Blueprint(), value, _evidence(first))
        if part.path in absent:
            return Proposal(proposal.edits[:1])
        return replace(proposal, answers=_believing(part, _favoured_by(part, [first])))

    proposal = _together(step, await step.for_each_field(state_it))
    led |= likely_by_precedent(step.state, proposal.answers)

    async def state_the_led(part: Step) -> Proposal:
        text = led[part.path].text if part.path in led else None
        return _stating(part, Blueprint(), text, _BY_PRECEDENT) if text else Proposal()

    replaced = {key_of(*_topic_at(step, path)) for path in led}
    edits = [each for each in proposal.edits if each.key not in replaced]
    edits += _together(whole, await whole.for_each_field(state_the_led)).edits
    answers = proposal.answers | proposed_tables(step, proposal.answers | led)
    closed = absent | closed_by_precedent(step.state, led, answers)
    update |= changes(glances=list(firsts.values()), closed_fields=closed)
    return replace(proposal, edits=list(dict.fromkeys(edits)), answers=answers, update=update)


async def second_reading(step: Step) -> SecondReading:
    """It looks closely at free text. Several orders of the options do more than a close-up."""

    async def place_for(part: Step) -> Region | None:
        return None if part.question.choices else await region_to_enlarge(part, "opponent")

    places = await step.for_each_field(place_for)
    wanted = dict.fromkeys(filter(None, places.values()))
    look = partial(ToolCall, tool=ZOOM, asked_by=SECOND_READING)
    looks = await cut_close_ups(step, [look(image=each.image, region=each) for each in wanted])
    cut = {each.region for each in looks if not each.error}

    async def read(part: Step) -> tuple[list[Sample], Verdict, Verdict]:
        own = await second_samples(part, places[part.path] if places[part.path] in cut else None)
        favoured = _verdict(part, [*part.state.glances, *own])
        said = _believing(part, _favoured_by(part, own))
        return own, Verdict(answers=said), favoured

    parts = await step.for_each_field(read)
    samples = [each for own, *_ in parts.values() for each in own]
    answers = together(step, {path: each[1] for path, each in parts.items()}).answers
    favoured = together(step, {path: each[2] for path, each in parts.items()}).answers
    answers |= await read_again(step, step.state.answered_first)
    every = [*step.state.glances, *samples] if ROOT in parts else []
    return SecondReading(
        answers,
        [_by_letter(step.question, each.reading) for each in every],
        favoured if step.state.glances else {},
        update=changes(looks=looks, glances=samples),
    )


async def turn(step: Step, role: Role, graph: Blueprint) -> Proposal:
    author = author_of(role, step.seat)
    places = await step.for_each_field(lambda part: _place_for(part, role, graph))
    cut = {look.region: look for look in step.state.looks if look.asked_by == author}
    if wanted := [each for each in dict.fromkeys(places.values()) if each and each not in cut]:
        return Proposal(wanted=wanted)

    async def take_turn(part: Step) -> Proposal:
        place = places[part.path]
        return await _turn(part, role, graph, None if not place or cut[place].error else place)

    return _together(step, await step.for_each_field(take_turn))


async def rulings(step: Step, case: Case) -> Rulings:
    ruled = await step.for_each_field(lambda part: _rulings(part, case))
    verdict = together(step, {path: each.verdict for path, each in ruled.items()})
    unread = step.reframed(step.question.without(tables_read(step.state)))
    return Rulings(
        [all(each.keeps[n] for each in ruled.values()) for n in range(len(case.claims))],
        verdict.with_answers(proposed_tables(unread, verdict.answers)),
        {path: each.grounds[path] for path, each in ruled.items()},
    )


def _together(step: Step, proposals: dict[str, Proposal]) -> Proposal:
    parts, asked = proposals.values(), step.state.question
    return Proposal(
        edits=list(dict.fromkeys(edit for each in parts for edit in each.edits)),
        answers={
            path: asked.answer_of(each.answers[ROOT].said, None, path, step.state.printed)
            for path, each in proposals.items()
            if each.answers
        },
        remark=" ".join(dict.fromkeys(each.remark for each in parts if each.remark)),
        update=changes(glances=[g for each in parts for g in each.update.get("glances", [])]),
    )


def _believing(step: Step, text: str) -> Answers:
    asked = step.state.question
    return {ROOT: asked.answer_of(asked.said_for(text))}


def _favoured_by(step: Step, samples: Sequence[Sample]) -> str:
    return next(iter(weighed(step.state, step.question, samples)))


def _needs_asking(step: Step, role: Role, graph: Blueprint) -> bool:
    """Whether one more reply could bring anything that the others have not."""
    samples = step.state.glances
    authors = [each.author for each in samples]
    if _answers_key(step) in step.state.locked or author_of(role, step.seat) in authors:
        return False
    if _given_facts(step, graph):
        return True
    if SECOND_READING in authors and (role, step.seat) == ("opponent", 0):
        return False
    # With options and no findings, the second reading has asked just what the proponent would.
    is_asked = SECOND_READING in authors and step.question.choices and not step.state.found
    # A PDF's own text is exact, so to read it again beside a close-up brings nothing new.
    lines = step.state.printed.lines
    if (
        step.path
        and SECOND_READING in authors
        and 2 * sum(e.clarity is None for e in lines) > len(lines)
    ):
        return False
    is_settled = is_beyond_doubt(step.state, step.question, samples)
    return not ((is_asked and step.seat == 0) or (is_settled and step.settings.tools))


async def _place_for(step: Step, role: Role, graph: Blueprint) -> Region | None:
    return await region_to_enlarge(step, role) if _needs_asking(step, role, graph) else None


async def _turn(step: Step, role: Role, graph: Blueprint, close_up: Region | None) -> Proposal:
    """The second reading is the opponent's case, so a proponent does not weigh it at first."""
    state, standing = step.state, Draft(graph).get(_answers_key(step))
    second = [each for each in state.glances if each.author == SECOND_READING]
    is_opening = step.round == 1 and _answers_key(step) not in state.locked
    samples = [e for e in state.glances if role == "opponent" or not is_opening or e not in second]
    new = []
    if _needs_asking(step, role, graph):
        facts = _given_facts(step, graph)
        new = [await take_sample(step, role, author_of(role, step.seat), facts, close_up)]
    elif not (is_opening and role == "opponent" and second):
        return _with_nothing_new(step, graph, standing)
    best, own_best = _favoured_by(step, [*samples, *new]), _favoured_by(step, new or second)
    own = next(
        (e for e in new or second if _favoured_by(step, [e]) == own_best), (new or second)[0]
    )
    is_for_it = same_answer(own_best, best)
    if is_for_it or standing is None or not same_answer(standing.value, best):
        proposal = _stating(step, graph, best, _evidence(own) if is_for_it else _OUTWEIGHED)
    else:
        proposal = _with_nothing_new(step, graph, standing)
    return replace(
        proposal,
        answers=_believing(step, own_best),
        remark="" if is_for_it else f"{_evidence(own)} The other replies outweigh that.",
        update=changes(glances=new),
    )


async def _rulings(step: Step, case: Case) -> Rulings:
    """The model is asked only if there are facts that the replies so far do not account for."""
    question, key, agreed = step.question, _answers_key(step), Draft(case.agreed)
    samples, facts = step.state.glances, _given_facts(step, case.agreed)
    facts += [
        each.line
        for each in case.claims
        if each.item.check == "confirmed" and _is_given(step, each.item)
    ]
    ruled = agreed[key].value if key in step.state.locked and key in agreed else None
    if ruled and (answer := named_choice(ruled, question.choices) if question.choices else ruled):
        verdict = Verdict(
            answers={ROOT: question.answer_of(answer)},
            reasoning="A reviewer has settled this fact.",
        )
    else:
        if (
            facts
            or not weighed(step.state, question, samples)
            or (step.settings.hide_options and question.choices)
        ):
            samples = [*samples, await take_sample(step, "moderator", "moderator", facts)]
        verdict = _verdict(step, samples)
    text = verdict.answer_text or ""
    keeps = [
        same_answer(claim.item.value, text)
        if claim.key == key
        else claim.item.check != "contradicted" or _is_another_field(step, claim.key)
        for claim in case.claims
    ]
    items = [*agreed.items(), *(c.item for c, keep in zip(case.claims, keeps, strict=True) if keep)]
    beside = {
        key_of(_name(each.label.text), _IN_LINE) for each in mentions_beside(step.state, text)
    }
    grounds = [
        item.key
        for item in items
        if item.value and same_answer(item.value, text) and not _is_another_field(step, item.key)
    ]
    grounds.sort(key=lambda each: each != key)
    grounds += [item.key for item in items if item.key in beside]
    return Rulings(keeps, verdict, {step.path: grounds})


def _topic(step: Step) -> tuple[str, str]:
    return _topic_at(step, step.path)


def _topic_at(step: Step, path: str) -> tuple[str, str]:
    return (FORM, path) if path else topic_of(step.question.text)


def _answers_key(step: Step) -> Key:
    return key_of(*_topic(step))


def _is_another_field(step: Step, key: Key) -> bool:
    return bool(step.path) and key[0] == FORM and key != _answers_key(step)


def _stating(step: Step, graph: Blueprint, value: str, evidence: str) -> Proposal:
    """The edits that make `value` the answer's fact, and add the label that it is in line with."""
    (entity, attribute), draft = _topic(step), Draft(graph)
    value, evidence = value[:MAX_TEXT_LENGTH], evidence[:MAX_TEXT_LENGTH]
    edits = [] if key_of(entity) in draft else [Edit(op="add", entity=entity)]
    basis: Basis | None = "read" if check_answer(step.state, value).check == "confirmed" else None
    edits.append(
        Edit(
            op="add", entity=entity, attribute=attribute, value=value, reason=evidence, basis=basis
        )
    )
    if step.path:  # a form's graph has one fact for each field, and no labels
        return Proposal(edits)
    beside = mentions_beside(step.state, value)[:1]
    labels = {key_of(_name(each.label.text)) for each in beside} | {key_of(entity)}
    # A label that was in line with an earlier answer is beside the point now.
    stale = [
        Edit(op="prune", entity=item.parts[0], reason="It is not in line with the answer.")
        for item in draft.items()
        if item.key[1:] == (_IN_LINE,) and item.key[:1] not in (*labels, *step.state.locked)
    ]
    has_room = draft.entity_count() - len(stale) + len(edits) <= step.settings.max_entities
    for mention in beside if has_room else []:
        label, line = _name(mention.label.text), mention.in_line[0]
        if key_of(label) in step.state.locked:
            continue
        why = "The two are printed in one row or column."
        edits += [
            Edit(op="add", entity=label, region=mention.label.region, basis="read"),
            Edit(
                op="add",
                entity=label,
                attribute=_IN_LINE,
                value=line.text,
                region=line.region,
                reason=why,
                basis="read",
            ),
        ]
    return Proposal([*stale, *edits])


def _with_nothing_new(step: Step, graph: Blueprint, standing: Item | None) -> Proposal:
    """It restates a contradicted value that has outweighed the tool. Silence would concede it."""
    if standing is None:
        return Proposal()
    is_contradicted = standing.check == "contradicted" and standing.key not in step.state.locked
    proposal = _stating(step, graph, standing.value, "") if is_contradicted else Proposal()
    return replace(proposal, answers=_believing(step, standing.value))


def _given_facts(step: Step, graph: Blueprint) -> list[str]:
    """Those from a ready-made graph, a reviewer or another model, unless they are contradicted."""
    items = Draft(graph).items()
    return [each.line for each in items if each.check != "contradicted" and _is_given(step, each)]


def _is_given(step: Step, item: Item) -> bool:
    is_an_answer = item.key == _answers_key(step) or _is_another_field(step, item.key)
    return len(item.key) > 1 and not is_an_answer and item.key[1] != _IN_LINE


def _verdict(step: Step, samples: Sequence[Sample]) -> Verdict:
    question, odds = step.question, weighed(step.state, step.question, samples)
    best = next(iter(odds))
    if question.choices:
        shares = {letter: odds[text] for letter, text in question.options.items()}
        letter = question.said_for(best)
        return Verdict(answers={ROOT: question.answer_of(letter, support_for(letter, shares))})
    # A unit is seldom printed beside its number, so the answer lacks it. The model's words have it.
    fuller = [
        e.reading.answer for e in samples if e.reading.answer != value_within(e.reading.answer)
    ]
    words = next((said for said in fuller if same_answer(value_within(said), best)), "")
    reasoning = words and f"In the model's words: {words}."
    answer = question.answer_of(best, Support(source="likelihood", share=odds[best]))
    return Verdict(answers={ROOT: answer}, reasoning=reasoning)


def _first_answer(question: Question, first: Sample) -> FirstAnswer:
    reading = _by_letter(question, first.reading)
    said, odds = reading.answer, reading.probabilities or {}
    answer = question.answer_of(said, support_for(said, odds))
    return FirstAnswer.of(answer.but(confidence=odds[said]), [reading])


def _by_letter(question: Question, reading: Reading) -> Reading:
    return Reading(
        kind=reading.kind,
        order=[question.said_for(text) for text in reading.order],
        answer=question.said_for(reading.answer),
        probabilities={
            question.said_for(text): p for text, p in (reading.probabilities or {}).items()
        },
    )


def _evidence(own: Sample) -> str:
    seen = "a close-up" if own.is_close else "the whole picture"
    how = {"words": ", with no options shown", "letters": "", "phrase": ""}[own.reading.kind]
    with_text = " and the text found in it" if own.saw_findings else ""
    share = (own.reading.probabilities or {})[own.reading.answer]
    return f"From {seen}{with_text}{how}, the model said '{own.reading.answer}' ({share:.0%})."


def _name(text: str) -> str:
    return text[:MAX_NAME_LENGTH]
