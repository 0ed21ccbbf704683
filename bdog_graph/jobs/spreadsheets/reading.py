"""Reading the rows of a JSON, JSONL, CSV, TSV, xlsx or parquet file, with cells as typed."""

import csv
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from functools import cache
from importlib.util import find_spec
from itertools import chain, islice, product
from pathlib import Path
from typing import Any, Self
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from bdog_graph.base.files import ENCODING, read_text, reading
from bdog_graph.errors import BdogError, missing_extra
from bdog_graph.limits import MAX_ROW_LENGTH

_TITLE_ROWS = 30
_DELIMITERS = "\t,;|"
Place = tuple[int, int]  # a row from 1, and a column from 0
_NUMBER_FORMAT = re.compile(r"([^0#?]*)([#,0]*0)(?:\.(0+))?([^0#?]*)")
_DATE_PARTS = re.compile(r"y{2,4}|m{1,4}|d{1,4}", re.IGNORECASE)
_STRFTIME = {"yy": "%y", "yyyy": "%Y", "mm": "%m", "mmm": "%b", "mmmm": "%B"}
_STRFTIME |= {"dd": "%d", "ddd": "%a", "dddd": "%A"}
_READERS_OWN_DATE = "mm-dd-yy"  # Excel shows this one in the order of whoever opens the file


@dataclass(frozen=True)
class Record:
    place: str  # the file and row, for messages
    cells: dict[str, Any]  # by `column_name`
    typed: bool = False  # from a format whose numbers were declared as numbers
    titles: dict[str, str] = field(default_factory=dict)  # each column's name as it was typed


@dataclass(frozen=True)
class HeaderRule:
    """How to tell the header from any titles and notes above it."""

    described: str
    fits: Callable[[list[str]], bool]
    remedy: str = ""

    def is_in(self, row: Sequence[object]) -> bool:
        return self.fits([name for name in map(column_name, row) if name])

    def among(self, rows: Sequence[Sequence[object]]) -> int | None:
        """Find the header's index. A row of several names is preferred to a title like "Photo"."""
        fitting = [number for number, row in enumerate(rows) if self.is_in(row)]
        return min(fitting, key=lambda n: sum(map(bool, rows[n])) == 1, default=None)


_ANY = HeaderRule("a name", bool)


def advice(names: Iterable[str], remedy: str) -> str:
    """The end of a message about a missing column: the columns found, and what to do."""
    found = ", ".join(name[:40] for name in islice(filter(None, names), 30))
    return f"It has: {found}. {remedy}" if found and remedy else ""


def column_name(header: object) -> str:
    return re.sub(r"[\s_-]+", "_", str("" if header is None else header).strip().lower())


def read_table(path: Path, header: HeaderRule = _ANY) -> Iterator[Record]:
    readers = {".jsonl": _jsonl, ".ndjson": _jsonl, ".xlsx": _xlsx, ".parquet": _parquet}
    readers |= {".json": _json, ".csv": _delimited, ".tsv": _delimited, ".txt": _delimited}
    with reading(path):
        path.stat()  # so that a missing file is reported as missing, whatever its ending
        if path.suffix.lower() not in readers:
            raise BdogError(f"Cannot read {path}: a table is one of {', '.join(readers)}.")
        yield from readers[path.suffix.lower()](path, header)


def read_worksheet(path: Path, title: str, header: HeaderRule) -> list[Record] | None:
    """None if the workbook has none of that title."""
    with reading(path), open_workbook(path) as book:
        sheet = next((e for e in book.worksheets if e.title.casefold() == title.casefold()), None)
        return sheet and list(_under_header(path, header, rows_as_shown(sheet), 1))


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding=ENCODING, newline="") as file:
        while line := file.readline(MAX_ROW_LENGTH + 1):
            if len(line) > MAX_ROW_LENGTH:
                raise BdogError(f"{path} has a line of over {MAX_ROW_LENGTH:,} characters.")
            yield line


def _jsonl(path: Path, header: HeaderRule) -> Iterator[Record]:
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise BdogError(f"{place} is not one JSON object on one line ({cause}).") from None
        if not isinstance(row, dict):
            raise BdogError(f"{place} is not a JSON object.")
        yield _keyed(place, row)


def _delimited(path: Path, header: HeaderRule) -> Iterator[Record]:
    csv.field_size_limit(MAX_ROW_LENGTH)
    top = [line[:10_000] for line in islice(_lines(path), _TITLE_ROWS)]
    splits = list(product(range(len(top)), _DELIMITERS))
    found = header.among(
        [next(csv.reader([top[n]], delimiter=each, skipinitialspace=True)) for n, each in splits]
    )
    likeliest = max(_DELIMITERS, key="".join(top[:1]).count)  # to name the columns in an error
    skipped, delimiter = (0, likeliest) if found is None else splits[found]
    rows = csv.reader(
        islice(_lines(path), skipped, None),
        delimiter=delimiter,
        skipinitialspace=delimiter != "\t",
        strict=True,
    )
    try:
        yield from _under_header(path, header, rows, skipped + 1)
    except csv.Error as error:
        raise BdogError(
            f"{path}, line {skipped + rows.line_num}: check its quotes ({error})."
        ) from None


def _xlsx(path: Path, header: HeaderRule) -> Iterator[Record]:
    with open_workbook(path) as book:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        fitting = [
            sheet
            for sheet in visible
            if any(map(header.is_in, sheet.iter_rows(max_row=_TITLE_ROWS, values_only=True)))
        ]
        chosen = [*fitting, *visible, *book.worksheets][0]
        # A worksheet with a column "row" holds a form's table, which a batch reads separately.
        others = (e for e in fitting[1:] if "row" not in next(e.iter_rows(values_only=True), ()))
        if left_out := ", ".join(f"'{sheet.title}'" for sheet in others):
            _warn_once(f"Of {path}, only the sheet '{chosen.title}' is read, and not {left_out}.")
        yield from _under_header(path, header, rows_as_shown(chosen), 1)


