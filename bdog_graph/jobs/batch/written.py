"""What a sheet's rows have shown. A sheet that stayed open through a run is saved as it was before.

So each row's earlier versions are kept too, and an edit is what differs from the nearest of them.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from bdog_graph.jobs.batch.columns import Columns, as_read, marked, titles_of
from bdog_graph.jobs.batch.line import Line, keys_of
from bdog_graph.jobs.batch.mangling import is_same
from bdog_graph.question.question import Question
from bdog_graph.result import Result, now
from bdog_graph.spreadsheets.reading import column_name
from bdog_graph.spreadsheets.writing import values_of
from bdog_graph.storage.batches import Contents, Row, Written
from bdog_graph.storage.decisions import Decided, content_of, digest_of
from bdog_graph.storage.task import thread_of

Cells = Mapping[str, object]
_KEPT_FOR = timedelta(days=30)  # a version that is no longer in the sheet
_TELL_NOTHING = ("conclusion", "error", "debate_id")


def column_of(title: str) -> str:
    return column_name(as_read(title))


def note_written(
    contents: Contents, lines: list[Line], columns: Columns, decisions: Mapping[str, Decided]
) -> None:
    names, latest = list(map(column_of, columns.titles)), []
    asked: dict[int, str] = {}  # a folder's rows share one question
    for row, line in zip(contents.rows, lines, strict=True):
        if not (row.question and row.content):
            continue
        if id(row.question) not in asked:
            asked[id(row.question)] = _noted(contents, row.question)
        cells = zip(names, values_of(columns.cells(line)), strict=True)
        keys = keys_of(row) if decisions else {}
        latest.append(
            Written(
                file=row.file,
                debate_id=line.debate_id or "",
                content=row.content,
                asked=asked[id(row.question)],
                cells=json.loads(
                    json.dumps({n: c for n, c in cells if n not in _TELL_NOTHING}, default=str)
                ),
                threads={path: debate for path, (debate, _) in row.parts.items()},
                decided={
                    path: decisions[key].time for path, key in keys.items() if key in decisions
                },
            )
        )
    shown, oldest = set(map(_identity, latest)), (datetime.now(UTC) - _KEPT_FOR).isoformat()
    earlier = [each for each in contents.written if _identity(each) not in shown]
    for each in earlier:
        each.replaced = each.replaced or now()
    contents.written = [*(each for each in earlier if each.replaced > oldest), *latest]
    used = {each.asked for each in contents.written}
    contents.questions = {key: each for key, each in contents.questions.items() if key in used}


def note_unrecorded(contents: Contents, file: str, result: Result) -> None:
    """For a sheet of an older format, or a download. It may show any answer that the debate had."""
    question, standing = result.question, result.standing.answers
    past = [standing, *(each for r in result.reviews for each in (r.answers, r.proposals))]
    values = {
        column_of(title): [marked(each[path], 0).value for each in past if path in each]
        for path, title in titles_of(question.form).items()
    }
    contents.written.append(
        Written(
            file=file,
            debate_id=result.id,
            content=content_of(question.images),
            asked=_noted(contents, question.model_copy(update={"images": [], "pages": []})),
            any_of=json.loads(json.dumps(values, default=str)),
            threads=dict.fromkeys(question.fields, thread_of(result.id)),
        )
    )


class Versions:
    def __init__(self, written: Iterable[Written]) -> None:
        # A row goes by both names, so that an edit can never reach a file with other content.
        self._by_name: defaultdict[tuple[str, str], list[Written]] = defaultdict(list)
        for each in written:
            self._by_name[as_read(each.file), each.debate_id].append(each)

    def of(self, version: Written) -> list[Written]:
        """All of that row's."""
        return self._by_name[as_read(version.file), version.debate_id]

    def nearest_to(self, cells: Cells) -> Written | None:
        """Of two that are as near, the later."""
        same = self._by_name.get((as_read(cells.get("file")), as_read(cells.get("debate_id"))), [])
        if len(same) < 2:
            return next(iter(same), None)
        columns = {name for each in same for name in each.cells}
        columns -= {n for each in same for n, cell in each.cells.items() if isinstance(cell, list)}

        def distance(version: Written) -> float:
            if (
                version.any_of
            ):  # its other cells are not known, so it is the nearest only by default
                return len(version.any_of) + 0.5
            own = version.cells
            return sum(
                (name in own) != (name in cells) or not is_same(cells.get(name), own.get(name))
                for name in columns
            )

        return min(same[::-1], key=distance)


def as_row(version: Written, contents: Contents) -> Row:
    return Row(
        file=version.file, content=version.content, question=contents.questions[version.asked]
    )


def _noted(contents: Contents, question: Question) -> str:
    key = digest_of(question.model_dump_json())
    contents.questions[key] = question
    return key


def _identity(version: Written) -> tuple[object, ...]:
    return version.file, version.debate_id, version.content, version.asked, repr(version.cells)
