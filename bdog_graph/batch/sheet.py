"""A batch's table of answers: one row for each item, in the items' order."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.errors import BdogError
from bdog_graph.result import Result, Status
from bdog_graph.tables.reading import Header, column_name, read_table
from bdog_graph.tables.writing import require_writable, write_table

_OURS = Header("'debate_id'", lambda names: "debate_id" in names)


@dataclass(slots=True)
class Line:
    """Each field but the last is a column."""

    file: str
    answer: str | None = None
    confidence: float | None = None
    status: Status = "unfinished"
    conclusion: str | None = None
    reviewer: str | None = None
    debate_id: str | None = None
    proposed: str | None = None
    error: str | None = None
    carried: dict[str, Any] = field(default_factory=dict)

    def take(self, result: Result) -> None:
        request = result.review or {}
        confidence = request.get("confidence", result.confidence)
        graph = Blueprint.model_validate(request.get("conclusion") or result.conclusion or {})
        reviewers = dict.fromkeys(review.reviewer for review in result.reviews)
        self.answer, self.proposed = result.answer_text, request.get("answer_text")
        self.confidence = None if confidence is None else round(confidence, 4)
        self.status, self.debate_id = result.status, result.id
        self.conclusion = "; ".join(lines(graph).values()) or None
        self.reviewer = ", ".join(reviewers) or None
        self.error = result.error.message if result.error else None

    def fail(self, error: BdogError) -> None:
        self.status, self.error = "failed", error.message


_COLUMNS = [each.name for each in fields(Line)][:-1]


class Sheet:
    def __init__(self, path: Path, source: Path) -> None:
        require_writable(path)
        if path.resolve() == source.resolve():
            raise BdogError("The answers would replace the table of questions. Name another --out.")
        if path.is_file() and path.stat().st_size:
            _require_ours(path)
        self.path = path
        self.lines: list[Line] = []

    def write(self) -> None:
        titles = list(dict.fromkeys(title for line in self.lines for title in line.carried))
        if all(line.carried.get("file") == line.file for line in self.lines):
            titles.remove("file")
        header = list(_COLUMNS)
        for title in titles:
            while column_name(title) in _COLUMNS or title in header:
                title = f"input_{title}"  # noqa: PLW2901
            header.append(title)
        rows = (
            [*(getattr(line, name) for name in _COLUMNS), *map(line.carried.get, titles)]
            for line in self.lines
        )
        write_table(self.path, header, rows)


def _require_ours(path: Path) -> None:
    try:
        ours = "debate_id" in next(read_table(path, _OURS)).cells
    except (BdogError, StopIteration):
        ours = False
    if not ours:
        raise BdogError(f"{path} is not a batch's answers, and would be lost. Name another --out.")
