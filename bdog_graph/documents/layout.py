"""How text lies on the page: its rows, its stretches, and what is in line with what."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount
from bdog_graph.base.values.dates import PrintedDate
from bdog_graph.blueprint.regions import Region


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


def rows_of(findings: Sequence[Finding]) -> list[list[Finding]]:
    """In reading order: by picture, then from the top, then from the left."""
    rows: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda each: (_side_of(each), each.level.centre[1])):
        if rows and in_one_row(rows[-1][-1], finding) and not _is_over(finding, rows[-1]):
            rows[-1].append(finding)
        else:
            rows.append([finding])
    return [sorted(row, key=lambda each: each.level.box[0]) for row in rows]


def in_one_row(first: Finding, second: Finding) -> bool:
    one, other = first.level, second.level
    apart = abs(one.centre[1] - other.centre[1])
    return _side_of(first) == _side_of(second) and apart < min(one.height, other.height) / 2


def in_one_column(first: Finding, second: Finding) -> bool:
    one, other = first.level, second.level
    apart = abs(one.centre[0] - other.centre[0])
    return (
        _side_of(first) == _side_of(second)
        and apart < min(one.width, other.width) / 2
        and max(one.width, other.width) < 4 * min(one.width, other.width)
    )


def right_of(line: Finding, lines: Iterable[Finding]) -> list[Finding]:
    """The rest of its row, the nearest first."""
    rest = (e for e in lines if e.level.centre[0] > line.level.box[2] and in_one_row(line, e))
    return sorted(rest, key=lambda each: each.level.box[0])


def under(line: Finding, lines: Iterable[Finding]) -> list[Finding]:
    """What lies below any part of it, the nearest first."""
    below = (each for each in _across(line, lines) if each.level.centre[1] > line.level.box[3])
    return sorted(below, key=lambda each: each.level.box[1])


def over(line: Finding, lines: Iterable[Finding]) -> list[Finding]:
    above = (each for each in _across(line, lines) if each.level.centre[1] < line.level.box[1])
    return sorted(above, key=lambda each: -each.level.box[3])


def _across(line: Finding, lines: Iterable[Finding]) -> Iterator[Finding]:
    """Those that take up some of the same width of the page."""
    left, _, right, _ = line.level.box
    for each in lines:
        if (
            each.level.box[0] < right
            and left < each.level.box[2]
            and _side_of(each) == _side_of(line)
        ):
            yield each


def is_close_under(line: Finding, other: Finding) -> bool:
    return other.level.box[1] - line.level.box[3] < 2 * max(line.level.height, other.level.height)


def _side_of(finding: Finding) -> tuple[int, int]:
    """Only text that runs the same way on one picture shares rows and columns."""
    return finding.region.image, finding.turn


def _is_over(finding: Finding, row: Sequence[Finding]) -> bool:
    x = finding.level.centre[0]
    return any(each.level.box[0] < x < each.level.box[2] for each in row)
