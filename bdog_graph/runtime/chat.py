"""A chat: reading a question from its messages, and replying with progress and the answer."""

import re
import string
from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage

from bdog_graph.base.answers import ROOT, described, field_line, witness_lines
from bdog_graph.base.findings import failures_of
from bdog_graph.base.result import STOP_REASONS, Json, Result
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.parts import Draft, Evidence, one_line
from bdog_graph.debate.state import Header, Update
from bdog_graph.errors import BdogError
from bdog_graph.models.request import blocks_in
from bdog_graph.runtime.state import RunState, changes

_OPTION = re.compile(r"\s*\(?([A-Za-z])[.)]\s+(\S.*)")
_LEFT_OUT = re.compile(r"\[\w+ left out\]")
_REMEMBERED = 20  # messages
_LONGEST_MESSAGE = 1500  # characters
_MARKDOWN = re.compile(r"[\\`*_\[\]<#|~$&]")
_PROGRESS = "bdog-progress-"


def last_asked(messages: Sequence[AnyMessage]) -> AnyMessage:
    asked = next((message for message in reversed(messages) if message.type == "human"), None)
    if asked is None:
        raise BdogError("Send a question, or messages of which one is from a human.")
    return asked


def question_in(message: AnyMessage) -> tuple[str, list[str]]:
    """Its text, and the options listed at its end."""
    rows = _text_of(message).split("\n")
    for start in range(1, len(rows) - 1)[1 - len(string.ascii_uppercase) :]:
        options = [match for row in rows[start:] if (match := _OPTION.fullmatch(row))]
        letters = "".join(match[1].upper() for match in options)
        if letters == string.ascii_uppercase[: len(rows) - start]:
            return "\n".join(rows[:start]), [match[2] for match in options]
    return "\n".join(rows), []


def background_in(messages: Sequence[AnyMessage]) -> str:
    """The system messages, and what was said before the last question, as its context."""
    parts = [_text_of(message) for message in messages if message.type == "system"]
    asked = last_asked(messages)
    place = next(index for index, message in enumerate(messages) if message is asked)
    said = [
        f"Asked: {text}" if message.type == "human" else f"Answered: {_gist(text)}"
        for message in messages[:place]
        if message.type in ("human", "ai") and not is_progress(message)
        if (text := _text_of(message))
    ]
    if said:
        lines = (" ".join(each[:_LONGEST_MESSAGE].split()) for each in said[-_REMEMBERED:])
        parts.append("\n".join(["Earlier in this conversation:", *lines]))
    return "\n".join(filter(None, parts))


def _text_of(message: AnyMessage) -> str:
    texts = [block["text"] for block in blocks_in(message) if block["type"] == "text"]
    return "\n".join(text for text in texts if not _LEFT_OUT.fullmatch(text)).strip()


def _gist(reply: str) -> str:
    """Of a reply of ours, the answer and those of its grounds that a tool confirmed."""
    if not reply.startswith("**Answer"):
        return reply
    answer, *rest = (re.sub(r"\\(.)", r"\1", part) for part in reply.split("\n\n"))
    grounds = next((part for part in rest if part.startswith("**Grounds:**")), "")
    confirmed = re.findall(r"^- (.*) \(confirmed\b", grounds, re.MULTILINE)
    answer = answer.partition(":**")[2]
    return f"{answer}. Checked facts: {'; '.join(confirmed)}" if confirmed else answer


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


def progress_after(state: RunState, update: Update) -> Json | None:
    number = state.round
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


def ended(state: RunState, result: Result) -> Update:
    if not state.by_chat:
        return changes(result=result)
    reply = AIMessage(reply_text(result, state.unread))
    return changes(result=result) | {"messages": [*without_progress(state.header), reply]}
