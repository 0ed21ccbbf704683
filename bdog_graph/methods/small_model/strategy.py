"""Asking a very small model, which cannot write a graph that is true or to the point.

It is only ever asked the question itself, each time with other evidence before it. Code turns
its replies into edits. A side changes the answer's fact when the replies so far, each weighed by
its check, favour another value.

Each field of a form is asked like a single question. A turn's fields go to the model together, so
that it reads the picture and its text once for them all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from bdog_graph.base.answers import ROOT, Answers, Support
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.question import Question
from bdog_graph.base.result import SECOND_READING, FirstAnswer, Reading, Sample, author_of
from bdog_graph.base.settings import ZOOM
from bdog_graph.base.values.agreement import same_answer, value_within
from bdog_graph.base.values.reading import named_choice
from bdog_graph.blueprint.edits import Edit
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Basis, Draft, Item, Key, key_of
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.seams import Case, Proposal, Role, Rulings, Strategy
from bdog_graph.debate.state import Verdict
from bdog_graph.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from bdog_graph.methods.answering import for_each_field, together
from bdog_graph.methods.small_model.absence import absent_fields
from bdog_graph.methods.small_model.precedents import (
    closed_by_precedent,
    likely_by_precedent,
    sure_by_precedent,
)
from bdog_graph.methods.small_model.proposed_rows import proposed_tables, read_cells_again
from bdog_graph.methods.small_model.sampling import region_to_enlarge, second_samples, take_sample
from bdog_graph.methods.small_model.topic import topic_of
from bdog_graph.methods.small_model.weighing import is_beyond_doubt, mentions_beside, weighed
from bdog_graph.methods.state import Runtime, changes
from bdog_graph.verification.checks import FORM
from bdog_graph.verification.text_check import check_answer, quoted_part
from bdog_graph.verification.tools import cut_close_ups
from bdog_graph.verification.witnessed_edits import SecondReading, postponed_for

_IN_LINE = "in line with"
_BY_PRECEDENT = "People's decisions on other files point to this."
_SETTLED = "A reviewer has settled this fact."
_OUTWEIGHED = "The replies so far, weighed by their checks, favour this."


class ShortQuestions(Strategy):
    async def draw(self, runtime: Runtime) -> Proposal:
        """A field costs no call if its precedent is sure, and one if that is only likely."""
        whole, led = runtime, sure_by_precedent(runtime.seams, runtime.state)
        runtime = runtime.asking(runtime.question.without(led))
        firsts = {}
        if ROOT not in led:
            firsts = await for_each_field(
                runtime, lambda part: take_sample(part, "blueprint", "blueprint", [])
            )
        absent = await absent_fields(runtime, firsts) if firsts else {}
        update = changes()
        if runtime.state.first_answer is None and ROOT in firsts:
            update |= changes(first_answer=_first_answer(runtime.question, firsts[ROOT]))
            runtime.emit("first_answer", first_answer=update["first_answer"])

        async def state_it(part: Runtime) -> Proposal:
            if part.path in led:
                return Proposal()
            first = firsts[part.path]
            said = first.reading.answer
            value = said if part.question.choices else quoted_part(part.state, said)
            proposal = _stating(part, Blueprint(), value, _evidence(first))
            if part.path in absent:
                return Proposal(proposal.edits[:1])
            return replace(proposal, answers=_believing(part, _favoured_by(part, [first])))

        proposal = _together(runtime, await for_each_field(runtime, state_it))
        led |= likely_by_precedent(runtime.state, proposal.answers)

        async def state_the_led(part: Runtime) -> Proposal:
            text = led[part.path].text if part.path in led else None
            return _stating(part, Blueprint(), text, _BY_PRECEDENT) if text else Proposal()

        replaced = {key_of(*_topic_at(runtime, path)) for path in led}
        edits = [each for each in proposal.edits if each.key not in replaced]
        edits += _together(whole, await for_each_field(whole, state_the_led)).edits
        answers = proposal.answers | proposed_tables(runtime, proposal.answers | led)
        closed = absent | closed_by_precedent(runtime.seams, runtime.state, led, answers)
        update |= changes(glances=list(firsts.values()), closed_fields=closed)
        return replace(proposal, edits=list(dict.fromkeys(edits)), answers=answers, update=update)

    async def read_again(self, runtime: Runtime) -> SecondReading:
        """It looks closely at free text. Several orders of the options do more than a close-up."""

        async def place_for(part: Runtime) -> Region | None:
            return None if part.question.choices else await region_to_enlarge(part, "opponent")

        places = await for_each_field(runtime, place_for)
        wanted = dict.fromkeys(filter(None, places.values()))
        looks = await cut_close_ups(runtime, _close_ups(wanted, SECOND_READING, 0))
        cut = {each.region for each in looks if not each.error}

        async def read(part: Runtime) -> tuple[list[Sample], Verdict, Verdict]:
            own = await second_samples(
                part, places[part.path] if places[part.path] in cut else None
            )
            favoured = _verdict(part, [*part.state.glances, *own])
            said = _believing(part, _favoured_by(part, own))
            return own, Verdict(answers=said), favoured

        parts = await for_each_field(runtime, read)
        samples = [each for own, *_ in parts.values() for each in own]
        answers = together(runtime, {path: each[1] for path, each in parts.items()}).answers
        favoured = together(runtime, {path: each[2] for path, each in parts.items()}).answers
        answers |= await read_cells_again(runtime, runtime.state.answered_first)
        every = [*runtime.state.glances, *samples] if ROOT in parts else []
        return SecondReading(
            answers,
            [_by_letter(runtime.question, each.reading) for each in every],
            favoured if runtime.state.glances else {},
            update=changes(looks=looks, glances=samples),
        )

    async def argue(self, runtime: Runtime, role: Role, graph: Blueprint) -> Proposal:
        author = author_of(role, runtime.state.seat)
        places = await for_each_field(runtime, lambda part: _place_for(part, role, graph))
        cut = {look.region: look for look in runtime.state.looks if look.asked_by == author}
        if wanted := [each for each in dict.fromkeys(places.values()) if each and each not in cut]:
            return postponed_for(_close_ups(wanted, author, runtime.state.round))

        async def take_turn(part: Runtime) -> Proposal:
            place = places[part.path]
            return await _turn(part, role, graph, None if not place or cut[place].error else place)

        return _together(runtime, await for_each_field(runtime, take_turn))

    async def rule(self, runtime: Runtime, case: Case) -> Rulings:
        ruled = await for_each_field(runtime, lambda part: _rulings(part, case))
        verdict = together(runtime, {path: each.verdict for path, each in ruled.items()})
        unread = runtime.asking(
            runtime.answer_format.asked_of(runtime.state, runtime.question, "moderator")
        )
        return Rulings(
            [all(each.keeps[n] for each in ruled.values()) for n in range(len(case.claims))],
            verdict.with_answers(proposed_tables(unread, verdict.answers)),
            {path: each.grounds[path] for path, each in ruled.items()},
        )


def _close_ups(regions: Iterable[Region], author: str, round: int) -> list[ToolCall]:
    look = partial(ToolCall, tool=ZOOM, asked_by=author, round=round)
    return [look(image=each.image, region=each) for each in regions]


def _together(runtime: Runtime, proposals: dict[str, Proposal]) -> Proposal:
    parts, asked = proposals.values(), runtime.state.question
    return Proposal(
        edits=list(dict.fromkeys(edit for each in parts for edit in each.edits)),
        answers={
            path: asked.answer_of(each.answers[ROOT].said, None, path, runtime.state.printed)
            for path, each in proposals.items()
            if each.answers
        },
        explanation=" ".join(dict.fromkeys(each.explanation for each in parts if each.explanation)),
        update=changes(glances=[g for each in parts for g in each.update.get("glances", [])]),
    )


def _believing(runtime: Runtime, text: str) -> Answers:
    asked = runtime.state.question
    return {ROOT: asked.answer_of(asked.said_for(text))}


def _favoured_by(runtime: Runtime, samples: Sequence[Sample]) -> str:
    return next(iter(weighed(runtime.state, runtime.question, samples)))


def _needs_asking(runtime: Runtime, role: Role, graph: Blueprint) -> bool:
    """Whether one more reply could bring anything that the others have not."""
    state = runtime.state
    authors = [each.author for each in state.glances]
    if _answers_key(runtime) in state.locked or author_of(role, state.seat) in authors:
        return False
    if _given_facts(runtime, graph):
        return True
    if SECOND_READING in authors:
        # With options and no findings, the second reading has asked just what the proponent would.
        is_alike = role == "opponent" or (runtime.question.choices and not state.found)
        # A PDF's own text is exact, so to read it again beside a close-up brings nothing new.
        lines = state.printed.lines
        is_exact = 2 * sum(each.clarity is None for each in lines) > len(lines)
        if (is_alike and state.seat == 0) or (runtime.path and is_exact):
            return False
    return not (runtime.settings.tools and is_beyond_doubt(state, runtime.question, state.glances))


async def _place_for(runtime: Runtime, role: Role, graph: Blueprint) -> Region | None:
    return await region_to_enlarge(runtime, role) if _needs_asking(runtime, role, graph) else None


async def _turn(
    runtime: Runtime, role: Role, graph: Blueprint, close_up: Region | None
) -> Proposal:
    """The second reading is the opponent's case, so a proponent does not weigh it at first."""
    state, standing = runtime.state, Draft(graph).get(_answers_key(runtime))
    second = [each for each in state.glances if each.author == SECOND_READING]
    is_opening = runtime.state.round == 1 and _answers_key(runtime) not in state.locked
    samples = [e for e in state.glances if role == "opponent" or not is_opening or e not in second]
    new = []
    if _needs_asking(runtime, role, graph):
        author, facts = author_of(role, state.seat), _given_facts(runtime, graph)
        new = [await take_sample(runtime, role, author, facts, close_up)]
    elif not (is_opening and role == "opponent" and second):
        return _with_nothing_new(runtime, standing)
    owns = new or second
    best, own_best = _favoured_by(runtime, [*samples, *new]), _favoured_by(runtime, owns)
    own = next((each for each in owns if _favoured_by(runtime, [each]) == own_best), owns[0])
    is_for_it = same_answer(own_best, best)
    if is_for_it or standing is None or not same_answer(standing.value, best):
        proposal = _stating(runtime, graph, best, _evidence(own) if is_for_it else _OUTWEIGHED)
    else:
        proposal = _with_nothing_new(runtime, standing)
    return replace(
        proposal,
        answers=_believing(runtime, own_best),
        explanation="" if is_for_it else f"{_evidence(own)} But the replies favour '{best}'.",
        update=changes(glances=new),
    )


