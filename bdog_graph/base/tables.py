"""A table's cells, each with a path of its own, such as `lines[3].amount`. Rows count from 1.

Spread out like that, a cell is checked, witnessed and corrected like any field.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from typing import TypeVar

from bdog_graph.base.answers import DISPUTED, FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.blueprint.parts import ROW
from bdog_graph.errors import BdogError
from bdog_graph.limits import MAX_ROWS

T = TypeVar("T")
Row = dict[str, FieldAnswer]
_CELL = re.compile(rf"{ROW.pattern}(?:\.(?P<column>.+))?")
_FURTHEST = 20  # rows that are looked ahead, for a row's counterpart in another reading


@dataclass(frozen=True)
class Address:
    table: str
    # One that lies between two rows' numbers, as 3.1 does, stands for a new row there.
    number: Decimal
    column: str = ""  # empty for the whole row, or for an item of a plain list


def path_of(table: str, number: object, column: str = "") -> str:
    return f"{table}[{number}].{column}" if column else f"{table}[{number}]"


def address_of(path: str, form: Mapping[str, Field]) -> Address | None:
    """None unless it names a row or a cell of one of the form's tables."""
    parts = _CELL.fullmatch(path) if "[" in path else None
    if parts and parts["table"] in form and form[parts["table"]].columns:
        return Address(parts["table"], Decimal(parts["number"]), parts["column"] or "")
    return None


def field_of(path: str, form: Mapping[str, Field]) -> str:
    """The path of a cell's table, and any other path as it is."""
    return address.table if (address := address_of(path, form)) else path


def tables_of(form: Mapping[str, Field]) -> dict[str, dict[str, Field]]:
    """Each table's columns."""
    return {path: field.columns for path, field in form.items() if field.columns}


def table_of(rows: Sequence[Row], name: str = "A table") -> FieldAnswer:
    if len(rows) > MAX_ROWS:
        raise BdogError(f"{name} has {len(rows):,} rows, and may have {MAX_ROWS:,}.")
    return FieldAnswer(status="answered").with_rows(list(rows))


def empty_row(columns: Mapping[str, Field]) -> Row:
    return {name: FieldAnswer.of(column, None) for name, column in columns.items()}


def row_text(row: Row) -> str:
    return " | ".join(each.text for each in row.values() if each.text)


def cells_of(table: str, rows: Sequence[Row]) -> Iterator[tuple[str, FieldAnswer]]:
    for number, row in enumerate(rows, 1):
        for column, cell in row.items():
            yield path_of(table, number, column), cell


def rows_among(cells: Mapping[str, T], table: str, columns: Collection[str]) -> list[dict[str, T]]:
    """A table's rows, from its cells by their paths."""
    rows: list[dict[str, T]] = []
    while path_of(table, len(rows) + 1, next(iter(columns))) in cells:
        rows.append({name: cells[path_of(table, len(rows) + 1, name)] for name in columns})
    return rows


def cells_in_doubt(table: FieldAnswer) -> str | None:
    """A table's doubt, if it has none of its own."""
    cells = cells_of("", table.rows or [])
    doubts = [(path, cell.doubt) for path, cell in cells if cell.doubt and not cell.reviewer]
    if not doubts:
        return None
    more = f" {len(doubts) - 1:,} more of its cells {'are' if doubts[2:] else 'is'} in doubt."
    return f"Cell {doubts[0][0]}: {doubts[0][1]}{more if doubts[1:] else ''}"


def own_doubt(table: FieldAnswer) -> str | None:
    """What is doubted of the table as a whole, such as whether a row is missing."""
    return None if table.doubt == cells_in_doubt(table) else table.doubt


def is_decided(answer: FieldAnswer) -> bool:
    """A person who corrects one cell may leave other doubts of its table open."""
    is_open = cells_in_doubt(answer) or (answer.is_corrected and answer.rows and answer.doubt)
    return answer.reviewer is not None and not is_open


