"""How a batch stands: its counts, the rows behind each count, and its promise."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from bdog_graph.apps.views.batch import promise_lines
from bdog_graph.apps.views.pages import render
from bdog_graph.apps.views.text import counted
from bdog_graph.jobs.audit.rows import audited_rows
from bdog_graph.jobs.audit.run import promise_of
from bdog_graph.jobs.batch.columns import SheetRow, sheet_row
from bdog_graph.storage.batches import Batch, Contents, settings_of
from bdog_graph.storage.decision_log import Decisions

_ROWS_OF_A_PAGE = 100
_FIELDS_SHOWN = 6


@dataclass(frozen=True)
class ShownRow:
    cells: SheetRow
    is_cleared: bool  # it waited, until decisions on other files bore it out

    @property
    def is_corrected(self) -> bool:
        return any(each.is_corrected for each in self.cells.answers.values())


# Every row is in exactly one of the first five groups.
GROUPS: dict[str, tuple[str, Callable[[ShownRow], bool]]] = {
    "passed": (
        "Answered with no person",
        lambda e: e.cells.status == "done" and not e.cells.reviewer,
    ),
    "decided": (
        "Decided by a person",
        lambda e: e.cells.status == "done" and bool(e.cells.reviewer),
    ),
    "waiting": ("Waiting for review", lambda e: e.cells.status == "waiting"),
    "unfinished": ("Not answered yet", lambda e: e.cells.status == "unfinished"),
    "failed": ("Failed", lambda e: e.cells.status == "failed"),
    "corrected": ("Corrected by a person", lambda e: e.is_corrected),
    "cleared": ("Left the queue unchecked", lambda e: e.is_cleared),
}


class Overview:
    def __init__(self, batch: Batch, contents: Contents, decisions: Decisions) -> None:
        self.batch, self._contents, self.settings = batch, contents, settings_of(batch)
        self.rows = [
            ShownRow(
                sheet_row(row, contents.debates, decisions, self.settings),
                any(
                    contents.debates[e].has_left_the_queue
                    for e in row.debates
                    if e in contents.debates
                ),
            )
            for row in contents.rows
        ]
        self.counts = {name: sum(map(is_in, self.rows)) for name, (_, is_in) in GROUPS.items()}
        audited = [row for _, row in audited_rows(contents, decisions)] if batch.promise else []
        self.promise = promise_of(audited, batch.promise) if batch.promise else None

    def lines(self) -> list[str]:
        """Its figures in a few sentences."""
        decided, cleared = self.counts["decided"], self.counts["cleared"]
        lines = [f"People have decided {decided:,} of {counted(len(self.rows), 'row')}."]
        if shares := self._contents.handed_over():
            fell = f", down from {shares[0]:.0%}" if shares[0] > shares[1] else ""
            lines.append(f"The machine doubts {shares[1]:.0%} of its own answers{fell}.")
        if cleared:
            rows = counted(cleared, "row")
            lines.append(f"{rows} left the queue, borne out by decisions on other files.")
        return [*lines, *(promise_lines(self.promise) if self.promise else [])]

    def fragment(self, address: str, group: str | None, page: int, seen: set[int]) -> str:
        """For the page, which has it at `address`. The reader may see only the rows `seen`."""
        rows = [each for number, each in enumerate(self.rows) if number in seen]
        rows = list(filter(GROUPS[group][1], rows)) if group else rows
        start = (page - 1) * _ROWS_OF_A_PAGE
        return self._rendered(
            "batch.html",
            address=address,
            group=group,
            rows=rows[start : start + _ROWS_OF_A_PAGE],
            page=page,
            has_more=len(rows) > start + _ROWS_OF_A_PAGE,
            hidden=len(self.rows) - len(seen),
        )

    def report(self) -> str:
        """One file that works offline. It has counts and names, and no file's values."""
        names = Counter(
            name for row in self.rows for name in (row.cells.reviewer or "").split(", ") if name
        )
        today = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
        return self._rendered("batch_report.html", reviewers=names.most_common(), today=today)

    def _rendered(self, template: str, **values: object) -> str:
        questions = dict.fromkeys(e.question.title for e in self._contents.rows if e.question)
        return render(
            template,
            overview=self,
            titles={name: title for name, (title, _) in GROUPS.items()},
            fields=list(self._contents.form or ())[:_FIELDS_SHOWN],
            asked=next(iter(questions)) if len(questions) == 1 else None,
            **values,
        )
