"""How a data set differs from our own layout: its column names, and the metric it is known by."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from pydantic import BaseModel

from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.scoring.metrics import Metric
from bdog_graph.jobs.spreadsheets.cells import FILES
from bdog_graph.jobs.spreadsheets.reading import HeaderRule, Record, advice, column_name

_RENAMING = "Say which is which with --column, as in --column {}."
_USUAL_RENAMING = "question=query"
# By columns that only that benchmark's files have.
_KNOWN: list[tuple[set[str], str, Metric]] = [
    ({"imgname", "query", "label"}, "ChartQA", "relaxed"),
    ({"human_or_machine"}, "ChartQA", "relaxed"),
    ({"questionid", "answers"}, "DocVQA", "anls"),
    ({"multiple_choice_answer", "answers"}, "VQA", "vqa"),
    ({"image_classes", "answers"}, "TextVQA", "vqa"),
]


class Layout(BaseModel):
    columns: dict[str, str] = {}  # their name for each of ours
    left_out: list[str] = []  # ids
    form: Form | None = (
        None  # to ask of each row's file. The table then has a column for each field
    )

    @classmethod
    def from_flags(
        cls, columns: Sequence[str], left_out: Sequence[str], form: Form | None = None
    ) -> Layout:
        pairs = [[column_name(part) for part in each.split("=", 1)] for each in columns]
        if not all(len(pair) == 2 and all(pair) for pair in pairs):
            raise BdogError("--column takes OURS=THEIRS, as in --column question=query.")
        return cls(columns=dict(pairs), left_out=[each.strip() for each in left_out], form=form)

    @property
    def header(self) -> HeaderRule:
        if self.form and "image" not in self.columns:
            return FILES
        name = self.columns["image"] if self.form else self.columns.get("question", "question")
        remedy = _RENAMING.format(_USUAL_RENAMING)
        return HeaderRule(f"'{name}'", lambda names: name in names and len(names) > 1, remedy)

    def renamed(self, record: Record) -> Record:
        cells = record.cells
        own = {ours: cells[theirs] for ours, theirs in self.columns.items() if theirs in cells}
        return replace(
            record, cells={k: v for k, v in cells.items() if k not in self.columns} | own
        )

    def require_columns(self, first: Record) -> None:
        for name in (({} if self.form else {"question": "question"}) | self.columns).values():
            if name not in first.cells:
                raise BdogError(
                    f"{first.place} has no column '{name}'. {advice_for(first, _USUAL_RENAMING)}"
                )


def advice_for(record: Record, example: str) -> str:
    return advice(record.cells, _RENAMING.format(example))


def known_by(columns: Collection[str]) -> tuple[str, Metric] | None:
    """The benchmark that these columns are from, and the metric that it is scored by."""
    return next(((name, metric) for marks, name, metric in _KNOWN if marks <= set(columns)), None)
