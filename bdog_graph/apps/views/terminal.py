"""Debates in a terminal."""

import shlex
from collections.abc import Iterable, Sequence

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.tree import Tree

from bdog_graph.apps.views import story
from bdog_graph.apps.views.text import WHY_IT_WAITS, counted, plain, short_id
from bdog_graph.apps.views.wording import (
    CHECK_SIGNS,
    doubts_in,
    fields_shown,
    first_answer_notes,
    lead_notes,
    objection_note,
    rival_notes,
    rows_shown,
    tool_call_note,
    usage_line,
)
from bdog_graph.base.answers import (
    ROOT,
    Answered,
    FieldAnswer,
    Rated,
    described,
    field_line,
    name_of,
)
from bdog_graph.base.findings import ToolCall, failures_of
from bdog_graph.base.result import (
    MODERATED,
    REVIEW_ACTIONS,
    SHORT_QUESTIONS,
    FirstAnswer,
    Json,
    Objection,
    Result,
    Review,
    ReviewRequest,
    Round,
    Turn,
)
from bdog_graph.base.tables import path_of
from bdog_graph.blueprint.edits import AppliedEdit, Rejected
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Check, Draft, Evidence, one_line
from bdog_graph.limits import PAGES_IN_A_PART
from bdog_graph.models.providers import announcement

_CHECK_COLOURS = {"confirmed": "green", "contradicted": "red", "unchecked": "yellow"}
_EDIT_SIGNS = {"add": ("+", "green"), "update": ("~", "yellow"), "prune": ("-", "red")}
_MEANINGS = {"+": "added", "~": "changed", "-": "removed", "=": "restated", "x": "rejected"}


def resume_command(debate_id: str) -> str:
    return f"bdog resume {shlex.quote(short_id(debate_id))}"


class Progress:
    """Prints a debate's events as they come."""

    def __init__(self, console: Console, debate_id: str | None = None) -> None:
        self._console = console
        self._pictures: list[str] = []
        self._debate_id = debate_id

    def __call__(self, event: Json) -> None:
        if event["event"] == "started":
            self._debate_id, self._pictures = event["id"], event["pictures"]
        if view := self._view(event):
            self._console.print(view)

    def interrupted(self) -> str:
        """What to say after Ctrl-C."""
        started = self._debate_id
        return f"Stopped. Go on with: {resume_command(started)}" if started else "Stopped."

    def _view(self, event: Json) -> RenderableType | None:
        match event["event"]:
            case "loading":
                return plain(announcement(event["models"]), "dim")
            case "started":
                return plain(f"Debate {event['id']}", "dim")
            case "look":
                call = ToolCall(**event["look"])
                if len(self._pictures) > PAGES_IN_A_PART and not (call.error or call.region):
                    return None  # a long document reports each part, and not each page
                note = tool_call_note(call, self._pictures)
                return plain(f"Tool {note}", "yellow" if call.error else "dim")
            case "part":
                pages, again = event["pages"], " again" * event["is_second"]
                return plain(f"Read pages {pages[0] + 1} to {pages[-1] + 1}{again}", "dim")
            case "second_reading":
                said = Rated(answers=event["answers"]).answer_text
                return section("Second reading", [plain(said or "")], "made without the graph")
            case "first_answer":
                return first_answer_view(FirstAnswer(**event["first_answer"]))
            case "blueprint":
                rejected = [Rejected(**item) for item in event["rejected"]]
                return blueprint_view(Blueprint(**event["graph"]), rejected)
            case "turn":
                return turn_view(event["round"], Turn(**event["turn"]))
            case "review":
                return decision_view(Review(**event["review"]))
            case "round":
                return ruling_view(event["round"], Round(**event["summary"]))
        return None


def section(title: str, rows: Iterable[RenderableType], note: str = "") -> Group:
    """The `note` explains the section to somebody who has not read the manual."""
    return _indented(_heading(title, note), rows)


def _heading(title: str, note: str, style: str = "bold") -> Text:
    return Text.assemble(plain(title, style), plain(note and f"  ({note})", "dim"))


def _indented(heading: Text, rows: Iterable[RenderableType]) -> Group:
    return Group(heading, *(Padding(row, (0, 0, 0, 2), expand=False) for row in rows))


def first_answer_view(first: FirstAnswer) -> Group:
    return section("Before any debate", map(plain, first_answer_notes(first)))


def blueprint_view(graph: Blueprint, rejected: list[Rejected]) -> Group:
    rows = [plain(item.line) + _check_view(item.check) for item in Draft(graph).items()]
    rows += map(_rejected_view, rejected)
    return section("Blueprint", rows, "a first graph of what bears on the question")


def turn_view(round_number: int, turn: Turn) -> Group:
    rows = [*map(edit_view, turn.edits), *map(_rejected_view, turn.rejected)]
    signs = dict.fromkeys(row.plain[0] for row in rows)
    key = ", ".join(f"{sign} {_MEANINGS[sign]}" for sign in signs)
    if turn.text:
        rows.append(plain(turn.text))
    elif turn.graph and not rows:
        rows.append(plain("no edits", "dim"))
    rows += map(plain, rival_notes(turn))
    return section(f"Round {round_number}, {turn.author}", rows + _answer_views(turn), key)


