"""From an answer to how far it can be trusted: its grounds, the objections, and its confidence.

This is where verifiers are called. With none, as in the paper, only the debaters can dispute an
answer, and nothing can make it sure.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from bdog_graph.base.answers import (
    AGREED,
    CUT_SHORT,
    DISPUTED,
    PLAUSIBLE,
    ROOT,
    SURE,
    UNCHECKED,
    VERIFIED,
    Answers,
    FieldAnswer,
    ground_of,
    is_the_answer,
    states,
)
from bdog_graph.base.question import Question
from bdog_graph.base.result import Objection, Turn
from bdog_graph.base.values.agreement import gist_of, round_alike
from bdog_graph.blueprint.edits import Edit, Edited, apply_edits
from bdog_graph.blueprint.formulas import FormulaError, formula_in
from bdog_graph.blueprint.graph import Blueprint, graph_of, lines
from bdog_graph.blueprint.parts import Draft, Item, Key, canonical, is_a_row, key_of
from bdog_graph.debate.seams import DEBATERS, Rulings, Runtime, Seams, Testimony, Verifiers
from bdog_graph.debate.state import DebateState, Verdict

S = TypeVar("S", bound=DebateState)
NO_WITNESS = "Nothing independent bears it out."
_MOST_NAMED = 8  # grounds that the moderator may name for one answer
_MOST_ON_PARTS = 100  # objections to the parts of answers that are put to the debate


def apply_checked(
    runtime: Runtime, graph: Blueprint, edits: Sequence[Edit], *, author: str, round: int
) -> Edited:
    """Apply the edits within the size limit, and have the verifiers check what they state."""
    size, locked = runtime.settings.max_entities, runtime.state.locked
    edited = apply_edits(graph, edits, author=author, round=round, max_entities=size, locked=locked)
    if not runtime.seams.verifiers:
        return edited
    present = lines(edited.graph)
    stated = [each for each in edited.edits if each.op != "prune" and each.key in present]
    draft = Draft(graph := checked(runtime, edited.graph, stated))
    marked = [
        edit.model_copy(update={"check": draft[edit.key].check}) if edit in stated else edit
        for edit in edited.edits
    ]
    return replace(edited, graph=graph, edits=marked)


def checked(runtime: Runtime, graph: Blueprint, stated: Sequence[Edit] = ()) -> Blueprint:
    if not runtime.seams.verifiers:
        return graph
    draft = Draft(graph)
    for verifier in runtime.seams.verifiers:
        verifier.check_facts(runtime.state, draft, stated)
    return graph_of(draft)


def contradictions_in(*graphs: Blueprint) -> list[Objection]:
    """An objection to each item that a verifier has marked as contradicted."""
    found = {}
    for item in (each for graph in graphs for each in Draft(graph).items()):
        if item.check == "contradicted":
            notes = [note for note in item.evidence if note.is_finding]
            by = notes[0].author if notes else "a check"
            reason = "; ".join(note.text for note in notes) or "it gave no reason"
            found[item.fact] = Objection(by=by, reason=reason, item=item.line, key=item.key)
    return list(found.values())


def objections_to_answers(runtime: Runtime, graph: Blueprint) -> list[Objection]:
    """What the verifiers have against the answers that the proponents give, or the first ones."""
    state, seams = runtime.state, runtime.seams
    proposed = dict(state.answered_first)
    for turn in (each for each in reversed(state.turns) if each.role == "proponent"):
        proposed |= turn.answers
    proposed = {path: each for path, each in proposed.items() if path not in state.closed_fields}
    if not (seams.verifiers and proposed):
        return []
    flat_state, answers = checked_answers(seams, state, grounded(state.question, proposed, graph))
    return _listed(state.question, answers, hear(seams.verifiers, flat_state, answers))


def verdict_on(runtime: Runtime, rulings: Rulings, conclusion: Blueprint) -> Verdict:
    """The moderator's answers with their grounds and confidence, and the objections to them."""
    state = runtime.state
    answers = grounded(state.question, rulings.verdict.answers, conclusion, rulings.grounds)
    answers |= runtime.answer_format.from_graph(state, conclusion)
    # A debate that a person has stopped is left with what its last round disputed.
    has_spoken = any(turn.role != "reviewer" for turn in state.turns)
    turns = state.turns if has_spoken else state.last_round.turns
    # An answer's support, if it has one, has already counted every debater's reply.
    doubts = {p: dissent(state, turns, p, each) for p, each in answers.items() if not each.support}
    verdict = assess(runtime.seams, state, answers, doubts, conclusion, rulings.overruled)
    verdict.reasoning = rulings.verdict.reasoning
    return verdict


