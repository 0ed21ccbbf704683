"""Running a batch: its record is brought up to date, and then whatever that lacks is asked."""

from __future__ import annotations

import asyncio
import logging
import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bdog_graph.choosing import gateway_for, resolved
from bdog_graph.engine.owners import LOCAL_OWNER
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.columns import as_read, columns_for
from bdog_graph.jobs.batch.edits import Edits
from bdog_graph.jobs.batch.estimate import Estimate, estimate
from bdog_graph.jobs.batch.items import Items
from bdog_graph.jobs.batch.learning import recheck_waiting, teach
from bdog_graph.jobs.batch.line import decided_in, decisions_on, line_of, refresh
from bdog_graph.jobs.batch.older import record_of_older
from bdog_graph.jobs.batch.pieces import Splits, pieces_of, splits_in, storable
from bdog_graph.jobs.batch.plan import PATIENCE, Planner, shaping_of
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.jobs.batch.written import note_written
from bdog_graph.jobs.runner import Attempt, Tally, run_tasks
from bdog_graph.models.gateway import Gateway
from bdog_graph.models.meter import Meter
from bdog_graph.models.profiles import questions_at_once
from bdog_graph.question.answered import Answers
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
from bdog_graph.storage.batches import Batch, Batches, Contents, Row, Summary, path_text
from bdog_graph.storage.debates import Debates, open_debates
from bdog_graph.storage.decisions import Decided, Decisions, digest_of
from bdog_graph.storage.entries import batch_name, home
from bdog_graph.storage.locks import claim
from bdog_graph.storage.remote import RemoteDebates, open_remote
from bdog_graph.storage.shelf import Shelf
from bdog_graph.storage.task import Task, origin_of

_WRITE_EVERY = 20  # seconds
AGAIN = "again"  # the kind of the error that asks for the user's word


@dataclass(frozen=True)
class Ran:
    sheet: Sheet
    tally: Tally
    settings: Settings
    notes: list[str]  # on what was typed into the sheet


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
    async with _opened(items, out, asked, meter, report, server, split) as run:
        while True:
            await run.survey(again=again)
            if run.to_do:
                models = models_named(run.settings)
                await run.gateway.prepare([] if server else models)
                try:
                    most = at_once or questions_at_once(models, len(items.form or [1]))
                    await run_tasks(run.tasks(), run.answer, run.record, run.tally, most)
                finally:
                    await run.save()
            if run.tally.stopped_by or not run.begin_again_if_split():
                return Ran(run.sheet, run.tally, run.settings, run.notes)


async def estimate_batch(
    items: Items, out: Path, asked: Settings, server: str | None, *, split: bool | None
) -> Estimate:
    """What a run would ask. It calls no model, and writes nothing."""
    async with _opened(items, out, asked, Meter(), lambda _: None, server, split) as run:
        await run.plan(again=True)
        run.find_work()
        return await asyncio.to_thread(
            estimate, (task for _, task in run.tasks(is_unasked=True)), run.settings
        )


@asynccontextmanager
async def _opened(
    items: Items,
    out: Path,
    asked: Settings,
    meter: Meter,
    report: Callable[[Tally], None],
    server: str | None,
    split: bool | None,
) -> AsyncIterator[_Run]:
    if items.form:
        require_fit_for_forms(asked)
    sheet, gateway = Sheet(out, items.source), Gateway(meter=meter)
    overrides = asked.model_dump(include={*PATIENCE, "cache"}) | functions_in(asked)
    opening = open_remote(server, meter) if server else open_debates(gateway, None, **overrides)
    async with opening as debates, debates.shelf() as shelf:
        with claim(home(), digest_of(path_text(out))):
            run = _Run(items, sheet, debates, shelf, Tally(0, meter), report, gateway)
            await run.take_up(asked, is_remote=bool(server), split=split)
            yield run


