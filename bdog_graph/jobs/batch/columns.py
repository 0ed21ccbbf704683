"""What a batch's sheet shows: each row's answers with decisions applied, and the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, get_args

from bdog_graph.base.answer_key import differs_from_key
from bdog_graph.base.answers import (
    NOT_SHOWN,
    ROOT,
    Answers,
    Assurance,
    FieldAnswer,
    Rated,
    by_name,
    name_of,
    pages_text,
    starts_in,
)
from bdog_graph.base.result import Status
from bdog_graph.base.settings import Settings, models_named
from bdog_graph.extraction.forms import Form
from bdog_graph.jobs.spreadsheets.cells import cell_text
from bdog_graph.jobs.spreadsheets.reading import column_name
from bdog_graph.jobs.spreadsheets.writing import Cell
from bdog_graph.review.standing import against_the_key
from bdog_graph.storage.batches import Row, Summary
from bdog_graph.storage.decision_log import Decisions
from bdog_graph.storage.decisions import Standing

_WORST_FIRST: tuple[Status, ...] = ("failed", "unfinished", "waiting", "done")
_LAST_OF_A_QUESTION = ("status", "conclusion", "reviewer", "debate_id", "proposed", "error")
_LAST_OF_A_FORM = ("status", "doubtful", "not_shown", "corrected", "reviewer", "debate_id", "error")


@dataclass(slots=True)
class SheetRow:
    file: str
    answers: Answers = field(default_factory=dict)  # a form's, also while some wait for review
    decided: dict[str, Standing] = field(default_factory=dict)
    confidence: float | None = None
    assurance: Assurance | None = None
    status: Status = "unfinished"
    conclusion: str | None = None
    reviewer: str | None = None
    debate_id: str | None = None
    proposed: str | None = None
    error: str | None = None
    carried: dict[str, Any] = field(default_factory=dict)
    pages: str | None = None
    path: Path | None = None  # of its first picture, to link to
    against_key: float | None = None  # how sure the debate was, if it differs from the row's key
    has_a_key: bool = False

    @property
    def answer(self) -> str | None:
        return Rated(answers=self.answers).answer_text

    @property
    def fields(self) -> Answers:
        return by_name(self.answers)


def sheet_row(
    row: Row, debates: Mapping[str, Summary], decisions: Decisions, settings: Settings
) -> SheetRow:
    shown = SheetRow(row.file, carried=row.carried | row.edited, error=row.error, status="failed")
    shown.has_a_key = bool(row.expected)
    if row.question is None:
        return shown
    summaries = {debate: debates[debate] for debate in row.debates if debate in debates}
    shown.decided = decisions.on(row.contents, row.question)
    answers = decisions.answers(row.question, row.machine(debates), shown.decided)
    reason = next((each.reasoning for each in summaries.values()), "")
    shown.answers = against_the_key(row.question, answers, row.expected, reason)
    differing = {path: e for path, e in shown.answers.items() if differs_from_key(e)}
    shown.against_key = max((answers[path].confidence or 0 for path in differing), default=None)
    statuses = (
        _status_of(
            shown.answers.get(path),
            shown.decided.get(path),
            summaries.get(row.parts.get(path, ("",))[0]),
            settings,
        )
        or ("failed" if row.error else "unfinished")
        for path in row.question.fields
    )
    shown.status, standing = min(statuses, key=_WORST_FIRST.index), Rated(answers=shown.answers)
    shown.confidence = standing.confidence and round(standing.confidence, 4)
    shown.assurance = standing.assurance

    parts = list(summaries.values())
    reviewers = [name for each in parts for name in each.reviewers]
    reviewers += [e.decided.answer.reviewer or "" for e in shown.decided.values() if not e.doubt]
    shown.reviewer = ", ".join(dict.fromkeys(reviewers)) or None
    shown.conclusion = next((each.conclusion for each in parts), None)
    shown.pages = row.pages or next(
        (pages_text(range(1, e.pages + 1)) for e in parts if e.pages), None
    )
    # If the row has several debates, name the one that needs a person.
    shown.debate_id = min(
        summaries, key=lambda each: _WORST_FIRST.index(summaries[each].status), default=None
    )
    if shown.status == "done":
        shown.error = None
    else:
        causes = [row.error, *(each.error for each in parts)]
        causes += [e.doubt for e in shown.answers.values() if starts_in(e) and not e.reviewer]
        causes += [" ".join(f"{p}: {e.doubt}" if p else str(e.doubt) for p, e in differing.items())]
        shown.error = next(filter(None, causes), None)
    if ROOT in row.question.fields and shown.status == "waiting":
        shown.proposed = standing.answer_text or next((each.proposed for each in parts), None)
        if not any(each.point == "audit" for each in parts):  # an audited answer stays shown
            shown.answers = {}
    return shown


def _status_of(
    answer: FieldAnswer | None, decided: Standing | None, debate: Summary | None, settings: Settings
) -> Status | None:
    """One field's status. It follows this batch's review settings, even if another batch with other
    settings shares the debate."""
    if answer is None:
        return debate.status if debate else None
    if answer.reviewer:
        return "waiting" if debate and debate.point == "audit" else "done"
    is_wanted = "verdict" in settings.review or (
        "unsure" in settings.review and answer.is_doubtful(settings.threshold)
    )
    is_of_several = debate and debate.pages > 1 and starts_in(answer)
    if is_wanted or is_of_several or differs_from_key(answer) or (decided and decided.doubt):
        return "waiting"
    return debate.status if debate else "done"


def columns_for(form: Form | None, settings: Settings) -> Columns:
    return FormColumns(form, settings) if form else Columns()


def titles_of(form: Form | None, ours: Sequence[str] = _LAST_OF_A_FORM) -> dict[str, str]:
    """The title of each answer's column, by path. One that clashes with `ours` gets `field_`."""
    titles, taken = {} if form else {ROOT: "answer"}, set(map(column_name, ("file", *ours)))
    for name in form or ():
        title = name_of(name)
        while taken & (own := {column_name(title), column_name(f"{title}_confidence")}):
            title = f"field_{title}"
        titles[name], taken = title, taken | own
    return titles


