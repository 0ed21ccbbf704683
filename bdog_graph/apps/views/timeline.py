"""A Result as a list of moments, each with the graph as it stood and what had just changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bdog_graph.apps.views.first_answer import first_answer_notes, lead_notes
from bdog_graph.apps.views.grounds import tool_call_note
from bdog_graph.base.answers import field_line
from bdog_graph.base.result import MODERATED, REVIEW_ACTIONS, Result, Review, Round, Turn
from bdog_graph.blueprint.draft import Draft, Item
from bdog_graph.blueprint.edits import AppliedEdit, Rejected
from bdog_graph.blueprint.graph import Blueprint, differing, lines
from bdog_graph.blueprint.parts import Key

ADDED, UPDATED, PRUNED, DISPUTED, DROPPED = "added", "updated", "pruned", "disputed", "dropped"
EFFECTS = {"add": ADDED, "update": UPDATED, "prune": PRUNED}


@dataclass(frozen=True)
class Moment:
    title: str
    role: str
    round: int = 0
    graph: Blueprint | None = None
    ghosts: Sequence[Item] = ()  # just pruned or dropped, and drawn one last time
    marks: dict[Key, str] = field(default_factory=dict)
    edits: Sequence[AppliedEdit] = ()
    rejected: Sequence[Rejected] = ()
    notes: Sequence[str] = ()

    def items(self) -> dict[Key, Item]:
        return {item.key: item for item in (*Draft(self.graph).items(), *self.ghosts)}


@dataclass(frozen=True)
class Change:
    """One entry in the history of an entity or a relation."""

    moment: int
    what: str
    reason: str = ""


def timeline(result: Result) -> list[Moment]:
    moments = []
    pictures = result.question.picture_names
    if notes := [
        tool_call_note(look, pictures)
        for look in result.looks
        if look.findings or look.region or look.error
    ]:
        moments.append(Moment("Tools", "tools", notes=notes))
    if result.first_answer:
        moments.append(Moment("First look", "first", notes=first_answer_notes(result.first_answer)))
    if result.blueprint is not None:
        moments.append(
            Moment(
                "Blueprint", "blueprint", graph=result.blueprint, rejected=result.blueprint_rejected
            )
        )
    moments += _reviews(result, 0)
    for number, finished in enumerate(result.rounds, 1):
        turns = _turns(number, finished.blueprint, finished.turns, finished)
        moments += _after_rulings(list(turns), result, number)
        if result.method in MODERATED:
            moments.append(_ruling(number, finished, result))
        moments += _reviews(result, number)
    standing = standing_graph(result)
    number = len(result.rounds) + 1
    turns = _turns(number, standing, result.open_turns, Round())
    moments += _after_rulings(list(turns), result, number)
    if result.conclusion is not None:
        moments.append(Moment("Conclusion", "conclusion", graph=result.conclusion))
    return moments


def standing_graph(result: Result) -> Blueprint | None:
    """The graph that the next round reads."""
    if result.reviews and result.reviews[-1].round == len(result.rounds):
        return result.reviews[-1].after
    return result.rounds[-1].negative if result.rounds else result.blueprint


def changed(moment: Moment, before: Blueprint | None) -> Moment:
    """`moment`, with its differences from `before` marked."""
    if before is None or moment.graph is None:
        return moment
    old, new = Draft(before), Draft(moment.graph)
    keys = differing(before, moment.graph)
    marks = {key: PRUNED if key not in new else UPDATED if key in old else ADDED for key in keys}
    return replace(moment, marks=marks, ghosts=[old[key] for key in keys if key not in new])


def history(moments: Sequence[Moment]) -> dict[Key, list[Change]]:
    """For each entity and relation, who changed it, when and why. Attributes go by their entity."""
    changes: defaultdict[Key, list[Change]] = defaultdict(list)
    for index, moment in enumerate(moments):
        spelled = {key: item.line for key, item in moment.items().items()}
        if moment.role == "blueprint":
            for key in (key for key in spelled if len(key) != 2):
                changes[key].append(Change(index, "drew it"))
        for edit in moment.edits:
            earlier = changes[owner(edit.key)]
            if edit.changed:
                was = f" (was {edit.previous})" if edit.previous else ""
                earlier.append(Change(index, f"{EFFECTS[edit.op]} {edit}{was}", edit.reason))
            elif not earlier or earlier[-1].moment != index:
                earlier.append(Change(index, "supported it"))  # its reason is in the evidence
        edited = {edit.key for edit in moment.edits}
        for key, mark in moment.marks.items():
            if key not in edited:
                verb = "kept" if mark == DISPUTED else mark
                changes[owner(key)].append(Change(index, f"{verb} {spelled[key]}"))
    return changes


def owner(key: Key) -> Key:
    return key[:1] if len(key) == 2 else key


def _reviews(result: Result, after_round: int) -> Iterator[Moment]:
    for review in result.reviews:
        if review.round == after_round:
            kind = "Correction" if review.point == "correction" else "Review"
            moment = Moment(
                f"{kind} by {review.reviewer}",
                "reviewer",
                after_round,
                review.after,
                edits=review.edits,
                notes=_said(review, result),
            )
            yield changed(moment, review.before)


def _said(review: Review, result: Result) -> list[str]:
    decided = (
        f"answers {result.question.labelled(review.answer)}"
        if review.answer
        else REVIEW_ACTIONS[review.action]
    )
    return [
        *([f"Guidance: {review.guidance}"] if review.guidance else []),
        *(field_line(*pair) for pair in review.fields.items()),
        f"The reviewer {decided}.",
    ]


def _turns(
    number: int, start: Blueprint | None, turns: Sequence[Turn], finished: Round
) -> Iterator[Moment]:
    debaters = [turn for turn in turns if turn.role != "reviewer"]
    proposals = [turn.graph for turn in debaters if turn.role == "proponent"]
    # In an open round, a side's merged graph is not on record yet.
    affirmative = finished.affirmative or (proposals[0] if len(proposals) == 1 else None)
    sides = {
        "proponent": (start, finished.affirmative),
        "opponent": (affirmative, finished.negative),
    }
    for role in dict.fromkeys(turn.role for turn in debaters):
        before, merged = sides.get(role, (None, None))
        own = [turn for turn in debaters if turn.role == role]
        for turn in own:
            notes = [*turn.text.split("\n"), f"Answer: {turn.answer}" if turn.answer else ""]
            moment = Moment(
                turn.author.capitalize(),
                role,
                number,
                turn.graph,
                edits=turn.edits,
                rejected=turn.rejected,
                notes=list(filter(None, notes)),
            )
            yield changed(moment, before)
        if merged is not None and len(own) > 1:
            notes = ["The side's edits, merged by majority."]
            yield changed(
                Moment(f"{role.capitalize()}s merged", role, number, merged, notes=notes), before
            )


def _after_rulings(turns: list[Moment], result: Result, number: int) -> list[Moment]:
    """A round starts from the opponents' last graph, which undoes any ruling against that."""
    last = result.rounds[number - 2] if number > 1 else Round()
    if not (turns and last.negative and last.conclusion):
        return turns
    inherited = set(lines(last.negative).values())
    undone = [
        f"The moderator {'kept' if each.kept else 'dropped'} {each.item}. It is "
        f"{'gone' if each.kept else 'back'} here, because a round starts from the opponents' last "
        "graph, and not from the moderator's."
        for each in last.rulings
        if each.kept != (each.item in inherited)
    ]
    return [replace(turns[0], notes=[*undone, *turns[0].notes]), *turns[1:]]


def _ruling(number: int, finished: Round, result: Result) -> Moment:
    notes = [f"{'Keeps' if ruling.kept else 'Drops'} {ruling.item}" for ruling in finished.rulings]
    notes += ["The two sides agree." if finished.agreed else "The two sides do not agree."]
    notes += lead_notes(finished)
    notes += filter(
        None, [finished.reasoning, f"Answer: {result.question.labelled(finished.answer or '')}"]
    )
    ruled, kept = {ruling.item for ruling in finished.rulings}, Draft(finished.conclusion)
    marks, ghosts = {}, {}
    for side in filter(None, (finished.affirmative, finished.negative)):
        draft = Draft(side)
        for key, line in lines(side).items():
            if key not in kept:
                marks[key], ghosts[key] = DROPPED, draft[key]
            elif line in ruled:
                marks[key] = DISPUTED
    return Moment(
        "Moderator",
        "moderator",
        number,
        finished.conclusion,
        list(ghosts.values()),
        marks,
        notes=notes,
    )
