"""The paper's strategy: a model writes its graph, its edits and its rulings as JSON."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bdog_graph.base.answers import ROOT, Answers
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json, Objection, Turn, author_of
from bdog_graph.blueprint.edits import AppliedEdit, edit_of
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Draft, canonical
from bdog_graph.debate.answer_formats import fields_in, read_verdict
from bdog_graph.debate.disputes import answers_in_dispute
from bdog_graph.debate.prompting import ask_model, prepared
from bdog_graph.debate.replies import (
    EDIT_LISTS,
    NOTES,
    EditsReply,
    RulingsReply,
    evidence_on,
    show_fact,
    show_graph,
)
from bdog_graph.debate.seams import (
    AnyRuntime,
    Case,
    Prompt,
    Proposal,
    Role,
    Rulings,
    Runtime,
    Strategy,
)
from bdog_graph.debate.state import DebateState, Verdict
from bdog_graph.debate.verdict import checked, objections_to_answers
from bdog_graph.models.replies import Reply, UnreadableError
from bdog_graph.models.request import Schema, record

T = TypeVar("T")
PERSONAS = ("explainer", "solver", "analyst")


def persona_of(seat: int) -> tuple[str, int | None]:
    """A seat's persona, and its sample number if it needs one.

    From the fourth seat on, personas repeat. Those seats are sampled, so that they differ.
    """
    return PERSONAS[seat % len(PERSONAS)], seat if seat >= len(PERSONAS) else None


class ReadyMade(Strategy):
    """For a first graph that came with the question. It costs no call, but it is checked."""

    async def draw(self, runtime: Runtime) -> Proposal:
        graph = runtime.state.blueprint or Blueprint()
        items = Draft(graph).items()
        stated = [edit_of("add", each).model_copy(update={"basis": each.basis}) for each in items]
        return Proposal(graph=checked(runtime, graph, stated))


class JsonEdits(Strategy):
    """A subclass can ask for more in each reply by overriding the methods after `rule`."""

    async def draw(self, runtime: AnyRuntime) -> Proposal:
        prompt = await prepared(runtime, Prompt("blueprint", "blueprint"))

        def read(reply: Reply) -> Proposal:
            proposal = EditsReply.of(reply.json(*EDIT_LISTS)).proposal(prompt.pointing)
            if not names_objects(proposal):
                raise UnreadableError("it named no objects")
            return proposal

        fields = EditsReply.graph_fields(prompt.pointing)
        return await self.ask(runtime, "blueprint", prompt, fields, read)

    async def argue(self, runtime: AnyRuntime, role: Role, graph: Blueprint) -> Proposal:
        state = runtime.state
        author, (persona, sample) = author_of(role, state.seat), persona_of(state.seat)
        prompt = await prepared(runtime, Prompt(role, role, {"persona": persona}))
        prompt.values |= _about_the_graph(graph, prompt)
        prompt.values |= _about_the_last_round(state, author, graph)
        prompt.values["disputes"] = _disputes_for(runtime, role, graph)
        asked = runtime.asking(runtime.answer_format.asked_of(state, runtime.question, role))
        fields = EditsReply.turn_fields(prompt.pointing) | self.answer_fields(asked)
        name, read = f"{author}, round {state.round}", partial(self.read_turn, asked, prompt)
        return await self.ask(runtime, name, prompt, fields, read, sample)

    async def rule(self, runtime: AnyRuntime, case: Case) -> Rulings:
        # The entity that holds the notes says nothing itself, so it is neither shown nor ruled on.
        arguments = zip(case.claims, case.arguments, strict=True)
        argued = [(claim, said) for claim, said in arguments if claim.key != (NOTES,)]
        claims = [claim for claim, _ in argued]
        agreed = [item for item in Draft(case.agreed).items() if item.key != (NOTES,)]
        keys = dict(enumerate([*(each.key for each in claims), *(each.key for each in agreed)], 1))
        disputes = dict(enumerate((each for each in case.objections if each.path is not None), 1))
        witnesses = {number: each for number, each in disputes.items() if each.is_witness}

        prompt = await prepared(runtime, Prompt("moderator", "moderator"))
        prompt.values |= _about_the_graph(case.agreed, prompt) | {
            "claims": [said for _, said in argued],
            "agreed": {n: show_fact(item) for n, item in enumerate(agreed, len(claims) + 1)},
            "disputes": {n: _quoted(runtime.question, [e])[0] for n, e in disputes.items()},
            "positions": _positions(runtime, case.turns),
            "may_overrule": list(witnesses),
        }
        question = runtime.question
        asked = runtime.asking(runtime.answer_format.asked_of(runtime.state, question, "moderator"))

        def read(reply: Reply) -> Rulings:
            verdict = self.read_verdict(asked, reply)
            ruled = RulingsReply.of(fields_in(reply, question))
            keeps = ruled.keeps(len(claims))
            # A claim that it dropped is no ground, even if another value of that item was kept.
            allowed = {n: key for n, key in keys.items() if n > len(keeps) or keeps[n - 1]}
            grounds = ruled.grounds_by_path(question)
            kept = [claim for claim, keep in zip(claims, keeps, strict=True) if keep]
            has_notes = any(claim.key[0] == NOTES for claim in kept)
            return Rulings(
                [has_notes if each.key == (NOTES,) else each in kept for each in case.claims],
                verdict,
                {path: _numbered(numbers, allowed) for path, numbers in grounds.items()},
                _numbered(ruled.overruled, witnesses),
            )

        fields = RulingsReply.fields(question, len(claims), may_overrule=bool(witnesses))
        fields |= self.answer_fields(asked, is_final=True)  # last, so it can follow from the rest
        return await self.ask(runtime, case.name, prompt, fields, read)

    def answer_fields(self, runtime: AnyRuntime, *, is_final: bool = False) -> dict[str, Schema]:
        return {"answer": runtime.answer_format.schema(runtime.question, is_final=is_final)}

    def read_answers(self, runtime: AnyRuntime, data: Json) -> Answers:
        """Those of a reply that need not give any."""
        state, question = runtime.state, runtime.question
        return runtime.answer_format.read(state, question, data.get("answer"), is_final=False)

    def read_turn(self, runtime: AnyRuntime, prompt: Prompt, reply: Reply) -> Proposal:
        return self.proposal_in(runtime, prompt, reply.json(*EDIT_LISTS))

    def proposal_in(self, runtime: AnyRuntime, prompt: Prompt, data: Json) -> Proposal:
        proposal = EditsReply.of(data).proposal(prompt.pointing)
        return replace(proposal, answers=self.read_answers(runtime, data))

    def read_verdict(self, runtime: AnyRuntime, reply: Reply) -> Verdict:
        return read_verdict(runtime, reply)

    async def ask(
        self,
        runtime: AnyRuntime,
        name: str,
        prompt: Prompt,
        fields: dict[str, Schema],
        read: Callable[[Reply], T],
        sample: int | None = None,
    ) -> T:
        return await ask_model(runtime, name, prompt, record(**fields), read, sample)


def names_objects(proposal: Proposal) -> bool:
    return any(len(edit.key) == 1 and edit.op == "add" for edit in proposal.edits)


def _about_the_graph(graph: Blueprint, prompt: Prompt) -> Json:
    """The values of graph.txt. Users' own prompt files refer to them, so their names are fixed."""
    items = Draft(graph).items()
    evidence = [(item.line, evidence_on(item)) for item in items]
    return {
        "graph": show_graph(graph, prompt.pointing),
        # As JSON, text that was copied from a picture cannot pass for a line of the prompt.
        "evidence": [json.dumps({line: e}, ensure_ascii=False) for line, e in evidence if e],
        "has_checks": any(note.is_finding for item in items for note in item.evidence),
    }


