"""An Excel sheet's cells as Excel shows them: formatted, and repeated across a merged range."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from bdog_graph.errors import BdogError, missing_extra

Place = tuple[int, int]  # a row from 1, and a column from 0
_NUMBER_FORMAT = re.compile(r"([^0#?]*)([#,0]*0)(?:\.(0+))?([^0#?]*)")
_DATE_PARTS = re.compile(r"y{2,4}|m{1,4}|d{1,4}", re.IGNORECASE)
_STRFTIME = {"yy": "%y", "yyyy": "%Y", "mm": "%m", "mmm": "%b", "mmmm": "%B"}
_STRFTIME |= {"dd": "%d", "ddd": "%a", "dddd": "%A"}
_READERS_OWN_DATE = "mm-dd-yy"  # Excel shows this one in the order of whoever opens the file


class Formatted(str):
    """The text that a cell shows, with the number or the day that lies under it."""

    value: object

    def __new__(cls, shown: str, value: object) -> Self:
        cell = super().__new__(cls, shown)
        cell.value = value
        return cell


class Uncomputed(str):
    """A formula for which the workbook holds no result, as when a program wrote it."""


def unformatted(cell: object) -> object:
    return cell.value if isinstance(cell, Formatted) else cell


@contextmanager
def open_workbook(path: Path, *, is_whole: bool = False) -> Iterator[Any]:
    if not find_spec("openpyxl"):
        raise missing_extra("eval", "Reading .xlsx")
    import openpyxl

    try:
        with closing(openpyxl.load_workbook(path, read_only=not is_whole, data_only=True)) as book:
            for sheet in () if is_whole else book.worksheets:
                sheet.reset_dimensions()
            yield book
    except (BdogError, PermissionError, IsADirectoryError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise BdogError(f"Cannot read {path}: it is damaged, or not an Excel workbook.") from error


def worksheets_in(path: Path) -> list[str]:
    if path.suffix.lower() != ".xlsx":
        return []
    with open_workbook(path) as book:
        return list(book.sheetnames)


def texts_in(path: Path, title: str) -> list[str]:
    if title not in worksheets_in(path):
        return []
    with open_workbook(path) as book:
        return [cell for row in rows_as_shown(book[title]) for cell in row if isinstance(cell, str)]


def comments_in(path: Path) -> list[tuple[str, str]]:
    """Each with its place. openpyxl reads them only if it holds the whole workbook in memory."""
    if path.suffix.lower() != ".xlsx":
        return []
    with ZipFile(path) as parts:
        if not any("comment" in name.lower() for name in parts.namelist()):
            return []
    with open_workbook(path, is_whole=True) as book:
        cells = ((sheet, cell) for sheet in book for row in sheet.iter_rows() for cell in row)
        return [(f"{s.title}!{e.coordinate}", e.comment.text) for s, e in cells if e.comment]


def rows_as_shown(sheet: Any) -> Iterator[list[object]]:
    ends, formulas = _merges_and_formulas(sheet)
    held: dict[int, tuple[object, int]] = {}  # by column: a merged value, and its last row
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [
            formulas.get((number, column)) or _shown(cell.value, cell.number_format)
            for column, cell in enumerate(cells)
        ]
        held = {column: pair for column, pair in held.items() if pair[1] >= number}
        for column, (value, _) in held.items():
            row += [None] * (column + 1 - len(row))
            row[column] = value
        held |= {c: (value, ends[number, c]) for c, value in enumerate(row) if (number, c) in ends}
        yield row


def _merges_and_formulas(sheet: Any) -> tuple[dict[Place, int], dict[Place, Uncomputed]]:
    """Each merged range's last row by its first cell, and the formulas that have no result.

    openpyxl gives neither while it streams a sheet's values.
    """
    from openpyxl.utils import range_boundaries

    ends, formulas = {}, {}
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                left, top, _, bottom = (n or 1 for n in range_boundaries(element.attrib["ref"]))
                ends[top, left - 1] = bottom
            elif element.tag.endswith("}c") and len(element) and element[0].tag.endswith("}f"):
                if not (element.findtext("{*}v") or element.get("t") == "str"):
                    left, top, *_ = (n or 1 for n in range_boundaries(element.get("r", "A1")))
                    formulas[top, left - 1] = Uncomputed(f"={element[0].text or ''}")
            elif element.tag.endswith("}row"):
                element.clear()
    return ends, formulas


def _shown(value: object, pattern: str | None) -> object:
    """A format that is not understood leaves the value as it is."""
    first = (pattern or "").partition(";")[0]
    first = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r"\1", first)  # a currency, with its locale
    quoted = "".join(re.findall(r'"[^"]*"|\\.', first))
    first = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", first)  # colours, padding and quoting
    if isinstance(value, datetime) and value.time() == time() and not re.search("[hs]", first):
        written = _DATE_PARTS.sub(lambda part: _date_part(value, part[0].lower()), first)
        # The d of a quoted "de" would be taken for the day.
        is_unusable = first == _READERS_OWN_DATE or _DATE_PARTS.search(quoted)
        return Formatted(str(value.date()) if is_unusable else written, value)
    parts = _NUMBER_FORMAT.fullmatch(first)
    if isinstance(value, bool) or not (parts and isinstance(value, int | float)):
        return value
    before, whole, decimals, after = parts.groups("")
    amount = abs(Decimal(repr(value))) * (100 if "%" in first else 1)
    if amount.adjusted() + len(decimals) > 20:
        return value
    amount = amount.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP)
    digits = f"{amount:,f}" if "," in whole else f"{amount:f}"
    digits = digits.zfill(whole.count("0") + len(decimals) + bool(decimals))
    return Formatted(f"{'-' * (value < 0)}{before}{digits}{after}".strip(), value)


def _date_part(day: datetime, part: str) -> str:
    return {"m": str(day.month), "d": str(day.day)}.get(part) or day.strftime(
        _STRFTIME.get(part, "%Y")
    )