def rows_to_check(table: FieldAnswer, threshold: float, *, is_by_code: bool) -> list[int]:
    """The places of those with a doubtful cell, or all of them if a row may be missing.

    Also if code proposed the rows, since too many of those that pass have a misread name.
    """
    rows = table.rows or []
    doubtful = [n for n, e in enumerate(rows) if any(c.is_doubtful(threshold) for c in e.values())]
    is_all = is_by_code or not doubtful or own_doubt(table)
    return list(range(len(rows))) if is_all else doubtful


def spread(answers: Mapping[str, FieldAnswer]) -> dict[str, FieldAnswer]:
    """What is left under a table's own path is the claim that it has just those rows."""
    flat = {}
    for path, answer in answers.items():
        flat[path] = answer if answer.rows is None else answer.but(rows=None, value=None)
        for cell_path, cell in cells_of(path, answer.rows or []):
            flat[cell_path] = cell.but(support=answer.support) if answer.support else cell
    return flat


def spread_form(form: Mapping[str, Field], answers: Mapping[str, FieldAnswer]) -> dict[str, Field]:
    """With a field for each cell. A table that has no answer yet is given one row."""
    flat = {}
    for path, field in form.items():
        flat[path] = field
        for number in range(len(answers[path].rows or []) if path in answers else 1):
            flat |= {path_of(path, number + 1, n): e for n, e in (field.columns or {}).items()}
    return flat


def patched(
    table: FieldAnswer, columns: Mapping[str, Field], changes: Mapping[Decimal, Row | None]
) -> FieldAnswer:
    """By its number, each row's new cells, or None to remove it. An empty row goes too."""
    rows = {Decimal(number): row for number, row in enumerate(table.rows or [], 1)}
    for number, cells in changes.items():
        rows[number] = {} if cells is None else rows.get(number, empty_row(columns)) | cells
    kept = (rows[number] for number in sorted(rows))
    return table_of(list(filter(row_text, kept)))


def aligned(ours: Sequence[Row], theirs: Sequence[Row]) -> list[tuple[int | None, int | None]]:
    """The places of the rows that are one row in two readings. One that only one has is alone."""
    shared = [name for name in (ours[0] if ours else ()) if all(name in row for row in theirs)]
    first, second = ([tuple(row[e].meaning for e in shared) for row in r] for r in (ours, theirs))
    pairs: list[tuple[int | None, int | None]] = []
    for _, start, end, other_start, other_end in SequenceMatcher(
        None, first, second, autojunk=False
    ).get_opcodes():
        other, is_one_for_one = other_start, end - start == other_end - other_start
        for place in range(start, end):
            ahead = range(other, min(other + (1 if is_one_for_one else _FURTHEST), other_end))
            likeness = {n: _likeness(first[place], second[n]) for n in ahead}
            best = max(likeness, key=likeness.__getitem__, default=None)
            if best is None or not (is_one_for_one or likeness[best] >= 1 / 2):
                pairs.append((place, None))
                continue
            pairs += [*((None, skipped) for skipped in range(other, best)), (place, best)]
            other = best + 1
        pairs += [(None, left) for left in range(other, other_end)]
    return pairs


def _likeness(first: tuple[object, ...], second: tuple[object, ...]) -> float:
    filled = [pair for pair in zip(first, second, strict=True) if pair != (None, None)]
    return sum(one == other for one, other in filled) / max(len(filled), 1)


def as_its_weakest_part(table: FieldAnswer) -> FieldAnswer:
    if is_decided(table):
        return table
    doubt = None if table.reviewer and not table.is_corrected else table.doubt
    parts = [table, *(cell for row in table.rows or [] for cell in row.values())]
    checks = {each.check for each in parts if each.text}
    levels = [each.confidence or 0 for each in parts if not each.reviewer]
    return table.but(
        reviewer=None,
        confidence=min([*levels, DISPUTED] if doubt and table.reviewer else levels),
        doubt=doubt or cells_in_doubt(table),
        check=max(
            checks, key=("confirmed", "unchecked", "contradicted").index, default="unchecked"
        ),
    )
