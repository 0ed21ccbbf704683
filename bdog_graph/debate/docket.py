"""What the moderator has to rule on in a round, and what follows from its rulings."""

from collections.abc import Sequence

from bdog_graph.base.answers import is_the_answer
from bdog_graph.base.result import Objection
from bdog_graph.blueprint.graph import Blueprint, Claim, conclude, disputed, graph_of, lines
from bdog_graph.blueprint.parts import Draft, Evidence, Item, canonical
from bdog_graph.debate.seams import Case, Rulings, Runtime
from bdog_graph.debate.state import Verdict, required
from bdog_graph.debate.verdict import apply_checked, contradictions_in, objections_to_answers
from bdog_graph.limits import MAX_TEXT_LENGTH


class Docket:
    """The claims are the items that the sides differ on, that a vote tied on, or that a verifier
    objects to, and the alternatives that a witness offers. Everything else is agreed."""

    def __init__(self, runtime: Runtime) -> None:
        self._state = state = runtime.state
        self._affirmative, self._negative = required(state.affirmative), required(state.negative)
        self.objections = [
            *contradictions_in(self._affirmative, self._negative),
            *objections_to_answers(runtime, self._affirmative),
        ]
        objected_to = [e.key for e in self.objections if e.key and e.key not in state.locked]

        # A witness's alternatives are tried on a copy, so the opponents' graph stays their own.
        verifiers = runtime.seams.verifiers
        offered = [edit for each in verifiers for edit in each.alternatives(state, self._negative)]
        tried = apply_checked(runtime, self._negative, offered, author="witness", round=state.round)
        self._with_alternatives = tried.graph
        self._edits = [*(edit for turn in state.turns for edit in turn.edits), *tried.edits]

        # The next round starts from the negative graph, so an item that the moderator has dropped
        # can be in both graphs again. That ruling stands unless somebody gives new evidence.
        latest = {canonical(r.item): r.kept for each in state.rounds for r in each.rulings}
        self._dropped = {item for item, kept in latest.items() if not kept}
        self._returned = self._dropped_but_agreed()
        reopened = [item.key for item in self._returned if _has_evidence_from(item, state.round)]
        still_dropped = [item.key for item in self._returned if item.key not in reopened]

        to_rule_on = [*state.tied, *reopened, *objected_to]
        claims = disputed(self._affirmative, self._with_alternatives, to_rule_on)
        self.claims = [claim for claim in claims if claim.key not in still_dropped]
        self._not_agreed = [*to_rule_on, *still_dropped]

    @property
    def case(self) -> Case:
        name = f"moderator, round {self._state.round}"
        arguments = [self._argued(claim) for claim in self.claims]
        return Case(
            name, self._with_claims([]), self.claims, arguments, self.objections, self._state.turns
        )

    def conclusion(self, rulings: Rulings) -> Blueprint:
        """The agreed items, and the claims that the moderator kept."""
        answers = [each.text for each in rulings.verdict.answers.values() if each.text]
        objected_to = {each.key for each in self.objections}

        def is_still_the_answer(claim: Claim) -> bool:
            """To drop such a fact would hide the objection to an answer that rests on it."""
            is_only_objected_to = claim.key in objected_to and self._is_held_by_both(claim)
            return is_only_objected_to and any(is_the_answer(claim.item.value, e) for e in answers)

        ruled = zip(self.claims, rulings.keeps, strict=True)
        draft = Draft(self._with_claims([e for e, keep in ruled if keep or is_still_the_answer(e)]))
        # A witness's own reason stays on the item that it disputes.
        for each in self.objections:
            item = draft.get(each.key) if each.key else None
            if each.argument and item and item.line == each.item:
                text = f"Against this: {each.argument}"[:MAX_TEXT_LENGTH]
                note = Evidence(text=text, author=each.by, round=self._state.round)
                draft.support(item.key, [note])
        return graph_of(draft)

    def outcomes(self, verdict: Verdict) -> list[Objection]:
        """Each objection that was open at any time in the round, as it stands after the verdict."""
        state, concluded = self._state, lines(required(verdict.conclusion))
        raised = [each for each in state.last_round.objections if each.status == "open"]
        raised += [*contradictions_in(required(state.blueprint)), *self.objections]
        unmended = set(lines(self._negative).values()) - set(concluded.values())

        def ended(objection: Objection) -> Objection:
            is_gone = objection.key not in concluded or objection.item in unmended
            status = "removed" if objection.path is None and is_gone else "mended"
            return objection.model_copy(update={"status": status})

        # Those that the verdict still has come last, and so replace their own ending.
        return list({e.subject: e for e in (*map(ended, raised), *verdict.objections)}.values())

    def next_blueprint(self, conclusion: Blueprint) -> Blueprint:
        """The negative graph, less each item that was in it only by a tie and has been dropped."""
        draft, kept, locked = Draft(self._negative), lines(conclusion), set(self._state.locked)
        for key in self._state.tied:
            if key in draft and key not in kept and locked.isdisjoint(draft.branch(key)):
                draft.prune(key)
        return graph_of(draft) if self._state.tied else self._negative

    def _with_claims(self, kept: Sequence[Claim]) -> Blueprint:
        """Where a dropped item has returned, what the moderator kept in its place stays."""
        last = self._state.last_round.conclusion or Blueprint()
        before = lines(last) if self._returned else {}
        instead = [Claim(e.key, before[e.key], last) for e in self._returned if e.key in before]
        sides = self._affirmative, self._with_alternatives
        size = self._state.settings.max_entities
        return conclude(*sides, [*kept, *instead], self._not_agreed, size)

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
