"""A stretch of the page text."""

from __future__ import annotations

from dataclasses import dataclass

from bdog_graph.blueprint.regions import Region
from bdog_graph.question.amounts import Amount
from bdog_graph.question.days import PrintedDate
from bdog_graph.tools.findings import Finding


@dataclass(frozen=True)
class Span:
    """Some of the page text, as it was read, and the lines that it lies in."""

    text: str
    lines: tuple[Finding, ...]
    start: int  # in its first line
    end: int  # in its last
    value: Amount | PrintedDate | None = None
    doubt: str | None = None  # if it may not be one value at all

    @property
    def regions(self) -> list[Region]:
        return [line.region for line in self.lines]

    @property
    def sides(self) -> tuple[float, float]:
        """Its left and right, taking all the characters of its line to be equally wide."""
        line = self.lines[0]
        left, each = line.level.box[0], line.level.width / len(line.text)
        end = self.end if len(self.lines) == 1 else len(line.text)
        return left + each * self.start, left + each * end
