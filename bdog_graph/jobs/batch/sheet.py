"""A batch's table of answers: one row for each item, in the items' order."""

import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from urllib.parse import quote

from bdog_graph.base.files import writing
from bdog_graph.base.nested import data_of
from bdog_graph.base.tables import tables_of
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.columns import Columns, SheetRow, is_assurance
from bdog_graph.jobs.batch.spreadsheet_coercion import plain
from bdog_graph.jobs.batch.table_sheets import file_beside, sheet_titles, table_sheet_rows
from bdog_graph.jobs.spreadsheets.cells import Cells, cell_text, column_of
from bdog_graph.jobs.spreadsheets.reading import (
    HeaderRule,
    column_name,
    comments_in,
    read_table,
    texts_in,
    worksheets_in,
)
from bdog_graph.jobs.spreadsheets.writing import (
    Cell,
    Rows,
    require_writable,
    values_of,
    write_table,
)
from bdog_graph.review.standing import broken_rules
from bdog_graph.storage.decisions import digest_of

_OUR_HEADER = HeaderRule("'debate_id'", lambda names: "debate_id" in names)
_NAMES_IN_A_MESSAGE = 20
_DATA_KEYS = ("file", "pages", "status", "data", "broken_rules")


class Sheet:
    def __init__(self, path: Path, source: Path) -> None:
        require_writable(path)
        if path.resolve() == source.resolve():
            raise BdogError("The answers would replace the table of questions. Name another --out.")
        self.path = path
        self._format = path.suffix.lower()
        self.rows: list[SheetRow] = []
        self.notes: list[str] = []  # on what a person has typed into it
        self.skipped_note = ""  # names the files that were not asked, for a message
        self.columns = Columns()
        self.is_split = self.was_split = False
        self.must_be_copied = False
        self.data_digest = ""  # of what was last written to the `data_file`
        self._known_stamps = _stamps(self.files)
        # The rows in the file, until `write` replaces them.
        self.saved_rows = _rows_to_replace(path) if path.is_file() and path.stat().st_size else []

    @property
    def answer_titles(self) -> list[str]:
        return self.columns.titles(self._input_titles())

    @property
    def _titles(self) -> list[str]:
        return ["file", *(["pages"] if self.is_split else []), *self.answer_titles]

    def _input_titles(self) -> list[str]:
        return list(dict.fromkeys(title for row in self.rows for title in row.carried))

    def _header(self) -> list[str]:
        return [*self._titles, *self._carried_columns()]

    def debates_named(self) -> set[str]:
        return {cell_text(row["debate_id"]) for row in self.saved_rows}

    def read_if_saved_meanwhile(self) -> bool:
        """Read the file again if somebody has saved it. If that fails, `write` keeps a copy."""
        if self.saved_rows or not self._is_changed() or self.path not in _stamps(self.files):
            return False
        with suppress(BdogError):
            stamps, self.saved_rows = _stamps(self.files), _rows_to_replace(self.path)
            self._known_stamps[self.path] = stamps[self.path]
        return bool(self.saved_rows)

    def refuse(self, what: str) -> None:
        """Report something of a person's that rewriting will remove, and have a copy kept."""
        self.notes.append(f"Not taken: {what}")
        self.must_be_copied = True

    def about_texts(self) -> set[str]:
        rows = self.columns.about(self.rows) if self._format == ".xlsx" else None
        return {plain(e) for row in rows or () for e in values_of(row) if isinstance(e, str)}

    def refuse_other_texts_in_about(self, written: Collection[str]) -> None:
        """Report notes in the worksheet About, since it is written afresh each time."""
        for text in texts_in(self.path, "About") if written and self.saved_rows else ():
            if plain(text) not in written:
                self.refuse(f"'{text}' in the worksheet About.")

    def write(self) -> None:
        """Replace the file. If that would lose anything of a person's, first keep a copy."""
        if self.saved_rows:
            self._refuse_what_would_be_lost()
        if self._is_changed():
            self.refuse(f"what was saved as {self.path.name} or beside it, and was not read.")
        if self.must_be_copied:
            self._known_stamps = _stamps(self.files)
            self._keep_a_copy(list(self._known_stamps), "The sheet")
        self.saved_rows, self.must_be_copied = [], False
        header, more = self._header(), dict[str, Rows]()
        is_nested = self._format == ".jsonl"
        for path, title in {} if is_nested else sheet_titles(self.columns.form).items():
            columns = tables_of(self.columns.form or {})[path]
            more[title] = rows = table_sheet_rows(
                path, columns, self.rows, self.columns.threshold, self.is_split
            )
            if self._format == ".csv":
                write_table(file_beside(self.path, title), list(map(str, next(rows))), rows)
                self._known_stamps |= _stamps(self.files)
        more |= {"About": about} if (about := self.columns.about(self.rows)) else {}
        write_table(self.path, header, self._rows(is_nested=is_nested), more)
        self._known_stamps = _stamps(self.files)
        if self.data_file:
            self._write_data(self.data_file)

    def _write_data(self, path: Path) -> None:
        form = self.columns.form or {}
        rows = [
            [row.file, row.pages, row.status, self._data_of(row), broken_rules(form, row.answers)]
            for row in self.rows
        ]
        digest = digest_of([dict(zip(_DATA_KEYS, row, strict=True)) for row in rows])
        # It may hold these very rows already, from a run that was killed before it saved a record.
        if path.is_file() and _digest_of_rows_in(path) not in (self.data_digest, digest):
            self.notes.append(
                f"Not taken: changes in {path.name}. Make corrections in {self.path.name}."
            )
            self._keep_a_copy([path], path.name)
        write_table(path, _DATA_KEYS, rows)
        self.data_digest = digest

    @property
    def data_file(self) -> Path | None:
        """For a form that came from a schema: each row as that nests it. It takes no edits."""
        is_nested = any(each.shape for each in (self.columns.form or {}).values())
        return self.path.with_suffix(".data.jsonl") if is_nested else None

    def _data_of(self, row: SheetRow) -> object:
        return (
            data_of(self.columns.form, row.answers) if self.columns.form and row.answers else None
        )

    @property
    def files(self) -> list[Path]:
        """The sheet's file and, for CSV, the file of each table."""
        titles = sheet_titles(self.columns.form if self._format == ".csv" else None)
        return [self.path, *(file_beside(self.path, each) for each in titles.values())]

    def mark_tables_read(self, form: Form | None) -> None:
        """Remember that the files of that form's tables have been read as they are now."""
        titles = sheet_titles(form).values()
        self._known_stamps |= _stamps(file_beside(self.path, each) for each in titles)

    def note_skipped(self, names: list[str]) -> None:
        """Name the skipped files. If there are many, list them in a file beside the sheet."""
        self.skipped_note = ", ".join(names[:_NAMES_IN_A_MESSAGE])
        if len(names) > _NAMES_IN_A_MESSAGE:
            path = self.path.with_suffix(".skipped.txt")
            with writing(path):
                path.write_bytes(b"".join(os.fsencode(name) + b"\n" for name in names))
            self.skipped_note += f", and the others in {path}"

    def _is_changed(self) -> bool:
        return any(
            self._known_stamps.get(file) != stamp for file, stamp in _stamps(self.files).items()
        )

    def _keep_a_copy(self, files: list[Path], described: str) -> None:
        """Each copy has the time after the sheet's own stem, as in out.20180305-120000.csv."""
        stem, time = self.path.stem, f"{datetime.now():%Y%m%d-%H%M%S}"
        for number in count(1):
            dated = f"{stem}.{time}" if number == 1 else f"{stem}.{time}-{number}"
            copies = [each.with_name(dated + each.name.removeprefix(stem)) for each in files]
            if not any(each.exists() for each in copies):
                break
        for file, copy in zip(files, copies, strict=True):
            with writing(copy):
                shutil.copy2(file, copy)
        if copies:
            self.notes.append(f"{described} as it was before is kept in {copies[0]}")

    def records(self) -> list[dict[str, object]]:
        header = self._header()
        cells = (dict(zip(header, values_of(e), strict=True)) for e in self._rows(is_nested=True))
        if not self.data_file or "data" in header:
            return list(cells)
        return [own | {"data": self._data_of(e)} for own, e in zip(cells, self.rows, strict=True)]

    def _rows(self, *, is_nested: bool) -> Iterator[list[object]]:
        """Unless a table is nested, its cell says how many rows it has."""
        carried, has_links = self._carried_columns().values(), self._format == ".xlsx"
        for row in self.rows:
            file = Cell(row.file, link=self._link(row.path) if row.path and has_links else None)
            cells = [
                replace(each, value=len(each.value))
                if not is_nested and isinstance(each, Cell) and isinstance(each.value, list)
                else each
                for each in self.columns.cells(row)
            ]
            yield [
                file,
                *([row.pages] if self.is_split else []),
                *cells,
                *map(row.carried.get, carried),
            ]

    def _link(self, file: Path) -> str:
        """A link relative to the sheet's folder, so that the two can be moved together."""
        if file.absolute().anchor != self.path.absolute().anchor:  # on another drive
            return file.absolute().as_uri()
        return quote(os.fsencode(Path(os.path.relpath(file, self.path.parent)).as_posix()))

    def _carried_columns(self) -> dict[str, str]:
        """The input table's columns: each one's title here, with its title there."""
        titles = self._input_titles()
        if all(row.carried.get("file") == row.file for row in self.rows):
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

    def _refuse_what_would_be_lost(self) -> None:
        known = set(map(column_of, self._header()))
        filled = {name for row in self.saved_rows for name, cell in row.items() if cell_text(cell)}
        if others := sorted(filled - known - ({"pages"} if self.was_split else set())):
            self.refuse(f"columns that the batch does not write: {', '.join(others)}.")
        # In a sheet from a release without these columns, one of that name may be the user's.
        for name in map(column_of, self.columns.assurance_titles(self._input_titles())):
            if not all(is_assurance(row.get(name)) for row in self.saved_rows):
                self.refuse(f"other values in the column {name}, which the batch fills.")
        ours = 1 + bool(self.columns.form) + len(tables_of(self.columns.form or {}))
        if others := worksheets_in(self.path)[ours:]:
            self.refuse(f"worksheets that the batch does not write, such as '{others[-1]}'.")
        for place, text in comments_in(self.path):
            self.refuse(f"the comment '{text}' at {place}.")
        # Answers that leave the sheet are no longer in the batch's record either.
        named = {row.debate_id or "" for row in self.rows}
        gone = (row for row in self.saved_rows if cell_text(row["debate_id"]) not in named)
        self.must_be_copied |= any(cell_text(row.get("status")) == "done" for row in gone)


def read_sheet(path: Path) -> list[Cells]:
    """Read a batch's sheet. A title loses the ' that kept it from being taken for a formula."""
    records = read_table(path, _OUR_HEADER)
    return [{name.lstrip("'"): cell for name, cell in each.cells.items()} for each in records]


def _rows_to_replace(path: Path) -> list[Cells]:
    """Read the file that a batch is about to overwrite, and refuse one that is not a batch's."""
    refusal = f"{path} is not a batch's answers, and would be lost. Name another --out"
    try:
        rows = read_sheet(path)
    except BdogError as error:
        raise BdogError(f"{refusal}, or mend it: {error.message}") from None
    if not rows or not all("debate_id" in each for each in rows):
        raise BdogError(f"{refusal}.")
    return rows


def _digest_of_rows_in(path: Path) -> str | None:
    """None if the file cannot be read as rows."""
    with suppress(BdogError):
        return digest_of([each.cells for each in read_table(path)])
    return None


def _stamps(files: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    """The time and size of each file that exists, to notice when somebody saves it."""
    stamps = {}
    for file in files:
        with suppress(OSError):
            stamps[file] = file.stat().st_mtime_ns, file.stat().st_size
    return stamps
