"""A batch's table of answers: one row for each item, in the items' order."""

from __future__ import annotations

import shutil
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.errors import BdogError
from bdog_graph.files import writing
from bdog_graph.result import Result, Status
from bdog_graph.tables.cells import text_of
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
        self.path = path
        self.lines: list[Line] = []
        self.copy: Path | None = None
        self._earlier = _earlier_rows(path) if path.is_file() and path.stat().st_size else []

    def no_longer_asked(self) -> set[str]:
        """The debates that waited in the earlier table, and have no row in this one."""
        waited = (row["debate_id"] for row in self._earlier if row.get("status") == "waiting")
        return set(waited) - {line.debate_id for line in self.lines}

    def begin(self) -> None:
        """The first write. What it would take out of the earlier table is kept in a copy."""
        if self._would_lose_something():
            stem = f"{self.path.stem}.{datetime.now():%Y%m%d-%H%M%S}"
            self.copy = self.path.with_stem(stem)
            with writing(self.copy):
                shutil.copy2(self.path, self.copy)
        self._earlier = []
        self.write()

    def write(self) -> None:
        carried = self._carried_columns()
        rows = (
            [*(getattr(line, name) for name in _COLUMNS), *map(line.carried.get, carried.values())]
            for line in self.lines
        )
        write_table(self.path, [*_COLUMNS, *carried], rows)

    def _carried_columns(self) -> dict[str, str]:
        """By its title here, each one's title in the table of questions."""
        titles = list(dict.fromkeys(title for line in self.lines for title in line.carried))
        if all(line.carried.get("file") == line.file for line in self.lines):
            titles.remove("file")
        columns: dict[str, str] = {}
        for title in titles:
            here = title
            while column_name(here) in map(column_name, (*_COLUMNS, *columns)):
                here = f"input_{here}"
            columns[here] = title
        return columns

    def _would_lose_something(self) -> bool:
        known = {*_COLUMNS, *(column_name(_as_read(each)) for each in self._carried_columns())}
        answers = {line.debate_id: _as_read(line.answer) for line in self.lines}
        return any(
            row.keys() - known or row.get("answer") not in (None, answers.get(row["debate_id"]))
            for row in self._earlier
        )


def _earlier_rows(path: Path) -> list[dict[str, str]]:
    """Each with its `debate_id`, and the other cells that are filled."""
    rows = []
    with suppress(BdogError, KeyError):
        rows = [
            {name.lstrip("'"): _as_read(cell) for name, cell in row.cells.items() if _as_read(cell)}
            | {"debate_id": _as_read(row.cells["debate_id"])}
            for row in read_table(path, _OURS)
        ]
    if not rows:
        raise BdogError(f"{path} is not a batch's answers, and would be lost. Name another --out.")
    return rows


def _as_read(cell: object) -> str:
    """Without the mark that keeps a spreadsheet from taking it for a formula."""
    return text_of(cell).lstrip("'")
