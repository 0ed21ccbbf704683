"""What the moderator has to rule on in a round, and what follows from its rulings."""

from collections.abc import Sequence

from bdog_graph.base.answers import is_the_answer
from bdog_graph.base.result import Objection
from bdog_graph.blueprint.graph import Blueprint, Claim, conclude, disputed, graph_of, lines
from bdog_graph.blueprint.parts import Draft, Item, canonical
from bdog_graph.debate.seams import Case, Rulings, Runtime
from bdog_graph.debate.state import required
from bdog_graph.debate.verdict import apply_checked, contradictions_in, objections_to_answers


class Docket:
    """The claims are the items that the sides differ on, that a vote tied on, or that a verifier
    objects to, and the alternatives that a witness offers. Everything else is agreed."""

    def __init__(self, runtime: Runtime) -> None:
        self._state = state = runtime.state
        self._affirmative, self._negative = required(state.affirmative), required(state.negative)

        # A witness's alternatives are tried on a copy, so the opponents' graph stays their own.
        verifiers = runtime.seams.verifiers
        offered = [edit for each in verifiers for edit in each.alternatives(state, self._negative)]
        other = apply_checked(runtime, self._negative, offered, author="witness", round=state.round)
        self._other = other.graph
        self._edits = [*(edit for turn in state.turns for edit in turn.edits), *other.edits]

        self.objections = [
            *contradictions_in(self._affirmative, self._negative),
            *objections_to_answers(runtime, self._affirmative),
        ]
        objected_to = [e.key for e in self.objections if e.key and e.key not in state.locked]

        # The next round starts from the negative graph, so an item that the moderator has dropped
        # can be in both graphs again. That ruling stands until somebody gives new evidence.
        latest = {canonical(r.item): r.kept for each in state.rounds for r in each.rulings}
        self._dropped = {item for item, kept in latest.items() if not kept}
        back = self._dropped_but_agreed()
        reopened = [item.key for item in back if _has_evidence_from(item, state.round)]
        closed = [item.key for item in back if item.key not in reopened]
        last = state.last_round.conclusion or Blueprint()
        kept_then = lines(last)
        self._kept_before = [
            Claim(e.key, kept_then[e.key], last) for e in back if e.key in kept_then
        ]

        not_agreed = [*state.tied, *reopened, *objected_to]
        claims = disputed(self._affirmative, self._other, not_agreed)
        self.claims = [claim for claim in claims if claim.key not in closed]
        self._not_agreed = [*not_agreed, *closed]

    @property
    def case(self) -> Case:
        name = f"moderator, round {self._state.round}"
        arguments = [self._argued(claim) for claim in self.claims]
        return Case(name, self._with_claims([]), self.claims, arguments, self.objections)

    def conclusion(self, rulings: Rulings) -> Blueprint:
        """The agreed items, and the claims that the moderator kept."""
        answers = [each.text for each in rulings.verdict.answers.values() if each.text]
        objected_to = {each.key for each in self.objections}

        def is_still_the_answer(claim: Claim) -> bool:
            """To drop such a fact would hide the objection to an answer that rests on it."""
            is_only_objected_to = claim.key in objected_to and self._is_held_by_both(claim)
            return is_only_objected_to and any(is_the_answer(claim.item.value, e) for e in answers)

        ruled = zip(self.claims, rulings.keeps, strict=True)
        return self._with_claims(
            [each for each, keep in ruled if keep or is_still_the_answer(each)]
        )

    def outcomes(self, conclusion: Blueprint, against_answers: list[Objection]) -> list[Objection]:
        """Each objection of the round, with how it ended.

        `against_answers` are those that apply to the moderator's own answers.
        """
        standing = [*contradictions_in(conclusion), *against_answers]
        raised = [*contradictions_in(required(self._state.blueprint)), *self.objections]
        kept = lines(conclusion)
        ended = [
            each.model_copy(update={"status": "mended" if each.key in kept else "removed"})
            if each.path is None
            else each.model_copy(update={"status": "mended"})
            for each in raised
        ]
        return list({each.subject: each for each in (*ended, *standing)}.values())

    def next_blueprint(self, conclusion: Blueprint) -> Blueprint:
        """The negative graph, less each item that was in it only by a tie and has been dropped."""
        draft, kept, locked = Draft(self._negative), lines(conclusion), set(self._state.locked)
        for key in self._state.tied:
            if key in draft and key not in kept and locked.isdisjoint(draft.branch(key)):
                for each in draft.branch(key):
                    draft.overrule(draft[each])
                draft.remove(key)
        return graph_of(draft) if self._state.tied else self._negative

    def _with_claims(self, kept: Sequence[Claim]) -> Blueprint:
        claims, size = [*kept, *self._kept_before], self._state.settings.max_entities
        return conclude(self._affirmative, self._other, claims, self._not_agreed, size)

    def _dropped_but_agreed(self) -> list[Item]:
        if not self._dropped:
            return []
        affirmative = {item.fact for item in Draft(self._affirmative).items()}
        return [
            item
            for item in Draft(self._negative).items()
            if canonical(item.line) in self._dropped
            and item.fact in affirmative
            and item.key not in self._state.locked
        ]

    def _argued(self, claim: Claim) -> str:
        """One line on who holds a claim, what was said for and against it, and its check."""
        item, said = claim.item, []
        for edit in (each for each in self._edits if each.key == claim.key and each.reason):
            same = not edit.attribute or canonical(edit.value or "") == item.fact[1]
            said.append(f"{'for' if same and edit.op != 'prune' else 'against'}: {edit.reason}")
        said += [
            f"against [{each.by}]: {each.reason}"
            for each in self.objections
            if each.path is not None and each.item == claim.line
        ]
        said += [f"{item.check} [{e.author}]: {e.text}" for e in item.evidence if e.is_finding]
        return "; ".join([f"{claim.line} ({self._standing_of(claim)})", *dict.fromkeys(said)])

    def _standing_of(self, claim: Claim) -> str:
        if canonical(claim.line) in self._dropped:
            return "you dropped this before"
        if self._is_held_by_both(claim):
            is_tied = claim.key in self._state.tied
            return "one side's own vote on it was tied" if is_tied else "held by both sides"
        if claim.is_in(self._affirmative):
            return "held by the proponents, and opposed"
        if not claim.is_in(self._negative):
            return "what a witness has instead"
        if claim.key in lines(self._affirmative):
            return "the opponents' correction"
        return "added by the opponents; nobody has opposed it"

    def _is_held_by_both(self, claim: Claim) -> bool:
        return claim.is_in(self._affirmative) and claim.is_in(self._negative)


def _has_evidence_from(item: Item, round_number: int) -> bool:
    return any(note.round == round_number and not note.is_finding for note in item.evidence)
