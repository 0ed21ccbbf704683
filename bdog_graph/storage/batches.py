"""A batch's record. Its sheet, its part of the queue, its download and its audit all read this."""

from __future__ import annotations

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, field_serializer

from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.question.answered import Answers
from bdog_graph.question.form import Form
from bdog_graph.question.question import Question
from bdog_graph.result import Json, Result, Status, Usage, now
from bdog_graph.settings import ReviewPoint, Settings, with_changes
from bdog_graph.storage.decisions import Decisions, content_of, digest_of
from bdog_graph.storage.lessons import Lessons
from bdog_graph.storage.shelf import Shelf, mark_of
from bdog_graph.storage.task import thread_of


class Summary(BaseModel):
    """As much of a debate as a batch needs, so that a rerun reads none that has not changed."""

    mark: str  # see `mark_of`
    shaping: str  # a hash of the settings that shaped its answers
    status: Status
    content: str
    question: Question
    pages: int = 1
    answers: Answers = {}  # once the machine has given its last word, with no grounds
    machine: Answers = {}  # the same, before any person. It lacks one that is not on record
    proposed: str | None = None  # the answer that waits for review
    point: str | None = None  # at which it waits
    reviewers: list[str] = []
    was_reviewed: bool = False  # apart from corrections
    checked: list[str] = []  # the paths that a person had decided before any audit
    was_audited: bool = False
    cleared: int = 0  # answers that waited, until a precedent bore them out
    review: list[ReviewPoint] = []
    threshold: float
    conclusion: str | None = None
    error: str | None = None
    usage: Usage = Usage()

    def as_row(self) -> Row:
        """With all that it was asked, which may be more than its batch still asks."""
        return Row(file="", content=self.content, question=self.question)

    @classmethod
    def of(cls, result: Result, shaping: str) -> Self:
        request, reviews = result.review, result.reviews
        is_final = request["final"] if request else True
        answers = {
            p: e.throughout(grounds=[], witnesses=[])
            for p, e in result.standing.answers.items()
            if is_final
        }
        machine = dict(answers)
        for review in reviews[::-1]:
            machine = {} if review.answer and not review.proposals else machine | review.proposals
        # A correction that follows an audit's decision mends that decision, and is a part of it.
        before = list(takewhile(lambda review: review.point != "audit", reviews))
        graph = Blueprint(**request["conclusion"] or {}) if request else result.conclusion
        return cls(
            mark=mark_of(result.created, result.status, len(reviews)),
            shaping=shaping,
            status=result.status,
            content=content_of(result.question.images),
            question=result.question.model_copy(update={"images": [], "pages": []}),
            pages=len(result.question.images),
            answers=answers,
            machine={path: each for path, each in machine.items() if answers},
            proposed=request["answer_text"] if request else None,
            point=request["point"] if request else None,
            reviewers=list(dict.fromkeys(review.reviewer for review in reviews)),
            was_reviewed=any(review.point != "correction" for review in reviews),
            checked=list(
                dict.fromkeys(path for e in before if not e.is_sampled for path in e.answers)
            ),
            was_audited=len(before) < len(reviews),
            cleared=len(result.cleared),
            review=result.settings.review,
            threshold=result.settings.threshold,
            conclusion="; ".join(lines(graph or Blueprint()).values()) or None,
            error=result.error.message if result.error else None,
            usage=result.usage,
        )


class Row(BaseModel):
    file: str
    pages: str | None = None  # if it is one of several documents in its file
    digest: str = ""  # of its files' bytes, and of those pages
    content: str | None = None  # what decisions go by, once its files have been opened
    other_contents: list[str] = []  # of the same bytes, since a release may draw a PDF differently
    question: Question | None = None  # None if it cannot be asked
    # For each of its paths: the debate that answers it, and the path there.
    parts: dict[str, tuple[str, str]] = {}
    error: str | None = None  # if it has no debate to say why it failed
    carried: dict[str, Any] = {}  # the other columns of a table, by title
    edited: dict[str, str] = {}  # those that a person has changed in the sheet

    @field_serializer("carried", when_used="json")
    def _as_json(self, carried: dict[str, Any]) -> dict[str, Any]:
        """A table's cell may hold a date, bytes or half a character."""
        plain: dict[str, Any] = json.loads(
            json.dumps(carried, default=str, ensure_ascii=False).encode(errors="replace")
        )
        return plain

    def note_content(self, content: str) -> None:
        if content != (self.content or content) and content not in self.other_contents:
            self.other_contents = [*self.other_contents, content]
        self.content = self.content or content

    @property
    def debates(self) -> list[str]:
        return list(dict.fromkeys(debate for debate, _ in self.parts.values()))


class Batch(BaseModel):
    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    name: str
    sheet: str  # its absolute path, on the machine that runs the batch
    changed: str = Field(default_factory=now)
    settings: Json = {}  # those that the user gave, and the model
    threads: list[str] = []  # of its rows' debates
    unanswered: list[str] = []  # those that had no answer when it was last saved
    audited: int = 0  # how many rows its last finished sample had
    promise: float | None = None  # the accuracy that its audit was last asked to show
    asked: str = ""  # a hash of its form, or its question
    handed_over: float | None = None  # the share of its answers that were left to a person


class Written(BaseModel):
    """What a row of the sheet showed at some time."""

    file: str
    debate_id: str = ""
    content: str
    asked: str  # the key of its question
    cells: dict[str, Any] = {}  # by column
    any_of: dict[str, list[Any]] = {}  # in place of those, if only its debate is known
    threads: dict[str, str] = {}  # by path
    decided: dict[str, str] = {}  # by path, the time of the decision that it showed
    replaced: str = ""  # when, unless it is the latest


