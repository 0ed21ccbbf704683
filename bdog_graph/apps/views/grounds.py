"""An answer's grounds and the tools' work, in words."""

from __future__ import annotations

from collections.abc import Sequence

from bdog_graph.apps.views.text import counted
from bdog_graph.base.answers import Answers, FieldAnswer, name_of
from bdog_graph.base.findings import ToolCall
from bdog_graph.base.result import Result
from bdog_graph.base.settings import ZOOM
from bdog_graph.base.tables import Row
from bdog_graph.blueprint.regions import place_of

CHECK_SIGNS = {"confirmed": "\u2713", "contradicted": "\u2717", "unchecked": "?"}


def fields_shown(result: Result) -> Answers:
    """Those of a finished form, or those that wait for review, with the doubtful ones first."""
    fields, threshold = result.standing.fields or {}, result.settings.threshold
    if not result.review:
        return fields
    names = result.review["fields_to_review"]
    return {n: fields[n] for n in sorted(names, key=lambda n: not fields[n].is_doubtful(threshold))}


def tool_call_note(tool_call: ToolCall, names: Sequence[str]) -> str:
    if tool_call.error:
        return f"{tool_call.tool} failed: {tool_call.error}"
    if tool_call.region and tool_call.tool == ZOOM:
        who = (
            f"for {tool_call.asked_by}" if tool_call.asked_by else "to check a fact"
        )  # as format 2 did
        return f"{tool_call.tool} {who}: {place_of(tool_call.region, names)}"
    which = f" in {names[tool_call.image]}" if tool_call.image < len(names) else ""
    return f"{tool_call.tool}: {counted(len(tool_call.findings), 'finding')}{which}"


def doubts_in(table: FieldAnswer, row: Row, threshold: float) -> list[str]:
    """Each once, after its columns. What is said of the whole table is left out."""
    columns: dict[str, list[str]] = {}
    shared = [each.says for each in table.witnesses if not each.agrees]
    for name, cell in row.items():
        if cell.doubt and cell.is_doubtful(threshold) and not any(e in cell.doubt for e in shared):
            columns.setdefault(cell.doubt, []).append(name_of(name))
    return [f"{', '.join(names)}: {doubt}" for doubt, names in columns.items()]
