"""Looking for a text among the findings: where it is printed, or what is printed like it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from rapidfuzz import fuzz

from bdog_graph.blueprint.regions import Region
from bdog_graph.question.values import (
    DAY,
    NUMBER,
    amount_in,
    days_in,
    letters_and_digits,
    normal,
    value_of,
)
from bdog_graph.tools.findings import Finding
from bdog_graph.tools.layout import rows_of

_ALIKE = 80  # of 100, in RapidFuzz's measure
_SHORTEST_ALIKE = 4  # characters. Shorter texts resemble too much by chance
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|\d+")
# A number that is joined to other digits, as in a time or a telephone number, is no amount.
_JOINED_BEFORE = re.compile(r"(\d[-/:.,]|(?<![A-Za-z])[A-Za-z])$")
_JOINED_AFTER = re.compile(r"[-/:.,]\d")
_MINUS = re.compile(r"(^|[\s(:]|\b[A-Z]{2,3}|[$€£])-$")


@dataclass(frozen=True)
class Span:
    """Some of the print, as it was read, and the lines that it lies in."""

    text: str
    lines: tuple[Finding, ...]

    @property
    def regions(self) -> list[Region]:
        return [line.region for line in self.lines]


@dataclass(frozen=True)
class _Word:
    line: Finding
    start: int
    end: int
    letters: str


def differs_by_a_slip(first: str, second: str) -> bool:
    """A long text with one letter in twenty changed, as when a reader takes I for l."""
    ours, theirs = letters_and_digits(first), letters_and_digits(second)
    return fuzz.ratio(ours, theirs) >= 95 and re.sub(r"\D", "", ours) == re.sub(r"\D", "", theirs)


class Print:
    """All that the tools found on a question's pictures."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.rows = rows_of(findings)
        self.lines = [line for row in self.rows for line in row]

    def where(self, text: str) -> list[Span]:
        """Every place that says the same. An amount or a day may be written in another way."""
        if (amount := amount_in(text)) is not None:
            return [span for value, span in self._amounts if value == amount]
        if days := set(days_in(text)):
            return [span for span in self._days if days.intersection(days_in(span.text))]
        wanted = letters_and_digits(text)
        return [self._span(run) for run, letters in self._runs(len(wanted)) if letters == wanted]

    def nearest(self, text: str) -> Span | None:
        """What `text` is likely a misreading of, if it is printed nowhere itself."""
        wanted = letters_and_digits(text)
        if amount_in(text) is not None:
            # A decimal point or a sign is often lost.
            spans = [span for _, span in self._amounts]
            if same_digits := [s for s in spans if letters_and_digits(s.text) == wanted]:
                return same_digits[0]
        elif days_in(text):
            spans = self._days
        else:
            spans = [
                self._span(run)
                for run, letters in self._runs(len(wanted) * 5 // 4)
                if fuzz.ratio(wanted, letters) >= _ALIKE
            ]
        if len(wanted) < _SHORTEST_ALIKE or not spans:
            return None
        best = max(spans, key=lambda span: fuzz.ratio(wanted, letters_and_digits(span.text)))
        return best if fuzz.ratio(wanted, letters_and_digits(best.text)) >= _ALIKE else None

    @cached_property
    def _days(self) -> list[Span]:
        found = [
            (match[0], line) for line in self.lines for match in DAY.finditer(normal(line.text))
        ]
        return [Span(text, (line,)) for text, line in found if days_in(text)]

    @cached_property
    def _amounts(self) -> list[tuple[Decimal, Span]]:
        amounts = []
        for line in self.lines:
            text = normal(line.text)
            for match in NUMBER.finditer(text):
                before = text[: match.start()]
                if match[0] and not (
                    _JOINED_BEFORE.search(before) or _JOINED_AFTER.match(text, match.end())
                ):
                    sign = "-" if _MINUS.search(before) else ""
                    value = -value_of(match) if sign else value_of(match)
                    amounts.append((value, Span(sign + match[0], (line,))))
        return amounts

    @cached_property
    def _words(self) -> list[_Word]:
        return [
            _Word(line, *match.span(), letters_and_digits(match[0]))
            for line in self.lines
            for match in _WORD.finditer(line.text)
        ]

    def _runs(self, longest: int) -> Iterator[tuple[list[_Word], str]]:
        """Words that follow one another in reading order, up to that many letters and digits."""
        words = self._words
        for start in range(len(words)):
            letters = ""
            for end in range(start, len(words)):
                letters += words[end].letters
                is_elsewhere = words[end].line.region.image != words[start].line.region.image
                if len(letters) > longest or is_elsewhere:
                    break
                yield words[start : end + 1], letters

    def _span(self, run: list[_Word]) -> Span:
        lines = tuple(dict.fromkeys(word.line for word in run))
        parts = []
        for line in lines:
            own = [word for word in run if word.line is line]
            parts.append(line.text[own[0].start : own[-1].end])
        text = " ".join(parts)
        return Span(text + ")" * (text.count("(") - text.count(")")), lines)
