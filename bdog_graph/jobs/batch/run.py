"""Running a batch: a plan, then the calls that it lacks, then the export.

Decisions live only in the log. The sheet and the review queue are derived from it each time.
"""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bdog_graph.choosing import gateway_for, resolved
from bdog_graph.engine.owners import LOCAL_OWNER
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.columns import columns_for
from bdog_graph.jobs.batch.edits import Edits
from bdog_graph.jobs.batch.estimate import Estimate, estimate
from bdog_graph.jobs.batch.items import Items
from bdog_graph.jobs.batch.older import record_of_older
from bdog_graph.jobs.batch.pieces import pieces_of, splits_in, storable
from bdog_graph.jobs.batch.plan import (
    PATIENCE,
    Planner,
    debate_id,
    needs_joining,
    recognise,
    shaping_of,
)
from bdog_graph.jobs.batch.queue import Queue
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.jobs.batch.sheet_rows import sheet_row
from bdog_graph.jobs.batch.written import note_written
from bdog_graph.jobs.runner import Attempt, Tally, run_tasks
from bdog_graph.models.gateway import Gateway
from bdog_graph.models.meter import Meter
from bdog_graph.models.profiles import questions_at_once
from bdog_graph.result import Result
from bdog_graph.review.decision import default_reviewer
from bdog_graph.settings import (
    WHEN_TO_REVIEW,
    Settings,
    functions_in,
    models_named,
    require_fit_for_forms,
    with_changes,
)
from bdog_graph.spreadsheets.reading import column_name
from bdog_graph.state import required
from bdog_graph.storage.batches import Batch, Batches, Contents, Row, path_text
from bdog_graph.storage.debates import Debates, open_debates
from bdog_graph.storage.decision_log import DecisionLog, Decisions
from bdog_graph.storage.decisions import Decided, digest_of
from bdog_graph.storage.entries import batch_name, home
from bdog_graph.storage.examples import decided_file
from bdog_graph.storage.locks import claim
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.remote import RemoteDebates, open_remote
from bdog_graph.storage.task import Task, origin_of

_WRITE_EVERY = 20  # seconds
_JOINED_AT_ONCE = 4
AGAIN = "again"  # the kind of the error that asks for the user's word
Work = Mapping[str, list[Row]]  # by debate, the rows that it is for


@dataclass(frozen=True)
class Ran:
    sheet: Sheet
    tally: Tally
    settings: Settings
    notes: list[str]  # on what was typed into the sheet, and on rows that precedents moved


async def run_batch(
    items: Items,
    out: Path,
    asked: Settings,
    meter: Meter,
    at_once: int | None,
    report: Callable[[Tally], None],
    server: str | None = None,
    *,
    again: bool = False,
    split: bool | None = None,
) -> Ran:
    """Without `again`, it raises rather than pay for a row that has its answer."""
    gateway, tally = Gateway(meter=meter), Tally(0, meter)
    async with _opened(items, out, asked, gateway, meter, server, split) as run:
        models = models_named(run.settings)
        while True:
            held = await run.plan(again=again)
            await run.export()  # which also tries the file before any call is paid for
            if held:
                raise BdogError(
                    f"This would ask {held:,} finished {'row' if held == 1 else 'rows'} again, of "
                    f"{', '.join(models) or 'the server'}. A setting has changed, or a new rule "
                    "needs them. Decisions stand in any case. To go on, add --again, or "
                    f"again=True in Python.{''.join(f' {each}' for each in run.notes)}",
                    AGAIN,
                )
            await run.update_queue()
            if work := run.unanswered(tally):
                report(tally)
                await gateway.prepare([] if server else models)
                most = at_once or questions_at_once(models, len(items.form or [1]))
                await run.ask(work, tally, most, report)
            if not tally.stopped_by:
                await run.join(tally)
            if tally.stopped_by or not run.has_found_documents():
                return Ran(run.sheet, tally, run.settings, run.notes)


async def estimate_batch(
    items: Items, out: Path, asked: Settings, server: str | None, *, split: bool | None
) -> Estimate:
    """What a run would ask. It calls no model, and writes nothing."""
    async with _opened(items, out, asked, Gateway(), Meter(), server, split) as run:
        await run.plan(again=True)
        tasks = (task for _, task in run.tasks(run.unanswered()))
        return await asyncio.to_thread(estimate, tasks, run.settings)