def free_titles(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Titles for assurance columns. Each gets `bdog_` before it if a user's column has its name.

    Earlier releases wrote no such columns, and renaming the user's would break their sheets.
    """
    titles, names = [], set(map(column_name, taken))
    for title in wanted:
        free = title
        while column_name(free) in names:
            free = f"bdog_{free}"
        titles.append(free)
        names.add(column_name(free))
    return titles


def is_assurance(cell: object) -> bool:
    """Whether a batch could have written that cell in an assurance column."""
    return cell_text(cell) in ("", *get_args(Assurance))


def cell_of(answer: FieldAnswer, threshold: float) -> Cell:
    """An answer's cell, highlighted if it is doubtful or corrected."""
    value = answer.text if answer.value is None else answer.value
    if answer.rows:
        cells = [{n: cell_of(e, threshold).value for n, e in row.items()} for row in answer.rows]
        value = [row.get("", row) for row in cells]
    if answer.is_corrected:
        return Cell(value, "corrected")
    return Cell(value, "doubtful" if answer.is_doubtful(threshold) else None)


class Columns:
    """For a single question. `file` comes before these, and the input's own columns after."""

    form: Form | None = None
    threshold = 0.0

    def assurance_titles(self, carried: Iterable[str]) -> list[str]:
        """`carried` are the titles of the input table's columns."""
        return free_titles(["assurance"], carried)

    def titles(self, carried: Iterable[str]) -> list[str]:
        return ["answer", "confidence", *self.assurance_titles(carried), *_LAST_OF_A_QUESTION]

    def cells(self, line: SheetRow) -> list[object]:
        last = (getattr(line, name) for name in _LAST_OF_A_QUESTION)
        return [line.answer, line.confidence, line.assurance, *last]

    def about(self, lines: Sequence[SheetRow]) -> list[Sequence[object]] | None:
        return None


class FormColumns(Columns):
    def __init__(self, form: Form, settings: Settings) -> None:
        self.form = self._form = form
        self.threshold = settings.threshold
        self._settings = settings
        self._title_of = titles_of(form)

    def assurance_titles(self, carried: Iterable[str]) -> list[str]:
        fields = self._title_of.values()
        return free_titles((f"{title}_assurance" for title in fields), [*fields, *carried])

    def titles(self, carried: Iterable[str]) -> list[str]:
        pairs = zip(self._title_of.values(), self.assurance_titles(carried), strict=True)
        groups = ((title, f"{title}_confidence", assurance) for title, assurance in pairs)
        return [*chain.from_iterable(groups), *_LAST_OF_A_FORM]

    def cells(self, line: SheetRow) -> list[object]:
        answers = [cell for name in self._form for cell in self._cells_of(line.fields.get(name))]
        listed = [
            "; ".join(name for name in line.fields if state in self._states(line, name))
            for state in ("doubtful", "not shown", "corrected")
        ]
        ending = [line.status, *(each or None for each in listed)]
        return [*answers, *ending, line.reviewer, line.debate_id, line.error]

    def about(self, lines: Sequence[SheetRow]) -> list[Sequence[object]]:
        """The rows of a workbook's worksheet About."""
        states = ("answered", "not shown", "doubtful", "confirmed", "corrected")
        rows: list[Sequence[object]] = [["field", "question", "type", "choices", *states]]
        for name, asked in self._form.items():
            answered = (line for line in lines if name in line.fields)
            counts = Counter(state for line in answered for state in self._states(line, name))
            described = [self._title_of[name], asked.question, asked.type, "; ".join(asked.choices)]
            rows.append([*described, *(counts[state] for state in states)])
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

    def _cells_of(self, answer: FieldAnswer | None) -> list[object]:
        if answer is None:
            return [None, None, None]
        confidence = None if answer.confidence is None else round(answer.confidence, 4)
        return [cell_of(answer, self._settings.threshold), confidence, answer.assurance]

    def _states(self, row: SheetRow, name: str) -> Iterator[str]:
        """A corrected table is doubtful too, while some of its cells are."""
        answer, decided = row.answers[name], row.decided.get(name)
        yield answer.status.replace("_", " ")
        if decided and decided.answer and not decided.doubt:
            yield "corrected" if decided.answer.is_corrected else "confirmed"
        if answer.is_doubtful(self._settings.threshold):
            yield "doubtful"