def dissent(
    state: DebateState, turns: Iterable[Turn], path: str, answer: FieldAnswer
) -> str | None:
    """In words, if a model that debated does not give that answer."""
    if answer.rows is not None:  # debaters edit the rows, and give no answer for the whole
        return None
    for turn in turns:
        if turn.role not in DEBATERS or getattr(state.settings, turn.role):
            continue
        if (own := turn.answers.get(path)) is None:
            return "A debater gave no answer."
        if not state.question.agree(path, answer, own):
            return f"A debater gave '{own}'."
    return None


def assess(
    seams: Seams,
    state: DebateState,
    answers: Answers,
    doubts: Mapping[str, str | None] | None = None,
    graph: Blueprint | None = None,
    overruled: Collection[Objection] = (),
) -> Verdict:
    """Have the answers checked and witnessed, and give each its confidence.

    The verdict has the closed answers too. `doubts` are the caller's own by path, such as a
    debater's dissent, and `graph` is the one that the answers rest on.
    """
    flat_state, answers = checked_answers(seams, state, answers)
    contradicted = contradictions_in(graph) if graph else []
    set_aside = {each.subject for each in overruled if each.is_witness}

    @cache
    def heard_from(verifiers: Verifiers) -> dict[str, Testimony]:
        heard = hear(verifiers, flat_state, answers)
        for path, testimony in heard.items():
            for objection in (each for each in testimony.objections if each.subject in set_aside):
                objection.status = "overruled"
            testimony.doubts += filter(None, [(doubts or {}).get(path)])
        # A graph holds only what bears on its question. So if there is one answer, any item that
        # is contradicted counts against it, even one that is not among its grounds.
        for each in contradicted if ROOT in heard else ():
            heard[ROOT].doubts.append(f"A check contradicts '{each.item}': {each.reason}.")
        return heard

    def rate(verifiers: Verifiers) -> Answers:
        heard, rated = heard_from(verifiers), dict(flat_state.closed_fields)
        for path, answer in (flat_state.closed_fields | answers).items():
            # A closed answer keeps its confidence, unless the debate of another has undone that.
            is_undone = heard[path].objections or heard[path].doubts
            if path in answers or (is_undone and not (answer.reviewer or answer.doubt)):
                witnessed = answer.but(witnesses=heard[path].witnesses)
                rated[path] = with_confidence(witnessed, heard[path])
        return rated

    rated = seams.format_for(state.question).gather(state, seams.verifiers, rate)
    objections = contradicted + _listed(state.question, answers, heard_from(seams.verifiers))
    return Verdict(answers=rated, conclusion=graph, objections=objections)


def checked_answers(seams: Seams, state: S, answers: Answers) -> tuple[S, Answers]:
    """The state and the checked answers, with each part of an answer as an answer by itself."""
    state, answers = seams.format_for(state.question).spread(state, answers)
    answers = {path: each.but(doubt=None) for path, each in answers.items()}
    for verifier in seams.verifiers:
        answers = verifier.check_answers(state, answers)
    return state, answers


def hear(verifiers: Verifiers, state: DebateState, answers: Answers) -> dict[str, Testimony]:
    """The closed answers are heard too, since a verifier may set one answer against another."""
    answers = state.closed_fields | answers
    heard = defaultdict(Testimony, {path: Testimony() for path in answers})
    for verifier in verifiers:
        verifier.testify(state, answers, heard)
    for path, testimony in heard.items():
        testimony.objections = [e.model_copy(update={"path": path}) for e in testimony.objections]
    return heard


def _listed(question: Question, answers: Answers, heard: dict[str, Testimony]) -> list[Objection]:
    """The objections to the open answers, each with the fact that states its answer.

    An answer may have thousands of parts, so what is said of many of them is listed once.
    """
    whole, on_parts = list[Objection](), dict[str, Objection]()
    for path, answer in answers.items():
        stating = next((e for e in answer.grounds if answer.text and states(e, answer.text)), None)
        for objection in heard[path].objections:
            if path not in question.fields:
                on_parts.setdefault(objection.reason, objection)
                continue
            if stating and answer.rows is None:
                objection.item, objection.key = stating.fact, key_of(*stating.names)
            whole.append(objection)
    said = {each.reason for each in whole}
    return whole + [each for each in on_parts.values() if each.reason not in said][:_MOST_ON_PARTS]


