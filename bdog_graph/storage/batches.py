"""A batch's record. Its sheet, its part of the queue, its download and its audit all read this."""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, field_serializer

from bdog_graph.base.answer_key import AnswerKey
from bdog_graph.base.answers import Answers
from bdog_graph.base.question import Question
from bdog_graph.base.result import Json, Result, Status, Usage, now
from bdog_graph.base.settings import ReviewPoint, Settings, with_changes
from bdog_graph.blueprint.graph import Blueprint, lines
from bdog_graph.extraction.forms import Form
from bdog_graph.storage.decision_log import Asked, DecisionLog
from bdog_graph.storage.decisions import content_of, digest_of
from bdog_graph.storage.records import RecordStore, mark_of
from bdog_graph.storage.task import thread_of


class Summary(BaseModel):
    """As much of a debate as a batch needs, so that a rerun reads none that has not changed.

    It holds no decision. Those are in the log.
    """

    mark: str  # the debate's version stamp, from `mark_of`
    shaping: str  # a hash of the settings that shaped its answers
    status: Status
    content: str
    question: Question
    pages: int = 1
    machine: Answers = {}  # its final answers, without their evidence
    shown: str = ""  # the `outline_of` the answers that it shows a reviewer
    proposed: str | None = None  # the answer that waits for review
    point: str | None = None  # the review point at which it waits
    reviewers: list[str] = []
    was_audited: bool = False  # an audit has drawn it
    cleared: int = 0  # answers that waited, until a precedent confirmed them
    review: list[ReviewPoint] = []
    threshold: float
    conclusion: str | None = None
    expected: AnswerKey = {}
    reasoning: str = ""  # of a single question
    error: str | None = None
    usage: Usage = Usage()

    @property
    def is_final(self) -> bool:
        return self.status == "done" or bool(self.machine)

    @property
    def has_left_the_queue(self) -> bool:
        """Whether precedents took it out of the queue. A later audit does not undo that."""
        return self.cleared > 0 and (self.was_audited or not (self.point or self.reviewers))

    @classmethod
    def of(cls, result: Result, shaping: str) -> Self:
        request, machine = result.review, result.machine
        graph = Blueprint(**request["conclusion"] or {}) if request else result.conclusion
        return cls(
            mark=mark_of(result.status, result.created, len(result.reviews), result.rechecks),
            shaping=shaping,
            status=result.status,
            content=content_of(result.question.images, thread_of(result.id)),
            question=result.question.model_copy(update={"images": [], "pages": []}),
            pages=len(result.question.images),
            machine={path: each.without_evidence() for path, each in machine.items()},
            shown=outline_of(result.standing.answers, machine),
            proposed=request["answer_text"] if request else None,
            point=request["point"] if request else None,
            reviewers=list(dict.fromkeys(e.reviewer for e in result.reviews if not e.is_inherited)),
            was_audited=result.is_audited or any(e.point == "audit" for e in result.reviews),
            cleared=len(result.cleared),
            review=result.settings.review,
            threshold=result.settings.threshold,
            conclusion="; ".join(lines(graph or Blueprint()).values()) or None,
            expected=result.expected,
            reasoning="" if result.question.form else result.reasoning,
            error=result.error.message if result.error else None,
            usage=result.usage,
        )


def outline_of(answers: Answers, machine: Answers) -> str:
    """A hash of the answers with decisions applied. It is empty if those changed nothing."""
    ours, theirs = (
        {path: (e.value, e.reviewer or e.doubt) for path, e in each.items()}
        for each in (answers, machine)
    )
    return "" if ours == theirs else digest_of(ours)


class Row(BaseModel):
    file: str
    pages: str | None = None  # if it is one of several documents in its file
    digest: str = ""  # of its files' bytes, and of those pages
    content: str | None = None  # the hash that decisions are kept under, once it is known
    other_contents: list[str] = []  # of the same bytes, since a release may draw a PDF differently
    question: Question | None = None  # None if it cannot be asked
    # For each of its paths: the debate that answers it, and the path there.
    parts: dict[str, tuple[str, str]] = {}
    error: str | None = None  # if it has no debate to say why it failed
    carried: dict[str, Any] = {}  # the other columns of a table, by title
    edited: dict[str, str] = {}  # those that a person has changed in the sheet
    expected: AnswerKey = {}

    @field_serializer("carried", when_used="json")
    def _as_json(self, carried: dict[str, Any]) -> dict[str, Any]:
        """A table's cell may hold a date, bytes or half a character."""
        plain: dict[str, Any] = json.loads(
            json.dumps(carried, default=str, ensure_ascii=False).encode(errors="replace")
        )
        return plain

    def add_content(self, content: str) -> None:
        if not self.content:
            self.content = content
        elif content not in self.contents:
            self.other_contents = [*self.other_contents, content]

    @property
    def contents(self) -> list[str]:
        return [self.content, *self.other_contents] if self.content else []

    @property
    def debates(self) -> list[str]:
        return list(dict.fromkeys(debate for debate, _ in self.parts.values()))

    def key_for(self, debate: str) -> AnswerKey:
        """Its expected answers, by their paths in that debate."""
        parts = ((p, there) for p, (each, there) in self.parts.items() if each == debate)
        return {there: self.expected[path] for path, there in parts if path in self.expected}

    def machine(self, debates: Mapping[str, Summary]) -> Answers:
        return {
            path: debates[debate].machine[there]
            for path, (debate, there) in self.parts.items()
            if debate in debates and there in debates[debate].machine
        }