def _answer_views(speaker: Answered) -> list[Text]:
    """An option is given with its text, since the reader may not have the letters before them."""
    sole = speaker.answers.get(ROOT)
    said = f"{sole.letter}. {sole.text}" if sole and sole.letter and sole.text else speaker.answer
    return [plain(f"answers {said}")] if said else []


def edit_view(edit: AppliedEdit) -> Text:
    sign, colour = _EDIT_SIGNS[edit.op] if edit.changed else ("=", "")
    was = f" (was {edit.previous})" if edit.previous else ""
    said = plain(edit.reason and f'  "{edit.reason}"', "dim")
    return plain(f"{sign} {edit}{was}", colour) + _check_view(edit.check) + said


def ruling_view(round_number: int, finished: Round) -> Group:
    rows = [plain(f"{'keeps' if r.kept else 'drops'} {r.item}") for r in finished.rulings]
    rows += map(_objection_view, finished.objections)
    rows += [plain(f'"{finished.reasoning}"', "dim")] if finished.reasoning else []
    rows += [plain(note, "dim") for note in lead_notes(finished)]
    return section(f"Round {round_number}, moderator", rows + _answer_views(finished))


def graph_view(title: str, graph: Blueprint, note: str) -> Tree:
    tree = Tree(_heading(title, note if graph.entities else "empty"))
    branches: dict[str, Tree] = {}
    for item in Draft(graph).items():
        if len(item.key) == 1:
            label = plain(item.line, "cyan") + _check_view(item.check)
            branch = branches[item.key[0]] = tree.add(label)
        else:
            said = f"{item.parts[1]} = {item.value}" if item.value else " -> ".join(item.parts[1:])
            branch = branches[item.key[0]].add(plain(said) + _check_view(item.check))
        _add_evidence(branch, item.evidence)
    for each in graph.overruled:
        _add_evidence(tree.add(plain(f"Overruled: {each.fact}", "dim")), each.evidence)
    return tree


def _answers_view(title: str, result: Result) -> list[RenderableType]:
    """A single answer under that title, or each field of a form, with what is for and against."""
    parts: list[RenderableType] = []
    if sole := result.standing.answers.get(ROOT):
        standing = "" if sole.confidence is None else sole.standing
        answer = f"{title}: {result.question.labelled(sole.said)}"
        parts.append(_heading(answer, standing, "bold green"))
        if not (sole.doubt or sole.reviewer):
            parts.append(plain(story.assurance_of(sole), "dim"))
        if sole.grounds:
            parts.append(section("Grounds", _ground_views(sole, result)))
        if sole.witnesses:
            note = "checks that had not seen the answer"
            parts.append(section("Witnesses", _witness_views(sole), note))
    for name, each in fields_shown(result).items():
        colour = "yellow" if each.is_doubtful(result.settings.threshold) else "green"
        heading = _heading(f"{name}: {each}", each.standing, f"bold {colour}")
        rows = _rows_view(name, each, result) if each.rows else []
        parts.append(_indented(heading, rows + _ground_views(each, result) + _witness_views(each)))
    if rival := story.rival_of(result):
        parts.append(plain(one_line(rival)))
    for dispute in story.disputes_of(result):
        lines = map(one_line, story.lines_of(dispute))
        parts.append(section(one_line(dispute.subject), map(plain, lines), "the sides differed"))
    if objections := [each for each in result.objections if each.status in ("open", "overruled")]:
        parts.append(section("Objections", map(_objection_view, objections)))
    return parts


def _objection_view(objection: Objection) -> Text:
    return plain(objection_note(objection), "yellow" if objection.status == "open" else "dim")


def _ground_views(answer: FieldAnswer, result: Result) -> list[Text]:
    pictures = result.question.picture_names
    return [_signed(each.check, described(each, pictures)) for each in answer.grounds]


def _witness_views(answer: FieldAnswer) -> list[Text]:
    return [_signed("confirmed" if e.agrees else "contradicted", e.says) for e in answer.witnesses]


def _signed(check: Check, text: str) -> Text:
    return plain(f"{CHECK_SIGNS[check]} ", _CHECK_COLOURS[check]) + plain(text)


def _rows_view(name: str, table: FieldAnswer, result: Result) -> list[RenderableType]:
    rows, threshold = table.rows or [], result.settings.threshold
    grid, doubts = Table(box=None, pad_edge=False), list[Text]()
    for title in ("", *map(name_of, rows[0])):
        grid.add_column(plain(title), overflow="fold")
    for number in rows_shown(table, result):
        cells = [
            plain(f"{each if each.text else ''} ?", "yellow")
            if each.doubt and each.is_doubtful(threshold)
            else plain(str(each) if each.text else "")
            for each in rows[number].values()
        ]
        grid.add_row(plain(str(number + 1), "dim"), *cells)
        said = doubts_in(table, rows[number], threshold)
        doubts += [plain(f"? {path_of(name, number + 1)}.{each}", "yellow") for each in said]
    return [grid, *doubts]