class _Run:
    settings: Settings
    _batch: Batch
    _contents: Contents
    _has_record: bool
    _is_split: bool

    def __init__(
        self,
        items: Items,
        sheet: Sheet,
        debates: Debates | RemoteDebates,
        shelf: Shelf,
        tally: Tally,
        report: Callable[[Tally], None],
        gateway: Gateway,
    ) -> None:
        self.gateway = gateway
        self._items = items
        self.sheet = sheet
        self._debates = debates
        self._shelf = shelf
        self._batches = Batches(shelf)
        self._report = report
        self.tally = tally
        self.notes: list[str] = []
        self.to_do: dict[str, list[Row]] = {}  # by debate
        self._paths: list[Path | None] = []  # of each row's first picture
        self._stored: set[str] = set()
        self._newly_held: set[str] = set()  # debates that other batches cannot find yet
        self._decisions: dict[str, Decided] = {}
        self._counted: set[str] = set()  # debates whose cost the meter has
        self._saved = time.monotonic()

    async def take_up(self, asked: Settings, *, is_remote: bool, split: bool | None) -> None:
        """Find its record. A batch keeps its model, review and split unless others are named."""
        path, named = self.sheet.path, {as_read(e["debate_id"]) for e in self.sheet.earlier}
        found = await self._batches.of_sheet(path, named)
        source = found or await self._batches.copied_from(named)
        self._batch = batch = found or Batch(name="", sheet="")
        batch.name, batch.sheet = batch_name(path), path_text(path)
        self._contents = await self._batches.contents(source) if source else Contents()
        self._has_record = source is not None
        self.sheet.was_split = self._contents.splits is not None
        self._is_split = self.sheet.was_split if split is None else split
        if self._is_split and "pages" in map(column_name, self._items.form or ()):
            raise BdogError("--split adds the column pages. Give that field another name.")
        if source:
            batch.settings = source.settings
        elif first := await self._debates.present(named - {""}):
            # An older format kept no record, but its sheet names its debates.
            then = (await self._debates.get(min(first))).settings
            batch.settings = then.model_dump(include={"model", *WHEN_TO_REVIEW})
        kept = (
            {"model"} if not (asked.model or os.environ.get("BDOG_MODEL") or is_remote) else set()
        )
        if batch.settings.get("review") and not asked.review:
            kept |= WHEN_TO_REVIEW - (asked.model_fields_set - {"review"})
        asked = with_changes(asked, {k: v for k, v in batch.settings.items() if k in kept})
        self.settings = asked if is_remote else resolved(asked, gateway_for(None))
        models = ", ".join(models_named(self.settings)) or "the default of the server"
        logging.getLogger("bdog_graph").info("Model: %s", models)

    async def survey(self, *, again: bool) -> None:
        """Write what is known already. That also tries the file before any call is paid for."""
        earlier, typed, held = await self.plan(again=again)
        await teach(await Decisions(self._shelf).keep(typed), earlier, self._debates, self._shelf)
        self.sheet.columns = columns_for(self._items.form, self.settings)
        self.sheet.is_split = self._is_split
        await self.save()
        self.sheet.note_skipped(self._items.skipped)
        if held:
            raise BdogError(
                f"This would ask {held:,} finished {'row' if held == 1 else 'rows'} again, "
                f"of {', '.join(models_named(self.settings)) or 'the server'}. A setting has "
                "changed, a new rule needs them, or their debates were pruned and are now to be "
                "reviewed. Decisions stand in any case. To go on, add --again, or again=True in "
                "Python.",
                AGAIN,
            )
        await self._tidy_queue(earlier)
        self._has_record = True
        if cleared := await recheck_waiting(
            self._contents, self._debates, self._shelf, self.settings
        ):
            self.notes.append(cleared)
        if self._contents.lessons != earlier.lessons:
            await self.save()
        self.find_work()
        self._count()

    async def plan(self, *, again: bool) -> tuple[Contents, list[Decided], int]:
        """Give each row its debates. It returns the record as it was, the decisions that were typed
        into the sheet, and how many finished rows are held back from being asked again."""
        shaping = shaping_of(self.settings, self._shelf.owner)
        earlier, rows, splits = await self._listed(shaping)
        typed = await self._edits_in(earlier)
        planner = Planner(earlier, self._stored, self.settings)
        for row in rows:
            planner.recognise(row)
        self._decisions = await decisions_on(rows, self._shelf) | typed
        repeated = self._assign(planner, rows, digest_of(shaping))
        if await self._learn_of_others(planner, earlier, rows, digest_of(shaping)):
            self._decisions = await decisions_on(rows, self._shelf) | typed
            repeated = self._assign(planner, rows, digest_of(shaping))
        kept = {pair for row in rows for pair in row.edited.items()}
        self.sheet.has_untaken_edits |= any(row.edited.items() - kept for row in earlier.rows)
        if held := 0 if again else repeated:  # the sheet still gets every decision
            self._assign(planner, rows, earlier.shaping)
        else:
            self._batch.settings = self.settings.model_dump(mode="json", exclude_unset=True)
        self._contents = Contents(
            form=self._items.form,
            shaping=earlier.shaping if held else digest_of(shaping),
            splits=splits,
            lessons=earlier.lessons,
            rows=rows,
            debates=dict(earlier.debates),
            written=earlier.written,
            questions=earlier.questions,
        )
        unread = {each for row in rows for each in row.debates} - self._stored
        if await self._debates.present(unread):  # another batch has asked the same
            self._stored = await refresh(self._contents, self._shelf, self._debates.get)
        return earlier, [*typed.values()], held

    async def _listed(self, shaping: list[object]) -> tuple[Contents, list[Row], Splits | None]:
        """The record as it was, brought up to date, and the rows as they are now."""
        earlier, hashed, self._paths = self._contents, [], []
        if self._has_record:
            self._stored = await refresh(earlier, self._shelf, self._debates.get)
        splits = splits_in(earlier) if self._is_split else None
        for item in self._items:
            for row, hashes, _ in pieces_of(item, splits):
                hashed.append((row, hashes))
                self._paths.append(next((e for e in item.images if isinstance(e, Path)), None))
        if not hashed:
            raise BdogError(f"{self._items.source} holds no pictures to ask about.")
        if not self._has_record:
            cells, owner = self.sheet.earlier, self._shelf.owner
            earlier = await record_of_older(
                cells, hashed, self._debates, self.settings, shaping, owner
            )
            self._newly_held = {*earlier.debates}
            self._stored = await refresh(earlier, self._shelf, self._debates.get)
        return earlier, [row for row, _ in hashed], splits

    def begin_again_if_split(self) -> bool:
        """Whether this run has found files with several documents, which need rows of their own."""
        is_due = self._is_split and splits_in(self._contents) != self._contents.splits
        if is_due:
            self._counted, self.to_do = set(self._contents.debates), {}
        return is_due

    def _assign(self, planner: Planner, rows: list[Row], shaping: str) -> int:
        return sum(
            planner.assign(row, row.question, shaping, decided_in(row, self._decisions))
            for row in rows
            if row.question
        )

    async def _learn_of_others(
        self, planner: Planner, earlier: Contents, rows: list[Row], shaping: str
    ) -> bool:
        """What other debates know of the files that lack an answer. It says if there is any."""
        lacking = [row for row in rows if set(row.debates) - earlier.debates.keys()]
        digests = [row.digest for row in lacking] if await self._batches.listed() else []
        held, alike = await self._batches.debates_on(digests), dict[str, str]()
        for row in lacking:
            for debate, (its_shaping, content) in held.get(row.digest, {}).items():
                row.note_content(content)
                alike |= {debate: row.digest} if its_shaping == shaping else {}
        for debate in sorted(await self._debates.present(alike.keys() - earlier.debates.keys())):
            planner.learn(
                alike[debate], debate, Summary.of(await self._debates.get(debate), shaping)
            )
        return bool(held)

    async def _edits_in(self, earlier: Contents) -> dict[str, Decided]:
        if not self.sheet.earlier:
            return {}
        reviewer = default_reviewer() if self._shelf.owner == LOCAL_OWNER else self._shelf.owner
        edits = Edits(self.sheet.path, earlier, reviewer, self.settings.locale)
        self.sheet.note_tables_read(earlier.form)
        await edits.read(self.sheet.earlier, self._shelf)
        self.notes, self.sheet.has_untaken_edits = edits.notes, edits.would_be_lost
        return edits.decisions

    async def _tidy_queue(self, earlier: Contents) -> None:
        """List each debate under its file's name, and take those of no batch out of the queue."""
        names = {
            (row.file, each) for row in earlier.rows for each in row.debates if self._has_record
        }
        for row in self._contents.rows:
            for debate in (
                e for e in row.debates if e in self._stored and (row.file, e) not in names
            ):
                await self._debates.relabel(debate, origin_of([row.file], self.sheet.path))
        waiting = {d for d, e in earlier.debates.items() if e.point and d in self._stored}
        if waiting := waiting - set(self._batch.threads):
            waiting -= {thread for each in await self._batches.listed() for thread in each.threads}
        for debate in waiting:
            summary = earlier.debates[debate]
            with suppress(BdogError):  # deleted, or being decided
                if summary.point == "audit":
                    await self._debates.set_audited(debate, is_audited=False)
                elif summary.answers and not summary.was_reviewed:
                    await self._debates.review_as(debate, Settings(), {})
                    await self._debates.run(debate)

    def find_work(self) -> None:
        for row in self._contents.rows:
            for debate in (each for each in row.debates if self._needs_a_run(each, row)):
                self.to_do.setdefault(debate, []).append(row)

    def _count(self) -> None:
        for debate in self._contents.debates.keys() - self._counted:
            self.tally.meter.add(self._contents.debates[debate].usage)
        busy = {id(row) for rows in self.to_do.values() for row in rows}
        pairs = zip(self._contents.rows, self.sheet.lines, strict=True)
        self.tally.statuses = Counter(line.status for row, line in pairs if id(row) not in busy)
        self.tally.total = self.tally.statuses.total() + len(self.to_do)
        self._report(self.tally)

    def _needs_a_run(self, debate: str, row: Row) -> bool:
        summary = self._contents.debates.get(debate)
        if summary is None or summary.status not in ("done", "waiting"):
            decided = decided_in(row, self._decisions)
            return any(
                each == debate and path not in decided for path, (each, _) in row.parts.items()
            )
        return debate in self._stored and (
            self._review_has_changed(summary) or bool(self._to_inherit(summary))
        )

    def _review_has_changed(self, summary: Summary) -> bool:
        now = (self.settings.review, self.settings.threshold)
        # A batch that reviews nothing leaves waiting what another one has made to wait.
        return (
            bool(now[0]) and (summary.review, summary.threshold) != now and not summary.was_reviewed
        )

    def _to_inherit(self, summary: Summary) -> Answers:
        """The decisions that a reviewer of this debate must be shown, and would not be yet."""
        inherited = {}
        for path, answer in decided_in(summary.as_row(), self._decisions).items():
            own, is_disputed = summary.answers.get(path), not answer.reviewer
            is_shown = own and (own.meaning, own.reviewer) == (answer.meaning, answer.reviewer)
            if (own and is_disputed and not (is_shown and own.doubt == answer.doubt)) or (
                own and summary.point and not is_shown
            ):
                inherited[path] = answer
        return inherited

    def tasks(self, *, is_unasked: bool = False) -> Iterator[tuple[str, Task]]:
        """The files are read afresh, so that one that has changed since the survey is noticed."""
        answered = {d for d, e in self._contents.debates.items() if e.answers and is_unasked}
        unseen = {debate: rows for debate, rows in self.to_do.items() if debate not in answered}
        by_file: dict[str, list[tuple[str, Row]]] = {}
        for debate, rows in unseen.items():
            for row in rows:
                by_file.setdefault(row.file, []).append((debate, row))
        for item in self._items.again():
            waiting = [(d, row) for d, row in by_file.get(storable(item.file), ()) if d in unseen]
            pieces = pieces_of(item, self._contents.splits) if waiting else []
            images = {each.row.digest: each.images for each in pieces}
            for debate, row in waiting:
                is_the_same = row.digest in images and row.question == pieces[0].row.question
                if row.question and is_the_same and unseen.pop(debate, None):
                    others = [
                        p for p in row.question.fields if row.parts.get(p, ("",))[0] != debate
                    ]
                    asked, origin = (
                        row.question.without(others),
                        origin_of([item.file], self.sheet.path),
                    )
                    yield (
                        debate,
                        Task(debate, asked, self.settings, None, origin, images[row.digest]),
                    )
        for rows in unseen.values():
            self.tally.statuses["failed"] += 1
            for row in rows:
                row.error = "It changed or vanished while the batch ran."

    async def answer(self, task: Task) -> Result:
        result = await self._debates.answer(task)
        summary, rows = Summary.of(result, ""), self.to_do[task.id]
        if not summary.answers:
            return result
        for row in rows:
            row.note_content(summary.content)
        self._decisions |= await decisions_on([rows[0], summary.as_row()], self._shelf)
        is_resorted = self._review_has_changed(summary)
        # A debate that is about to wait must not ask a person what one has decided already.
        waiting = summary.model_copy(update={"point": "unsure"}) if is_resorted else summary
        if (inherited := self._to_inherit(waiting)) or is_resorted:
            await self._debates.review_as(
                task.id, self.settings if is_resorted else None, inherited
            )
            result = await self._debates.run(task.id)
        if time.monotonic() - self._saved > _WRITE_EVERY:
            self._saved = time.monotonic()
            with suppress(BdogError):  # open in Excel, perhaps; the last write will say so
                await self.save()
        return result

    def record(self, debate: str, attempt: Attempt) -> None:
        if attempt.result:
            known = self._contents.debates.get(debate)
            shaping = known.shaping if known and known.answers else self._contents.shaping
            summary = self._contents.debates[debate] = Summary.of(attempt.result, shaping)
            summary.status = attempt.status
            self._newly_held.add(debate)
        elif attempt.error and attempt.status == "failed":
            for row in self.to_do[debate]:
                row.error = attempt.error.message
        self._report(self.tally)

    async def save(self) -> None:
        """The sheet, and then the record of what the sheet shows."""
        contents, sheet = self._contents, self.sheet
        waiting = [each.as_row() for each in contents.debates.values() if each.point]
        decisions = self._decisions = await decisions_on([*contents.rows, *waiting], self._shelf)
        sheet.lines = [
            line_of(row, contents.debates, decided_in(row, decisions), self.settings)
            for row in contents.rows
        ]
        for line, path in zip(sheet.lines, self._paths, strict=True):
            line.path = path
        sheet.write()
        note_written(contents, sheet.lines, sheet.columns, decisions)
        new, self._newly_held = self._newly_held & contents.debates.keys(), set()
        await self._batches.note_debates(
            (row.digest, debate, contents.debates[debate])
            for row in (contents.rows if new else ())
            for debate in new.intersection(row.debates)
        )
        await self._batches.keep(self._batch, contents)
