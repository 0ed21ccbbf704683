"""A batch's table of answers: one row for each item, in the items' order."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from urllib.parse import quote

from bdog_graph.errors import BdogError
from bdog_graph.files import writing
from bdog_graph.jobs.batch.columns import Columns, as_read
from bdog_graph.jobs.batch.line import Line
from bdog_graph.tables.reading import HeaderRule, column_name, read_table
from bdog_graph.tables.workbooks import worksheets_in
from bdog_graph.tables.writing import Cell, require_writable, values_of, write_table

OUR_HEADER = HeaderRule("'debate_id'", lambda names: "debate_id" in names)
_NAMES_IN_A_MESSAGE = 20


class Sheet:
    def __init__(self, path: Path, source: Path, columns: Columns) -> None:
        require_writable(path)
        if path.resolve() == source.resolve():
            raise BdogError("The answers would replace the table of questions. Name another --out.")
        self.path = path
        self.lines: list[Line] = []
        self.copy: Path | None = None
        self.skipped_note = ""  # names the files that were not asked, for a message
        self._columns = columns
        self._titles = ["file", *columns.titles]
        self._known_stamp = self._stamp()
        self._earlier = _earlier_rows(path) if path.is_file() and path.stat().st_size else []

    def no_longer_asked(self) -> dict[str, str | None]:
        """The debates of the earlier table that have no row in this one, with their status then."""
        kept = {"", *(line.debate_id for line in self.lines)}
        return {
            r["debate_id"]: r.get("status") for r in self._earlier if r["debate_id"] not in kept
        }

    def begin(self) -> None:
        """The first write. What it would take out of the earlier table is kept in a copy."""
        if self._would_lose_something():
            self._keep_a_copy()
        self._earlier = []
        self.write()

    def write(self) -> None:
        if self._stamp() not in (self._known_stamp, None):  # somebody has saved it meanwhile
            self._keep_a_copy()
        header = [*self._titles, *self._carried_columns()]
        write_table(self.path, header, self._rows(), self._columns.about(self.lines))
        self._known_stamp = self._stamp()

    def note_skipped(self, names: list[str]) -> None:
        """If they are too many for a message, they are all listed in a file beside the sheet."""
        self.skipped_note = ", ".join(names[:_NAMES_IN_A_MESSAGE])
        if len(names) > _NAMES_IN_A_MESSAGE:
            path = self.path.with_suffix(".skipped.txt")
            with writing(path):
                path.write_bytes(b"".join(os.fsencode(name) + b"\n" for name in names))
            self.skipped_note += f", and the others in {path}"

    def _stamp(self) -> tuple[int, int] | None:
        with suppress(OSError):
            return self.path.stat().st_mtime_ns, self.path.stat().st_size
        return None

    def _keep_a_copy(self) -> None:
        stem = f"{self.path.stem}.{datetime.now():%Y%m%d-%H%M%S}"
        names = (self.path.with_stem(stem + f"-{n}" * (n > 1)) for n in count(1))
        self.copy = next(each for each in names if not each.exists())
        with writing(self.copy):
            shutil.copy2(self.path, self.copy)
        self._known_stamp = self._stamp()

    def records(self) -> list[dict[str, object]]:
        header = [*self._titles, *self._carried_columns()]
        return [dict(zip(header, values_of(row), strict=True)) for row in self._rows()]

    def _rows(self) -> Iterator[list[object]]:
        carried, has_links = self._carried_columns().values(), self.path.suffix.lower() == ".xlsx"
        for line in self.lines:
            file = Cell(line.file, link=self._link(line.path) if line.path and has_links else None)
            yield [file, *self._columns.cells(line), *map(line.carried.get, carried)]

    def _link(self, file: Path) -> str:
        """From the sheet's folder, so that the two can be moved together."""
        if file.absolute().anchor != self.path.absolute().anchor:  # on another drive
            return file.absolute().as_uri()
        return quote(os.fsencode(Path(os.path.relpath(file, self.path.parent)).as_posix()))

    def _carried_columns(self) -> dict[str, str]:
        """By its title here, each one's title in the table of questions."""
        titles = list(dict.fromkeys(title for line in self.lines for title in line.carried))
        if all(line.carried.get("file") == line.file for line in self.lines):
            titles.remove("file")
        columns: dict[str, str] = {}
        for title in titles:
            here = title
            while column_name(here) in map(column_name, (*self._titles, *columns)):
                here = f"input_{here}"
            columns[here] = title
        return columns

    def _would_lose_something(self) -> bool:
        known = {column_name(as_read(each)) for each in (*self._titles, *self._carried_columns())}
        lines = {line.debate_id: line for line in self.lines}
        our_worksheets = 2 if self._columns.about([]) else 1
        if self._earlier and worksheets_in(self.path) > our_worksheets:
            return True
        return any(
            row.keys() - known or self._columns.would_be_lost(row, lines.get(row["debate_id"]))
            for row in self._earlier
        )


def _earlier_rows(path: Path) -> list[dict[str, str]]:
    """Each with its `debate_id`, and the other cells that are filled."""
    rows = []
    with suppress(BdogError, KeyError):
        rows = [
            {name.lstrip("'"): as_read(cell) for name, cell in row.cells.items() if as_read(cell)}
            | {"debate_id": as_read(row.cells["debate_id"])}
            for row in read_table(path, OUR_HEADER)
        ]
    if not rows:
        raise BdogError(f"{path} is not a batch's answers, and would be lost. Name another --out.")
    return rows
