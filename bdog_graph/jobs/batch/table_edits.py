"""Telling what a person has typed into the rows of a table, from what the sheet showed there."""

from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher

from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.base.tables import Row, row_text, table_of
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.spreadsheet_coercion import Change, plain
from bdog_graph.jobs.batch.table_sheets import number_of
from bdog_graph.jobs.scoring.judge import by_column

Compare = Callable[[object, object, Field], Change]  # a cell, with what was written there
Read = Callable[[object, Field, bool], FieldAnswer]  # a cell, given whether a person typed it


def is_the_same_table(
    typed: Sequence[object], shown: object, columns: Form, compare: Compare
) -> bool:
    if not (isinstance(shown, list) and len(typed) == len(shown)):
        return False
    places = _places(typed, shown, columns)
    return places == list(range(len(shown))) and not any(
        _edited(*pair, columns, compare) for pair in zip(typed, shown, strict=True)
    )


def edited_table(
    typed: Sequence[object],
    shown: Sequence[object],
    before: Sequence[Row],
    columns: Form,
    compare: Compare,
    read: Read,
) -> FieldAnswer:
    """`before` are the cells that were `shown`, if they are still known. Those that a person has
    not changed keep their confidence and their doubt, and never take a spreadsheet's format."""
    rows = []
    for row, place in zip(typed, _places(typed, shown, columns), strict=True):
        cells = by_column(row, columns)
        was = {} if place is None else by_column(shown[place], columns)
        edited = columns if place is None else _edited(row, shown[place], columns, compare)
        kept = before[place] if before and place is not None else {}
        rows.append(
            {
                name: read(cells.get(name), field, True)
                if name in edited
                else kept.get(name) or read(was.get(name), field, False)
                for name, field in columns.items()
            }
        )
    return table_of(list(filter(row_text, rows)))


def _edited(typed: object, shown: object, columns: Form, compare: Compare) -> list[str]:
    was = by_column(shown, columns)
    cells = by_column(typed, columns).items()
    return [name for name, cell in cells if compare(cell, was.get(name), columns[name]) == "edited"]


def _places(typed: Sequence[object], shown: Sequence[object], columns: Form) -> list[int | None]:
    """Which row each one was. Rows that are nested have no numbers, and go by their cells."""
    numbers = [
        number_of(row) if isinstance(row, Mapping) and "file" in row else None for row in typed
    ]
    if any(numbers):
        return [int(n or 0) - 1 if n in range(1, len(shown) + 1) else None for n in numbers]
    ours, theirs = (
        [tuple(map(plain, by_column(e, columns).values())) for e in r] for r in (typed, shown)
    )
    places: list[int | None] = []
    for _, start, end, other, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        is_one_for_one = end - start == other_end - other
        places += range(other, other_end) if is_one_for_one else [None] * (end - start)
    return places
