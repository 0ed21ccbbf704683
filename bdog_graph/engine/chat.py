"""Questions that arrive as chat messages, with the conversation that leads up to them."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from bdog_graph.engine.chat_replies import is_progress
from bdog_graph.errors import BdogError
from bdog_graph.models.messages import blocks_in

_OPTION = re.compile(r"\s*\(?([A-Za-z])[.)]\s+(\S.*)")
_LEFT_OUT = re.compile(r"\[\w+ left out\]")
_REMEMBERED = 20  # messages
_LONGEST_MESSAGE = 1500  # characters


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
        if (
            "".join(match[1].upper() for match in options)
            == string.ascii_uppercase[: len(rows) - start]
        ):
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
