"""A row of a batch as people see it: its debates' answers, with every decision laid over them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bdog_graph.base.answers import (
    ROOT,
    Answers,
    FieldAnswer,
    Rated,
    by_name,
    pages_text,
    starts_in,
)
from bdog_graph.base.result import Status
from bdog_graph.base.settings import Settings
from bdog_graph.storage.batches import Row, Summary
from bdog_graph.storage.decision_log import Decisions
from bdog_graph.storage.decisions import Standing

_WORST_FIRST: tuple[Status, ...] = ("failed", "unfinished", "waiting", "done")


@dataclass(slots=True)
class SheetRow:
    file: str
    answers: Answers = field(default_factory=dict)  # a form's, also while some wait for review
    decided: dict[str, Standing] = field(default_factory=dict)
    confidence: float | None = None
    status: Status = "unfinished"
    conclusion: str | None = None
    reviewer: str | None = None
    debate_id: str | None = None
    proposed: str | None = None
    error: str | None = None
    carried: dict[str, Any] = field(default_factory=dict)
    pages: str | None = None
    path: Path | None = None  # of its first picture, to link to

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
    if row.question is None:
        return shown
    summaries = {debate: debates[debate] for debate in row.debates if debate in debates}
    shown.decided = decisions.on(row.contents, row.question)
    shown.answers = decisions.answers(row.question, row.machine(debates), shown.decided)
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

    parts = list(summaries.values())
    reviewers = [name for each in parts for name in each.reviewers]
    reviewers += [e.decided.answer.reviewer or "" for e in shown.decided.values() if not e.doubt]
    shown.reviewer = ", ".join(dict.fromkeys(reviewers)) or None
    shown.conclusion = next((each.conclusion for each in parts), None)
    shown.pages = row.pages or next(
        (pages_text(range(1, e.pages + 1)) for e in parts if e.pages), None
    )
    # That of the part which needs a person, if any does.
    shown.debate_id = min(
        summaries, key=lambda each: _WORST_FIRST.index(summaries[each].status), default=None
    )
    several = (e.doubt for e in shown.answers.values() if starts_in(e) and not e.reviewer)
    causes = (row.error, *(each.error for each in parts), *several)
    shown.error = None if shown.status == "done" else next(filter(None, causes), None)
    if ROOT in row.question.fields and shown.status == "waiting":
        shown.proposed = standing.answer_text or next((each.proposed for each in parts), None)
        if not any(each.point == "audit" for each in parts):  # then it stands until corrected
            shown.answers = {}
    return shown


def _status_of(
    answer: FieldAnswer | None, decided: Standing | None, debate: Summary | None, settings: Settings
) -> Status | None:
    """What this batch wants reviewed waits, whatever another batch has made of the same debate."""
    if answer is None:
        return debate.status if debate else None
    if answer.reviewer:
        return "waiting" if debate and debate.point == "audit" else "done"
    is_wanted = "verdict" in settings.review or (
        "unsure" in settings.review and answer.is_doubtful(settings.threshold)
    )
    is_of_several = debate and debate.pages > 1 and starts_in(answer)
    if is_wanted or is_of_several or (decided and decided.doubt):
        return "waiting"
    return debate.status if debate else "done"
