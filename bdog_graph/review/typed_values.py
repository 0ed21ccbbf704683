"""What a field becomes when a person types its value, or some cells or rows of its table."""

from collections.abc import Mapping
from decimal import Decimal

from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field, says_not_shown
from bdog_graph.base.tables import Row, address_of, aligned, empty_row, patched, path_of, table_of
from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError
from bdog_graph.review.state import State


def corrected_field(
    state: State, name: str, proposed: FieldAnswer, typed: Mapping[str, object], reviewer: str
) -> FieldAnswer:
    """`typed` goes by path. What a person leaves as it was stays the machine's answer."""
    field = state.question.fields[name]
    if not field.columns:
        return _value(state, name, field, proposed, typed[name])
    table = _whole(state, name, field.columns, proposed, typed[name]) if name in typed else proposed
    rows, changes = table.rows or [], dict[Decimal, Row | None]()
    for path, text in typed.items():
        if (cell := address_of(path, state.question.fields)) is None:
            continue
        is_new = cell.number not in range(1, len(rows) + 1)
        is_past_the_end = cell.number > max([Decimal(len(rows)), *changes]) + 1
        if (
            cell.number == 0
            or is_past_the_end
            or (is_new and _is_nothing(text) and not cell.column)
        ):
            raise BdogError(f"{name} has no row {cell.number}. It has {len(rows)}, counted from 1.")
        if not cell.column and _is_nothing(text):
            changes[cell.number] = None
        elif cell.column not in field.columns:
            example = path_of(name, cell.number, next(iter(field.columns)))
            raise BdogError(
                f"Name one of the columns {', '.join(field.columns)}, as in {example}. "
                "To remove the row, mark it as not shown."
            )
        elif (row := changes.setdefault(cell.number, {})) is not None:
            was = None if is_new else rows[int(cell.number) - 1][cell.column]
            value = _value(state, path, field.columns[cell.column], was, text or None)
            row[cell.column] = value.but(reviewer=reviewer)
    table = patched(table, field.columns, changes)
    is_the_same = table.value == proposed.value and table.is_same_as(proposed)
    return proposed.with_rows(table.rows or []) if is_the_same else table


def _whole(
    state: State, name: str, columns: dict[str, Field], proposed: FieldAnswer, given: object
) -> FieldAnswer:
    if given == str(proposed):  # an inbox sends back what it was shown
        return proposed
    if not (isinstance(given, list) or _is_nothing(given)):
        example = path_of(name, 1, next(iter(columns)))
        raise BdogError(f"{name} is a table. Give a list of rows, or one cell, such as {example}.")
    texts = []
    for number, row in enumerate(given if isinstance(given, list) else [], 1):
        cells = {"": row} if "" in columns else row
        if not isinstance(cells, dict) or cells.keys() - columns.keys():
            raise BdogError(
                f"Row {number} of {name} needs its cells by name: {', '.join(columns)}."
            )
        texts.append(cells)
    plain = [
        {n: FieldAnswer.of(e, row.get(n) or None) for n, e in columns.items()} for row in texts
    ]
    old_rows, rows = proposed.rows or [], []
    before = {new: old_rows[old] for new, old in aligned(plain, old_rows) if old is not None}
    for index, cells in enumerate(texts):
        was, row = before.get(index, empty_row(columns)), {}
        for column, field in columns.items():
            path = path_of(name, index + 1, column)
            row[column] = _value(state, path, field, was[column], cells.get(column) or None)
        rows.append(row)
    return table_of(rows)


def _value(
    state: State, name: str, field: Field, proposed: FieldAnswer | None, text: object
) -> FieldAnswer:
    if not isinstance(text, str | None):
        raise BdogError(f"{name} takes one value, and not a list.")
    if text is not None:
        text = one_line(text)
        if not text:
            raise BdogError(f"{name} is empty. Give its value, or mark it as not shown.")
        if proposed and text in (proposed.text, str(proposed)):
            return proposed
    answer = FieldAnswer.of(field, text, state.printed)
    if answer.doubt:
        raise BdogError(f"{name} cannot be '{text}'. {answer.doubt}")
    is_the_same = proposed and (answer.status, answer.value) == (proposed.status, proposed.value)
    return proposed if proposed and is_the_same else answer


def _is_nothing(text: object) -> bool:
    return text is None or (isinstance(text, str) and says_not_shown(text))
