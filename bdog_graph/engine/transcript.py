"""What the tools found, as lines for a prompt."""

from __future__ import annotations

import json
from collections.abc import Sequence

from bdog_graph.base.findings import Finding
from bdog_graph.base.result import Json
from bdog_graph.base.settings import READ
from bdog_graph.base.values.plain import gist_of
from bdog_graph.documents.mentions import mentions
from bdog_graph.models.profiles import Profile
from bdog_graph.state import State

_MOST_CHARACTERS = 20_000
_MOST_FOR_A_SMALL_MODEL = 3_000


def transcript(state: State, profile: Profile, pages: Sequence[int], about: str) -> Json:
    """The values of findings.txt."""
    several, asked = len(state.question.images) > 1, state.question.text
    most_characters = _MOST_FOR_A_SMALL_MODEL if profile.is_very_small else _MOST_CHARACTERS
    parts = []
    for tool, found in state.found.items():
        sent = [row for row in found.rows if row[0].region.image in pages]
        rows = _most_relevant(sent, about or asked, most_characters // len(state.found))
        for image in dict.fromkeys(row[0].region.image for row in rows):
            texts = [_joined(row) for row in rows if row[0].region.image == image]
            parts.append(
                {
                    "is_print": tool == READ,
                    "tool": tool,
                    "image": f"<image {image + 1}>" if several else "the image",
                    "rows": texts,
                    # As JSON strings, nothing in them can pass for a line of the prompt.
                    "quoted": json.dumps(texts, ensure_ascii=False, indent=0),
                    "is_cut": len(rows) < len(sent),
                }
            )
    mentioned = mentions(asked, state.printed) if profile.is_very_small else []
    return {
        "findings": parts,
        "mentions": [f"{each.label.text}: {_joined(each.in_line)}" for each in mentioned],
        "failed_tools": list(dict.fromkeys(look.tool for look in state.looks if look.error)),
    }


def _joined(row: Sequence[Finding]) -> str:
    return " ".join(finding.text for finding in row)


def _most_relevant(
    rows: list[list[Finding]], question: str, most_characters: int
) -> list[list[Finding]]:
    """In their order. If not all fit, those that share most words with the question stay."""
    asked, kept = gist_of(question), set()
    texts = [_joined(row) for row in rows]
    for place in sorted(range(len(rows)), key=lambda n: -len(asked & gist_of(texts[n]))):
        if len(texts[place]) < most_characters:
            most_characters -= len(texts[place]) + 1
            kept.add(place)
    return [row for place, row in enumerate(rows) if place in kept]