def _about_the_last_round(state: DebateState, author: str, graph: Blueprint) -> Json:
    """The opponents' edits that stood, the rulings, and what became of this debater's own edits."""
    last, now = state.last_round, Draft(graph)
    negative, held = Draft(last.negative), {canonical(item.line) for item in now.items()}
    theirs = _changes_in(turn for turn in last.turns if turn.role == "opponent")
    own = [turn for turn in last.turns if turn.author == author and turn.role != "reviewer"]
    return {
        # These are edits. The name is older than the verifiers' objections, which are `disputes`.
        "objections": list(dict.fromkeys(_said(e) for e in theirs if _stands(e, negative))),
        "own_edits": [{"edit": _said(e), "stands": _stands(e, now)} for e in _changes_in(own)],
        "dropped": [ruling.item for ruling in last.rulings if not ruling.kept],
        "kept": [
            ruling.item
            for ruling in last.rulings
            if ruling.kept and canonical(ruling.item) not in {*held, NOTES}
        ],
        "rejected": [item for turn in own for item in turn.rejected],
    }


def _changes_in(turns: Iterable[Turn]) -> list[AppliedEdit]:
    return [edit for turn in turns for edit in turn.edits if edit.changed and edit.key != (NOTES,)]


def _said(edit: AppliedEdit) -> str:
    return f"{edit.op} {edit}: {edit.reason}"