async def _rulings(runtime: Runtime, case: Case) -> Rulings:
    """The model is asked only if there are facts that the replies so far do not account for."""
    question, key, agreed = runtime.question, _answers_key(runtime), Draft(case.agreed)
    samples, facts = runtime.state.glances, _given_facts(runtime, case.agreed)
    facts += [
        each.line
        for each in case.claims
        if each.item.check == "confirmed" and _is_given(runtime, each.item)
    ]
    ruled = agreed[key].value if key in runtime.state.locked and key in agreed else None
    if ruled and (answer := named_choice(ruled, question.choices) if question.choices else ruled):
        verdict = Verdict(answers={ROOT: question.answer_of(answer)}, reasoning=_SETTLED)
    else:
        were_hidden = runtime.settings.hide_options and question.choices
        if facts or were_hidden or not weighed(runtime.state, question, samples):
            samples = [*samples, await take_sample(runtime, "moderator", "moderator", facts)]
        verdict = _verdict(runtime, samples)
    text = verdict.answer_text or ""
    keeps = [
        same_answer(claim.item.value, text)
        if claim.key == key
        else claim.item.check != "contradicted" or _is_another_field(runtime, claim.key)
        for claim in case.claims
    ]
    items = [*agreed.items(), *(c.item for c, keep in zip(case.claims, keeps, strict=True) if keep)]
    beside = {
        key_of(_name(each.label.text), _IN_LINE) for each in mentions_beside(runtime.state, text)
    }
    grounds = [
        item.key
        for item in items
        if item.value and same_answer(item.value, text) and not _is_another_field(runtime, item.key)
    ]
    grounds.sort(key=lambda each: each != key)
    grounds += [item.key for item in items if item.key in beside]
    return Rulings(keeps, verdict, {runtime.path: grounds})


