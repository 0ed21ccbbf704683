"""Telling what a person has typed into the rows of a table, from what the sheet showed there."""

from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher

from bdog_graph.jobs.batch.mangling import has_two_meanings, is_same, plain
from bdog_graph.jobs.batch.table_sheets import number_of
from bdog_graph.jobs.scoring.judge import by_column
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.form import Form
from bdog_graph.question.tables import Row, cells_in_doubt, row_text, table_of


def are_the_same(typed: Sequence[object], shown: object, columns: Form, *, is_csv: bool) -> bool:
    return (
        isinstance(shown, list)
        and len(typed) == len(shown)
        and not any(_changed(*pair, columns, is_csv) for pair in zip(typed, shown, strict=True))
    )


def unclear_cells(typed: Sequence[object], shown: Sequence[object], columns: Form) -> list[str]:
    """Those of a CSV file that may be corrections, or only a spreadsheet's way of writing."""
    pairs = zip(typed, _places(typed, shown, columns), strict=True)
    return [
        f"'{plain(cell)}' for '{was}'"
        for row, place in pairs
        for name, cell in (by_column(row, columns) if place is not None else {}).items()
        for was in [by_column(shown[place or 0], columns).get(name)]
        if plain(cell) != plain(was) and is_same(cell, was) and has_two_meanings(cell, was)
    ]


def edited_table(
    typed: Sequence[object],
    shown: Sequence[object],
    before: Sequence[Row],
    columns: Form,
    answer_in: Callable[[object, Field], FieldAnswer],
    *,
    is_csv: bool,
) -> FieldAnswer:
    """`before` are the cells that were `shown`, if they are still known. Those that a person has
    not changed keep their confidence, and never take a spreadsheet's way of writing them."""
    rows = []
    for row, place in zip(typed, _places(typed, shown, columns), strict=True):
        cells = by_column(row, columns)
        if place is None:
            rows.append({name: answer_in(cells.get(name), e) for name, e in columns.items()})
            continue
        was, changed = (
            by_column(shown[place], columns),
            _changed(row, shown[place], columns, is_csv),
        )
        kept = (
            before[place] if before else {n: answer_in(was.get(n), e) for n, e in columns.items()}
        )
        rows.append(
            {
                name: answer_in(cells[name], field)
                if name in changed
                else kept[name].but(
                    doubt=None
                    if kept[name].value is not None or not kept[name].text
                    else kept[name].doubt
                )
                for name, field in columns.items()
            }
        )
    table = table_of(list(filter(row_text, rows)))
    return table.but(doubt=cells_in_doubt(table))


def _changed(typed: object, shown: object, columns: Form, is_csv: bool) -> list[str]:
    """Only a CSV file leaves a spreadsheet to guess what a text is."""
    was = by_column(shown, columns)
    return [
        name
        for name, cell in by_column(typed, columns).items()
        if plain(cell) != plain(was.get(name))
        and (
            (not is_csv and type(cell) is str and columns[name].type != "boolean")
            or not is_same(cell, was.get(name))
        )
    ]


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