def _stands(edit: AppliedEdit, graph: Draft) -> bool:
    if edit.op == "prune" or edit.key not in graph:
        return (edit.op == "prune") == (edit.key not in graph)
    return not edit.attribute or canonical(graph[edit.key].value) == canonical(edit.value or "")


def _disputes_for(runtime: Runtime, role: Role, graph: Blueprint) -> list[str]:
    """The objections to answers. Those to items are shown on the graph, as each item's check.

    The proponents hear one only in the next round. So their first answer is their own, and a
    witness that agrees with it is independent.
    """
    earlier = runtime.state.last_round.objections
    objections = objections_to_answers(runtime, graph) if role == "opponent" else earlier
    objections = [each for each in objections if each.status == "open" and each.path is not None]
    if runtime.settings.hide_options and runtime.question.choices:  # a witness names an option
        objections = [each for each in objections if not each.is_witness]
    return _quoted(runtime.question, objections)


def _positions(runtime: Runtime, turns: Iterable[Turn]) -> list[str]:
    """Each debater's answer and reason where the sides differ, and any opponent's rival."""
    differing, keys, said = answers_in_dispute(runtime.state), runtime.question.reply_keys, []
    for turn in turns:
        own: Json = {
            keys.get(path, "answer"): each.text
            for path, each in turn.answers.items()
            if path in differing or (turn.rival and path == ROOT)
        }
        own |= {"reason": turn.text} if differing and own and turn.text else {}
        own |= {"rival": turn.rival.model_dump()} if turn.rival else {}
        said += [json.dumps({turn.author: own}, ensure_ascii=False)] if own else []
    return said


def _quoted(question: Question, objections: Iterable[Objection]) -> list[str]:
    """A line of JSON for each answer, since a reason may repeat text from a picture."""
    reasons = defaultdict(list)
    for each in objections:
        reasons[question.reply_keys.get(each.path or "", each.path or "answer")].append(
            f"{each.reason} Its reason: {each.argument}" if each.argument else each.reason
        )
    return [json.dumps({key: said}, ensure_ascii=False) for key, said in reasons.items()]


def _numbered(numbers: object, things: Mapping[int, T]) -> list[T]:
    """Those that a model names by their numbers. Any other number is ignored."""
    by_text = {str(number): each for number, each in things.items()}
    named = numbers if isinstance(numbers, list) else []
    return [by_text[str(number)] for number in named if str(number) in by_text]
