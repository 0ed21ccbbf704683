"""Taking what a person has typed into a batch's sheet as their decisions.

Every cell that differs from what was written is either taken or reported. None is ignored.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bdog_graph.base.answers import ROOT, Answers, FieldAnswer, name_of
from bdog_graph.base.field import Field
from bdog_graph.base.result import now
from bdog_graph.base.settings import Settings
from bdog_graph.base.tables import cells_in_doubt, path_of, row_text, table_of, tables_of
from bdog_graph.debate.state import required
from bdog_graph.documents.page_text import PageText
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.columns import cell_of, titles_of
from bdog_graph.jobs.batch.spreadsheet_coercion import TRUTHS, Change, change_in, plain
from bdog_graph.jobs.batch.table_changes import SavedRow, compare_rows, is_unchanged
from bdog_graph.jobs.batch.table_sheets import (
    in_their_order,
    is_ours,
    read_table_sheet,
    rows_of,
    sheet_titles,
    version_of,
)
from bdog_graph.jobs.batch.written import Versions
from bdog_graph.jobs.scoring.judge import by_column, label_in
from bdog_graph.jobs.spreadsheets.cells import Cells, answer_in, cell_text, column_of
from bdog_graph.jobs.spreadsheets.reading import Formatted, Uncomputed
from bdog_graph.jobs.spreadsheets.writing import flat
from bdog_graph.review.standing import signed_by, signed_unseen
from bdog_graph.storage.batches import Contents, Row, Written
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.decisions import Decided, Standing

_HOW_TO_CONFIRM = (
    "To confirm a value that a spreadsheet or an earlier run may have put there, type it in "
    'quotation marks, as "7", or use `bdog correct` or the review page.'
)
_LONGEST_ROW = 200  # characters, in a note
_QUOTED = re.compile('["\u201c\u201e](.+)["\u201d\u201c]')


class Edits:
    def __init__(
        self, sheet: Path, contents: Contents, log: DecisionLog, reviewer: str, settings: Settings
    ) -> None:
        self.decisions: list[Decided] = []
        self.taken: list[str] = []
        self.refused: list[str] = []  # these are lost, unless the sheet is copied
        self._path = sheet
        self._is_csv = sheet.suffix.lower() == ".csv"
        self._contents = contents
        self._versions = Versions(contents.written, is_csv=self._is_csv)
        self._log = log
        self._reviewer = reviewer
        self._settings = settings
        self._needs_confirming = False

    @property
    def notes(self) -> list[str]:
        refused = [f"Not taken: {each}" for each in dict.fromkeys(self.refused)]
        return [*self.taken, *refused, *[_HOW_TO_CONFIRM] * self._needs_confirming]

    async def read(self, sheet: Sequence[Cells]) -> None:
        """Find the edits in a sheet's rows. Those of input columns go straight into the record."""
        rows = [(cells, self._versions.nearest_to(cells)) for cells in sheet]
        self._take_carried(rows)
        # A spreadsheet that reformats days does so to a whole column, and leaves none as it was.
        untouched = {
            column
            for cells, version in rows
            for column, value in (version.cells if version else {}).items()
            if value and cells.get(column) == value
        }
        for cells, version in rows:
            if version:
                await self._read_row(version, cells, untouched)
            else:
                said = ", ".join(f"'{e}'" for e in map(cell_text, cells.values()) if e)
                self.refused.append(f"a row that is not on record: {said[:_LONGEST_ROW]}.")
        for path, title in sheet_titles(self._contents.form if sheet else None).items():
            await self._read_table(path, title, rows)

    async def _read_row(self, version: Written, cells: Cells, untouched: set[str]) -> None:
        if version.replaced:
            self.refused.append("what an earlier run wrote. The sheet may be an older copy.")
        question = self._contents.questions.get(version.asked)
        latest = self._versions.of(version)[-1]
        titles = titles_of(question.form) if question else {}
        paths = {column_of(title): path for path, title in titles.items()}
        if (
            ROOT in titles
            and cell_text(cells.get("proposed"))
            and not cell_text(cells.get("answer"))
        ):
            # While a row waits, that is the only cell that shows its answer.
            paths = {"proposed": ROOT} if version.cells.get("proposed") else paths
        for column, values in version.values_of(cells).items():
            cell, was = cells[column], values[0] if values else None
            place = f"{version.file}, {column}"
            field = question.fields[paths[column]] if question and column in paths else None
            if field and field.columns:  # its rows are read later, and this cell only counts them
                field, was = None, None if was is None else len(was)
                if isinstance(cell, list) or version.any_of or plain(cell) == plain(was):
                    continue
            is_a_day = field is not None and field.type == "date"
            is_guessed = self._is_csv and not (is_a_day and column in untouched)
            found = {change_in(cell, e, is_csv=is_guessed, is_a_day=is_a_day) for e in values}
            if "same" in found:
                if field and was is not None and (last := latest.cells.get(column, was)) != was:
                    self._needs_confirming = True
                    self.refused.append(
                        f"{_changed(place, cell, last)}. An earlier run wrote that."
                    )
                continue
            if field and "coerced" in found:
                self._refuse_coerced(place, cell, was)
            elif field and version.content:
                await self._take_cell(version, paths[column], field, cell, was)
            elif "coerced" not in found:
                cause = "Its file has not been read." if field else "That column takes no changes."
                self.refused.append(f"{_changed(place, cell, was)}. {cause}")

    async def _take_cell(
        self, version: Written, path: str, field: Field, cell: object, was: object
    ) -> None:
        typed, place = self._answer_in(cell, field), f"{version.file}, {name_of(path)}"
        # An equal number or date is only reformatted, unless it is in quotation marks.
        is_confirmed = field.type == "text" or _QUOTED.fullmatch(cell_text(cell))
        if typed.doubt:
            self.refused.append(f"{_changed(place, cell, was)}. {typed.doubt}")
        elif is_confirmed or was is None or typed.value != label_in(was, field).value:
            typed, latest = signed_by(self._reviewer, typed), await self._latest(version, path)
            self._keep(version, path, typed, latest, [_changed(place, typed, was)])

    async def _read_table(
        self, path: str, title: str, sheet: Sequence[tuple[Cells, Written | None]]
    ) -> None:
        form = self._contents.form or {}
        columns, column = tables_of(form)[path], column_of(titles_of(form)[path])
        try:
            beside = read_table_sheet(self._path, title)
        except BdogError as error:
            return self.refused.append(f"the rows of {path}. {error.message}")
        left = {id(row): row for rows in (beside or {}).values() for row in rows}
        for cells, version in sheet:
            typed = cells.get(column) if beside is None else in_their_order(rows_of(cells, beside))
            if not isinstance(typed, list):
                continue
            for name, cell in (pair for e in typed if isinstance(e, dict) for pair in e.items()):
                if cell_text(cell) and not is_ours(column_of(name), cell, columns):
                    self.refused.append(f"'{cell_text(cell)}' under {name}, in the rows of {path}.")
            if version and version.content and column in version.cells | version.any_of:
                await self._take_rows(version, path, column, typed)
                for row in typed:
                    left.pop(id(row), None)
        if left:
            self.refused.append(f"{len(left):,} rows of {path} that belong to no row of the sheet.")
        return None

    async def _take_rows(self, version: Written, path: str, column: str, typed: list[Any]) -> None:
        columns = self._contents.questions[version.asked].fields[path].columns or {}
        place = f"{version.file}, {path}"
        # The sheet and a table's file may come from different runs, so go by `version`.
        named = {cell_text(e.get("version")) for e in typed if isinstance(e, dict)} - {""}
        seen = [
            (each, rows)
            for each in (version, *(self._versions.of(version)[::-1] if named else ()))
            for rows in each.any_of.get(column) or [each.cells.get(column) or []]
            if not named or named == {version_of(rows)}
        ]
        if not seen or (seen[0][1] and not typed):
            return self.refused.append(f"{place}, whose rows are gone or are those of another run.")
        compared = [(compare_rows(typed, e, columns, is_csv=self._is_csv), e) for _, e in seen]
        unchanged = [rows for rows, shown in compared if is_unchanged(rows, shown)]
        saved = unchanged[0] if unchanged else compared[0][0]
        for row in saved:
            for name in row.coerced:
                cell = path_of(place, required(row.index) + 1, name)
                self._refuse_coerced(cell, row.cells[name], row.was.get(name))
        if unchanged:
            return None

        version, shown = seen[0]
        latest = await self._latest(version, path)
        before = self._table_behind(shown, version, path, latest)
        rows = [self._answers_in(each, before, columns) for each in saved]
        table = table_of(list(filter(row_text, rows)))
        changes = _changes_in_table(place, saved, rows, shown, columns) or [f"{place} is '{table}'"]
        # A cell that was typed has no confidence.
        own = [{n: e for n, e in row.items() if e.confidence is None} for row in table.rows or []]
        if doubt := cells_in_doubt(table_of(own)):
            return self.refused.extend(f"{each}. {doubt}" for each in changes)
        table = signed_unseen(self._reviewer, table, before, self._settings.threshold)
        return self._keep(version, path, table, latest, changes)

    def _table_behind(
        self, shown: object, version: Written, path: str, latest: Standing | None
    ) -> FieldAnswer:
        """The answer that the `shown` cells came from, or an empty table if it is not on record."""
        summary = self._contents.debates.get(version.threads.get(path, ""))
        known = [latest.answer] if latest and latest.answer else []
        known += summary.machine.values() if summary else ()
        is_shown = (e for e in known if version_of(cell_of(e, 0).value) == version_of(shown))
        return next(is_shown, table_of([]))

    def _answers_in(self, row: SavedRow, before: FieldAnswer, columns: Form) -> Answers:
        """A cell that nobody changed keeps its confidence and doubt from the table `before`, and
        never takes a spreadsheet's format."""
        kept = before.rows[row.index] if before.rows and row.index is not None else {}
        return {
            name: self._answer_in(row.cells.get(name), field)
            if name in row.edited
            else kept.get(name) or self._answer_in(row.was.get(name), field, is_typed=False)
            for name, field in columns.items()
        }

    async def _latest(self, version: Written, path: str) -> Standing | None:
        """The field's latest decision, also one typed in a higher row for the same content."""
        asked = [version.content], self._contents.questions[version.asked]
        return (await self._log.read([asked], self.decisions)).on(*asked).get(path)

    def _keep(
        self,
        version: Written,
        path: str,
        typed: FieldAnswer,
        latest: Standing | None,
        changes: list[str],
    ) -> None:
        """Add a decision, unless it repeats the `latest`. One that contradicts it unseen waits."""
        theirs = latest.answer if latest and not latest.doubt else None
        if latest and typed.value in [e.value for e in (theirs, latest.decided.answer) if e]:
            is_typed_above = any(each is latest.decided for each in self.decisions)
            if theirs or is_typed_above:
                return  # already taken, perhaps by a run that was killed before it wrote
        # If the sheet did not show the latest decision, the typist cannot have meant to replace it.
        is_unseen = latest and latest.decided.time != version.decided.get(path)
        against = theirs if theirs and is_unseen and not theirs.is_same_as(typed) else None
        summary = self._contents.debates.get(version.threads.get(path, ""))
        self.decisions.append(
            Decided.on(
                version.content,
                self._contents.questions[version.asked],
                path,
                typed,
                time=now(),
                thread=version.threads.get(path),
                is_audit=summary is not None and summary.point == "audit",
                against=against,
            )
        )
        self.taken += [
            f"Waits: {change}, but {against.reviewer} decided '{against}'."
            if against
            else f"Taken: {change}."
            for change in changes
        ]

    def _refuse_coerced(self, place: str, cell: object, was: object) -> None:
        self._needs_confirming = True
        self.refused.append(f"{_changed(place, cell, was)}. A spreadsheet may have done that.")

    def _answer_in(self, cell: object, field: Field, is_typed: bool = True) -> FieldAnswer:
        if isinstance(cell, Uncomputed):
            doubt = "The workbook holds no result for it. Type the value, or save it with Excel."
            return FieldAnswer.of(field, str(cell)).but(doubt=doubt)
        if not (text := cell_text(cell)):
            return FieldAnswer.of(field, None)
        if is_typed and (quoted := _QUOTED.fullmatch(text)):
            cell = text = quoted[1]
        # A workbook keeps a number or a day under what it shows.
        given = text if isinstance(cell, str) and not isinstance(cell, Formatted) else cell
        if field.type == "boolean" and text.casefold() in TRUTHS:
            given = TRUTHS[text.casefold()]
        locale = self._settings.locale
        if locale and field.type in ("number", "date") and "E+" not in text:
            return answer_in(given, field, PageText((), locale))
        typed = label_in(given, field)
        return FieldAnswer.of(field, str(typed.value)) if field.choices and typed.value else typed

    def _take_carried(self, sheet: Sequence[tuple[Cells, Written | None]]) -> None:
        by_file = defaultdict(list)
        for row in (each for each in self._contents.rows if each.carried):
            by_file[cell_text(row.file)].append(row)
        for cells, version in sheet if by_file else ():
            # A column that the batch filled is never an input column of the same name.
            ours = {"debate_id", *(version.cells if version else ())}
            theirs = {name: cell for name, cell in cells.items() if name not in ours}
            # Rows of one file are told apart by these very columns.
            same, changes = by_file[cell_text(cells.get("file"))], []
            for row in same:
                changes.append(self._carried_changes(row, theirs))
                if not changes[-1]:  # none can be nearer
                    break
            if not changes:
                continue
            nearest = min(range(len(changes)), key=lambda number: len(changes[number]))
            row = same.pop(nearest)
            for title, (change, cell) in changes[nearest].items():
                was, text = (row.carried | row.edited)[title], cell_text(cell)
                if change == "coerced":
                    self._refuse_coerced(f"{row.file}, {title}", cell, was)
                else:
                    row.edited[title] = quoted[1] if (quoted := _QUOTED.fullmatch(text)) else text
                    said = _changed(f"{row.file}, {title}", row.edited[title], was)
                    self.taken.append(f"Taken: {said}.")

    def _carried_changes(self, row: Row, cells: Cells) -> dict[str, tuple[Change, object]]:
        changes: dict[str, tuple[Change, object]] = {}
        for title, value in (row.carried | row.edited).items():
            others = {column_of(each) for each in row.carried if each != title}
            names = (e for e in map(column_of, (f"input_{title}", title)) if e not in others)
            column = next((each for each in names if each in cells), None)
            if column is None or column == "file":  # deleted, or the one that names the row
                continue
            cell = flat(cells[column])
            change = change_in(cell, flat(value), is_csv=self._is_csv)
            if change != "same":
                changes[title] = change, cell
        return changes


def _changes_in_table(
    place: str, saved: list[SavedRow], answers: list[Answers], shown: list[Any], columns: Form
) -> list[str]:
    """Name each edited cell, added row and removed row. Rows have the numbers that they had."""
    changes, left = [], dict(enumerate(shown))
    for row, cells in zip(saved, answers, strict=True):
        if row.index in left:
            del left[row.index]
            changes += [
                _changed(path_of(place, row.index + 1, name), cells[name], row.was.get(name))
                for name in row.edited
            ]
        elif text := row_text(cells):  # it may be a copy of a row, with that row's number
            changes.append(f"{place} has a new row '{text}'")
    for index, gone in left.items():
        text = " | ".join(filter(None, map(cell_text, by_column(gone, columns).values())))
        changes.append(f"{path_of(place, index + 1)} is removed, and was '{text}'")
    return changes


def _changed(place: str, cell: object, was: object) -> str:
    shown = cell if isinstance(cell, FieldAnswer | Formatted) else cell_text(cell)
    return f"{place} is '{shown}'" + (f", and was '{was}'" if was is not None else "")
