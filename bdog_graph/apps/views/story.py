"""A debate in plain sentences: how far to trust its answer, what was disputed, and who prevailed.

The terminal, the page, the exported file and the notebook all take their words from here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bdog_graph.apps.views.text import counted
from bdog_graph.base.answers import (
    FORMULA,
    ROOT,
    Answers,
    FieldAnswer,
    Ground,
    Witness,
    name_of,
    states,
)
from bdog_graph.base.result import SECOND_READING, STOP_REASONS, Dispute, Position, Result, Round
from bdog_graph.base.settings import READ
from bdog_graph.blueprint.parts import Draft, Evidence, Item, line_of
from bdog_graph.debate.verdict import NO_WITNESS

_ASSURANCES = {
    "verified": "Code confirmed it, and an independent check gave the same answer.",
    "agreed": "An independent check gave the same answer, but code could not confirm it.",
    "unsupported": "It may well be right, but nothing has checked it independently.",
    "disputed": "Something speaks against it.",
}
_SOURCES = {
    READ: "Text in the picture",
    FORMULA: "Worked out by code",
    "blueprint": "First reading",
}
_SIDES = {
    "proponents": "the proponent",
    "opponents": "the opponent",
    SECOND_READING: "a second reading",
}


@dataclass(frozen=True)
class Stand:
    """What one side held in a dispute, and why."""

    side: str
    claim: str
    reasons: list[str]
    has_prevailed: bool


@dataclass(frozen=True)
class ToldDispute:
    """A dispute over one thing, through all the rounds in which it came up."""

    subject: str
    stands: list[Stand]
    outcome: str
    ruling: str  # the moderator's own words, in the last round in which it came up


def assurance_of(answer: FieldAnswer) -> str:
    """What its assurance means. If the answer has a doubt, that says more."""
    if answer.reviewer:
        return f"{'Corrected' if answer.is_corrected else 'Confirmed'} by {answer.reviewer}."
    doubt = None if answer.doubt == NO_WITNESS else answer.doubt
    return doubt or _ASSURANCES[answer.assurance]


def doubts_told_once(fields: Answers) -> dict[str, str]:
    """Each field's assurance. A broken rule is spelled out for the first field that it names."""
    first_with: dict[str, str] = {}
    told = {}
    for name, answer in fields.items():
        is_a_rules = any(each.kind == "rule" and not each.agrees for each in answer.witnesses)
        first = first_with.setdefault(answer.doubt, name) if answer.doubt and is_a_rules else name
        is_repeated = first != name and not answer.reviewer
        told[name] = f"The same doubt as for {first}." if is_repeated else assurance_of(answer)
    return told


def further_witnesses(answer: FieldAnswer) -> list[Witness]:
    """Those whose words are not already in its doubt."""
    return [each for each in answer.witnesses if each.says not in (answer.doubt or "")]


def telling_grounds(answer: FieldAnswer) -> list[Ground]:
    """Without one that only repeats the answer, with no place, check or formula to show for it."""
    return [
        each
        for each in answer.grounds
        if each.regions
        or each.how
        or each.check != "unchecked"
        or not (states(each, answer.said) or states(each, answer.text or ""))
    ]


def in_words(names: Sequence[str], value: str | None = None) -> str:
    """An entity, an attribute or a relation, without the graph's notation."""
    if len(names) == 2:
        return f"{names[0]}: {names[1]}" + (f" is {value}" if value else "")
    return " ".join(names)


def source_of(note: Evidence) -> str:
    """Who gave a piece of evidence, and when."""
    if note.author in _SOURCES:
        return _SOURCES[note.author]
    who = note.author[:1].upper() + note.author[1:]
    return f"{who}, in round {note.round}" if note.round and not note.is_finding else who


def rival_of(result: Result) -> str | None:
    """Why the opponent's last rival is not the answer. Nothing, if the rival won in the end."""
    rivals = [turn.rival for each in result.rounds for turn in each.turns if turn.rival]
    sole, question = result.standing.answers.get(ROOT), result.question
    if not (rivals and sole and rivals[-1].ruled_out_by):
        return None
    rival = rivals[-1]
    if rival.answer.casefold() in (sole.said.casefold(), str(sole).casefold()):
        return None
    named = question.labelled(rival.answer) if rival.answer in question.options else rival.answer
    return f"Why not {named}? {rival.ruled_out_by}"


def speaker_in(running: Result) -> str | None:
    """Whose turn it is in a debate that has not ended."""
    if running.method not in ("bdog", "adaptive"):
        return None
    if running.blueprint is None:
        return "The picture is being read."
    seats, number = running.settings.debaters, len(running.rounds) + 1
    spoken = sum(turn.role != "reviewer" for turn in running.open_turns)
    if spoken >= 2 * seats:
        return f"Round {number}: the moderator is ruling."
    side = "proponent" if spoken < seats else "opponent"
    return f"Round {number}: the {side}{' is' if seats == 1 else 's are'} speaking."


def change_of_answer(result: Result) -> str | None:
    """Whether the debate moved the moderator from its first answer."""
    given = [each.answers[ROOT] for each in result.rounds if ROOT in each.answers]
    if not given or result.question.agree(ROOT, given[0], given[-1]):
        return None
    return f"The debate changed the answer from {given[0]} to {given[-1]}."


def ending_of(result: Result) -> str | None:
    if not result.stop_reason:
        return None
    when = f"after {counted(len(result.rounds), 'round')}" if result.rounds else "at once"
    return f"Stopped {when}: {STOP_REASONS[result.stop_reason]}."


