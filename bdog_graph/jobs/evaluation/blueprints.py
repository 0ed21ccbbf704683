"""Ready-made graphs for an evaluation, joined to its questions by id."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

from bdog_graph.base.files import parse_file, parse_json
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.errors import BdogError
from bdog_graph.jobs.evaluation.datasets.rows import Row
from bdog_graph.jobs.spreadsheets.cells import text_of
from bdog_graph.jobs.spreadsheets.reading import read_table
from bdog_graph.limits import MAX_ROW_LENGTH

OWN = "the model's own"
_GRAPH_FIELDS = ("blueprint", "graph", "kg")


class ReadyMade:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._graphs = _by_id(path)
        self.digest = hashlib.sha256(json.dumps(self._graphs, sort_keys=True).encode()).hexdigest()

    def has(self, row: Row) -> bool:
        return row.id in self._graphs or row.rotation_of in self._graphs

    def for_row(self, row: Row) -> tuple[Blueprint | None, str]:
        """The graph, or None if the model must draw one; and where it is then said to come from."""
        if not self.has(row):
            return None, f"{OWN} (none in the file)"
        graph = self._graphs.get(row.id, self._graphs.get(row.rotation_of or ""))
        if isinstance(graph, dict):
            graph = next((graph[field] for field in _GRAPH_FIELDS if field in graph), graph)
        try:
            return Blueprint.from_text(
                graph if isinstance(graph, str) else json.dumps(graph)
            ), self.name
        except BdogError:
            return None, f"{OWN} (unreadable in the file)"


def _by_id(path: Path) -> dict[str, Any]:
    advice = 'Write {"ID": GRAPH, ...}, or JSONL rows {"id": ID, "graph": GRAPH}.'
    if path.suffix.lower() == ".jsonl":
        graphs = {}
        for record in read_table(path):
            row_id = text_of(record.cells.get("id"))
            if not row_id or row_id in graphs:
                raise BdogError(f"{record.place} needs an id of its own. {advice}")
            graphs[row_id] = record.cells
        return graphs
    try:
        return parse_file(path, parse_json, MAX_ROW_LENGTH)
    except BdogError as error:
        raise BdogError(f"{error} Graphs are joined by id, never by position. {advice}") from None