def _check_view(check: Check) -> Text:
    return Text() if check == "unchecked" else plain(f"  [{check}]", _CHECK_COLOURS[check])


def result_view(result: Result) -> Group:
    parts: list[RenderableType] = []
    if result.status == "done":
        parts += _answers_view("Answer", result)
        parts += [section("Reasoning", [plain(result.reasoning)])] if result.reasoning else []
        if result.conclusion:
            parts.append(graph_view("Conclusion", result.conclusion, "the final graph"))
        corrections = [each.reviewer for each in result.reviews if each.point == "correction"]
        parts += [plain(f"Corrected by {name}.", "yellow") for name in corrections[-1:]]
        if ending := story.ending_of(result):
            parts.append(plain(ending))
    elif request := result.review:
        own = "--field NAME=VALUE" if result.question.form else "--answer TEXT"
        command = f"{resume_command(result.id)} --request {request['id']}"
        commands = (plain(f"{command} {each}") for each in ("--approve", own, "--decision FILE"))
        parts += [review_view(result, request), section("Decide with one of", commands)]
    elif result.error and result.error.kind == "refused":
        parts.append(plain("Refused. Put the question differently, or ask another model.", "bold"))
    else:
        hint = f"{result.status.capitalize()}. Go on with: {resume_command(result.id)}"
        parts.append(plain(hint, "bold"))
    parts += [plain(SHORT_QUESTIONS, "dim")] if result.protocol == "short_questions" else []
    parts += [plain(f"Warning: {failure}", "yellow") for failure in failures_of(result.looks)]
    return Group(*parts, plain(usage_line(result), "dim"))


def check_view(result: Result) -> Group:
    fields = result.fields or {}
    sure = sum(each.doubt is None for each in fields.values())
    summary = f"Confirmed with no doubt: {sure} of {counted(len(fields), 'field')}."
    return Group(*_answers_view("Answer", result), plain(summary, "bold"))


def review_view(result: Result, request: ReviewRequest) -> Group:
    parts: list[RenderableType] = [
        plain(f"Waiting for review {WHY_IT_WAITS[request['point']]}.", "bold yellow"),
        section(result.question.title, _option_views(result)),
    ]
    parts += _answers_view("Proposed answer", result)
    if request["graph"]:
        parts.append(graph_view("Graph", Blueprint(**request["graph"]), "as it stands"))
    if request["differences"]:
        rows = [
            plain(f"{each['item']}  ({each['side']}, {'kept' if each['kept'] else 'dropped'})")
            for each in request["differences"]
        ]
        parts.append(section("Where the sides differ", rows))
    return Group(*parts)


def decision_view(review: Review) -> Group:
    rows = [*map(edit_view, review.edits)]
    rows += [plain(f'says "{review.guidance}"')] if review.guidance else []
    rows += [plain(field_line(*pair)) for pair in review.fields.items()]
    decided = f"answers {review.answer}" if review.answer else REVIEW_ACTIONS[review.action]
    kind = "Correction" if review.point == "correction" else f"Review at {review.point}"
    return section(f"{kind}, {review.reviewer}", [*rows, plain(decided)])


def history_view(result: Result) -> Group:
    """The question and every turn."""
    question = result.question
    parts: list[RenderableType] = [
        plain(f"Debate {result.id}, {result.method} on {result.settings.model}", "dim"),
        *([plain(question.context)] if question.context else []),
        section(question.text, _option_views(result)),
    ]
    if notes := [tool_call_note(call, question.picture_names) for call in result.looks]:
        parts.append(section("Tools", map(plain, notes)))
    if result.first_answer:
        parts.append(first_answer_view(result.first_answer))
    if result.blueprint:
        parts.append(blueprint_view(result.blueprint, result.blueprint_rejected))
    # The empty round 0 gives a place to reviews of the blueprint.
    for number, finished in enumerate([Round(), *result.rounds]):
        parts += [turn_view(number, turn) for turn in finished.turns if turn.role != "reviewer"]
        if finished.answer and result.method in MODERATED:
            parts.append(ruling_view(number, finished))
        parts += [decision_view(review) for review in result.reviews if review.round == number]
    parts += [turn_view(len(result.rounds) + 1, turn) for turn in result.open_turns]
    if result.error:
        parts.append(plain(result.error.message, "red"))
    return Group(*parts, Text())


def _option_views(result: Result) -> list[Text]:
    return [plain(f"{letter}. {text}") for letter, text in result.question.options.items()]


def _rejected_view(rejected: Rejected) -> Text:
    return plain(f"x {rejected.item}  (rejected: {rejected.cause})", "dim")


def _add_evidence(branch: Tree, evidence: Sequence[Evidence]) -> None:
    for note in evidence:
        branch.add(plain(f'"{note.text}" ({story.source_of(note)})', "dim"))