@cache
def _warn_once(message: str) -> None:
    """A table is read several times in one command."""
    logging.getLogger("bdog_graph").warning(message)


def _json(path: Path, header: HeaderRule) -> Iterator[Record]:
    """A list of rows, alone or under a name such as "data"; or rows by their ids."""
    try:
        whole = json.loads(read_text(path, MAX_ROW_LENGTH))
    except BdogError:
        raise
    except (ValueError, RecursionError) as error:
        advice = "With one object on each line, its name must end in .jsonl"
        raise BdogError(f"{path} is not JSON ({error}). {advice}.") from None
    if isinstance(whole, dict):
        lists = [each for each in whole.values() if each and isinstance(each, list)]
        by_id = (
            row | {"id": row.get("id", key)} if isinstance(row, dict) else row
            for key, row in whole.items()
        )
        whole = lists[0] if len(lists) == 1 else list(by_id)
    for number, row in enumerate(whole if isinstance(whole, list) else [whole], 1):
        if not isinstance(row, dict):
            raise BdogError(f"{path}, item {number} is not a JSON object.")
        yield _keyed(f"{path}, item {number}", row)


def _parquet(path: Path, header: HeaderRule) -> Iterator[Record]:
    if not find_spec("pyarrow"):
        raise missing_extra("eval", "Reading .parquet")
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=16)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield _keyed(f"{path}, row {number}", row, typed=True)
    except pyarrow.ArrowException as error:
        raise BdogError(f"Cannot read {path}: {error}") from None


def _keyed(place: str, row: dict[str, Any], *, typed: bool = False) -> Record:
    titles = {column_name(key): key for key in row}
    if len(titles) < len(row):
        twice = next(key for key in row if key not in titles.values())
        raise BdogError(f"{place} has two columns called '{column_name(twice)}'.")
    return Record(place, {name: row[title] for name, title in titles.items()}, typed, titles)


def _under_header(
    path: Path, header: HeaderRule, rows: Iterable[Sequence[Any]], first: int
) -> Iterator[Record]:
    rows = iter(rows)
    opening = list(islice(rows, _TITLE_ROWS))
    found = header.among(opening)
    if found is None:
        widest = max(opening, key=lambda row: sum(map(bool, row)), default=[])
        lack = f"{path} has no header row with {header.described} among its columns."
        raise BdogError(f"{lack} {advice(map(column_name, widest), header.remedy)}".strip())
    top = opening[found]
    names = [column_name(cell) for cell in top]
    titles = {
        name or f"column_{number}": str(title).strip() if name else f"column_{number}"
        for number, (name, title) in enumerate(zip(names, top, strict=True), 1)
    }
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise BdogError(f"{path} has two columns called '{twice[0]}'.")
    for number, row in enumerate(chain(opening[found + 1 :], rows), first + found + 1):
        filled = [cell is not None and bool(str(cell).strip()) for cell in row]
        if any(filled[len(names) :]):
            raise BdogError(
                f"{path}, row {number} has more cells than the header. Check its quotes."
            )
        if any(filled) and list(row) != list(top):
            cells = {
                key: row[i] if i < len(row) else None
                for i, key in enumerate(titles)
                if names[i] or any(filled[i : i + 1])
            }
            yield Record(f"{path}, row {number}", cells, titles=titles)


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
    """Each comment's place and text. openpyxl reads them only with the workbook in memory."""
    if path.suffix.lower() != ".xlsx":
        return []
    with ZipFile(path) as parts:
        if not any("comment" in name.lower() for name in parts.namelist()):
            return []
    with open_workbook(path, is_whole=True) as book:
        cells = ((sheet, cell) for sheet in book for row in sheet.iter_rows() for cell in row)
        return [(f"{s.title}!{e.coordinate}", e.comment.text) for s, e in cells if e.comment]


def rows_as_shown(sheet: Any) -> Iterator[list[object]]:
    """Yield the cells as Excel shows them: formatted, and repeated down a merged range."""
    ends, formulas = _merges_and_formulas(sheet)
    merged: dict[int, tuple[object, int]] = {}  # by column: a merged value, and its last row
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [
            formulas.get((number, column)) or _shown(cell.value, cell.number_format)
            for column, cell in enumerate(cells)
        ]
        merged = {column: pair for column, pair in merged.items() if pair[1] >= number}
        for column, (value, _) in merged.items():
            row += [None] * (column + 1 - len(row))
            row[column] = value
        merged |= {
            c: (value, ends[number, c]) for c, value in enumerate(row) if (number, c) in ends
        }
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
    """Apply Excel's number format. One that is not understood leaves the value as it is."""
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
    amount = abs(Decimal(repr(value))) * (100 if first.count("%") > quoted.count("%") else 1)
    if amount.adjusted() + len(decimals) > 20:
        return value
    amount = amount.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP)
    digits = f"{amount:,f}" if "," in whole else f"{amount:f}"
    digits = digits.zfill(whole.count("0") + len(decimals) + bool(decimals))
    return Formatted(f"{'-' * (value < 0)}{before}{digits}{after}".strip(), value)


def _date_part(day: datetime, part: str) -> str:
    unpadded = {"m": str(day.month), "d": str(day.day)}
    return unpadded.get(part) or day.strftime(_STRFTIME.get(part, "%Y"))
