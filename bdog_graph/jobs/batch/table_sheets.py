"""A form's tables beside its sheet: each is a worksheet of its own, or a second CSV file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path

from bdog_graph.base.answers import Rated, name_of
from bdog_graph.base.tables import tables_of
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.columns import SheetRow, cell_of, free_titles, is_assurance, titles_of
from bdog_graph.jobs.spreadsheets.cells import FILES, Cells, cell_text, image_cells
from bdog_graph.jobs.spreadsheets.reading import column_name, read_table, read_worksheet
from bdog_graph.storage.decisions import digest_of

# `row` counts within a file. `debate` tells apart two rows of the sheet that have one file, and
# `version` tells which rows a person saw, if they save a copy that stayed open through a run.
OWN_COLUMNS = ("pages", "row", "confidence", "doubtful", "debate", "version")
_LONGEST_TITLE = 28  # Excel allows 31 characters, and a number may have to follow


def sheet_titles(form: Form | None) -> dict[str, str]:
    """By path, a title that suits both a worksheet and a file's name."""
    titles, taken = {}, {"answers", "about", "history"}
    for number, path in enumerate(tables_of(form or {}), 1):
        title = re.sub(r"[^\w.-]+", "_", path)[:_LONGEST_TITLE]
        while title.casefold() in taken:
            title = f"{title[: _LONGEST_TITLE - 3]}_{number}_"
        titles[path] = title
        taken.add(title.casefold())
    return titles


def file_beside(sheet: Path, title: str) -> Path:
    return sheet.with_name(f"{sheet.stem}.{title}{sheet.suffix}")


def table_sheet_rows(
    path: str, columns: Form, lines: Sequence[SheetRow], threshold: float, is_split: bool
) -> Iterator[Sequence[object]]:
    """Yield a table's header, and then its rows for all of the sheet's files."""
    pages = ["pages"] if is_split else []
    titles = titles_of(columns, OWN_COLUMNS).values()
    rating_titles = ["confidence", *free_titles(["assurance"], titles), "doubtful"]
    yield ["file", *pages, "row", *titles, *rating_titles, "debate", "version"]
    for line in {(e.file, e.debate_id): e for e in lines if path in e.answers}.values():
        version = version_of(cell_of(line.answers[path], threshold).value)
        for number, row in enumerate(line.answers[path].rows or [], 1):
            least = min(
                (e.confidence for e in row.values() if e.confidence is not None), default=None
            )
            doubtful = "; ".join(name_of(n) for n, e in row.items() if e.is_doubtful(threshold))
            cells = [cell_of(row[name], threshold) for name in columns]
            place = [line.file, *(line.pages for _ in pages), number]
            rating = [least and round(least, 4), Rated(answers=row).assurance, doubtful or None]
            yield [*place, *cells, *rating, line.debate_id, version]


def is_ours(title: str, cell: object, columns: Form) -> bool:
    """Whether `table_sheet_rows` could have written that cell. If not, it is somebody's note."""
    if title == "confidence":
        return re.fullmatch(r"[\d.,% ]+", cell_text(cell)) is not None
    if title == "doubtful":
        return set(cell_text(cell).split("; ")) <= set(map(name_of, columns))
    titles = list(map(column_name, titles_of(columns, OWN_COLUMNS).values()))
    if title in free_titles(["assurance"], titles):
        return is_assurance(cell)
    return title in ("file", *OWN_COLUMNS, *titles)


def version_of(rows: object) -> str:
    """A hash of rows. It begins with a letter, so that no spreadsheet takes it for a number."""
    return "v" + digest_of(json.dumps(rows, default=str, sort_keys=True))[:8]


def read_table_sheet(sheet: Path, title: str) -> dict[str, list[Cells]] | None:
    """A table's saved rows, by file. None if there is no such worksheet or file."""
    if sheet.suffix.lower() == ".xlsx":
        records = read_worksheet(sheet, title, FILES)
    else:
        second = file_beside(sheet, title)
        records = list(read_table(second, FILES)) if second.is_file() else None
    if records is None:
        return None
    by_file: defaultdict[str, list[Cells]] = defaultdict(list)
    file = ""
    for record in records:
        cells = record.cells
        named = cell_text(cells.get("file")) or "; ".join(map(str, image_cells(cells)))
        by_file[file := named or file].append(cells)  # a row that was added may name no file
    return dict(by_file)


def rows_of(line: Cells, beside: Mapping[str, list[Cells]]) -> list[Cells]:
    """The table's rows that belong to one row of the sheet. A row that was added is placed by its
    pages, or else with the row above it."""
    own, rows = cell_text(line.get("debate_id")), beside.get(cell_text(line.get("file")), [])
    by_pages = {cell_text(e.get("pages")): cell_text(e["debate"]) for e in rows if e.get("debate")}
    by_pages[cell_text(line.get("pages"))] = own
    debate, found = next(filter(None, (cell_text(each.get("debate")) for each in rows)), own), []
    for row in rows:
        pages = cell_text(row.get("pages"))
        debate = cell_text(row.get("debate")) or (by_pages.get(pages, "") if pages else debate)
        if debate == own:
            found.append(row)
    return found


def in_their_order(rows: Sequence[Cells]) -> list[Cells]:
    """Undo any sorting of the rows. One with no number stays after the row above it."""
    numbers = [Decimal(0)]
    for row in rows:
        numbers.append(numbers[-1] if (own := number_of(row)) is None else own)
    return [rows[place] for place in sorted(range(len(rows)), key=lambda n: numbers[n + 1])]


def number_of(row: Cells) -> Decimal | None:
    with suppress(InvalidOperation):
        number = Decimal(cell_text(row.get("row")).replace(",", "."))
        return number if number.is_finite() else None
    return None
