"""A Result as a list of moments, each with the graph as it stood and what had just changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from bdog_graph.apps.views.wording import (
    first_answer_notes,
    lead_notes,
    objection_note,
    rival_notes,
    tool_call_note,
)
from bdog_graph.base.answers import field_line
from bdog_graph.base.result import MODERATED, REVIEW_ACTIONS, Result, Round
from bdog_graph.blueprint.edits import AppliedEdit, Rejected
from bdog_graph.blueprint.graph import Blueprint, differing, lines
from bdog_graph.blueprint.parts import Draft, Item, Key

ADDED, UPDATED, PRUNED, DISPUTED, DROPPED = "added", "updated", "pruned", "disputed", "dropped"
EFFECTS = {"add": ADDED, "update": UPDATED, "prune": PRUNED}


@dataclass(frozen=True)
class Moment:
    title: str
    role: str
    round: int = 0
    graph: Blueprint | None = None
    edits: Sequence[AppliedEdit] = ()
    rejected: Sequence[Rejected] = ()
    notes: Sequence[str] = ()
    marks: dict[Key, str] = field(default_factory=dict)  # what has just happened to each item
    ghosts: Sequence[Item] = ()  # just pruned or dropped, and drawn one last time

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
    calls = [
        each for each in result.looks if each.findings or each.asked_by or each.region or each.error
    ]
    if notes := [tool_call_note(each, result.question.picture_names) for each in calls]:
        moments.append(Moment("Tools", "tools", notes=notes))
    if result.first_answer:
        moments.append(Moment("First look", "first", notes=first_answer_notes(result.first_answer)))
    if result.blueprint is not None:
        rejected = result.blueprint_rejected
        moments.append(Moment("Blueprint", "blueprint", graph=result.blueprint, rejected=rejected))
    moments += _reviews(result, 0)
    for number, finished in enumerate(result.rounds, 1):
        moments += _after_rulings(list(_turns(number, finished)), result, number)
        if result.method in MODERATED:
            moments.append(_ruling(number, finished, result))
        moments += _reviews(result, number)
    number = len(result.rounds) + 1
    unfinished = Round(blueprint=standing_graph(result), turns=result.open_turns)
    moments += _after_rulings(list(_turns(number, unfinished)), result, number)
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
    """For each entity and relation, who changed it or its attributes, when and why."""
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
    """The key of the shape that shows this item. An attribute is shown on its entity's card."""
    return key[:1] if len(key) == 2 else key


def _reviews(result: Result, number: int) -> Iterator[Moment]:
    """The decisions that people took after that round."""
    for review in (each for each in result.reviews if each.round == number):
        kind = "Correction" if review.point == "correction" else "Review"
        answer = review.answer and f"answers {result.question.labelled(review.answer)}"
        notes = [f"Guidance: {review.guidance}"] if review.guidance else []
        notes += [field_line(*pair) for pair in review.fields.items()]
        notes.append(f"The reviewer {answer or REVIEW_ACTIONS[review.action]}.")
        title = f"{kind} by {review.reviewer}"
        moment = Moment(title, "reviewer", number, review.after, review.edits, notes=notes)
        yield changed(moment, review.before)


def _turns(number: int, debated: Round) -> Iterator[Moment]:
    """Each debater's turn in a round, and each side's merged graph if it has several debaters."""
    debaters = [turn for turn in debated.turns if turn.role != "reviewer"]
    proposals = [turn.graph for turn in debaters if turn.role == "proponent"]
    # In an unfinished round, a side's merged graph is not on record yet.
    affirmative = debated.affirmative or (proposals[0] if len(proposals) == 1 else None)
    sides = {
        "proponent": (debated.blueprint, debated.affirmative),
        "opponent": (affirmative, debated.negative),
    }
    for role in dict.fromkeys(turn.role for turn in debaters):
        before, merged = sides.get(role, (None, None))
        own = [turn for turn in debaters if turn.role == role]
        for turn in own:
            title, notes = turn.author.capitalize(), list(filter(None, turn.text.split("\n")))
            notes += rival_notes(turn)
            notes += [f"Answer: {turn.answer}"] if turn.answer else []
            moment = Moment(title, role, number, turn.graph, turn.edits, turn.rejected, notes)
            yield changed(moment, before)
        if merged is not None and len(own) > 1:
            title, notes = f"{role.capitalize()}s merged", ["The side's edits, merged by majority."]
            yield changed(Moment(title, role, number, merged, notes=notes), before)


def _after_rulings(turns: list[Moment], result: Result, number: int) -> list[Moment]:
    """Adds a note to a round's first turn for each earlier ruling that the round undoes."""
    last = result.rounds[number - 2] if number > 1 else Round()
    if not (turns and last.negative and last.conclusion):
        return turns
    inherited = set(lines(last.negative).values())
    drawn = set(lines(turns[0].graph or last.negative).values())
    undone = [
        f"The moderator {'kept' if each.kept else 'dropped'} {each.item}. It is "
        f"{'gone' if each.kept else 'back'} here, because a round starts from the opponents' last "
        "graph, and not from the moderator's."
        for each in last.rulings
        # The turn itself may have followed the ruling, and its graph is the one that is drawn.
        if each.kept != (each.item in inherited) and each.kept != (each.item in drawn)
    ]
    return [replace(turns[0], notes=[*undone, *turns[0].notes]), *turns[1:]]


def _ruling(number: int, finished: Round, result: Result) -> Moment:
    notes = [f"{'Keeps' if ruling.kept else 'Drops'} {ruling.item}" for ruling in finished.rulings]
    notes += map(objection_note, finished.objections)
    notes += ["The two sides agree." if finished.agreed else "The two sides do not agree."]
    notes += lead_notes(finished)
    notes += [finished.reasoning] if finished.reasoning else []
    notes.append(f"Answer: {result.question.labelled(finished.answer or '')}")
    ruled, kept = {ruling.item for ruling in finished.rulings}, Draft(finished.conclusion)
    marks, ghosts = {}, {}
    for side in filter(None, (finished.affirmative, finished.negative)):
        draft = Draft(side)
        for key, line in lines(side).items():
            if key not in kept:
                marks[key], ghosts[key] = DROPPED, draft[key]
            elif line in ruled:
                marks[key] = DISPUTED
    moment = Moment("Moderator", "moderator", number, finished.conclusion, notes=notes)
    return replace(moment, marks=marks, ghosts=list(ghosts.values()))