class Batch(BaseModel):
    """A batch's header, which is small enough to list. Its rows are in `Contents`."""

    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    name: str
    sheet: str  # its absolute path, on the machine that runs the batch
    folder: str = ""  # the absolute path at which its files' names start
    changed: str = Field(default_factory=now)
    settings: Json = {}  # those that the user gave, and the model
    expect: list[str] | None = None  # the columns of its answer key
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
    content: str = ""  # empty if its file had not been read
    asked: str = ""  # the key of its question
    cells: dict[str, Any] = {}  # by column
    any_of: dict[str, list[Any]] = {}  # possible values, if the cells were not recorded
    threads: dict[str, str] = {}  # by path
    decided: dict[str, str] = {}  # by path, the time of the decision that it showed
    replaced: str = ""  # when a later version replaced it

    def values_of(self, cells: Mapping[str, object]) -> dict[str, list[Any]]:
        """For each of the `cells` that the batch wrote, the values that would mean no edit."""
        blank = [] if cells.get("status") == "done" else [None]
        known = {n: [*some, *blank] for n, some in self.any_of.items()}
        known |= {name: [value] for name, value in self.cells.items()}
        return {name: values for name, values in known.items() if name in cells}


class Contents(BaseModel):
    form: Form | None = None
    shaping: str = ""  # a hash of the settings for its new debates
    lessons: str = ""  # the precedents' version stamp, when waiting rows were last rechecked
    # If it splits files: by digest, the first and last page of each document of those with several.
    splits: dict[str, list[tuple[int, int]]] | None = None
    rows: list[Row] = []
    debates: dict[str, Summary] = {}
    written: list[Written] = []
    questions: dict[str, Question] = {}  # those that `written` refers to, by key
    about: list[str] = []  # every text that was written to the worksheet About
    data_digest: str = ""  # a hash of what was last written to NAME.data.jsonl
    # For a debate that joins the answers of earlier ones: what each of those cost.
    joined: dict[str, dict[str, Usage]] = {}

    def threads(self) -> set[str]:
        return {each for row in self.rows for each in row.debates}

    def is_answered(self, debate: str) -> bool:
        return debate in self.debates and self.debates[debate].status in ("done", "waiting")

    def asked(self) -> Iterator[Asked]:
        """What to read from the log. A debate may ask more than its row still does."""
        for row in (each for each in self.rows if each.content):
            own = (self.debates[each].question for each in row.debates if each in self.debates)
            yield from ((row.contents, each) for each in own if each != row.question)
            yield from [(row.contents, row.question)] if row.question else []

    def summarise(self, debate: str, result: Result, shaping: str | None = None) -> None:
        """Update a debate's summary. A final answer keeps the hash of its own settings."""
        known = self.debates.get(debate)
        shaping = shaping or (known.shaping if known and known.is_final else self.shaping)
        self.debates[debate] = Summary.of(result, shaping)

    def add_row(self, row: Row, result: Result, shaping: str) -> None:
        """Add a row that this one debate answers. It rebuilds a record that was never kept."""
        thread = thread_of(result.id)
        summary = self.debates[thread] = Summary.of(result, shaping)
        row.question, row.content = summary.question, summary.content
        row.parts = {path: (thread, path) for path in result.question.fields}
        self.rows.append(row)
        self.form = result.question.form

    def join(self, rows: Sequence[Row], debate: str, result: Result) -> None:
        """Point the rows at a debate that joins their answers, and remember what those cost."""
        for row in rows:
            costs = (self.joined.get(e) or {e: self.debates[e].usage} for e in row.debates)
            self.joined[debate] = {each: usage for some in costs for each, usage in some.items()}
            row.parts = {path: (debate, path) for path in result.question.fields}
        self.summarise(debate, result, self.shaping)

    def sources_of(self, row: Row) -> list[str]:
        """The debates in which a model gave its answers."""
        return [each for own in row.debates for each in self.joined.get(own, [own])]

    def spent(self) -> dict[str, Usage]:
        """Each debate's usage, including those that have been joined."""
        earlier = {each: usage for some in self.joined.values() for each, usage in some.items()}
        return {debate: each.usage for debate, each in self.debates.items()} | earlier

    def handed_over(self) -> tuple[float, float] | None:
        """The share of the machine's answers that were in doubt at first, and that still are."""
        debates = [self.debates[each] for each in self.threads() & self.debates.keys()]
        in_doubt = [a.is_doubtful(e.threshold) for e in debates for a in e.machine.values()]
        at_first = sum(in_doubt) + sum(each.cleared for each in debates)
        return (at_first / len(in_doubt), sum(in_doubt) / len(in_doubt)) if in_doubt else None