def with_confidence(answer: FieldAnswer, heard: Testimony, gap: str = NO_WITNESS) -> FieldAnswer:
    """The one place where an answer gets its confidence: the level that its evidence earns, times
    its support. It is sure if nothing speaks against it and a witness agrees.

    `gap` says why it has no witness, if it has none.
    """
    share = answer.support.share if answer.support else 1.0
    against = [
        "The model's reply ran on, and was cut short." if answer.said.endswith(CUT_SHORT) else None,
        answer.doubt,
        *(each.reason for each in heard.objections if each.status == "open"),
        *heard.doubts,
    ]
    if doubt := next(filter(None, against), None):
        level = DISPUTED
    elif heard.is_borne_out and not heard.objections:
        level = VERIFIED if answer.check == "confirmed" else AGREED
        doubt = answer.support.in_words if answer.support else None
    else:
        # The moderator may share the debaters' slip, so its word alone never makes an answer sure.
        overruled = [f"{each.reason} The moderator overruled that." for each in heard.objections]
        is_measured = answer.support is not None and answer.support.source != "likelihood"
        level = PLAUSIBLE if answer.check == "confirmed" or is_measured else UNCHECKED
        doubt = overruled[0] if overruled else gap
    confidence = round(level * share, 6)
    return answer.but(confidence=confidence, doubt=doubt if confidence < SURE else None)


def grounded(
    question: Question,
    answers: Answers,
    graph: Blueprint,
    named: Mapping[str, Sequence[Key]] | None = None,
) -> Answers:
    """Each with the fact that states it, those that were `named` for it, and all their terms."""
    draft, with_grounds = Draft(graph), dict(answers)
    for path, answer in answers.items():
        if answer.rows is not None:  # each of its parts has a ground of its own
            continue
        given = [key for key in (named or {}).get(path, ()) if key in draft][:_MOST_NAMED]
        stating = stating_facts(question, path, answer.text, draft)
        keys = [*([key for key in stating if key in given] or stating[:1]), *given]
        # A fact that gives another value for this very answer must not go unseen.
        own = [each.key for each in draft.items() if each.key[1:] == (canonical(path),)]
        own = [key for key in own if not is_a_row(key[0])]
        keys += own if answer.text and not set(own) & set(stating) else []
        if not stating and path == ROOT:
            keys += [each.key for each in reversed(draft.items()) if each.formula]
            keys += [e.key for e in draft.items() if round_alike(e.value, answer.text or "")]
            # An answer may join several facts, as "Pears, and plums at $4.60" does.
            words = gist_of(answer.text or "")
            joined = [e.key for e in draft.items() if gist_of(e.value) and gist_of(e.value) < words]
            keys += joined if joined[1:] else []
        for key in keys:  # which grows, so that the terms of a term are reached too
            keys += [e.key for e in terms_in(draft[key], draft).values() if e.key not in keys]
        with_grounds[path] = answer.but(grounds=[ground_of(draft, e) for e in dict.fromkeys(keys)])
    return with_grounds


def stating_facts(question: Question, path: str, text: str | None, draft: Draft) -> list[Key]:
    """The facts whose value is that answer, the likeliest first.

    Two answers may have one value, so a fact that is named after another answer does not count.
    """
    owners = {canonical(name): pair[0] for pair in question.reply_keys.items() for name in pair}
    items = [e for e in draft.items() if text and e.value and is_the_answer(e.value, text)]
    items = [each for each in items if owners.get(each.key[1], path) == path]
    items = [each for each in items if path == ROOT or not is_a_row(each.key[0])]
    every = draft.items() if items[1:] else []
    terms = {term.key for each in every for term in terms_in(each, draft).values()}
    items.sort(key=lambda each: (each.key[1] not in owners, each.key in terms, not each.formula))
    return [each.key for each in items]


def terms_in(item: Item, draft: Draft) -> dict[str, Item]:
    """The facts of the graph that an item's formula names, by those names."""

    def plain(name: str) -> str:
        return re.sub(r" ?: ?", ":", canonical(name))

    if not item.formula:
        return {}
    try:
        names = formula_in(item.formula).names
    except FormulaError:
        return {}
    facts = {plain(":".join(each.parts)): each for each in draft.items() if len(each.key) < 3}
    return {name: facts[plain(name)] for name in names if plain(name) in facts}
