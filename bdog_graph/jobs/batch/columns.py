"""The columns of a batch's sheet: for a single question, and for a form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from bdog_graph.base.answers import NOT_SHOWN, ROOT, FieldAnswer, name_of
from bdog_graph.base.settings import Settings, models_named
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.batch.sheet_rows import SheetRow
from bdog_graph.jobs.spreadsheets.cells import text_of
from bdog_graph.jobs.spreadsheets.reading import column_name
from bdog_graph.jobs.spreadsheets.workbooks import unformatted
from bdog_graph.jobs.spreadsheets.writing import Cell

_LAST = ("status", "doubtful", "not_shown", "corrected", "reviewer", "debate_id", "error")


def columns_for(form: Form | None, settings: Settings) -> Columns:
    return FormColumns(form, settings) if form else Columns()


def titles_of(form: Form | None, ours: Sequence[str] = _LAST) -> dict[str, str]:
    """By path, the column of each answer. None is named like one of `ours`."""
    titles, taken = {} if form else {ROOT: "answer"}, set(map(column_name, ("file", *ours)))
    for name in form or ():
        title = name_of(name)
        while taken & (own := {column_name(title), column_name(f"{title}_confidence")}):
            title = f"field_{title}"
        titles[name], taken = title, taken | own
    return titles


def marked(answer: FieldAnswer, threshold: float) -> Cell:
    value = answer.text if answer.value is None else answer.value
    if answer.rows:
        cells = [{n: marked(e, threshold).value for n, e in row.items()} for row in answer.rows]
        value = [row.get("", row) for row in cells]
    if answer.is_corrected:
        return Cell(value, "corrected")
    return Cell(value, "doubtful" if answer.is_doubtful(threshold) else None)


class Columns:
    """For a single question. `file` comes before these, and the input's own columns after."""

    form: Form | None = None
    threshold = 0.0

    def __init__(self) -> None:
        self.titles = [
            *("answer", "confidence", "status", "conclusion"),
            *("reviewer", "debate_id", "proposed", "error"),
        ]

    def cells(self, line: SheetRow) -> list[object]:
        return [getattr(line, name) for name in self.titles]

    def about(self, lines: Sequence[SheetRow]) -> list[Sequence[object]] | None:
        return None


class FormColumns(Columns):
    def __init__(self, form: Form, settings: Settings) -> None:
        self.form = self._form = form
        self.threshold = settings.threshold
        self._settings = settings
        self._title_of = titles_of(form)
        paired = (
            name for title in self._title_of.values() for name in (title, f"{title}_confidence")
        )
        self.titles = [*paired, *_LAST]

    def cells(self, line: SheetRow) -> list[object]:
        pairs = [cell for name in self._form for cell in self._pair(line.fields.get(name))]
        listed = [
            "; ".join(name for name in line.fields if state in self._states(line, name))
            for state in ("doubtful", "not shown", "corrected")
        ]
        ending = [line.status, *(each or None for each in listed)]
        return [*pairs, *ending, line.reviewer, line.debate_id, line.error]

    def about(self, lines: Sequence[SheetRow]) -> list[Sequence[object]]:
        states = ("answered", "not shown", "doubtful", "confirmed", "corrected")
        rows: list[Sequence[object]] = [["field", "question", "type", "choices", *states]]
        for name, field in self._form.items():
            answered = (line for line in lines if name in line.fields)
            counts = Counter(state for line in answered for state in self._states(line, name))
            asked = [self._title_of[name], field.question, field.type, "; ".join(field.choices)]
            rows.append([*asked, *(counts[state] for state in states)])
        settings = self._settings
        return [
            *(*rows, [], ["files", len(lines)], *Counter(line.status for line in lines).items()),
            ["method", settings.method],
            ["model", ", ".join(models_named(settings))],
            ["threshold", settings.threshold],
            [],
            [Cell("doubtful", "doubtful"), "Below the threshold, and checked by nobody."],
            [Cell("corrected", "corrected"), "A person changed it."],
            [NOT_SHOWN, "Its cell is empty, and the column not_shown names it."],
            ["accuracy", "A confidence is no accuracy. `bdog audit` measures that."],
        ]

    def _pair(self, answer: FieldAnswer | None) -> list[object]:
        if answer is None:
            return [None, None]
        confidence = None if answer.confidence is None else round(answer.confidence, 4)
        return [marked(answer, self._settings.threshold), confidence]

    def _states(self, row: SheetRow, name: str) -> Iterator[str]:
        """A corrected table is doubtful too, while some of its cells are."""
        answer, decided = row.answers[name], row.decided.get(name)
        yield answer.status.replace("_", " ")
        if decided and decided.answer and not decided.doubt:
            yield "corrected" if decided.answer.is_corrected else "confirmed"
        if answer.is_doubtful(self._settings.threshold):
            yield "doubtful"


def as_read(cell: object) -> str:
    """Without the mark that keeps a spreadsheet from taking it for a formula."""
    return text_of(unformatted(cell)).lstrip("'")
