"""A form's tables beside its sheet: each is a worksheet of its own, or a second CSV file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path

from bdog_graph.base.answers import name_of
from bdog_graph.base.tables import tables_of
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.columns import as_read, marked, titles_of
from bdog_graph.jobs.batch.sheet_rows import SheetRow
from bdog_graph.jobs.spreadsheets.cells import FILES, image_cells
from bdog_graph.jobs.spreadsheets.reading import column_name, read_table, read_worksheet
from bdog_graph.storage.decisions import digest_of

# `row` counts within a file. `debate` tells apart two rows of the sheet that have one file, and
# `version` tells which rows a person saw, if they save a copy that stayed open through a run.
OWN_COLUMNS = ("pages", "row", "confidence", "doubtful", "debate", "version")
_LONGEST_TITLE = 28  # Excel allows 31 characters, and a number may have to follow
Cells = Mapping[str, object]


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


def rows_for(
    path: str, columns: Form, lines: Sequence[SheetRow], threshold: float, is_split: bool
) -> Iterator[Sequence[object]]:
    """The header first."""
    pages = ["pages"] if is_split else []
    yield ["file", *pages, "row", *titles_of(columns, OWN_COLUMNS).values(), *OWN_COLUMNS[2:]]
    for line in {(e.file, e.debate_id): e for e in lines if path in e.answers}.values():
        version = version_of(marked(line.answers[path], threshold).value)
        for number, row in enumerate(line.answers[path].rows or [], 1):
            least = min(
                (e.confidence for e in row.values() if e.confidence is not None), default=None
            )
            doubtful = "; ".join(name_of(n) for n, e in row.items() if e.is_doubtful(threshold))
            cells = [marked(row[name], threshold) for name in columns]
            place = [line.file, *(line.pages for _ in pages), number]
            yield [
                *place,
                *cells,
                least and round(least, 4),
                doubtful or None,
                line.debate_id,
                version,
            ]


def is_ours(title: str, cell: object, columns: Form) -> bool:
    """Whether `rows_for` could have written that cell. If not, it is somebody's note."""
    if title == "confidence":
        return re.fullmatch(r"[\d.,% ]+", as_read(cell)) is not None
    if title == "doubtful":
        return set(as_read(cell).split("; ")) <= set(map(name_of, columns))
    return title in (
        "file",
        *OWN_COLUMNS,
        *map(column_name, titles_of(columns, OWN_COLUMNS).values()),
    )


def version_of(rows: object) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return "v" + digest_of(json.dumps(rows, default=str, sort_keys=True))[:8]


def rows_beside(sheet: Path, title: str) -> dict[str, list[Cells]] | None:
    """By file, as a person has left them. None if there is no such worksheet or file."""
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
        named = as_read(cells.get("file")) or "; ".join(map(str, image_cells(cells)))
        by_file[file := named or file].append(cells)  # a row that was added may name no file
    return dict(by_file)


def rows_of(line: Cells, beside: Mapping[str, list[Cells]]) -> list[Cells]:
    """Those that belong to that row of the sheet. A new one goes by its pages, or else with
    the row above it."""
    own, rows = as_read(line.get("debate_id")), beside.get(as_read(line.get("file")), [])
    by_pages = {as_read(e.get("pages")): as_read(e["debate"]) for e in rows if e.get("debate")}
    by_pages[as_read(line.get("pages"))] = own
    debate, found = next(filter(None, (as_read(each.get("debate")) for each in rows)), own), []
    for row in rows:
        pages = as_read(row.get("pages"))
        debate = as_read(row.get("debate")) or (by_pages.get(pages, "") if pages else debate)
        if debate == own:
            found.append(row)
    return found


def in_their_order(rows: Sequence[Cells]) -> list[Cells]:
    """A person may have sorted them. One with no number stays after the row above it."""
    numbers = [Decimal(0)]
    for row in rows:
        numbers.append(numbers[-1] if (own := number_of(row)) is None else own)
    return [rows[place] for place in sorted(range(len(rows)), key=lambda n: numbers[n + 1])]


def number_of(row: Cells) -> Decimal | None:
    with suppress(InvalidOperation):
        number = Decimal(as_read(row.get("row")).replace(",", "."))
        return number if number.is_finite() else None
    return None