def disputes_of(result: Result) -> list[ToldDispute]:
    """Those about an answer come first, and those about a fact that one side only added last."""
    by_subject: dict[tuple[bool, str], list[Dispute]] = {}
    for finished in result.rounds:
        for each in (e for e in finished.disputes if not _is_part_of_another(e, finished, result)):
            by_subject.setdefault((each.is_an_answer, each.item.casefold()), []).append(each)
    ordered = sorted(
        by_subject.values(),
        key=lambda some: (not some[0].is_an_answer, some[0].positions[0].holds is None),
    )
    told = [_told(each, result) for each in ordered]
    # The moderator gives one reason for a whole round, so it is quoted only once.
    return [
        replace(each, ruling="") if each.ruling in (e.ruling for e in told[:number]) else each
        for number, each in enumerate(told)
    ]


def lines_of(dispute: ToldDispute) -> list[str]:
    """For where there is no room for a layout."""
    said = [
        f"{each.side} {each.claim}" + "".join(f' "{reason}"' for reason in each.reasons)
        for each in dispute.stands
    ]
    return [*said, dispute.outcome, *filter(None, [dispute.ruling])]


def _is_part_of_another(dispute: Dispute, finished: Round, result: Result) -> bool:
    """An entity's attributes and relations come and go with it, which is one dispute.

    A fact that is named after the question only repeats the answer, so those are one too.
    """
    item = _item_of(dispute, finished)
    if item is None or len(item.parts) == 1:
        return False
    if item.parts[0] == result.question.text and any(e.is_an_answer for e in finished.disputes):
        return True
    entities = {each.item.casefold() for each in finished.disputes if not each.is_an_answer}
    return any(name.casefold() in entities for name in item.parts[::2])


def _item_of(dispute: Dispute, finished: Round) -> Item | None:
    graphs = () if dispute.is_an_answer else (finished.affirmative, finished.negative)
    items = (item for graph in graphs for item in Draft(graph).items())
    return next((each for each in items if line_of(each.parts) == dispute.item), None)


def _told(disputes: list[Dispute], result: Result) -> ToldDispute:
    last = disputes[-1]
    item = _item_of(last, result.rounds[last.round - 1])
    final = _final_position(last, item, result)
    held: dict[tuple[str, str | None], list[str]] = {}  # a side may change its position
    for position in (each for dispute in disputes for each in dispute.positions):
        held.setdefault((position.side, position.holds), []).append(position.reason)

    def when(side: str, holds: str | None) -> str:
        own = [each for who, each in held if who == side]
        return "" if len(own) == 1 else "at first " if holds == own[0] else "later "

    stands = [
        Stand(
            side=_capitalised(_SIDES.get(side, side)),
            claim=when(side, holds) + _claim(holds, item, last),
            reasons=list(dict.fromkeys(filter(None, reasons)))[-2:],
            has_prevailed=_is_same(holds, final),
        )
        for (side, holds), reasons in held.items()
    ]
    winners = (side for side, holds in held if _is_same(holds, final))
    subject = f"the answer for {last.item}" if last.item != name_of(ROOT) else "the answer"
    subject = in_words(item.parts) if item else subject if last.is_an_answer else last.item
    reasoning = result.rounds[last.round - 1].reasoning
    is_told = not reasoning or reasoning == result.reasoning
    ruling = "" if is_told else f'In round {last.round}, the moderator said: "{reasoning}"'
    outcome = _outcome(disputes, next(winners, None))
    return ToldDispute(_capitalised(subject), stands, outcome, ruling)


def _final_position(last: Dispute, item: Item | None, result: Result) -> str | None:
    """What the latest round concluded, as a side's position would spell it."""
    latest = result.rounds[-1]
    if item is not None:
        concluded = Draft(latest.conclusion).get(item.key)
        return concluded.line if concluded else None
    if last.round == len(result.rounds):  # an answer can be worded in several ways
        won: list[Position] = [each for each in last.positions if each.side == last.prevailed]
        return won[0].holds if won else ""
    return next((str(e) for path, e in latest.answers.items() if name_of(path) == last.item), "")


def _claim(holds: str | None, item: Item | None, dispute: Dispute) -> str:
    if item is None:
        return f"answered {holds}." if holds and dispute.is_an_answer else f"held {holds or 'no'}."
    if holds is None:
        return "left this out."
    if len(item.parts) == 1:
        return f"held that '{item.parts[0]}' bears on the question."
    if len(item.parts) == 2:
        return f"held that it is {holds[len(line_of(item.parts)) :].removeprefix(' = ')}."
    return f"held that {in_words(item.parts)}."


def _outcome(disputes: list[Dispute], winner: str | None) -> str:
    rounds: dict[str | None, list[str]] = {}
    for each in disputes:
        rounds.setdefault(each.prevailed, []).append(str(each.round))
    rulings = [
        f"{_SIDES.get(side, side) if side else 'neither'} in "
        f"{'round' if len(some) == 1 else 'rounds'} {_listed(some)}"
        for side, some in rounds.items()
    ]
    ruled = f"The moderator sided with {', and with '.join(rulings)}."
    if winner is None:
        return f"Neither side prevailed. {ruled}"
    won = f"{_capitalised(_SIDES.get(winner, winner))} prevailed."
    is_turned = disputes[-1].prevailed != winner
    return f"{won} {ruled}" + (" It changed its view in a later round." if is_turned else "")


def _listed(texts: list[str]) -> str:
    return f"{', '.join(texts[:-1])} and {texts[-1]}" if texts[1:] else texts[0]


def _is_same(one: str | None, other: str | None) -> bool:
    return (one and one.casefold()) == (other and other.casefold())


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
