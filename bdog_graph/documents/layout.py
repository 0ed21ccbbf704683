"""How text lies on the page: its rows, and which lines are beside, under or over which."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bdog_graph.base.findings import Finding
from bdog_graph.base.values.amounts import Amount
from bdog_graph.base.values.dates import PrintedDate
from bdog_graph.blueprint.regions import Region


@dataclass(frozen=True)
class Span:
    """A piece of the page text, and the lines that it lies in."""

    text: str
    lines: tuple[Finding, ...]
    start: int  # in its first line
    end: int  # in its last
    value: Amount | PrintedDate | None = None
    doubt: str | None = None  # why it may not be a plain value, as a limit is not

    @property
    def regions(self) -> list[Region]:
        return [line.region for line in self.lines]

    @property
    def sides(self) -> tuple[float, float]:
        """Its left and right edges, taking all the characters of its line to be equally wide."""
        line = self.lines[0]
        left, each = line.level.box[0], line.level.width / len(line.text)
        end = self.end if len(self.lines) == 1 else len(line.text)
        return left + each * self.start, left + each * end

    def by_line(self) -> Iterator[tuple[Finding, int, int]]:
        """Each of its lines, with where it starts and ends in that line."""
        for line in self.lines:
            is_first, is_last = line is self.lines[0], line is self.lines[-1]
            yield line, self.start if is_first else 0, self.end if is_last else len(line.text)


def rows_of(findings: Sequence[Finding]) -> list[list[Finding]]:
    """In reading order: by picture, then from the top, then from the left."""
    rows: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda each: (_frame_of(each), each.level.centre[1])):
        if rows and in_one_row(rows[-1][-1], finding) and not _is_stacked_in(finding, rows[-1]):
            rows[-1].append(finding)
        else:
            rows.append([finding])
    return [sorted(row, key=lambda each: each.level.box[0]) for row in rows]


def in_one_row(first: Finding, second: Finding) -> bool:
    one, other = first.level, second.level
    apart = abs(one.centre[1] - other.centre[1])
    return _frame_of(first) == _frame_of(second) and apart < min(one.height, other.height) / 2


def in_one_column(first: Finding, second: Finding) -> bool:
    narrow, wide = sorted((first.level.width, second.level.width))
    apart = abs(first.level.centre[0] - second.level.centre[0])
    return _frame_of(first) == _frame_of(second) and apart < narrow / 2 and wide < 4 * narrow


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
    """The lines that overlap it horizontally."""
    (left, _, right, _), frame = line.level.box, _frame_of(line)
    overlapping = (e for e in lines if e.level.box[0] < right and left < e.level.box[2])
    return (each for each in overlapping if _frame_of(each) == frame)


def is_close_under(line: Finding, other: Finding) -> bool:
    return other.level.box[1] - line.level.box[3] < 2 * max(line.level.height, other.level.height)


def _frame_of(finding: Finding) -> tuple[int, int]:
    """Lines share a row or a column only if they are on one picture and turned alike."""
    return finding.region.image, finding.turn


def _is_stacked_in(finding: Finding, row: Sequence[Finding]) -> bool:
    x = finding.level.centre[0]
    return any(each.level.box[0] < x < each.level.box[2] for each in row)
