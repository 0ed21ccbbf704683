"""A form's tables as a page draws them."""

from collections import defaultdict
from dataclasses import dataclass

from bdog_graph.apps.views.grounds import doubts_in, fields_shown
from bdog_graph.base.answers import FieldAnswer
from bdog_graph.base.field import Field
from bdog_graph.base.result import Result
from bdog_graph.base.tables import rows_to_check
from bdog_graph.blueprint.regions import Region, around


@dataclass(frozen=True)
class GridCell:
    column: str
    answer: FieldAnswer
    mark: str  # by which it and its place on the picture light each other
    is_doubtful: bool
    regions: list[Region]


@dataclass(frozen=True)
class GridRow:
    cells: list[GridCell]
    is_shown: bool
    doubts: list[str]  # besides the table's own
    region: Region | None


@dataclass(frozen=True)
class Grid:
    columns: dict[str, Field]
    rows: list[GridRow]


def grids_of(result: Result) -> dict[str, Grid]:
    """While a table waits for review, only the rows that need a look are shown at first."""
    grids, threshold = {}, result.settings.threshold
    for place, (name, table) in enumerate(fields_shown(result).items()):
        if not (columns := result.question.fields[name].columns):
            continue
        is_by_code = result.protocol == "short_questions"
        rows, wanted = [], set(rows_to_check(table, threshold, is_by_code=is_by_code))
        for number, row in enumerate(table.rows or []):
            cells = [
                GridCell(
                    column,
                    cell,
                    f"{place}-{number}-{across}",
                    cell.is_doubtful(threshold),
                    [region for ground in cell.grounds for region in ground.regions],
                )
                for across, (column, cell) in enumerate(row.items())
            ]
            doubts = doubts_in(table, row, threshold)
            regions = [region for each in cells for region in each.regions]
            is_shown = number in wanted or not result.review
            rows.append(GridRow(cells, is_shown, doubts, around(regions) if regions else None))
        grids[name] = Grid(columns, rows)
    return grids


def cells_by_picture(grids: dict[str, Grid]) -> defaultdict[int, list[tuple[GridCell, Region]]]:
    found = defaultdict(list)
    for cell in (each for grid in grids.values() for row in grid.rows for each in row.cells):
        for region in cell.regions:
            found[region.image].append((cell, region))
    return found
