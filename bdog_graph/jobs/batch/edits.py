"""Taking what a person has typed into a batch's sheet as their decisions."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal, InvalidOperation

from bdog_graph.jobs.batch.columns import as_read, titles_of
from bdog_graph.jobs.batch.line import keys_of
from bdog_graph.jobs.scoring.judge import label_in
from bdog_graph.question.answered import name_of
from bdog_graph.question.field import Field
from bdog_graph.question.field_answer import FieldAnswer
from bdog_graph.question.values import days_in
from bdog_graph.result import now
from bdog_graph.storage.batches import Contents, Row, Written
from bdog_graph.storage.decisions import Decided
from bdog_graph.tables.reading import column_name

Cells = Mapping[str, object]
_A_FORMULAS_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|#+|Err:\d+")
# A spreadsheet takes "3-4" or "MAR1" for a day, and saves it as "04-Mar" or as a whole date.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LIKE_A_DAY = re.compile(
    rf"\d{{1,4}}[-/]\d{{1,4}}|\d{{1,2}}[-/ ]?{_MONTH}|{_MONTH}[-/ ]?\d{{1,4}}", re.I
)
_TRUE = ("true", "yes", "1", "wahr", "vrai", "verdadero", "vero", "waar")
_FALSE = ("false", "no", "0", "falsch", "faux", "falso", "onwaar")
_EXCELS_FIRST_DAY = date(1899, 12, 30)


@dataclass
class Edits:
    decisions: list[Decided] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # one for each, and for each that was refused
    would_be_lost: bool = False  # the sheet holds something that was not taken


def edits_in(
    sheet: list[Cells], contents: Contents, decisions: Mapping[str, Decided], reviewer: str
) -> Edits:
    """Changes to carried columns go straight into the rows."""
    edits, titles = Edits(), titles_of(contents.form)
    by_name: defaultdict[tuple[str, str], list[tuple[Row, Written]]] = defaultdict(list)
    for row, written in zip(contents.rows, contents.written, strict=False):
        by_name[as_read(row.file), written.debate_id or ""].append((row, written))
    for cells in sheet:
        # A row goes by both, so that an edit can never reach a file with other content.
        same = by_name[as_read(cells.get("file")), as_read(cells.get("debate_id"))]
        if not same:
            edits.would_be_lost |= any(as_read(cells.get(column_name(e))) for e in titles.values())
            continue
        # Rows that repeat each other are told apart by their other columns.
        row, written = same.pop(
            min(range(len(same)), key=lambda n: len(_carried_edits(same[n][0], cells)))
        )
        row.edited |= _carried_edits(row, cells)
        for path, asked in row.question.fields.items() if row.question else ():
            column = column_name(as_read(titles[path]))
            if column in cells and not _is_as_written(cells, column, row, path, written, contents):
                _take(edits, cells[column], row, path, asked, written, decisions, reviewer)
    return edits


def _take(
    edits: Edits,
    cell: object,
    row: Row,
    path: str,
    asked: Field,
    written: Written,
    decisions: Mapping[str, Decided],
    reviewer: str,
) -> None:
    text, place = as_read(cell), f"{row.file}, {name_of(path)}"
    typed = (
        label_in(text if isinstance(cell, str) else cell, asked)
        if text
        else FieldAnswer.of(asked, None)
    )
    key = keys_of(row).get(path)
    if typed.doubt or key is None:
        edits.would_be_lost = True
        edits.notes.append(
            f"Not taken: {place} is '{text}'. {typed.doubt or 'It has no answer yet.'}"
        )
        return
    latest, shown = decisions.get(key), written.answers.get(path)
    if latest and not latest.against and str(latest.answer) == str(typed):
        return  # as after a kill between keeping it and writing the sheet
    # A decision that the sheet did not show yet was not overruled, since nobody saw it there.
    is_unseen = latest and not latest.against and latest.time != written.decided.get(path)
    is_against = latest and is_unseen and latest.answer.meaning != typed.meaning
    against = latest.answer if latest and is_against else None
    thread = row.parts[path][0] if path in row.parts else None
    answer = typed.but(reviewer=reviewer)
    edits.decisions.append(
        Decided(key=key, time=now(), answer=answer, thread=thread, against=against)
    )
    if against:
        edits.notes.append(
            f"Waits: {place} is '{typed}', but {against.reviewer} decided '{against}'."
        )
    else:
        edits.notes.append(
            f"Taken: {place} is '{typed}'" + (f", and was '{shown}'." if shown else ".")
        )


def _is_as_written(
    cells: Cells, column: str, row: Row, path: str, written: Written, contents: Contents
) -> bool:
    known = [written.answers.get(path)]
    debate, there = row.parts.get(path, ("", ""))
    # A sheet that stayed open through a run is saved with the cells that it had before.
    is_stale = as_read(cells.get("reviewer")) != as_read(written.reviewer) or not written.is_known
    if is_stale and (summary := contents.debates.get(debate)):
        known += [summary.machine.get(there), summary.answers.get(there)]
        known += [None] if as_read(cells.get("status")) != "done" else []
    return any(
        is_same(cells[column], each and (each.text if each.value is None else each.value))
        for each in known
    )


def _carried_edits(row: Row, cells: Cells) -> dict[str, str]:
    edited = {}
    for title, value in (row.carried | row.edited).items():
        columns = [column_name(as_read(each)) for each in (f"input_{title}", title)]
        column = next((each for each in columns if each in cells), None)
        is_plain = not isinstance(value, list | dict)
        if column and column != "file" and is_plain and not is_same(cells[column], value):
            edited[title] = as_read(cells[column])
    return edited


def is_same(cell: object, value: object) -> bool:
    """Whether the cell is that value, or what a spreadsheet makes of it by opening and saving."""
    typed, was = " ".join(as_read(cell).split()), " ".join(as_read(value).split())
    if typed == was or not (typed and was):
        return typed == was
    if isinstance(value, bool) or was.casefold() in ("true", "false"):
        truths = _TRUE if was.casefold() == "true" else _FALSE
        return typed.casefold() in truths
    if _A_FORMULAS_ERROR.fullmatch(typed):
        return True
    if days := days_in(was) or days_in(was[:10]):
        serials = {str((day - _EXCELS_FIRST_DAY).days) for day in days}
        return typed in serials or not set(days).isdisjoint(days_in(typed) or days_in(typed[:10]))
    if _LIKE_A_DAY.fullmatch(was):
        return bool(days_in(typed[:10]) or re.fullmatch(rf"\d+-{_MONTH}|{_MONTH}-\d+", typed, re.I))
    if ours := _numbers(was, is_ours=not isinstance(value, str)):
        return any(_is_rounded(each, exact, typed) for each in _numbers(typed) for exact in ours)
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", was):
        return typed.lstrip("0").startswith(was.lstrip("0"))
    return _is_misdecoded(typed, was)


def _numbers(text: str, *, is_ours: bool = False) -> list[Decimal]:
    """With a point or a comma for its decimals. We only ever write a point."""
    bare, numbers = re.sub(r"[\s$€£']", "", text), []
    scale = Decimal("0.01") if bare.endswith("%") else 1
    bare = re.sub(r"^\((.*)\)$", r"-\1", bare.removesuffix("%"))
    for decimal, group in [(".", ","), (",", ".")][: 1 if is_ours else 2]:
        mark, point = re.escape(group), re.escape(decimal)
        if re.fullmatch(
            rf"[-+]?(\d*|\d{{1,3}}({mark}\d{{3}})+)({point}\d*)?([eE][-+]?\d{{1,3}})?", bare
        ):
            with suppress(InvalidOperation):
                numbers.append(Decimal(bare.replace(group, "").replace(decimal, ".")) * scale)
    return numbers


def _is_rounded(shown: Decimal, exact: Decimal, text: str) -> bool:
    """A spreadsheet keeps 15 digits, and saves a long number as 1.23457E+11."""
    digits = len(shown.normalize().as_tuple().digits)
    if "e" in text.casefold() or len(exact.as_tuple().digits) > 10 <= digits:
        return abs(shown - exact) < Decimal(10) ** (exact.adjusted() - digits + 1)
    return shown == exact


def _is_misdecoded(text: str, was: str) -> bool:
    """As when a file is opened or saved in another encoding."""
    if was.isascii():
        return False
    lossy = re.fullmatch(
        "".join(re.escape(c) if c.isascii() else f"[?\ufffd{c}]" for c in was), text
    )
    return bool(lossy) or text == was.encode().decode("cp1252", "replace")
