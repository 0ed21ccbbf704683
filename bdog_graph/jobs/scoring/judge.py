"""Reading a label, and how much credit an answer gets against it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from bdog_graph.jobs.scoring.metrics import Metric, credit_for_text
from bdog_graph.question.answers import named_choice
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.result import Result
from bdog_graph.tables.cells import answer_in, filled
from bdog_graph.tables.reading import column_name
from bdog_graph.tools.findings import findings_of
from bdog_graph.tools.printed import Print
from bdog_graph.tools.registry import READ


def credit_for(answer: FieldAnswer | None, labels: Sequence[FieldAnswer], metric: Metric) -> float:
    """From 0 to 1. Only free text goes by the metric. All else must have a label's value."""
    if answer is None:
        return 0.0
    texts = [each.text for each in labels if each.text]
    if answer.type == "text" and answer.text and texts:
        return credit_for_text(answer.text, texts, metric)
    if answer.letter and all(each.letter for each in labels):
        return float(any(each.letter == answer.letter for each in labels))
    return float(any(each.meaning == answer.meaning for each in labels))


def cell_for(name: str, cells: Mapping[str, object]) -> object:
    """A field's label in a table's row, or None. A sheet puts `field_` before a name of its own."""
    cell = cells.get(f"field_{column_name(name)}", cells.get(column_name(name)))
    return cell if filled(cell) else None


def label_in(cell: object, field: Field, about: Result | None = None) -> FieldAnswer:
    """It may be typed as it is printed. The rest of the print that `about` read can then decide."""
    if not field.typed(filled(cell)).value and (
        letter := named_choice(filled(cell), field.choices)
    ):
        cell = field.choices[ord(letter) - ord("A")]
    label = answer_in(cell, field)
    if about and field.type in ("number", "date") and (label.doubt or about.settings.locale):
        findings = findings_of(about.looks, READ)
        label = answer_in(cell, field, Print(findings, about.settings.locale))
    if isinstance(cell, str) and _has_lost_digits(cell):
        return label.but(value=None, doubt="A spreadsheet has cut it short. Type all its digits.")
    return label


def _has_lost_digits(cell: str) -> bool:
    """Excel saves 123456789012 in a CSV file as 1.23457E+11."""
    parts = re.fullmatch(r"-?\d[.,](\d+)E\+(\d+)", cell.strip())
    return parts is not None and 4 <= len(parts[1].rstrip("0")) <= len(parts[1]) < int(parts[2])