class Contents(BaseModel):
    form: Form | None = None
    shaping: str = ""  # that of the debates that it starts
    lessons: str = ""  # the mark of those that its waiting rows were last checked against
    # If it splits files: by digest, the first and last page of each document of those with several.
    splits: dict[str, list[tuple[int, int]]] | None = None
    rows: list[Row] = []
    debates: dict[str, Summary] = {}
    written: list[Written] = []
    questions: dict[str, Question] = {}  # of those

    def handed_over(self) -> tuple[float, float] | None:
        """The share of the machine's answers that were in doubt at first, and that still are."""
        debates = self.debates.values()
        in_doubt = [a.is_doubtful(e.threshold) for e in debates for a in e.machine.values()]
        at_first = sum(in_doubt) + sum(each.cleared for each in debates)
        return (at_first / len(in_doubt), sum(in_doubt) / len(in_doubt)) if in_doubt else None


class Batches:
    """One owner's."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    async def listed(self) -> list[Batch]:
        """The latest first."""
        found = map(Batch.model_validate, (await self._shelf.every("batches")).values())
        return sorted(found, key=lambda each: each.changed, reverse=True)

    async def of_sheet(self, sheet: Path, threads: Collection[str]) -> Batch | None:
        """By its path or, if the sheet has been moved, by the debates that it names."""
        listed, path = await self.listed(), path_text(sheet)
        moved = (
            each
            for each in listed
            if not set(each.threads).isdisjoint(threads) and not Path(each.sheet).exists()
        )
        return next((each for each in listed if each.sheet == path), None) or next(moved, None)

    async def copied_from(self, threads: set[str]) -> Batch | None:
        """The batch that has the most of the debates that a copy of a sheet names."""
        sharing = [each for each in await self.listed() if not threads.isdisjoint(each.threads)]
        return max(sharing, key=lambda each: len(threads & set(each.threads)), default=None)

    async def debates_on(self, digests: Iterable[str]) -> dict[str, Json]:
        """By a file's digest, every batch's debates on it, each with its shaping and content."""
        return await self._shelf.get("files", digests)

    async def note_debates(self, held: Iterable[tuple[str, str, Summary]]) -> None:
        """Each is a file's digest, a debate and its summary."""
        new: defaultdict[str, Json] = defaultdict(dict)
        for digest, debate, summary in held:
            new[digest][debate] = [summary.shaping, summary.content]
        known = await self.debates_on(new)
        await self._shelf.put("files", {key: known.get(key, {}) | new[key] for key in new})

    async def contents(self, batch: Batch) -> Contents:
        return Contents.model_validate(
            (await self._shelf.get("rows", [batch.id])).get(batch.id, {})
        )

    async def keep(self, batch: Batch, contents: Contents) -> None:
        batch.changed = now()
        batch.threads = list(dict.fromkeys(each for row in contents.rows for each in row.debates))
        contents.debates = {t: contents.debates[t] for t in batch.threads if t in contents.debates}
        answered = {t for t, e in contents.debates.items() if e.status in ("done", "waiting")}
        batch.unanswered = [each for each in batch.threads if each not in answered]
        batch.asked = digest_of(sorted({e.question.text for e in contents.debates.values()}))
        batch.handed_over = (contents.handed_over() or (None, None))[1]
        rows = contents.model_dump(mode="json", exclude_defaults=True)
        await self._shelf.put("rows", {batch.id: rows})
        await self.note(batch)

    async def note(self, batch: Batch) -> None:
        await self._shelf.put("batches", {batch.id: batch.model_dump()})

    async def forget(self, thread: str) -> None:
        """What a debate answered goes when it is deleted on purpose. Its rows are asked again."""
        for batch in (each for each in await self.listed() if thread in each.threads):
            contents = await self.contents(batch)
            contents.debates.pop(thread, None)
            contents.written = [e for e in contents.written if thread not in e.threads.values()]
            await self.keep(batch, contents)

    async def prune(self, before: datetime) -> None:
        """Remove those that have not been run since then, and whose sheet and debates are gone."""
        for batch in await self.listed():
            is_old = datetime.fromisoformat(batch.changed) < before
            if (
                is_old
                and not Path(batch.sheet).exists()
                and not await self._shelf.marks(batch.threads)
            ):
                await self._shelf.put("batches", {batch.id: None})
                await self._shelf.put("rows", {batch.id: None})


def settings_of(batch: Batch) -> Settings:
    return with_changes(None, batch.settings)


def record_from(name: str, debates: Sequence[tuple[str, Result | None]]) -> tuple[Batch, Contents]:
    """For debates that were only given a batch's name. Each comes with its file's."""
    batch, contents = Batch(name=name, sheet=""), Contents()
    for file, result in debates:
        contents.rows.append(row := Row(file=file))
        if result:
            thread = thread_of(result.id)
            summary = contents.debates[thread] = Summary.of(result, "")
            row.question, row.content = summary.question, summary.content
            row.parts = {path: (thread, path) for path in result.question.fields}
            contents.form = result.question.form
            batch.settings = result.settings.model_dump(exclude={"review"})
    return batch, contents


async def forget_debate(shelf: Shelf, thread: str) -> int:
    """For a debate that is deleted: remove what pruning would keep, and count its decisions."""
    await Batches(shelf).forget(thread)
    if count := await Decisions(shelf).forget(thread):
        await Lessons(shelf).drop_undecided()
    return count


def path_text(path: Path) -> str:
    """A file's name may hold bytes that are not text, which could not be stored."""
    return str(path.resolve()).encode(errors="replace").decode()
