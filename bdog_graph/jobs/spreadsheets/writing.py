"""Writing CSV, JSONL or xlsx. No text in them is ever taken for a formula."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal

from bdog_graph.base.files import ENCODING, replacing, writing
from bdog_graph.blueprint.parts import NOT_IN_XML
from bdog_graph.errors import BdogError, missing_extra

Rows = Iterable[Sequence[object]]
_FILLS = {"doubtful": "FFF2B3", "corrected": "CFE8FF"}
_WIDTHS = 12, 48  # characters
_LONGEST_CELL, _CUT = 32_767, " [Excel holds no more. CSV and JSONL have all of it.]"
_ENDINGS = (".csv", ".jsonl", ".xlsx")
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+@-]|[\t\r])")


@dataclass(frozen=True, slots=True)
class Cell:
    """A value with what only a spreadsheet can show. Other formats get the value alone."""

    value: object
    highlight: Literal["doubtful", "corrected"] | None = None
    link: str | None = None


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in _ENDINGS:
        raise BdogError(f"Cannot write {path}: its name must end in {', '.join(_ENDINGS)}.")
    if path.suffix.lower() == ".xlsx" and not find_spec("openpyxl"):
        raise missing_extra("eval", "Writing .xlsx")


def write_table(
    path: Path, header: Sequence[str], rows: Rows, more: Mapping[str, Rows] | None = None
) -> None:
    """`more` are a workbook's further worksheets, by title."""
    require_writable(path)
    with writing(path), replacing(path) as draft:
        if path.suffix.lower() == ".xlsx":
            _xlsx(draft, header, rows, more or {})
        else:
            write = _csv if path.suffix.lower() == ".csv" else _jsonl
            write(draft, header, map(values_of, rows))


def values_of(row: Sequence[object]) -> list[object]:
    return [each.value if isinstance(each, Cell) else each for each in row]


def write_csv(file: IO[str], header: Sequence[str], rows: Rows, ending: str = "\r\n") -> None:
    writer = csv.writer(file, lineterminator=ending)
    for row in chain([header], rows):
        writer.writerow(map(_csv_cell, row))


def _csv_cell(value: object) -> object:
    cell = flat(value)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _csv(path: Path, header: Sequence[str], rows: Rows) -> None:
    # Excel takes a file for UTF-8 only if it starts with the byte order mark.
    with path.open("w", encoding=ENCODING, errors="replace", newline="") as file:
        write_csv(file, header, rows)


def _jsonl(path: Path, header: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="replace") as file:
        for row in rows:
            record = dict(zip(header, row, strict=True))
            print(json.dumps(record, ensure_ascii=False, default=str), file=file)


def _xlsx(path: Path, header: Sequence[str], rows: Rows, more: Mapping[str, Rows]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for title, some in [("Answers" if more else None, chain([header], rows)), *more.items()]:
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        _fill(sheet, some)
    book.save(path)


def _fill(sheet: Any, rows: Rows) -> None:
    """Columns are made wide enough for the first rows. In a narrow one, Excel hides a date."""
    from openpyxl.utils import get_column_letter

    rows = iter(rows)
    first, (least, most) = list(islice(rows, 50)), _WIDTHS
    for row in first:
        for number, value in enumerate(values_of(row), 1):
            column = sheet.column_dimensions[get_column_letter(number)]
            column.width = min(max(column.width, least, len(str(value)) + 2), most)
    for row in chain(first, rows):
        sheet.append([_sheet_cell(sheet, c if isinstance(c, Cell) else Cell(c)) for c in row])


def _sheet_cell(sheet: Any, given: Cell) -> object:
    from openpyxl.cell.cell import WriteOnlyCell
    from openpyxl.styles import PatternFill

    value: Any = flat(given.value)
    if isinstance(value, str):
        value = NOT_IN_XML.sub(" ", value.encode(errors="replace").decode()) or None
    if isinstance(value, str) and len(value) > _LONGEST_CELL:  # openpyxl would cut it in silence
        value = value[: _LONGEST_CELL - len(_CUT)] + _CUT
    cell = WriteOnlyCell(sheet, value)
    if isinstance(value, str):
        cell.data_type = "s"
    if given.link:
        cell.hyperlink, cell.style = given.link, "Hyperlink"
    if given.highlight:
        cell.fill = PatternFill("solid", fgColor=_FILLS[given.highlight])
    return cell


def flat(value: object) -> object:
    """What one cell can hold. A spreadsheet keeps 15 digits of a number, and no time zone."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if (isinstance(value, int) and abs(value) >= 10**15) or getattr(value, "tzinfo", None):
        return str(value)
    return value if isinstance(value, int | float | date | time) else str(value)