class Batches:
    """One owner's batches."""

    def __init__(self, records: RecordStore) -> None:
        self._records = records

    async def listed(self) -> list[Batch]:
        """All of them, the most recently changed first."""
        found = map(Batch.model_validate, (await self._records.every("batches")).values())
        return sorted(found, key=lambda each: each.changed, reverse=True)

    async def of_sheet(self, sheet: Path, threads: Collection[str]) -> Batch | None:
        """Find a batch by its sheet's path or, if the sheet has moved, by the debates it names."""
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
        return await self._records.get("files", digests)

    async def contents(self, batch: Batch) -> Contents:
        return Contents.model_validate(
            (await self._records.get("rows", [batch.id])).get(batch.id, {})
        )

    async def save(self, batch: Batch, contents: Contents, indexed: set[str] | None = None) -> None:
        """Write the whole record. Debates not yet `indexed` are listed for other batches to use."""
        batch.changed = now()
        batch.threads = list(dict.fromkeys(each for row in contents.rows for each in row.debates))
        debates = {t: contents.debates[t] for t in batch.threads if t in contents.debates}
        joined = {t: contents.joined[t] for t in batch.threads if t in contents.joined}
        batch.unanswered = [each for each in batch.threads if not contents.is_answered(each)]
        batch.asked = digest_of(sorted({each.question.text for each in debates.values()}))
        batch.handed_over = (contents.handed_over() or (None, None))[1]
        new: defaultdict[str, Json] = defaultdict(dict)
        if indexed is not None:
            for row in contents.rows:
                for debate in (e for e in row.debates if e in debates and e not in indexed):
                    new[row.digest][debate] = [debates[debate].shaping, debates[debate].content]
            indexed.update(debates)
        known = await self.debates_on(new)
        rows = contents.model_copy(update={"debates": debates, "joined": joined})
        await self._records.write(
            {
                "files": {key: known.get(key, {}) | new[key] for key in new},
                "rows": {batch.id: rows.model_dump(mode="json", exclude_defaults=True)},
                "batches": {batch.id: batch.model_dump()},
            }
        )

    async def save_header(self, batch: Batch) -> None:
        await self._records.write({"batches": {batch.id: batch.model_dump()}})

    async def sources_of(self, thread: str) -> set[str]:
        """The earlier debates whose answers that one joins. They are deleted with it."""
        own = [await self.contents(each) for each in await self.listed() if thread in each.threads]
        return {source for each in own for source in each.joined.get(thread, ())} - {thread}

    async def forget(self, thread: str) -> None:
        """Remove a deleted debate's answers from every batch. Its rows will be asked again."""
        for batch in (each for each in await self.listed() if thread in each.threads):
            contents = await self.contents(batch)
            contents.debates.pop(thread, None)
            contents.written = [e for e in contents.written if thread not in e.threads.values()]
            await self.save(batch, contents)

    async def prune(self, before: datetime) -> None:
        """Remove those that have not been run since then, and whose sheet and debates are gone."""
        for batch in await self.listed():
            is_old = datetime.fromisoformat(batch.changed) < before
            if (
                is_old
                and not Path(batch.sheet).exists()
                and not await self._records.present(batch.threads)
            ):
                await self._records.write({"batches": {batch.id: None}, "rows": {batch.id: None}})


def settings_of(batch: Batch) -> Settings:
    return with_changes(None, batch.settings)


def record_from(name: str, debates: Sequence[tuple[str, Result | None]]) -> tuple[Batch, Contents]:
    """Make a record from files' names and their debates, for a batch that has none."""
    batch, contents = Batch(name=name, sheet=""), Contents()
    for file, result in debates:
        if result:
            contents.add_row(Row(file=file), result, "")
            batch.settings = result.settings.model_dump(exclude={"review"})
        else:
            contents.rows.append(Row(file=file))
    return batch, contents


async def forget_debate(records: RecordStore, thread: str) -> int:
    """Remove a deleted debate's answers and decisions, which pruning keeps. Count the latter."""
    await Batches(records).forget(thread)
    return await DecisionLog(records).forget([thread])


async def pruned_debates(records: RecordStore) -> set[str]:
    """The debates of which something outlasts pruning: decisions, or a batch's answers."""
    batches = await Batches(records).listed()
    answered = {e for each in batches for e in set(each.threads).difference(each.unanswered)}
    return await DecisionLog(records).threads() | answered


def path_text(path: Path) -> str:
    """An absolute path, with any bytes that are not text replaced so that it can be stored."""
    return str(path.resolve()).encode(errors="replace").decode()
