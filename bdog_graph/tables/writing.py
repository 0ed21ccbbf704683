"""Writing CSV, JSONL or xlsx. No text in them is ever taken for a formula."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, time
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.files import ENCODING, replacing, writing

Rows = Iterable[Sequence[object]]
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+@-]|[\t\r])")


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise BdogError(f"Cannot write {path}: its name must end in {', '.join(_WRITERS)}.")
    if path.suffix.lower() == ".xlsx" and not find_spec("openpyxl"):
        raise missing_extra("eval", "Writing .xlsx")


def write_table(path: Path, header: Sequence[str], rows: Rows) -> None:
    require_writable(path)
    with writing(path), replacing(path) as draft:
        _WRITERS[path.suffix.lower()](draft, header, rows)


def write_csv(file: IO[str], header: Sequence[str], rows: Rows, ending: str = "\r\n") -> None:
    writer = csv.writer(file, lineterminator=ending)
    for row in (header, *rows):
        cells = map(_flat, row)
        writer.writerow(f"'{c}" if isinstance(c, str) and _FORMULA.match(c) else c for c in cells)


def _csv(path: Path, header: Sequence[str], rows: Rows) -> None:
    # Excel takes a file for UTF-8 only if it starts with the byte order mark.
    with path.open("w", encoding=ENCODING, errors="replace", newline="") as file:
        write_csv(file, header, rows)


def _jsonl(path: Path, header: Sequence[str], rows: Rows) -> None:
    with path.open("w", encoding="utf-8", errors="replace") as file:
        for row in rows:
            record = dict(zip(header, row, strict=True))
            print(json.dumps(record, ensure_ascii=False, default=str), file=file)


def _xlsx(path: Path, header: Sequence[str], rows: Rows) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        legal = ILLEGAL_CHARACTERS_RE.sub(" ", value.encode(errors="replace").decode())
        text = WriteOnlyCell(sheet, legal)
        text.data_type = "s"
        return text

    for row in (header, *rows):
        sheet.append([cell(_flat(value)) for value in row])
    book.save(path)


def _flat(value: object) -> object:
    """What one cell can hold. A spreadsheet keeps 15 digits of a number, and no time zone."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if (isinstance(value, int) and abs(value) >= 10**15) or getattr(value, "tzinfo", None):
        return str(value)
    return value if isinstance(value, str | int | float | date | time | None) else str(value)


_WRITERS = {".csv": _csv, ".jsonl": _jsonl, ".xlsx": _xlsx}
