"""The record of what the sides differed on in a round: each one's position, and who prevailed."""

from collections.abc import Iterator
from itertools import product

from bdog_graph.base.answers import name_of
from bdog_graph.base.result import Dispute, Position, Turn
from bdog_graph.blueprint.edits import POINTED_AT
from bdog_graph.blueprint.graph import differing
from bdog_graph.blueprint.parts import Draft, Key, line_of
from bdog_graph.debate.docket import Docket
from bdog_graph.debate.replies import NOTES
from bdog_graph.debate.state import DebateState, Verdict, required

_SIDES = {"proponent": "proponents", "opponent": "opponents"}


def answers_in_dispute(state: DebateState) -> dict[str, tuple[Turn, Turn]]:
    """By path, a proponent and an opponent of this round who gave different answers."""
    ours, theirs = ([turn for turn in state.turns if turn.role == role] for role in _SIDES)
    return {
        path: (proponent, opponent)
        for proponent, opponent in product(reversed(ours), reversed(theirs))
        for path, answer in proponent.answers.items()
        if path in opponent.answers
        and not state.question.agree(path, answer, opponent.answers[path])
    }


def disputes_in(state: DebateState, docket: Docket, verdict: Verdict) -> list[Dispute]:
    graphs = required(state.affirmative), required(state.negative)
    keys = [key for key in differing(*graphs) if key != (NOTES,)]
    drafts, conclusion = [Draft(each) for each in graphs], Draft(verdict.conclusion)
    on_items = [_on_an_item(state, key, drafts, conclusion) for key in keys]
    return [*on_items, *_on_the_answers(state, docket, verdict)]


def _on_an_item(state: DebateState, key: Key, sides: list[Draft], conclusion: Draft) -> Dispute:
    positions, prevailed = [], None
    for (role, side), draft in zip(_SIDES.items(), sides, strict=True):
        item, concluded = draft.get(key), conclusion.get(key)
        # A side that left the item alone stands by the evidence that it already had.
        edits = (edit for turn in state.turns if turn.role == role for edit in turn.edits)
        said = [
            edit.reason
            for edit in edits
            if edit.key in (key, key[:1], key[2:]) and (edit.key == key or edit.op == "prune")
        ]
        said = said or [e.text for e in (item.evidence if item else ()) if not e.is_finding]
        reason = " ".join(dict.fromkeys(each for each in said if each not in ("", POINTED_AT)))
        positions.append(Position(side=side, holds=item.line if item else None, reason=reason))
        if (item and item.fact) == (concluded and concluded.fact):
            prevailed = side
    name = line_of(next(each[key].parts for each in sides if key in each))
    return Dispute(round=state.round, item=name, positions=positions, prevailed=prevailed)


def _on_the_answers(state: DebateState, docket: Docket, verdict: Verdict) -> Iterator[Dispute]:
    """The sides' own differences, and those between the proponents and a reading that dissents."""
    differing_turns = answers_in_dispute(state)
    proponent = next(turn for turn in state.turns if turn.role == "proponent")
    for path, concluded in verdict.answers.items():
        turns = differing_turns.get(path) or [proponent] * (path in proponent.answers)
        held = [(_SIDES[turn.role], turn.answers[path], turn.text) for turn in turns]
        held += [
            (each.by, each.instead, each.argument)
            for each in docket.objections
            if each.path == path and each.instead
        ]
        if held[1:]:
            winners = (side for side, own, _ in held if state.question.agree(path, concluded, own))
            yield Dispute(
                round=state.round,
                item=name_of(path),
                is_an_answer=True,
                positions=[
                    Position(side=side, holds=str(own), reason=why) for side, own, why in held
                ],
                prevailed=next(winners, None),
            )
