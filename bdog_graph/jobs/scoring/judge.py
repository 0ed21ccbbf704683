"""Reading a label, and how much credit an answer gets against it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bdog_graph.base.answers import FieldAnswer, name_of
from bdog_graph.base.field import Field, says_not_shown
from bdog_graph.base.findings import findings_of
from bdog_graph.base.result import Result
from bdog_graph.base.settings import READ
from bdog_graph.base.tables import cells_in_doubt, table_of
from bdog_graph.base.values.reading import named_choice
from bdog_graph.documents.page_text import PageText
from bdog_graph.jobs.scoring.metrics import Metric, credit_for_text
from bdog_graph.jobs.spreadsheets.cells import answer_in, as_list, filled
from bdog_graph.jobs.spreadsheets.reading import column_name


def credit_for(answer: FieldAnswer | None, labels: Sequence[FieldAnswer], metric: Metric) -> float:
    """From 0 to 1. The metric is for free text. Other answers must equal a label."""
    if answer is None:
        return 0.0
    if answer.type == "table":
        return float(any(_has_the_rows_of(answer, each, metric) for each in labels))
    texts = [each.text for each in labels if each.text]
    if answer.type == "text" and answer.text and texts:
        return credit_for_text(answer.text, texts, metric)
    if answer.letter and all(each.letter for each in labels):
        return float(any(each.letter == answer.letter for each in labels))
    return float(any(each.is_same_as(answer) for each in labels))


def _has_the_rows_of(table: FieldAnswer, label: FieldAnswer, metric: Metric) -> bool:
    """The rows must be in the same order. A column that the label lacks is not judged."""
    ours, theirs = table.rows or [], label.rows or []
    return len(ours) == len(theirs) and all(
        credit_for(row.get(name), [cell], metric) == 1
        for row, right in zip(ours, theirs, strict=True)
        for name, cell in right.items()
    )


def cell_for(name: str, cells: Mapping[str, object], form: Iterable[str]) -> object:
    """A field's label in a table's row, or None."""
    cell = cells.get(_title_of(name, cells, form))
    return cell if filled(cell) else None


def apart_from_labels(cells: Mapping[str, object], form: Iterable[str]) -> dict[str, Any]:
    """The row without its labels, so that a field named `photo` or `context` is not input too."""
    labels = {_title_of(name, cells, form) for name in form} - {"file"}
    return {title: cell for title, cell in cells.items() if title not in labels}


def _title_of(name: str, cells: Mapping[str, object], siblings: Iterable[str]) -> str:
    """The title of a field's column.

    A sheet adds the prefix `field_` if the name clashes with one of its own columns, but another
    field may really have that longer name.
    """
    title = column_name(name_of(name))
    is_taken = (
        f"field_{title}" in map(column_name, siblings) and f"field_field_{title}" not in cells
    )
    return f"field_{title}" if f"field_{title}" in cells and not is_taken else title


def page_text_of(result: Result) -> PageText:
    return PageText(findings_of(result.looks, READ), result.settings.locale)


def label_in(
    cell: object, field: Field, page: PageText | None = None, locale: str | None = None
) -> FieldAnswer:
    """Reads a label. The locale or the page text settles an ambiguous number or date."""
    if field.columns and not says_not_shown(filled(cell)):
        return _rows_in(cell, field.columns, page, locale)
    if not field.typed(filled(cell)).value and (
        letter := named_choice(filled(cell), field.choices)
    ):
        cell = field.choices[ord(letter) - ord("A")]
    label = answer_in(cell, field)
    if field.type in ("number", "date") and (locale or (page and label.doubt)):
        label = answer_in(cell, field, page or PageText((), locale))
    if isinstance(cell, str) and _has_lost_digits(cell):
        return label.but(value=None, doubt="A spreadsheet has cut it short. Type all its digits.")
    return label


def _rows_in(
    cell: object, columns: dict[str, Field], page: PageText | None, locale: str | None
) -> FieldAnswer:
    """A list of rows, perhaps written as JSON. Here an empty cell is one that is not shown."""
    listed = as_list(cell)
    given = [by_column(each, columns) for each in listed or []]
    named = [name for name in columns if any(name in each for each in given)]
    if listed is None or (given and not named):
        doubt = f"It is no list of rows with the columns {', '.join(map(name_of, columns))}."
        return FieldAnswer(status="answered", type="table", text=filled(cell)[:80], doubt=doubt)
    table = table_of(
        [
            {
                name: label_in(row[name], columns[name], page, locale)
                if filled(row.get(name))
                else FieldAnswer.of(columns[name], None)
                for name in named
            }
            for row in given
        ]
    )
    return table.but(doubt=cells_in_doubt(table))


def by_column(row: object, columns: Mapping[str, Field]) -> dict[str, object]:
    """The cells that a table's row has for those columns, however their titles are spelt."""
    if not isinstance(row, Mapping):
        return {"": row} if "" in columns else {}
    cells = {column_name(title): cell for title, cell in row.items()}
    titles = {name: _title_of(name, cells, columns) for name in columns}
    return {name: cells[title] for name, title in titles.items() if title in cells}


def _has_lost_digits(cell: str) -> bool:
    """Excel saves 123456789012 in a CSV file as 1.23457E+11."""
    parts = re.fullmatch(r"-?\d[.,](\d+)E\+(\d+)", cell.strip())
    return parts is not None and 4 <= len(parts[1].rstrip("0")) <= len(parts[1]) < int(parts[2])
