"""A batch's sheet from its debates alone, for somebody who does not have its files."""

from __future__ import annotations

from collections.abc import AsyncIterable
from pathlib import Path

from bdog_graph.jobs.batch.columns import Columns, FormColumns
from bdog_graph.jobs.batch.items import naturally
from bdog_graph.jobs.batch.line import Line
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.result import Result


async def stored_sheet(path: Path, debates: AsyncIterable[tuple[str, Result]]) -> Sheet:
    """Each debate comes with its file's name, the most recently asked first.

    A batch's name may have been used before. So the latest debate says which form the sheet has,
    and a file that was asked the same thing twice has only its latest answer.
    """
    latest, lines = None, dict[object, Line]()
    async for file, result in debates:
        latest, asked = latest or result, result.question
        key = (file or result.id, asked.text, asked.context, *asked.choices)
        if asked.form == latest.question.form and key not in lines:
            lines[key] = Line(file, carried={} if asked.form else {"question": asked.text})
            lines[key].take(result)
    form = latest and latest.question.form
    columns = FormColumns(form, latest.settings) if latest and form else Columns()
    sheet = Sheet(path, path.parent, columns)
    sheet.lines = sorted(lines.values(), key=lambda line: naturally(line.file))
    return sheet
