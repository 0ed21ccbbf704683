"""A row of a batch as people see it: its debates' answers, with every decision laid over them."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bdog_graph.errors import BdogError
from bdog_graph.question.answered import ROOT, Answers, Rated, by_name
from bdog_graph.question.several import pages_text, starts_in
from bdog_graph.result import Result, Status
from bdog_graph.settings import Settings
from bdog_graph.storage.batches import Contents, Row, Summary
from bdog_graph.storage.decisions import Decided, Decisions, keys_for
from bdog_graph.storage.shelf import Shelf

_WORST_FIRST: tuple[Status, ...] = ("failed", "unfinished", "waiting", "done")


@dataclass(slots=True)
class Line:
    file: str
    answers: Answers = field(default_factory=dict)  # a form's, also while some wait for review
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


def keys_of(row: Row, content: str | None = None) -> dict[str, str]:
    """By path, what its decisions are kept under."""
    if not (row.question and (content := content or row.content)):
        return {}
    return keys_for(content, row.question)


async def decisions_on(rows: Iterable[Row], shelf: Shelf) -> dict[str, Decided]:
    """A decision on any of a row's contents is given under the keys of them all."""
    keys = [[keys_of(row, each) for each in (row.content, *row.other_contents)] for row in rows]
    found = await Decisions(shelf).latest(k for row in keys for e in row for k in e.values())
    for row in (each for each in keys if len(each) > 1):
        for same in zip(*(each.values() for each in row), strict=True):
            if taken := [found[key] for key in same if key in found]:
                found |= dict.fromkeys(same, max(taken, key=lambda each: each.time))
    return found


def decided_in(row: Row, decisions: Mapping[str, Decided]) -> Answers:
    if not (decisions and row.question):
        return {}
    found = ((path, decisions.get(key)) for path, key in keys_of(row).items())
    fields = row.question.fields
    return {p: answer for p, each in found if each and (answer := each.answer_for(fields[p]))}


def line_of(row: Row, debates: Mapping[str, Summary], decided: Answers, settings: Settings) -> Line:
    if row.question is None:
        return Line(row.file, status="failed", error=row.error, carried=row.carried | row.edited)
    answers, statuses = {}, set[Status]()
    for path in row.question.fields:
        debate, there = row.parts.get(path, ("", ""))
        summary = debates.get(debate)
        if answer := decided.get(path) or (summary and summary.answers.get(there)):
            answers[path] = answer
        if answer and (answer.reviewer or path in decided):
            is_waiting = not answer.reviewer or (summary and summary.point == "audit")
            statuses.add("waiting" if is_waiting else "done")
        elif answer and waits(answer.is_doubtful(settings.threshold), settings):
            statuses.add("waiting")  # whatever another batch has made of the same debate
        else:
            statuses.add(summary.status if summary else "failed" if row.error else "unfinished")
    summaries = [debates[each] for each in row.debates if each in debates]
    reviewers = [name for each in summaries for name in each.reviewers]
    reviewers += [each.reviewer for each in decided.values() if each.reviewer]
    standing, status = Rated(answers=answers), min(statuses, key=_WORST_FIRST.index)
    line = Line(
        row.file,
        answers,
        standing.confidence and round(standing.confidence, 4),
        status,
        next((each.conclusion for each in summaries), None),
        ", ".join(dict.fromkeys(reviewers)) or None,
        # That of the part which needs a person, if any does.
        min(
            (d for d in row.debates if d in debates),
            key=lambda d: _WORST_FIRST.index(debates[d].status),
            default=None,
        ),
        carried=row.carried | row.edited,
        pages=row.pages
        or next((pages_text(range(1, e.pages + 1)) for e in summaries if e.pages), None),
    )
    several = (each.doubt for each in answers.values() if starts_in(each) and not each.reviewer)
    if status != "done":
        causes = (row.error, *(each.error for each in summaries), *several)
        line.error = next(filter(None, causes), None)
    if ROOT in row.question.fields and status == "waiting":
        line.proposed = standing.answer_text or next((each.proposed for each in summaries), None)
        if not any(each.point == "audit" for each in summaries):  # then it stands until corrected
            line.answers = {}
    return line


def waits(is_doubtful: bool, settings: Settings) -> bool:
    """Whether an answer that nobody has checked may not be called done."""
    return "verdict" in settings.review or (is_doubtful and "unsure" in settings.review)


async def refresh(
    contents: Contents, shelf: Shelf, get: Callable[[str], Awaitable[Result]]
) -> set[str]:
    """Read again the debates that have changed. It gives those that are still there."""
    marks = await shelf.marks(each for row in contents.rows for each in row.debates)
    for thread, mark in list(marks.items()):
        known = contents.debates.get(thread)
        if known is None or known.mark != mark:
            del marks[thread]
            with suppress(BdogError):  # deleted meanwhile
                shaping = known.shaping if known else contents.shaping
                contents.debates[thread], marks[thread] = (
                    Summary.of(await get(thread), shaping),
                    mark,
                )
    for thread, summary in contents.debates.items():
        if summary.point and thread not in marks:  # it was decided, and then pruned
            summary.status, summary.point = "done", None
    for row in contents.rows:
        for debate in (each for each in row.debates if each in contents.debates):
            row.note_content(contents.debates[debate].content)
    return set(marks)


async def lines_of(contents: Contents, shelf: Shelf, settings: Settings) -> list[Line]:
    decisions = await decisions_on(contents.rows, shelf)
    return [line_of(r, contents.debates, decided_in(r, decisions), settings) for r in contents.rows]
