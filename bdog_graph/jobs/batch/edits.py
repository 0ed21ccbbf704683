"""Taking what a person has typed into a batch's sheet as their decisions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.columns import as_read, marked, titles_of
from bdog_graph.jobs.batch.line import decisions_on, keys_of
from bdog_graph.jobs.batch.mangling import TRUTHS, has_two_meanings, is_same, plain
from bdog_graph.jobs.batch.table_edits import are_the_same, edited_table, unclear_cells
from bdog_graph.jobs.batch.table_sheets import (
    OWN_COLUMNS,
    in_their_order,
    rows_beside,
    rows_of,
    sheet_titles,
    version_of,
)
from bdog_graph.jobs.batch.written import Cells, Versions, as_row, column_of
from bdog_graph.jobs.scoring.judge import label_in
from bdog_graph.question.answered import ROOT, name_of
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.tables import tables_of
from bdog_graph.result import now
from bdog_graph.spreadsheets.cells import answer_in
from bdog_graph.state import required
from bdog_graph.storage.batches import Contents, Row, Written
from bdog_graph.storage.decisions import Decided
from bdog_graph.storage.shelf import Shelf
from bdog_graph.tools.printed import Print

_UNCLEAR_NAMED = 3


class Edits:
    def __init__(self, sheet: Path, contents: Contents, reviewer: str, locale: str | None) -> None:
        self.decisions: dict[str, Decided] = {}
        self.notes: list[str] = []  # one for each, and for each that was refused
        self.would_be_lost = False  # the sheet holds something that was not taken
        self._path = sheet
        self._is_csv = sheet.suffix.lower() == ".csv"
        self._contents = contents
        self._reviewer = reviewer
        self._locale = locale

    async def read(self, sheet: Sequence[Cells], shelf: Shelf) -> None:
        """Changes to the input table's own columns go straight into the rows."""
        _take_carried(sheet, self._contents.rows)
        versions, changed = Versions(self._contents.written), []
        kept_as_is = set[str]()  # the columns of days that no spreadsheet has reformatted
        answers = [column_of(title) for title in titles_of(self._contents.form).values()]
        for cells in sheet:
            if not (version := versions.nearest_to(cells)):
                if any(as_read(cells.get(each)) for each in answers):
                    self._refuse(f"{as_read(cells.get('file'))}, a row with no answer on record.")
                continue
            if version.replaced and not self.would_be_lost:
                self._refuse("what an earlier run wrote. The sheet was saved from an older copy.")
            for path, column, values in self._cells_of(version, cells):
                if plain(cells[column]) not in map(plain, values):
                    changed.append((version, path, column, cells[column], values))
                elif cells[column]:
                    kept_as_is.add(column)
        for path, title in sheet_titles(self._contents.form if sheet else None).items():
            await self._read_table(path, title, sheet, versions, shelf)
        rows = [as_row(version, self._contents) for version, *_ in changed]
        latest, unclear = await decisions_on(rows, shelf), []
        for row, (version, path, column, cell, values) in zip(rows, changed, strict=True):
            field = self._contents.questions[version.asked].fields[path]
            # Only a CSV file leaves a spreadsheet to guess what a text is.
            is_exact = not self._is_csv and type(cell) is str and field.type != "boolean"
            is_exact |= self._is_csv and field.type == "date" and column in kept_as_is
            same = [each for each in values if not is_exact and is_same(cell, each)]
            if not same:
                key = keys_of(row)[path]
                self._take(version, path, field, cell, values, key, latest.get(key))
            elif self._is_csv and has_two_meanings(cell, same[0]):
                unclear.append(f"{version.file}, {name_of(path)} ('{plain(cell)}' for '{same[0]}')")
        if unclear:
            more = f" and {len(unclear) - _UNCLEAR_NAMED} more" * (len(unclear) > _UNCLEAR_NAMED)
            named = "; ".join(unclear[:_UNCLEAR_NAMED])
            self._refuse(f"{named}{more}, which a spreadsheet may only have reformatted.")

    async def _read_table(
        self, path: str, title: str, sheet: Sequence[Cells], versions: Versions, shelf: Shelf
    ) -> None:
        form = self._contents.form or {}
        columns, column = tables_of(form)[path], column_of(titles_of(form)[path])
        try:
            beside = rows_beside(self._path, title)
        except BdogError as error:
            return self._refuse(f"the rows of {path}. {error.message}")
        known = {"file", *OWN_COLUMNS, *map(column_of, titles_of(columns, OWN_COLUMNS).values())}
        left = {id(row): row for rows in (beside or {}).values() for row in rows}
        nested = (row for e in sheet if isinstance(rows := e.get(column), list) for row in rows)
        every = (row.items() for row in (*left.values(), *nested) if isinstance(row, dict))
        if any(as_read(cell) for row in every for n, cell in row if column_of(n) not in known):
            self._refuse(f"a column of your own, beside those of {path}.")
        for cells in sheet:
            version, typed = versions.nearest_to(cells), cells.get(column)
            if beside is not None:
                typed = in_their_order(rows_of(cells, beside))
                for row in typed:
                    left.pop(id(row), None)
            if not (version and column in version.cells | version.any_of):
                continue
            counts = {
                str(len(e)) for e in (version.cells.get(column), typed) if isinstance(e, list)
            }
            own = cells.get(column)
            if counts and not isinstance(own, list) and as_read(own) not in ("", *counts):
                self._refuse(f"{version.file}, {path}. That cell only counts the rows.")
            if isinstance(typed, list):
                await self._take_rows(version, path, column, typed, versions, shelf)
        if left:
            self._refuse(
                f"{len(left):,} of the rows of {path}, which belong to no row of the sheet."
            )
        return None

    async def _take_rows(
        self,
        version: Written,
        path: str,
        column: str,
        typed: list[Any],
        versions: Versions,
        shelf: Shelf,
    ) -> None:
        row, place = as_row(version, self._contents), f"{version.file}, {path}"
        columns = required(row.question).fields[path].columns or {}
        # Two files are not written in one moment, and either may be saved from an older copy.
        named = {as_read(e.get("version")) for e in typed if isinstance(e, dict)} - {""}
        seen = [
            (each, rows)
            for each in (version, *(versions.of(version)[::-1] if named else ()))
            for rows in each.any_of.get(column) or [each.cells.get(column) or []]
            if not named or named == {version_of(rows)}
        ]
        if not seen or (seen[0][1] and not typed):
            return self._refuse(f"{place}, whose rows are gone or are those of another run.")
        version, shown = seen[0]
        if self._is_csv and (unclear := unclear_cells(typed, shown, columns)):
            self._refuse(f"{place} ({unclear[0]}), which a spreadsheet may only have reformatted.")
        if any(are_the_same(typed, rows, columns, is_csv=self._is_csv) for _, rows in seen):
            return None
        key = keys_of(row)[path]
        latest = (await decisions_on([row], shelf)).get(key)
        summary = self._contents.debates.get(version.threads.get(path, ""))
        known = [latest.answer if latest else None, summary.answers.get(path) if summary else None]
        before = (
            e.rows or [] for e in known if e and version_of(marked(e, 0).value) == version_of(shown)
        )
        table = edited_table(
            typed, shown, next(before, []), columns, self._answer_in, is_csv=self._is_csv
        )
        if table.doubt:
            return self._refuse(f"{place}. {table.doubt}")
        return self._keep(version, path, table, key, latest, "")

    def _cells_of(self, version: Written, cells: Cells) -> list[tuple[str, str, list[object]]]:
        """Each answer's path and column, with what that cell may hold if nobody has touched it."""
        form = self._contents.questions[version.asked].form
        titles, tables = titles_of(form), tables_of(form or {})
        columns = [(path, column_of(title)) for path, title in titles.items() if path not in tables]
        if version.any_of:
            blank = [None] if as_read(cells.get("status")) != "done" else []
            return [(p, c, [*version.any_of[c], *blank]) for p, c in columns if c in cells]
        if ROOT in titles and version.cells.get("proposed") and as_read(cells.get("proposed")):
            # While a row waits, that is the only cell that shows its answer.
            columns = columns if as_read(cells.get("answer")) else [(ROOT, "proposed")]
        return [(p, c, [version.cells[c]]) for p, c in columns if c in cells]

    def _take(
        self,
        version: Written,
        path: str,
        field: Field,
        cell: object,
        values: list[object],
        key: str,
        latest: Decided | None,
    ) -> None:
        typed, place = self._answer_in(cell, field), f"{version.file}, {name_of(path)}"
        if typed.doubt:
            return self._refuse(f"{place} is '{as_read(cell)}'. {typed.doubt}")
        shown = [label_in(each, field).value for each in values if each is not None]
        if field.type != "text" and typed.value is not None and typed.value in shown:
            return None  # another way to write the same
        before = f", and was '{values[0]}'" if values and values[0] is not None else ""
        return self._keep(version, path, typed, key, latest, before)

    def _keep(
        self,
        version: Written,
        path: str,
        typed: FieldAnswer,
        key: str,
        latest: Decided | None,
        before: str,
    ) -> None:
        place = f"{version.file}, {name_of(path)}"
        latest = self.decisions.get(key, latest)  # two rows may have one content
        if (
            latest
            and (str(latest.answer), latest.answer.value) == (str(typed), typed.value)
            and (key in self.decisions or not latest.against)
        ):
            return  # as after a kill between keeping it and writing the sheet
        # A decision that the sheet did not show was not overruled, since nobody saw it there.
        is_unseen = latest and not latest.against and latest.time != version.decided.get(path)
        is_against = latest and is_unseen and latest.answer.meaning != typed.meaning
        against = latest.answer if latest and is_against else None
        summary = self._contents.debates.get(version.threads.get(path, ""))
        self.decisions[key] = Decided(
            key=key,
            time=now(),
            answer=typed.throughout(reviewer=self._reviewer),
            thread=version.threads.get(path),
            is_audit=summary is not None and summary.point == "audit",
            against=against,
        )
        self.notes.append(
            f"Waits: {place} is '{typed}', but {against.reviewer} decided '{against}'."
            if against
            else f"Taken: {place} is '{typed}'{before}."
        )

    def _answer_in(self, cell: object, field: Field) -> FieldAnswer:
        if not (text := as_read(cell)):
            return FieldAnswer.of(field, None)
        given = text if isinstance(cell, str) else cell
        if field.type == "boolean" and text.casefold() in TRUTHS:
            given = TRUTHS[text.casefold()]
        typed = label_in(given, field)
        if self._locale and field.type in ("number", "date") and "E+" not in text:
            return answer_in(given, field, Print((), self._locale))
        return FieldAnswer.of(field, str(typed.value)) if field.choices and typed.value else typed

    def _refuse(self, what: str) -> None:
        self.would_be_lost = True
        self.notes.append(f"Not taken: {what}")


def _take_carried(sheet: Sequence[Cells], rows: Sequence[Row]) -> None:
    by_file = defaultdict(list)
    for row in (each for each in rows if each.carried):
        by_file[as_read(row.file)].append(row)
    for cells in sheet if by_file else ():
        if same := by_file[as_read(cells.get("file"))]:
            # Rows of one file are told apart by these very columns.
            edits = []
            for row in same:
                edits.append(_carried_edits(row, cells))
                if not edits[-1]:  # none can be nearer
                    break
            nearest = min(range(len(edits)), key=lambda number: len(edits[number]))
            same.pop(nearest).edited |= edits[nearest]


def _carried_edits(row: Row, cells: Cells) -> dict[str, str]:
    edited = {}
    for title, value in (row.carried | row.edited).items():
        others = {column_of(each) for each in row.carried if each != title}
        columns = (each for each in map(column_of, (f"input_{title}", title)) if each not in others)
        column = next((each for each in columns if each in cells), None)
        is_plain = not isinstance(value, list | dict)
        if column and column != "file" and is_plain and not is_same(cells[column], value):
            edited[title] = as_read(cells[column])
    return edited
