"""What the moderator has to rule on in a round, and what it has ruled already."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from bdog_graph.base.result import Round
from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.graph import Blueprint, graph_of
from bdog_graph.blueprint.merge import Claim, conclude, disputed
from bdog_graph.blueprint.parts import Key, canonical
from bdog_graph.evidence.objections import BY_A_CHECK
from bdog_graph.state import State, required


@dataclass(frozen=True)
class Docket:
    """The next round starts from the negative graph, so an item that the moderator dropped can be
    in both sides' graphs again. The ruling on it stands until somebody gives new evidence."""

    round: Round  # its two graphs and its turns
    claims: list[Claim]
    not_agreed: list[Key]  # besides those that the two graphs differ on
    standing: list[Claim]  # what the moderator kept earlier, in place of an item that it dropped
    dropped_earlier: set[str]
    max_entities: int

    def conclusion(self, kept: Sequence[Claim]) -> Blueprint:
        sides = required(self.round.affirmative), required(self.round.negative)
        return conclude(*sides, [*kept, *self.standing], self.not_agreed, self.max_entities)

    def arguments(self) -> list[str]:
        """For each claim: who holds it, its check, and what was said for and against it."""
        return [self._argued(claim) for claim in self.claims]

    def _argued(self, claim: Claim) -> str:
        item, said = claim.item, []
        for edit in (edit for turn in self.round.turns for edit in turn.edits):
            # A check's finding is listed below. A witness's objection stands only in its edit.
            is_a_finding = edit.reason.startswith(BY_A_CHECK) and item.check == "contradicted"
            if edit.key == claim.key and edit.reason and not is_a_finding:
                same = not edit.attribute or canonical(edit.value or "") == item.fact[1]
                said.append(f"{'for' if same and edit.op != 'prune' else 'against'}: {edit.reason}")
        said += [f"{item.check} [{n.author}]: {n.text}" for n in item.evidence if n.is_finding]
        return "; ".join([f"{claim.line} ({self._standing_of(claim)})", *dict.fromkeys(said)])

    def _standing_of(self, claim: Claim) -> str:
        affirmative, negative = required(self.round.affirmative), required(self.round.negative)
        if canonical(claim.line) in self.dropped_earlier:
            return "you dropped this before"
        if claim.is_in(affirmative) and claim.is_in(negative):
            return "one side's own vote on it was tied"
        if claim.is_in(affirmative):
            return "held by the proponents, and opposed"
        if claim.key in Draft(affirmative):
            return "the opponents' correction"
        return "added by the opponents; nobody has opposed it"


def docket_of(state: State) -> Docket:
    """Of the round in progress."""
    now = Round(affirmative=state.affirmative, negative=state.negative, turns=state.turns)
    earlier, tied = state.rounds, state.tied
    latest = {canonical(r.item): r.kept for each in earlier for r in each.rulings}
    dropped = {item for item, kept in latest.items() if not kept}
    affirmative, negative = required(now.affirmative), required(now.negative)
    both = Draft(affirmative)
    back = [
        item
        for item in (Draft(negative).items() if dropped else [])
        if canonical(item.line) in dropped
        and item.key in both
        and both[item.key].fact == item.fact
        and item.key not in state.locked
    ]
    reopened = [item.key for item in back if _has_evidence_from(item, len(earlier) + 1)]
    closed = [item.key for item in back if item.key not in reopened]
    last = (earlier[-1].conclusion if earlier else None) or Blueprint()
    before = Draft(last)
    standing = [Claim(item.key, before[item.key].line, last) for item in back if item.key in before]
    claims = [c for c in disputed(affirmative, negative, [*tied, *reopened]) if c.key not in closed]
    not_agreed = [*tied, *reopened, *closed]
    return Docket(now, claims, not_agreed, standing, dropped, state.settings.max_entities)


def without_lost_ties(state: State, conclusion: Blueprint) -> Blueprint:
    """The negative graph, less each item that was in it only by a tie and has now been dropped."""
    if not state.tied:
        return required(state.negative)
    draft, kept = Draft(state.negative), Draft(conclusion)
    for key in state.tied:
        if key in draft and key not in kept and not set(draft.branch(key)) & set(state.locked):
            for each in draft.branch(key):
                draft.overrule(draft[each])
            draft.remove(key)
    return graph_of(draft)


def _has_evidence_from(item: Item, round_number: int) -> bool:
    return any(note.round == round_number and not note.is_finding for note in item.evidence)
