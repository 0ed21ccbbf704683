"""The record of what a sheet's rows have shown, against which edits are found.

A sheet that stays open during a run is saved with its old values. So each row's earlier versions
are kept too, and an edit is what differs from the nearest of them.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from bdog_graph.base.question import Question
from bdog_graph.base.result import Result, now
from bdog_graph.jobs.batch.columns import cell_of, titles_of
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.jobs.batch.spreadsheet_coercion import change_in
from bdog_graph.jobs.spreadsheets.cells import Cells, cell_text, column_of
from bdog_graph.jobs.spreadsheets.writing import values_of
from bdog_graph.storage.batches import Contents, Written
from bdog_graph.storage.decisions import content_of, digest_of
from bdog_graph.storage.task import thread_of

_KEPT_FOR = timedelta(days=30)  # a version that is no longer in the sheet


def record_written(contents: Contents, sheet: Sheet) -> None:
    """Add what was just written to the record, and drop versions of rows that have expired."""
    contents.about = sorted({*contents.about, *sheet.about_texts()})
    contents.data_digest = sheet.data_digest
    names, latest = list(map(column_of, sheet.answer_titles)), []
    asked: dict[int, str] = {}  # a folder's rows share one question
    for row, own in zip(contents.rows, sheet.rows, strict=True):
        if row.question and id(row.question) not in asked:
            asked[id(row.question)] = _question_key(contents, row.question)
        cells = dict(zip(names, values_of(sheet.columns.cells(own)), strict=True))
        latest.append(
            Written(
                file=row.file,
                debate_id=str(cells.pop("debate_id") or ""),
                content=row.content or "",
                asked=asked.get(id(row.question), ""),
                cells=json.loads(json.dumps(cells, default=str)),
                threads={path: debate for path, (debate, _) in row.parts.items()},
                decided={path: each.decided.time for path, each in own.decided.items()},
            )
        )
    shown, oldest = set(map(_identity, latest)), (datetime.now(UTC) - _KEPT_FOR).isoformat()
    earlier = [each for each in contents.written if _identity(each) not in shown]
    for each in earlier:
        each.replaced = each.replaced or now()
    contents.written = [*(each for each in earlier if each.replaced > oldest), *latest]
    used = {each.asked for each in contents.written}
    contents.questions = {key: each for key, each in contents.questions.items() if key in used}


def record_possible_cells(contents: Contents, file: str, result: Result) -> None:
    """For an older format's sheet, or a download, which may show any of the debate's answers."""
    question, standing = result.question, result.standing.answers
    past = [standing, *(each for r in result.reviews for each in (r.answers, r.proposals))]
    values = {
        column_of(title): [cell_of(each[path], 0).value for each in past if path in each]
        for path, title in titles_of(question.form).items()
    }
    contents.written.append(
        Written(
            file=file,
            debate_id=result.id,
            content=content_of(question.images, thread_of(result.id)),
            asked=_question_key(contents, question.model_copy(update={"images": [], "pages": []})),
            any_of=json.loads(json.dumps(values, default=str)),
            threads=dict.fromkeys(question.fields, thread_of(result.id)),
        )
    )


class Versions:
    def __init__(self, written: Iterable[Written], *, is_csv: bool) -> None:
        self._is_csv = is_csv
        # The key has the debate's id, so that an edit can never reach a file with other content.
        self._by_name: defaultdict[tuple[str, str], list[Written]] = defaultdict(list)
        for each in written:
            self._by_name[cell_text(each.file), each.debate_id].append(each)

    def of(self, version: Written) -> list[Written]:
        """All versions of the same row, the latest last."""
        return self._by_name[cell_text(version.file), version.debate_id]

    def nearest_to(self, cells: Cells) -> Written | None:
        """The version with the fewest edited cells. On a tie, the later one."""
        same = self._by_name.get(
            (cell_text(cells.get("file")), cell_text(cells.get("debate_id"))), []
        )
        if len(same) < 2:
            return next(iter(same), None)
        columns = {name for each in same for name in each.cells} - {"conclusion", "error"}
        columns -= {n for each in same for n, cell in each.cells.items() if isinstance(cell, list)}

        def distance(version: Written) -> float:
            # Its other cells are not known, so it is the nearest only by default.
            if version.any_of:
                return len(version.any_of) + 0.5
            own = version.cells
            return sum(
                (name in own) != (name in cells)
                or change_in(cells.get(name), own.get(name), is_csv=self._is_csv) == "edited"
                for name in columns
            )

        return min(same[::-1], key=distance)


def _question_key(contents: Contents, question: Question) -> str:
    key = digest_of(question.model_dump_json())
    contents.questions[key] = question
    return key


def _identity(version: Written) -> tuple[object, ...]:
    return version.file, version.debate_id, version.content, version.asked, repr(version.cells)
