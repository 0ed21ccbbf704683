"""How findings lie on the page: their rows, and what is in line with what."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.tools.findings import Finding


def rows_of(findings: Sequence[Finding]) -> list[list[Finding]]:
    """In reading order: by picture, then from the top, then from the left."""
    rows: list[list[Finding]] = []
    for finding in sorted(findings, key=lambda each: (each.region.image, each.region.centre[1])):
        if rows and in_one_row(rows[-1][-1], finding) and not _is_over(finding, rows[-1]):
            rows[-1].append(finding)
        else:
            rows.append([finding])
    return [sorted(row, key=lambda each: each.region.box[0]) for row in rows]


def in_one_row(first: Finding, second: Finding) -> bool:
    one, other = first.region, second.region
    apart = abs(one.centre[1] - other.centre[1])
    return one.image == other.image and apart < min(one.height, other.height) / 2


def in_one_column(first: Finding, second: Finding) -> bool:
    one, other = first.region, second.region
    apart = abs(one.centre[0] - other.centre[0])
    return (
        one.image == other.image
        and apart < min(one.width, other.width) / 2
        and max(one.width, other.width) < 4 * min(one.width, other.width)
    )


def _is_over(finding: Finding, row: Sequence[Finding]) -> bool:
    x = finding.region.centre[0]
    return any(each.region.box[0] < x < each.region.box[2] for each in row)