def _topic_at(runtime: Runtime, path: str) -> tuple[str, str]:
    return (FORM, path) if path else topic_of(runtime.question.text)


def _answers_key(runtime: Runtime) -> Key:
    return key_of(*_topic_at(runtime, runtime.path))


def _is_another_field(runtime: Runtime, key: Key) -> bool:
    return bool(runtime.path) and key[0] == FORM and key != _answers_key(runtime)


def _stating(runtime: Runtime, graph: Blueprint, value: str, evidence: str) -> Proposal:
    """The edits that make `value` the answer's fact, and add the label that it is in line with."""
    (entity, attribute), draft = _topic_at(runtime, runtime.path), Draft(graph)
    value, evidence = value[:MAX_TEXT_LENGTH], evidence[:MAX_TEXT_LENGTH]
    add = partial(Edit, op="add")
    edits = [] if key_of(entity) in draft else [add(entity=entity)]
    basis: Basis | None = "read" if check_answer(runtime.state, value).is_printed else None
    edits.append(add(entity=entity, attribute=attribute, value=value, reason=evidence, basis=basis))
    if runtime.path:  # a form's graph has one fact for each field, and no labels
        return Proposal(edits)
    beside = mentions_beside(runtime.state, value)[:1]
    labels = {key_of(_name(each.label.text)) for each in beside} | {key_of(entity)}
    # A label that was in line with an earlier answer is beside the point now.
    stale = [
        Edit(op="prune", entity=item.parts[0], reason="It is not in line with the answer.")
        for item in draft.items()
        if item.key[1:] == (_IN_LINE,) and item.key[:1] not in (*labels, *runtime.state.locked)
    ]
    fits = draft.entity_count() - len(stale) + len(edits) <= runtime.settings.max_entities
    for mention in beside if fits else []:
        label, line = _name(mention.label.text), mention.in_line[0]
        if key_of(label) in runtime.state.locked:
            continue
        why = "The two are printed in one row or column."
        read = partial(add, entity=label, basis="read")
        edits.append(read(region=mention.label.region))
        edits.append(read(attribute=_IN_LINE, value=line.text, region=line.region, reason=why))
    return Proposal([*stale, *edits])


