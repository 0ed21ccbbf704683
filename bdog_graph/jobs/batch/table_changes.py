"""Comparing a table's rows, as a person saved them, with those that the batch wrote."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.spreadsheet_coercion import change_in, plain
from bdog_graph.jobs.batch.table_sheets import number_of
from bdog_graph.jobs.scoring.judge import by_column


@dataclass(frozen=True)
class SavedRow:
    index: int | None  # among the rows that were written. None if a person added it
    cells: dict[str, object]
    was: dict[str, object]
    edited: list[str]  # the columns that a person changed
    coerced: list[str]  # those that a spreadsheet may have changed


def compare_rows(
    saved: Sequence[object], written: Sequence[object], columns: Form, *, is_csv: bool
) -> list[SavedRow]:
    rows = []
    for row, index in zip(saved, _original_places(saved, written, columns), strict=True):
        cells = by_column(row, columns)
        if index is None:
            rows.append(SavedRow(None, cells, {}, edited=list(columns), coerced=[]))
            continue
        was = by_column(written[index], columns)
        changes = {
            name: change_in(e, was.get(name), is_csv=is_csv, is_a_day=columns[name].type == "date")
            for name, e in cells.items()
        }
        edited = [name for name, change in changes.items() if change == "edited"]
        coerced = [name for name, change in changes.items() if change == "coerced"]
        rows.append(SavedRow(index, cells, was, edited, coerced))
    return rows


def is_unchanged(rows: Sequence[SavedRow], written: Sequence[object]) -> bool:
    has_the_same_rows = [each.index for each in rows] == list(range(len(written)))
    return has_the_same_rows and not any(each.edited for each in rows)


def _original_places(
    saved: Sequence[object], written: Sequence[object], columns: Form
) -> list[int | None]:
    """Each saved row's index in `written`, or None. Nested rows are matched by their cells."""
    numbers = [
        number_of(row) if isinstance(row, Mapping) and "file" in row else None for row in saved
    ]
    if any(numbers):
        return [int(n or 0) - 1 if n in range(1, len(written) + 1) else None for n in numbers]
    ours, theirs = (
        [tuple(map(plain, by_column(e, columns).values())) for e in r] for r in (saved, written)
    )
    places: list[int | None] = []
    for _, start, end, other, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        is_one_for_one = end - start == other_end - other
        places += range(other, other_end) if is_one_for_one else [None] * (end - start)
    return places
