"""Debates in a terminal. Text from users and models is never markup, and never an escape code."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from bdog_graph.blueprint.edits import AppliedEdit, Rejected
from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.blueprint.keys import canonical, one_line
from bdog_graph.blueprint.parts import Evidence
from bdog_graph.question.question import Question
from bdog_graph.result import (
    MODERATED,
    REVIEW_ACTIONS,
    STOP_REASONS,
    FirstAnswer,
    Result,
    Review,
    Round,
    Turn,
)
from bdog_graph.views.first_answer import first_answer_notes, lead_notes

if TYPE_CHECKING:
    from bdog_graph.runs.index import Entry

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKS = {"add": ("+", "green"), "update": ("~", "yellow"), "prune": ("-", "red")}


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n")), style)


def short_id(debate_id: str) -> str:
    """A server's ids (version 7) start with the time, so they are shown whole."""
    uuid = re.fullmatch(r"[0-9a-f]{8}-[0-9a-f]{4}-([0-9a-f])[0-9a-f-]{21}", debate_id)
    return debate_id if uuid is None or uuid[1] == "7" else debate_id[:8]


def resume_command(debate_id: str) -> str:
    return f"bdog resume {shlex.quote(short_id(debate_id))}"


class Progress:
    """Prints a debate's events as they come."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self.debate_id: str | None = None

    def __call__(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "loading":
                self._console.print(plain(f"Model: {', '.join(event['models'])}", "dim"))
            case "started":
                self.debate_id = event["id"]
                self._console.print(plain(f"Debate {event['id']}", "dim"))
            case "first_answer":
                self._console.print(first_answer_view(FirstAnswer(**event["first_answer"])))
            case "blueprint":
                rejected = [Rejected(**item) for item in event["rejected"]]
                self._console.print(blueprint_view(Blueprint(**event["graph"]), rejected))
            case "turn":
                self._console.print(turn_view(event["round"], Turn(**event["turn"])))
            case "review":
                self._console.print(decision_view(Review(**event["review"])))
            case "round":
                self._console.print(ruling_view(event["round"], Round(**event["summary"])))


def section(title: str, rows: Iterable[RenderableType]) -> Group:
    return Group(plain(title, "bold"), *(Padding(row, (0, 0, 0, 2), expand=False) for row in rows))


def first_answer_view(first: FirstAnswer) -> Group:
    return section("First look", map(plain, first_answer_notes(first)))


def blueprint_view(graph: Blueprint, rejected: list[Rejected]) -> Group:
    return section(
        "Blueprint", [*map(plain, lines(graph).values()), *map(_rejected_view, rejected)]
    )


def turn_view(round_number: int, turn: Turn) -> Group:
    rows = [*map(edit_view, turn.edits), *map(_rejected_view, turn.rejected)]
    rows += [plain(turn.text)] if turn.text else []
    rows += [plain(f"answers {turn.answer}")] if turn.answer else []
    return section(f"Round {round_number}, {turn.author}", rows or [plain("no edits", "dim")])


def edit_view(edit: AppliedEdit) -> Text:
    mark, colour = _MARKS[edit.op] if edit.changed else ("=", "")
    was = f" (was {edit.previous})" if edit.previous else ""
    return plain(f"{mark} {edit}{was}", colour) + plain(edit.reason and f'  "{edit.reason}"', "dim")


def ruling_view(round_number: int, finished: Round) -> Group:
    rows = [plain(f"{'keeps' if r.kept else 'drops'} {r.item}") for r in finished.rulings]
    rows += [plain(finished.reasoning, "dim")] if finished.reasoning else []
    rows += [plain(note, "dim") for note in lead_notes(finished)]
    rows.append(plain(f"answers {finished.answer}"))
    return section(f"Round {round_number}, moderator", rows)


def graph_view(title: str, graph: Blueprint) -> Tree:
    tree = Tree(plain(title if graph.entities else f"{title} (empty)", "bold"))
    for entity in graph.entities:
        branch = tree.add(plain(entity.name, "cyan"))
        for attribute in entity.attributes:
            branch.add(plain(f"{attribute.name} = {attribute.value}"))
        _add_evidence(branch, entity.evidence)
        for relation in graph.relations:
            if relation.key[0] == canonical(entity.name):
                _add_evidence(
                    branch.add(plain(f"{relation.label} -> {relation.target}")), relation.evidence
                )
    return tree


def result_view(result: Result) -> Group:
    parts: list[RenderableType] = []
    if result.status == "done":
        parts.append(
            _answer_view("Answer", result.question, result.answer or "", result.confidence)
        )
        parts += [plain(result.reasoning)] if result.reasoning else []
        parts += [graph_view("Conclusion", result.conclusion)] if result.conclusion else []
        if result.stop_reason:
            when = f"after {counted(len(result.rounds), 'round')}" if result.rounds else "at once"
            parts.append(plain(f"Stopped {when}: {STOP_REASONS[result.stop_reason]}."))
    elif result.status == "waiting":
        decisions = "[--approve | --answer TEXT | --decision FILE]"
        hint = f"Decide with: {resume_command(result.id)} {decisions}"
        parts += [review_view(result), plain(hint, "bold")]
    else:
        hint = f"{result.status.capitalize()}. Go on with: {resume_command(result.id)}"
        parts.append(plain(hint, "bold"))
    return Group(*parts, plain(usage_line(result), "dim"))


def review_view(result: Result) -> Group:
    request = result.review or {}
    options = [plain(f"{letter}. {text}") for letter, text in result.question.options.items()]
    parts: list[RenderableType] = [
        plain(f"Waiting for review at: {request['point']}", "bold yellow"),
        section(result.question.text, options),
    ]
    if request["graph"]:
        parts.append(graph_view("Graph", Blueprint.model_validate(request["graph"])))
    if request["differences"]:
        rows = [
            plain(f"{each['item']}  ({each['side']}, {'kept' if each['kept'] else 'dropped'})")
            for each in request["differences"]
        ]
        parts.append(section("Where the sides differ", rows))
    if answer := request["answer"]:
        parts.append(
            _answer_view("Proposed answer", result.question, answer, request["confidence"])
        )
    return Group(*parts)


def decision_view(review: Review) -> Group:
    rows = [*map(edit_view, review.edits)]
    rows += [plain(f'says "{review.guidance}"')] if review.guidance else []
    rows.append(
        plain(f"answers {review.answer}" if review.answer else REVIEW_ACTIONS[review.action])
    )
    return section(f"Review at {review.point}, {review.reviewer}", rows)


def history_view(result: Result) -> Group:
    """The question and every turn."""
    question = result.question
    parts: list[RenderableType] = [
        plain(f"Debate {result.id}, {result.method} on {result.settings.model}", "dim"),
        *([plain(question.context)] if question.context else []),
        section(question.text, [plain(f"{k}. {text}") for k, text in question.options.items()]),
    ]
    if result.first_answer:
        parts.append(first_answer_view(result.first_answer))
    if result.blueprint:
        parts.append(blueprint_view(result.blueprint, result.blueprint_rejected))
    for number, finished in enumerate([Round(), *result.rounds]):
        parts += [turn_view(number, turn) for turn in finished.turns if turn.role != "reviewer"]
        parts += (
            [ruling_view(number, finished)]
            if finished.answer and result.method in MODERATED
            else []
        )
        parts += [decision_view(review) for review in result.reviews if review.round == number]
    parts += [turn_view(len(result.rounds) + 1, turn) for turn in result.open_turns]
    if result.error:
        parts.append(plain(result.error.message, "red"))
    return Group(*parts, Text())


def list_view(entries: Iterable[Entry]) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in ("ID", "Started (UTC)", "Status"):
        table.add_column(name, no_wrap=True)
    table.add_column("Answer", max_width=20)
    table.add_column("Question")
    for entry in entries:
        cells = (
            short_id(entry.id),
            entry.created[:16].replace("T", " "),
            entry.status,
            _clipped(entry.answer or "", 40),
            _clipped(entry.question, 70),
        )
        table.add_row(*map(plain, cells))
    return table


def usage_line(result: Result) -> str:
    usage, cached = result.usage, sum(call.cached for call in result.calls)
    cost = "no list price" if usage.cost is None else f"${usage.cost:.4f}"
    time = (
        f"{counted(cached, 'call')} from the cache"
        if usage.seconds is None
        else f"{usage.seconds:.1f} s"
    )
    return (
        f"Cost: {counted(usage.calls, 'call')}, {usage.input_tokens:,} tokens in, "
        f"{usage.output_tokens:,} out, {time}, {cost}."
    )


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _answer_view(title: str, question: Question, answer: str, confidence: float | None) -> Text:
    odds = "" if confidence is None else f"  (confidence {confidence:.0%})"
    return plain(f"{title}: {question.labelled(answer)}", "bold green") + plain(odds, "dim")


def _clipped(text: str, length: int) -> str:
    line = one_line(text[: 10 * length])
    return line if len(line) <= length else f"{line[: length - 3]}..."


def _rejected_view(rejected: Rejected) -> Text:
    return plain(f"x {rejected.item}  (rejected: {rejected.cause})", "dim")


def _add_evidence(branch: Tree, evidence: list[Evidence]) -> None:
    for note in evidence:
        branch.add(plain(f'"{note.text}" ({note.author}, round {note.round})', "dim"))
