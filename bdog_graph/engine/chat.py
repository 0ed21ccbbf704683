"""Questions that arrive as chat messages, and the message that answers them."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from bdog_graph.blueprint.draft import Draft
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.blueprint.grounds import described
from bdog_graph.blueprint.keys import one_line
from bdog_graph.blueprint.parts import Evidence
from bdog_graph.errors import BdogError
from bdog_graph.models.messages import images_in
from bdog_graph.question.field_answer import field_line
from bdog_graph.result import STOP_REASONS, Result
from bdog_graph.tools.findings import failures_of

_OPTION = re.compile(r"\s*\(?([A-Za-z])[.)]\s+(\S.*)")
_MARKDOWN = re.compile(r"[\\`*_\[\]<#|~$&]")


def question_in(messages: Sequence[AnyMessage]) -> tuple[str, list[str], list[str]]:
    """The last human message's text, the options listed at its end, and its images."""
    asked = next((message for message in reversed(messages) if message.type == "human"), None)
    if asked is None:
        raise BdogError("Send a question, or messages of which one is from a human.")
    texts = [block["text"] for block in asked.content_blocks if block["type"] == "text"]
    rows = "\n".join(texts).strip().split("\n")
    for start in range(1, len(rows) - 1)[-len(string.ascii_uppercase) :]:
        options = [match for row in rows[start:] if (match := _OPTION.fullmatch(row))]
        if (
            "".join(match[1].upper() for match in options)
            == string.ascii_uppercase[: len(rows) - start]
        ):
            return "\n".join(rows[:start]), [match[2] for match in options], images_in(asked)
    return "\n".join(rows), [], images_in(asked)


def escaped(text: str) -> str:
    """Chat clients draw Markdown, in which a model's text could otherwise load a remote image."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def reply_text(result: Result) -> str:
    pictures, graph = result.question.picture_names, result.conclusion or Blueprint()
    lists = {
        "Grounds": [described(ground, pictures) for ground in result.grounds],
        "Evidence": [_quoting(item.line, item.evidence) for item in Draft(graph).items()],
        "Overruled": [_quoting(each.fact, each.evidence) for each in graph.overruled],
    }
    grounds, *rest = (
        "\n".join([f"**{title}:**", *(f"- {escaped(row)}" for row in rows)]) if rows else ""
        for title, rows in lists.items()
    )
    fields = [f"- {escaped(field_line(*pair))}" for pair in (result.fields or {}).items()]
    parts = [
        "\n".join(["**Answers:**", *fields])
        if fields
        else f"**Answer:** {escaped(result.question.labelled(result.answer or ''))}",
        grounds,
        escaped(result.reasoning),
        *map(escaped, failures_of(result.looks)),
        *rest,
    ]
    if result.stop_reason:
        parts.append(f"Stopped because {STOP_REASONS[result.stop_reason]}.")
    return "\n\n".join(filter(None, parts))


def _quoting(fact: str, evidence: Sequence[Evidence]) -> str:
    return "; ".join([fact, *(f'"{note.text}" ({note.author})' for note in evidence)])