def _with_nothing_new(runtime: Runtime, standing: Item | None) -> Proposal:
    return Proposal(answers=_believing(runtime, standing.value) if standing else {})


def _given_facts(runtime: Runtime, graph: Blueprint) -> list[str]:
    """Those from a ready-made graph, a reviewer or another model, unless they are contradicted."""
    items = Draft(graph).items()
    return [
        each.line for each in items if each.check != "contradicted" and _is_given(runtime, each)
    ]


def _is_given(runtime: Runtime, item: Item) -> bool:
    is_an_answer = item.key == _answers_key(runtime) or _is_another_field(runtime, item.key)
    return len(item.key) > 1 and not is_an_answer and item.key[1] != _IN_LINE


def _verdict(runtime: Runtime, samples: Sequence[Sample]) -> Verdict:
    question, odds = runtime.question, weighed(runtime.state, runtime.question, samples)
    best = next(iter(odds))
    if question.choices:
        shares = {letter: odds[text] for letter, text in question.options.items()}
        letter = question.said_for(best)
        return Verdict(answers={ROOT: question.answer_of(letter, Support.of(letter, shares))})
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
    answer = question.answer_of(said, Support.of(said, odds))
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
    how = ", with no options shown" if own.reading.kind == "words" else ""
    with_text = " and the text found in it" if own.saw_findings else ""
    share = (own.reading.probabilities or {})[own.reading.answer]
    return f"From {seen}{with_text}{how}, the model said '{own.reading.answer}' ({share:.0%})."


def _name(text: str) -> str:
    return text[:MAX_NAME_LENGTH]
