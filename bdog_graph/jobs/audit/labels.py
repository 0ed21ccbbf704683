"""A table of right answers: a row for each file, and a column for each field."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bdog_graph.base.answers import Answers, name_of
from bdog_graph.base.field import Field, says_not_shown
from bdog_graph.documents.page_text import PageText
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.audit.rows import AuditedRow, with_its_pages
from bdog_graph.jobs.batch.table_sheets import in_their_order, read_table_sheet, sheet_titles
from bdog_graph.jobs.scoring.judge import apart_from_labels, cell_for, label_in, page_text_of
from bdog_graph.jobs.spreadsheets.cells import FILES, as_list, image_cells, text_of
from bdog_graph.jobs.spreadsheets.reading import read_table
from bdog_graph.storage.debates import Debates


@dataclass(frozen=True)
class LabelledRow:
    file: str  # as the sheet or the folder names it
    place: str
    form: Form
    cells: dict[str, object]  # by path. An empty cell is no label

    def read(self, page_text: PageText | None, locale: str | None = None) -> Answers:
        return {
            n: label_in(cell, self.form[n], page_text, locale) for n, cell in self.cells.items()
        }

    def faults_in(self, labels: Answers) -> list[str]:
        """A message for each label that has no meaning, or several."""
        return [
            f"{self.place}: {name_of(name)} is '{label.text}'. {label.doubt}"
            for name, label in labels.items()
            if label.doubt
        ]


def labelled_rows(
    path: Path,
    form: Form,
    files: Sequence[str],
    folder: Path | None,
    others: Sequence[str] = (),
    *,
    is_strict: bool = False,
) -> tuple[list[LabelledRow], int]:
    """Read the labels for the `files`, and count the table's rows that name none of them.

    The files' names start at the `folder`. `others` are further files, whose labels must not be
    taken for those of a namesake. A label's path may begin with other folders, as on another
    machine. That is refused with `is_strict`, and whenever the path names a different file here.
    """
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    for each in (*files, *others):
        by_name[_parts(each)[-1]].append(each)
    rows, strays, wanted = dict[str, LabelledRow](), 0, set(files)
    beside = {name: read_table_sheet(path, title) for name, title in sheet_titles(form).items()}
    for record in read_table(path, FILES):
        file = "; ".join(map(str, image_cells(apart_from_labels(record.cells, form))))
        pages = text_of(record.cells.get("pages"))
        named = with_its_pages(file, pages)
        named = named if by_name[_parts(named)[-1]] else file
        meant = _file_meant(named, by_name[_parts(named)[-1]], record.place) if file else None
        if (
            meant
            and folder
            and _is_elsewhere(file, path.parent, folder, meant, is_strict=is_strict)
        ):
            meant = None
        if meant is None or meant not in wanted:
            strays += 1
            continue
        if meant in rows:
            raise BdogError(f"{record.place} labels {meant} a second time.")
        rows[meant] = LabelledRow(meant, record.place, form, {})
        for name in form:
            own = (beside.get(name) or {}).get(file, [])
            listed = in_their_order([e for e in own if text_of(e.get("pages")) in ("", pages)])
            cell = listed or cell_for(name, record.cells, form)
            if beside.get(name) is not None and not listed and as_list(cell) is None:
                cell = [] if text_of(cell) == "0" or says_not_shown(text_of(cell)) else None
            if cell is not None:
                rows[meant].cells[name] = cell
    if not rows:
        example = "".join(f", such as {(folder or Path()) / each}" for each in files[:1])
        raise BdogError(f"{path} names none of the files{example}.")
    if not any(each.cells for each in rows.values()):
        raise BdogError(f"{path} has no label. Name its columns: {', '.join(map(name_of, form))}.")
    _warn_of_swapped_dates(rows.values())
    return list(rows.values()), strays


async def read_labels(
    path: Path,
    rows: Sequence[AuditedRow],
    unanswered: Sequence[str],
    debates: Debates,
    locale: str | None,
    folder: Path | None,
) -> tuple[dict[str, Answers], int]:
    """The labels by file, and how many of the table's rows name no answered file."""
    debate_of, labels = {each.file: each.debates[0] for each in rows}, {}
    labelled, strays = labelled_rows(path, rows[0].form, list(debate_of), folder, unanswered)
    for row in labelled:
        page_text, needs_it = None, locale or any(each.doubt for each in row.read(None).values())
        if needs_it and await debates.has(debate_of[row.file]):
            page_text = page_text_of(await debates.get(debate_of[row.file]))
        labels[row.file] = row.read(page_text, locale)
        # To leave out the hard cases would flatter the sheet.
        if faults := row.faults_in(labels[row.file]):
            raise BdogError(faults[0])
    return labels, strays


def _warn_of_swapped_dates(rows: Iterable[LabelledRow]) -> None:
    swapped = (
        f"{row.place}: '{cell}'"
        for row in rows
        for name, cell in row.cells.items()
        if isinstance(cell, str) and _is_swapped(cell.strip(), row.form[name])
    )
    if first := next(swapped, None):
        logging.getLogger("bdog_graph").warning(
            "%s has its day and month the other way round from the form's day_first. If other "
            "labels do too, they may be misread: write dates as 2018-03-25.",
            first,
        )


def _is_swapped(text: str, field: Field) -> bool:
    """Whether day and month are swapped, as when a spreadsheet uses another country's order."""
    parts = re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", text)
    if parts is None or field.day_first is None:
        return False
    return int(parts[2 if field.day_first else 1]) > 12


def _file_meant(file: str, namesakes: Sequence[str], place: str) -> str | None:
    """The namesake that a label's path means. Either path may start in a higher folder."""
    ours = _parts(file)[::-1]
    fitting = [
        each
        for each in namesakes
        if all(a == b for a, b in zip(ours, _parts(each)[::-1], strict=False))
    ]
    fitting = [each for each in fitting if _parts(each) == _parts(file)] or fitting
    if len(fitting) > 1:
        raise BdogError(f"{place}: {file} could be any of {len(fitting)} rows of the sheet.")
    return fitting[0] if fitting else None


def _is_elsewhere(file: str, base: Path, folder: Path, meant: str, *, is_strict: bool) -> bool:
    """Whether a label names a namesake in another folder. Its path starts at the `base`."""
    meant = meant.partition(", from page ")[0]
    if len(_parts(file)) <= len(_parts(meant)) or "; " in file:
        return False
    with suppress(OSError):
        return not Path(base, *_parts(file)).samefile(folder / meant)
    whole = [_parts(str(each / meant))[::-1] for each in (folder.absolute(), folder.resolve())]
    named = [each for each in _parts(file)[::-1] if each not in ("..", ".")]
    return is_strict and not any(each[: len(named)] == named for each in whole)


def _parts(file: str) -> list[str]:
    """Split a path. It is normalised, since macOS encodes accents differently from a keyboard."""
    return unicodedata.normalize("NFC", file.replace("\\", "/").removeprefix("./")).split("/")
