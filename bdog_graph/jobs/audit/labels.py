"""A table of right answers: a row for each file, and a column for each field."""

from __future__ import annotations

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from bdog_graph.errors import BdogError
from bdog_graph.jobs.audit.rows import AuditedRow, with_its_pages
from bdog_graph.jobs.batch.table_sheets import in_their_order, rows_beside, sheet_titles
from bdog_graph.jobs.scoring.judge import cell_for, label_in
from bdog_graph.question.answered import Answers, name_of
from bdog_graph.question.field import Field, says_not_shown
from bdog_graph.spreadsheets.cells import FILES, as_list, image_cells, text_of
from bdog_graph.spreadsheets.reading import read_table
from bdog_graph.storage.debates import Debates


async def read_labels(
    path: Path,
    rows: Sequence[AuditedRow],
    unanswered: Sequence[str],
    debates: Debates,
    locale: str | None,
) -> tuple[dict[str, Answers], int]:
    """The labels by file, and how many of the table's rows name no answered file.

    An empty cell is no label. The sheet's `unanswered` files keep their own labels from being
    taken for those of a namesake in another folder.
    """
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    by_file = {each.file: each for each in rows}
    for each in (*(row.file for row in rows), *unanswered):
        by_name[_parts(each)[-1]].append(each)
    labels: dict[str, Answers] = {}
    strays, turned = 0, list[str]()
    beside = {name: rows_beside(path, title) for name, title in sheet_titles(rows[0].form).items()}
    for record in read_table(path, FILES):
        file = "; ".join(map(str, image_cells(record.cells)))
        pages = text_of(record.cells.get("pages"))
        named = with_its_pages(file, pages)
        named = named if by_name[_parts(named)[-1]] else file
        meant = _file_meant(named, by_name[_parts(named)[-1]], record.place) if file else None
        row = by_file.get(meant) if meant else None
        if row is None:
            strays += 1
            continue
        if row.file in labels:
            raise BdogError(f"{record.place} labels {row.file} a second time.")
        labels[row.file] = {}
        for name, field in row.form.items():
            own = (beside.get(name) or {}).get(file, [])
            listed = in_their_order([e for e in own if text_of(e.get("pages")) in ("", pages)])
            cell = listed or cell_for(name_of(name), record.cells)
            if beside.get(name) is not None and not listed and as_list(cell) is None:
                cell = [] if text_of(cell) == "0" or says_not_shown(text_of(cell)) else None
            if cell is not None:
                label = label_in(cell, field)
                if (label.doubt or locale) and await debates.has(row.debates[0]):
                    label = label_in(cell, field, await debates.get(row.debates[0]))
                if label.doubt:
                    raise BdogError(
                        f"{record.place}: {name_of(name)} is '{label.text}'. {label.doubt}"
                    )
                labels[row.file][name] = label
                if _is_turned(label.text or "", field):
                    turned.append(f"{record.place}: '{label.text}'")
    if turned:
        logging.getLogger("bdog_graph").warning(
            "%s has its day and month the other way round from the form's day_first. If other "
            "labels do too, they may be misread: write dates as 2018-03-25.",
            turned[0],
        )
    if not labels:
        raise BdogError(f"{path} names none of the sheet's answered files, such as {rows[0].file}.")
    if not any(labels.values()):
        raise BdogError(
            f"{path} has no label. Name its columns: {', '.join(map(name_of, rows[0].form))}."
        )
    return labels, strays


def _is_turned(text: str, field: Field) -> bool:
    """As when a spreadsheet has saved its dates in the order of another country."""
    parts = re.match(r"(\d\d?)[-/.](\d\d?)[-/.]", text)
    if parts is None or field.day_first is None:
        return False
    return int(parts[2 if field.day_first else 1]) > 12


def _file_meant(file: str, namesakes: Sequence[str], place: str) -> str | None:
    """Either path may start in a higher folder than the other."""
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


def _parts(file: str) -> list[str]:
    """macOS writes accents in file names differently from a keyboard."""
    return unicodedata.normalize("NFC", file.replace("\\", "/").removeprefix("./")).split("/")
