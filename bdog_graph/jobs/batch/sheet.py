"""A batch's table of answers: one row for each item, in the items' order."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from urllib.parse import quote

from bdog_graph.base.files import writing
from bdog_graph.base.tables import tables_of
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.columns import Columns, as_read
from bdog_graph.jobs.batch.sheet_rows import SheetRow
from bdog_graph.jobs.batch.spreadsheet_coercion import plain
from bdog_graph.jobs.batch.table_sheets import file_beside, rows_for, sheet_titles
from bdog_graph.jobs.spreadsheets.reading import HeaderRule, column_name, read_table
from bdog_graph.jobs.spreadsheets.workbooks import comments_in, texts_in, worksheets_in
from bdog_graph.jobs.spreadsheets.writing import (
    Cell,
    Rows,
    require_writable,
    values_of,
    write_table,
)

OUR_HEADER = HeaderRule("'debate_id'", lambda names: "debate_id" in names)
_NAMES_IN_A_MESSAGE = 20


class Sheet:
    def __init__(self, path: Path, source: Path) -> None:
        require_writable(path)
        if path.resolve() == source.resolve():
            raise BdogError("The answers would replace the table of questions. Name another --out.")
        self.path = path
        self.rows: list[SheetRow] = []
        self.notes: list[str] = []  # on what a person has typed into it
        self.skipped_note = ""  # names the files that were not asked, for a message
        self.columns = Columns()
        self.is_split = self.was_split = False
        self.must_be_copied = False
        self._known_stamps = self._stamps()
        self.earlier = _earlier_rows(path) if path.is_file() and path.stat().st_size else []

    @property
    def _titles(self) -> list[str]:
        return ["file", *(["pages"] if self.is_split else []), *self.columns.titles]

    def debates_named(self) -> set[str]:
        return {as_read(row["debate_id"]) for row in self.earlier}

    def read_if_saved_meanwhile(self) -> bool:
        """If it can no longer be read as a batch's sheet, it is only copied."""
        if self.earlier or not self._is_changed() or self.path not in self._stamps():
            return False
        with suppress(BdogError):
            stamps, self.earlier = self._stamps(), _earlier_rows(self.path)
            self._known_stamps[self.path] = stamps[self.path]
        return bool(self.earlier)

    def refuse(self, what: str) -> None:
        """For something that a person has put into the sheet, and that the next one will lack."""
        self.notes.append(f"Not taken: {what}")
        self.must_be_copied = True

    def about_texts(self) -> set[str]:
        rows = self.columns.about(self.rows) if self.path.suffix.lower() == ".xlsx" else None
        return {plain(e) for row in rows or () for e in values_of(row) if isinstance(e, str)}

    def refuse_other_texts_in_about(self, written: Collection[str]) -> None:
        """That worksheet is written afresh each time."""
        for text in texts_in(self.path, "About") if written and self.earlier else ():
            if plain(text) not in written:
                self.refuse(f"'{text}' in the worksheet About.")

    def write(self) -> None:
        """Whatever of a person's it would take out of the file is first kept in a copy."""
        if self.earlier:
            self._name_what_would_be_lost()
        if self._is_changed():
            self.refuse(f"what was saved as {self.path.name} or beside it, and was not read.")
        if self.must_be_copied:
            self._keep_a_copy()
        self.earlier, self.must_be_copied = [], False
        header, more = [*self._titles, *self._carried_columns()], dict[str, Rows]()
        is_nested = self.path.suffix.lower() == ".jsonl"
        for path, title in {} if is_nested else sheet_titles(self.columns.form).items():
            columns = tables_of(self.columns.form or {})[path]
            more[title] = rows = rows_for(
                path, columns, self.rows, self.columns.threshold, self.is_split
            )
            if self.path.suffix.lower() == ".csv":
                write_table(file_beside(self.path, title), list(map(str, next(rows))), rows)
                self._known_stamps |= self._stamps()
        more |= {"About": about} if (about := self.columns.about(self.rows)) else {}
        write_table(self.path, header, self._rows(is_nested=is_nested), more)
        self._known_stamps = self._stamps()

    @property
    def files(self) -> list[Path]:
        """Its own, and those of its tables."""
        titles = sheet_titles(self.columns.form if self.path.suffix.lower() == ".csv" else None)
        return [self.path, *(file_beside(self.path, each) for each in titles.values())]

    def note_tables_read(self, form: Form | None) -> None:
        """The files of that form's tables hold nothing that has not been seen."""
        for file in (file_beside(self.path, each) for each in sheet_titles(form).values()):
            with suppress(OSError):
                self._known_stamps[file] = file.stat().st_mtime_ns, file.stat().st_size

    def note_skipped(self, names: list[str]) -> None:
        """If they are too many for a message, they are all listed in a file beside the sheet."""
        self.skipped_note = ", ".join(names[:_NAMES_IN_A_MESSAGE])
        if len(names) > _NAMES_IN_A_MESSAGE:
            path = self.path.with_suffix(".skipped.txt")
            with writing(path):
                path.write_bytes(b"".join(os.fsencode(name) + b"\n" for name in names))
            self.skipped_note += f", and the others in {path}"

    def _is_changed(self) -> bool:
        return any(self._known_stamps.get(file) != stamp for file, stamp in self._stamps().items())

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        for file in self.files:
            with suppress(OSError):
                stamps[file] = file.stat().st_mtime_ns, file.stat().st_size
        return stamps

    def _keep_a_copy(self) -> None:
        stem = f"{self.path.stem}.{datetime.now():%Y%m%d-%H%M%S}"
        names = (self.path.with_stem(stem + f"-{n}" * (n > 1)) for n in count(1))
        copy = next(each for each in names if not each.exists())
        self._known_stamps = self._stamps()
        for file in self._known_stamps:
            own = copy.with_name(copy.stem + file.name.removeprefix(self.path.stem))
            with writing(own):
                shutil.copy2(file, own)
        if self._known_stamps:
            self.notes.append(
                f"The sheet as it was before is kept in {copy if copy.exists() else own}"
            )

    def records(self) -> list[dict[str, object]]:
        header = [*self._titles, *self._carried_columns()]
        return [
            dict(zip(header, values_of(row), strict=True)) for row in self._rows(is_nested=True)
        ]

    def _rows(self, *, is_nested: bool) -> Iterator[list[object]]:
        """Unless a table is nested, its cell says how many rows it has."""
        carried, has_links = self._carried_columns().values(), self.path.suffix.lower() == ".xlsx"
        for line in self.rows:
            file = Cell(line.file, link=self._link(line.path) if line.path and has_links else None)
            cells = [
                replace(each, value=len(each.value))
                if not is_nested and isinstance(each, Cell) and isinstance(each.value, list)
                else each
                for each in self.columns.cells(line)
            ]
            yield [
                file,
                *([line.pages] if self.is_split else []),
                *cells,
                *map(line.carried.get, carried),
            ]

    def _link(self, file: Path) -> str:
        """From the sheet's folder, so that the two can be moved together."""
        if file.absolute().anchor != self.path.absolute().anchor:  # on another drive
            return file.absolute().as_uri()
        return quote(os.fsencode(Path(os.path.relpath(file, self.path.parent)).as_posix()))

    def _carried_columns(self) -> dict[str, str]:
        """By its title here, each one's title in the table of questions."""
        titles = list(dict.fromkeys(title for line in self.rows for title in line.carried))
        if all(line.carried.get("file") == line.file for line in self.rows):
            titles.remove("file")
        columns: dict[str, str] = {}
        taken = set(map(column_name, self._titles))
        for title in titles:
            here = title
            while column_name(here) in taken:
                here = f"input_{here}"
            columns[here] = title
            taken.add(column_name(here))
        return columns

    def _name_what_would_be_lost(self) -> None:
        known = {column_name(as_read(each)) for each in (*self._titles, *self._carried_columns())}
        filled = {name for row in self.earlier for name, cell in row.items() if as_read(cell)}
        if others := sorted(filled - known - ({"pages"} if self.was_split else set())):
            self.refuse(f"columns that the batch does not write: {', '.join(others)}.")
        ours = 1 + bool(self.columns.form) + len(tables_of(self.columns.form or {}))
        if others := worksheets_in(self.path)[ours:]:
            self.refuse(f"worksheets that the batch does not write, such as '{others[-1]}'.")
        for place, text in comments_in(self.path):
            self.refuse(f"the comment '{text}' at {place}.")
        # Answers that leave the sheet are no longer in the batch's record either.
        named = {row.debate_id or "" for row in self.rows}
        gone = (row for row in self.earlier if as_read(row["debate_id"]) not in named)
        self.must_be_copied |= any(as_read(row.get("status")) == "done" for row in gone)


def _earlier_rows(path: Path) -> list[Mapping[str, object]]:
    refusal = f"{path} is not a batch's answers, and would be lost. Name another --out"
    try:
        records = list(read_table(path, OUR_HEADER))
    except BdogError as error:
        raise BdogError(f"{refusal}, or mend it: {error.message}") from None
    if not records or not all("debate_id" in each.cells for each in records):
        raise BdogError(f"{refusal}.")
    return [{name.lstrip("'"): cell for name, cell in each.cells.items()} for each in records]
