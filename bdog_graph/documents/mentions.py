"""The page text that a question mentions, and what stands in line with it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.plain import amount_in, gist_of
from bdog_graph.documents.layout import in_one_column, in_one_row
from bdog_graph.documents.page_text import PageText

_MOST_MENTIONS = 4
_MOST_TRIED = 50
_MOST_IN_LINE = 4
_LONGEST_LABEL = 6  # words
_SHORTEST_CUT = 3  # letters


@dataclass(frozen=True)
class Mention:
    label: Finding
    in_line: list[Finding]  # the rest of its row or, failing that, of its column


def mentions(question: str, printed: PageText) -> list[Mention]:
    """A label counts if the question has at least half of its words. The fullest come first."""
    asked = gist_of(question)
    scored = []
    for line in printed.lines:
        words = gist_of(line.text)
        shared = {word for word in words if _is_among(word, asked)}
        if shared and len(words) <= _LONGEST_LABEL and 2 * len(shared) >= len(words):
            scored.append((len(shared) / len(words), len(shared), line))
    scored.sort(key=lambda each: (-each[0], -each[1]))
    found = (Mention(line, _in_line(line, printed)) for *_, line in scored[:_MOST_TRIED])
    return list(islice((each for each in found if each.in_line), _MOST_MENTIONS))


def _is_among(word: str, asked: frozenset[str]) -> bool:
    """Labels are often cut short, as "Sep" is."""
    is_cut = word.isalpha() and len(word) >= _SHORTEST_CUT
    return word in asked or (is_cut and any(each.startswith(word) for each in asked))


def _in_line(label: Finding, printed: PageText) -> list[Finding]:
    others = [line for line in printed.lines if line is not label]
    row = [line for line in others if in_one_row(label, line)]
    column = [line for line in others if in_one_column(label, line)]
    # Labels stand side by side along an axis or a table's head, and one under another in a list.
    # What a label names lies the other way, where there is less text or, failing that, a number.
    ways = [way for way in (row, column) if 0 < len(way) <= _MOST_IN_LINE]
    return min(ways, key=lambda way: (len(way), not has_an_amount(way)), default=[])


def has_an_amount(lines: Sequence[Finding]) -> bool:
    return any(amount_in(line.text) is not None for line in lines)