@asynccontextmanager
async def _opened(
    items: Items,
    out: Path,
    asked: Settings,
    gateway: Gateway,
    meter: Meter,
    server: str | None,
    split: bool | None,
) -> AsyncIterator[_Run]:
    if items.form:
        require_fit_for_forms(asked)
    sheet = Sheet(out, items.source)
    overrides = asked.model_dump(include={*PATIENCE, "cache"}) | functions_in(asked)
    opening = open_remote(server, meter) if server else open_debates(gateway, None, **overrides)
    async with opening as debates, debates.records() as records:
        with claim(home(), digest_of(path_text(out))):
            run = _Run(items, sheet, debates, records)
            await run.open_record(asked, is_remote=bool(server), split=split)
            yield run


class _Run:
    settings: Settings
    _batch: Batch
    _contents: Contents
    _has_record: bool
    _queue: Queue

    def __init__(
        self, items: Items, sheet: Sheet, debates: Debates | RemoteDebates, records: RecordStore
    ) -> None:
        self.sheet = sheet
        self._items = items
        self._debates = debates
        self._records = records
        self._batches = Batches(records)
        self._log = DecisionLog(records)
        self._paths: list[Path | None] = []  # of each row's first picture
        self._decisions = Decisions()  # as the last plan or export read them
        self._typed: list[Decided] = []  # into the sheet, and not in the log yet
        self._indexed: set[str] = set()  # debates that other batches can find
        self._counted: set[str] = set()  # debates whose cost the meter has
        self._exported = time.monotonic()
        self._exporting = asyncio.Lock()

    @property
    def notes(self) -> list[str]:
        return [*self.sheet.notes, *self._queue.notes]

    async def open_record(self, asked: Settings, *, is_remote: bool, split: bool | None) -> None:
        """A batch keeps its model, its review and its split, unless others are named."""
        path, named = self.sheet.path, self.sheet.debates_named()
        found = await self._batches.of_sheet(path, named)
        source = found or await self._batches.copied_from(named)
        self._batch = batch = found or Batch(name="", sheet="")
        batch.name, batch.sheet = batch_name(path), path_text(path)
        batch.folder = path_text(self._items.folder)
        self._contents = await self._batches.contents(source) if source else Contents()
        self._has_record, self._indexed = source is not None, set(self._contents.debates)
        self.sheet.was_split = self._contents.splits is not None
        self.sheet.is_split = self.sheet.was_split if split is None else split
        if self.sheet.is_split and "pages" in map(column_name, self._items.form or ()):
            raise BdogError("--split adds the column pages. Give that field another name.")
        if source:
            batch.settings = source.settings
        elif first := await self._debates.present(named - {""}):
            # An older format kept no record, but its sheet names its debates.
            then = (await self._debates.get(min(first))).settings
            batch.settings = then.model_dump(include={"model", *WHEN_TO_REVIEW})
        is_model_named = asked.model or os.environ.get("BDOG_MODEL") or is_remote
        kept = set() if is_model_named else {"model"}
        if batch.settings.get("review") and not asked.review:
            kept |= WHEN_TO_REVIEW - (asked.model_fields_set - {"review"})
        asked = with_changes(asked, {k: v for k, v in batch.settings.items() if k in kept})
        self.settings = asked if is_remote else resolved(asked, gateway_for(None))
        self.sheet.columns = columns_for(self._items.form, self.settings)
        self._queue = Queue(self._debates, self._records, self.settings, path)
        models = ", ".join(models_named(self.settings)) or "the default of the server"
        logging.getLogger("bdog_graph").info("Model: %s", models)

    async def plan(self, *, again: bool) -> int:
        """Give each row its debates. It counts the finished rows that are held back from being
        asked again. Those keep their debates, so that the sheet still gets every decision."""
        shaped_by = shaping_of(self.settings, self._records.owner)
        shaping, earlier = digest_of(shaped_by), self._contents
        await self._queue.refresh(earlier)
        splits = splits_in(earlier) if self.sheet.is_split else None
        hashed, self._paths = [], []
        for item in self._items:
            for row, hashes, _ in pieces_of(item, splits):
                hashed.append((row, hashes))
                self._paths.append(next((e for e in item.images if isinstance(e, Path)), None))
        if not (rows := [row for row, _ in hashed]):
            raise BdogError(f"{self._items.source} holds no pictures to ask about.")
        if not self._has_record:
            older = self.sheet.earlier, hashed, self._debates, self.settings
            earlier = await record_of_older(*older, shaped_by, self._records.owner)
            await self._queue.refresh(earlier)
        await self._read_edits(earlier)
        recognise(rows, earlier)
        kept = {pair for row in rows for pair in row.edited.items()}
        for title, text in {pair for row in earlier.rows for pair in row.edited.items()} - kept:
            self.sheet.refuse(f"'{text}' under {title}, since the input table has changed there.")

        others = await self._debates_of_other_batches(rows, earlier, shaping)
        self._contents = earlier.model_copy(
            update={"rows": rows, "form": self._items.form, "splits": splits}
        )
        self._decisions = await self._log.read(self._contents.asked(), self._typed)
        planner = Planner(earlier, others, self._queue.stored, self._decisions)
        repeated = sum(planner.assign(row, shaping) for row in rows)
        if held := 0 if again else repeated:
            for row in rows:
                planner.assign(row, earlier.shaping)
        else:
            self._contents.shaping = shaping
            self._batch.settings = self.settings.model_dump(mode="json", exclude_unset=True)
        # A run that was killed, or another batch, may have asked the same.
        if await self._debates.present(self._contents.threads() - self._queue.stored):
            await self._queue.refresh(self._contents)
        if not held:
            await self._queue.label(self._contents, earlier.rows if self._has_record else [])
        self._has_record = True
        return held

    async def _debates_of_other_batches(
        self, rows: list[Row], earlier: Contents, shaping: str
    ) -> dict[str, list[str]]:
        """By digest, for the files that this batch has not answered in this way."""
        answered = {
            row.digest: row.question
            for row in earlier.rows
            if earlier.shaping == shaping and earlier.debates.keys() >= set(row.debates)
        }
        lacking = [row for row in rows if answered.get(row.digest) != row.question]
        digests = [row.digest for row in lacking] if await self._batches.listed() else []
        held, alike = await self._batches.debates_on(digests), defaultdict[str, list[str]](list)
        for row in lacking:
            for debate, (its_shaping, content) in held.get(row.digest, {}).items():
                row.note_content(content)
                alike[row.digest] += [debate] if its_shaping == shaping else []
        unknown = {each for some in alike.values() for each in some} - earlier.debates.keys()
        for debate in await self._debates.present(unknown):
            earlier.note(debate, await self._debates.get(debate), shaping)
            self._queue.stored.add(debate)
        return alike

    def has_found_documents(self) -> bool:
        """Whether some files have turned out to hold several, which need rows of their own."""
        return self.sheet.is_split and splits_in(self._contents) != self._contents.splits

    def unanswered(self, tally: Tally | None = None) -> Work:
        """The debates to start or to go on with. The `tally` is told of all the others."""
        contents, work = self._contents, defaultdict[str, list[Row]](list)
        for row in contents.rows:
            open_ = {p: d for p, (d, _) in row.parts.items() if not contents.is_answered(d)}
            decided = (
                self._decisions.on(row.contents, row.question) if open_ and row.question else {}
            )
            for debate in {d for p, d in open_.items() if not (p in decided and decided[p].answer)}:
                work[debate].append(row)
        if tally:
            spent = contents.spent()
            for debate in spent.keys() - self._counted:
                tally.meter.add(spent[debate])
            self._counted |= {*spent, *work}
            busy = {id(row) for rows in work.values() for row in rows}
            pairs = zip(contents.rows, self.sheet.rows, strict=True)
            tally.statuses = Counter(shown.status for row, shown in pairs if id(row) not in busy)
            tally.total = tally.statuses.total() + len(work)
        return work

    def tasks(self, work: Work) -> Iterator[tuple[list[Row], Task]]:
        """The files are read afresh, so that one that has changed since the plan is noticed."""
        unseen, by_file = dict(work), defaultdict(list)
        for debate, rows in work.items():
            for row in rows:
                by_file[row.file].append((debate, row))
        for item in self._items.again():
            waiting = [(d, row) for d, row in by_file.get(storable(item.file), ()) if d in unseen]
            pieces = pieces_of(item, self._contents.splits) if waiting else []
            images = {each.row.digest: each.images for each in pieces}
            for debate, row in waiting:
                is_the_same = row.digest in images and row.question == pieces[0].row.question
                if row.question and is_the_same and (rows := unseen.pop(debate, [])):
                    own = [path for path, (each, _) in row.parts.items() if each == debate]
                    asked = row.question.without(
                        row.question.fields.keys() - set(own) if own else ()
                    )
                    origin = origin_of([item.file], self.sheet.path)
                    yield rows, Task(debate, asked, self.settings, None, origin, images[row.digest])
        for row in (each for rows in unseen.values() for each in rows):
            row.error = "It changed or vanished while the batch ran."

    async def ask(
        self, work: Work, tally: Tally, most: int, report: Callable[[Tally], None]
    ) -> None:
        async def answer(task: Task) -> Result:
            self._contents.note(task.id, result := await self._debates.answer(task))
            for row in work[task.id]:
                row.note_content(self._contents.debates[task.id].content)
            # Nobody must be asked what a person has decided already.
            await self._queue.admit(self._contents, task.id, work[task.id][0])
            if time.monotonic() - self._exported > _WRITE_EVERY:
                self._exported = time.monotonic()
                with suppress(BdogError):  # open in Excel, perhaps; the last export will say so
                    await self.export()
            return result

        def record(rows: list[Row], attempt: Attempt) -> None:
            if attempt.result and attempt.error:  # which may have been no fault of its own
                self._contents.debates[attempt.result.id].status = attempt.status
            elif attempt.error and attempt.status == "failed":
                for row in rows:
                    row.error = attempt.error.message
            report(tally)

        try:
            await run_tasks(self.tasks(work), answer, record, tally, most)
        finally:
            await self.export()
        await self.update_queue()

    async def join(self, tally: Tally) -> None:
        """Give a new debate, with no call, to each row that cannot be reviewed in its own."""
        contents, work = self._contents, defaultdict[str, list[Row]](list)
        for row, shown in zip(contents.rows, self.sheet.rows, strict=True):
            known = contents.debates, self._queue.stored, self._decisions
            if row.question and needs_joining(row, shown, *known):
                work[debate_id(contents.shaping, row.digest, row.question)].append(row)

        async def answer(task: Task) -> Result:
            row, answers = work[task.id][0], work[task.id][0].machine(contents.debates)
            for debate in self._queue.stored.intersection(row.debates):  # which have their grounds
                own = (await self._debates.get(debate)).machine
                answers |= {
                    p: own[e] for p, (d, e) in row.parts.items() if d == debate and e in own
                }
            is_audited = any(contents.debates[each].point == "audit" for each in row.debates)
            whole = replace(task, question=required(row.question), answers=answers)
            contents.join(work[task.id], task.id, result := await self._debates.answer(whole))
            await self._queue.admit(contents, task.id, row, is_audited=is_audited)
            return result

        if work:
            joined = Tally(len(work), tally.meter)
            await run_tasks(self.tasks(work), answer, lambda *_: None, joined, _JOINED_AT_ONCE)
            tally.stopped_by = joined.stopped_by
            await self._queue.update(contents)
            await self.export()

    async def update_queue(self) -> None:
        if await self._queue.update(self._contents):
            await self.export()

    async def export(self) -> None:
        """What was typed goes into the log. Then the sheet, and the record of what that shows."""
        contents, sheet = self._contents, self.sheet
        async with self._exporting:
            if sheet.read_if_saved_meanwhile():
                await self._read_edits(contents)
            await self._log_what_was_typed()
            self._decisions = decisions = await self._log.read(contents.asked())
            sheet.rows = [
                sheet_row(e, contents.debates, decisions, self.settings) for e in contents.rows
            ]
            for shown, path in zip(sheet.rows, self._paths, strict=True):
                shown.path = path
            sheet.write()
            sheet.note_skipped(self._items.skipped)
            note_written(contents, sheet.rows, sheet.columns)
            await self._batches.keep(self._batch, contents, self._indexed)

    async def _read_edits(self, contents: Contents) -> None:
        owner = self._records.owner
        reviewer = default_reviewer() if owner == LOCAL_OWNER else owner
        edits = Edits(self.sheet.path, contents, self._log, reviewer, self.settings)
        self.sheet.note_tables_read(contents.form)
        await edits.read(self.sheet.earlier)
        self._typed += edits.decisions
        self.sheet.notes += edits.notes
        self.sheet.must_be_copied |= bool(edits.refused)

    async def _log_what_was_typed(self) -> None:
        """A precedent learns from it too, unless its debate was pruned and the text has gone."""
        threads, files = {each.thread for each in self._typed if each.thread}, []
        for thread in await self._debates.present(threads) if threads else ():
            result = await self._debates.get(thread)
            files.append(decided_file(result.question, result.looks, result.settings.locale))
        if self._typed:
            await self._log.append(self._typed, files)
            self._typed = []
