"""What a chat's user is sent: one line of progress, which the answer then replaces."""

from __future__ import annotations

import re
from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from bdog_graph.base.answers import ROOT, described, field_line, witness_lines
from bdog_graph.base.findings import failures_of
from bdog_graph.base.result import STOP_REASONS, Json, Result
from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Evidence, one_line
from bdog_graph.state import Header, State, Update

_MARKDOWN = re.compile(r"[\\`*_\[\]<#|~$&]")
_PROGRESS = "bdog-progress-"


def progress_message(header: Header, text: str) -> Json:
    """A dict, since LangGraph would stream a message object as if a model were writing it."""
    return {"type": "ai", "id": _PROGRESS + header.created, "content": f"*{escaped(text)}*"}


def is_progress(message: AnyMessage) -> bool:
    return str(message.id).startswith(_PROGRESS)


def removal(message_id: object) -> Json:
    return {"type": "remove", "id": message_id, "content": ""}


def without_progress(header: Header) -> list[Json]:
    """It is written once more first, because removing a message that is not there is an error."""
    last = progress_message(header, "Done.")
    return [last, removal(last["id"])]


def progress_after(state: State, update: Update) -> Json | None:
    number = state.rounds_finished + 1
    if update.get("pending_review"):
        said = "Waiting for a person to review this."
    elif (rounds := update.get("rounds")) and len(rounds) == number:
        said = f"Round {number}: the sides {'agree' if rounds[-1].agreed else 'still differ'}."
    elif turns := update.get("turns"):
        said = f"Round {number}: {turns[-1].author} has had a turn."
    elif graph := update.get("blueprint"):
        said = f"Drew a graph of {', '.join(each.name for each in graph.entities[:6])}."
    elif looks := update.get("looks"):
        said = f"Used the tool {looks[-1].tool}."
    elif "pending_review" in update:
        said = "Going on after the review."
    else:
        return None
    return progress_message(state.header, said)


def escaped(text: str) -> str:
    """Chat clients draw Markdown, in which a model's text could otherwise load a remote image."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def reply_text(result: Result, unread: Sequence[str] = ()) -> str:
    pictures, graph = result.question.picture_names, result.conclusion or Blueprint()
    lists = {
        "Grounds": [described(ground, pictures) for ground in result.grounds],
        "Witnesses": witness_lines(result.answers),
        "Evidence": [_quoting(item.line, item.evidence) for item in Draft(graph).items()],
        "Overruled": [_quoting(each.fact, each.evidence) for each in graph.overruled],
    }
    grounds, witnesses, *rest = (
        "\n".join([f"**{title}:**", *(f"- {escaped(row)}" for row in rows)]) if rows else ""
        for title, rows in lists.items()
    )
    fields = []
    for name, answer in (result.fields or {}).items():
        fields.append(f"- {escaped(field_line(name, answer))}")
        for number, row in enumerate(answer.rows or [], 1):
            cells = (f"{e}{' (in doubt)' * bool(e.doubt and not e.reviewer)}" for e in row.values())
            fields.append(f"  {number}. {escaped('; '.join(cells))}")
    sole = result.answers.get(ROOT)
    parts = [
        "\n".join(["**Answers:**", *fields])
        if fields
        else f"**Answer:** {escaped(result.question.labelled(result.answer or ''))}",
        f"**In doubt:** {escaped(sole.doubt)}" if sole and sole.doubt and not sole.reviewer else "",
        grounds,
        witnesses,
        *(escaped(f"An earlier attachment was left out. {cause}") for cause in unread),
        escaped(result.reasoning),
        *map(escaped, failures_of(result.looks)),
        *rest,
    ]
    if result.stop_reason:
        parts.append(f"Stopped because {STOP_REASONS[result.stop_reason]}.")
    return "\n\n".join(filter(None, parts))


def _quoting(fact: str, evidence: Sequence[Evidence]) -> str:
    return "; ".join([fact, *(f'"{note.text}" ({note.author})' for note in evidence)])
