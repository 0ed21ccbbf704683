"""Running a batch: plan its debates, run those that are missing, and write the sheet.

Decisions are kept only in the log. The sheet and the review queue are derived from it each time.
"""

import asyncio
import logging
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bdog_graph.base.background import blocking
from bdog_graph.base.question import Question
from bdog_graph.base.result import Result
from bdog_graph.base.settings import Settings, models_named, with_changes
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import FormSource
from bdog_graph.jobs.batch.columns import SheetRow
from bdog_graph.jobs.batch.estimate import Estimate, estimate
from bdog_graph.jobs.batch.items import Items, pieces_of, storable
from bdog_graph.jobs.batch.open_batch import OpenBatch, open_batch
from bdog_graph.jobs.batch.plan import debate_id
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.jobs.runner import Attempt, Tally, run_tasks
from bdog_graph.models.budget import Meter
from bdog_graph.models.profiles import questions_at_once
from bdog_graph.storage.batches import Row
from bdog_graph.storage.remote import Server
from bdog_graph.storage.task import Task, origin_of

_EXPORT_EVERY = 20  # seconds
_JOINED_AT_ONCE = 4
Work = Mapping[str, list[Row]]  # for each debate, the rows that it answers


async def aask_batch(
    source: str | os.PathLike[str],
    question: str | Sequence[str] | None = None,
    choices: Sequence[str] | None = None,
    *,
    out: str | os.PathLike[str],
    form: FormSource | None = None,
    context: str | None = None,
    expect: str | Sequence[str] | None = None,
    settings: Settings | None = None,
    concurrency: int | None = None,
    rate: float | None = None,
    budget_tokens: int | None = None,
    budget_usd: float | None = None,
    again: bool = False,
    split: bool | None = None,
    **changes: Any,
) -> list[dict[str, Any]]:
    """What `bdog batch` does. It writes the sheet `out`, and returns its rows.

    Call it again to go on, or to pick up reviews. A row that fails or is past the budget says so
    in its `status`. What stops all rows, such as a bad key, raises `BdogError`. So does a run
    that would pay again for finished rows, unless `again` is set.
    """
    if concurrency is not None and concurrency < 1:
        raise BdogError("concurrency is at least 1.")
    questions = [question] if isinstance(question, str) else list(question or [])
    columns = [expect] if isinstance(expect, str) else expect
    items = Items(Path(source).expanduser(), questions, choices, context, form, columns)
    asked, meter = with_changes(settings, changes), Meter(rate, budget_tokens, budget_usd)
    path = Path(out).expanduser()
    ran = await run_batch(
        items, path, asked, meter, concurrency, lambda _: None, again=again, split=split
    )
    sheet, tally = ran.sheet, ran.tally
    skipped = [f"The batch skipped: {sheet.skipped_note}."] if sheet.skipped_note else []
    for note in (*ran.notes, *skipped):
        logging.getLogger("bdog_graph").warning("%s", note)
    if tally.stopped_by and tally.stopped_by.kind != "budget":
        raise tally.stopped_by
    return sheet.records()


ask_batch = blocking(aask_batch)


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
    server: Server | None = None,
    *,
    again: bool = False,
    split: bool | None = None,
) -> Ran:
    """Without `again`, it raises rather than pay for a row that has its answer."""
    tally = Tally(0, meter)
    async with open_batch(items, out, asked, meter, server, split) as batch:
        while True:
            repeated = await batch.plan(again=again)
            await batch.export()  # so an unwritable file is found before any call is paid for
            if repeated:
                cause = (
                    f"This would ask {repeated:,} finished {'row' if repeated == 1 else 'rows'} "
                    f"again, of {batch.models}. A setting has changed, or a new rule needs them. "
                    "Decisions stand in any case. To go on, add --again, or again=True in Python."
                )
                raise BdogError("\n".join([*batch.notes, cause]), "again")
            await batch.update_queue()
            await ask_unanswered(batch, tally, at_once, report)
            await join_answers(batch, tally)
            if tally.stopped_by or not batch.has_found_documents():
                return Ran(batch.sheet, tally, batch.settings, batch.notes)


async def estimate_batch(
    items: Items,
    out: Path,
    asked: Settings,
    server: Server | None,
    *,
    split: bool | None,
    in_effect: Settings | None = None,
) -> Estimate:
    """What a run would ask. It calls no model, and writes nothing. A server knows which settings
    would be `in_effect` for those that are asked."""
    async with open_batch(items, out, asked, Meter(), server, split) as batch:
        await batch.plan(again=True)
        tasks = (task for _, task in tasks_for(batch, unanswered(batch)))
        expected = await asyncio.to_thread(estimate, tasks, in_effect or batch.settings)
        return replace(expected, rows=len(batch.contents.rows))


def unanswered(batch: OpenBatch) -> Work:
    """The debates to start or to resume. Fields that a person has decided need none."""
    work = defaultdict[str, list[Row]](list)
    for row in batch.contents.rows:
        lacking = {p: d for p, (d, _) in row.parts.items() if not batch.contents.is_answered(d)}
        if lacking and row.question:
            decided = batch.decisions.on(row.contents, row.question)
            answered = [path for path, each in decided.items() if each.answer]
            for debate in {debate for path, debate in lacking.items() if path not in answered}:
                work[debate].append(row)
    return work


def tasks_for(batch: OpenBatch, work: Work) -> Iterator[tuple[list[Row], Task]]:
    """Make each debate's task. Files are read again, so one changed since the plan is noticed."""
    unseen, by_file = dict(work), defaultdict(list)
    for debate, rows in work.items():
        for row in rows:
            by_file[row.file].append((debate, row))
    for item in batch.items.again():
        waiting = [(d, row) for d, row in by_file.get(storable(item.file), ()) if d in unseen]
        pieces = pieces_of(item, batch.contents.splits) if waiting else []
        images = {each.row.digest: each.images for each in pieces}
        for debate, row in waiting:
            is_the_same = row.digest in images and row.question == pieces[0].row.question
            if row.question and is_the_same and (rows := unseen.pop(debate, [])):
                # A debate that is not yet one of the row's parts is to join them all.
                own = {path for path, (each, _) in row.parts.items() if each == debate}
                asked = row.question.without(row.question.fields.keys() - own if own else ())
                origin = origin_of([item.file], batch.sheet.path)
                yield rows, Task(debate, asked, batch.settings, None, origin, images[row.digest])
    for row in (each for rows in unseen.values() for each in rows):
        row.error = "It changed or vanished while the batch ran."


async def ask_unanswered(
    batch: OpenBatch, tally: Tally, at_once: int | None, report: Callable[[Tally], None]
) -> None:
    work, exported = unanswered(batch), time.monotonic()
    _count_earlier_work(batch, work, tally)
    if not work:
        return

    async def answer(task: Task) -> Result:
        nonlocal exported
        batch.contents.summarise(task.id, result := await batch.debates.answer(task))
        for row in work[task.id]:
            row.add_content(batch.contents.debates[task.id].content)
        # Apply earlier decisions at once, so that nobody is asked for them again.
        await batch.queue.admit(batch.contents, task.id, work[task.id][0])
        if time.monotonic() - exported > _EXPORT_EVERY:
            exported = time.monotonic()
            with suppress(BdogError):  # open in Excel, perhaps; the last export will say so
                await batch.export()
        return result

    def record(rows: list[Row], attempt: Attempt) -> None:
        if attempt.result and attempt.error:  # `unfinished`, if the cause lay outside it
            batch.contents.debates[attempt.result.id].status = attempt.status
        _note_failure(rows, attempt)
        report(tally)

    report(tally)
    models = models_named(batch.settings)
    await batch.gateway.prepare([] if batch.is_remote else models)
    most = at_once or questions_at_once(models, len(batch.items.form or [1]))
    try:
        await run_tasks(tasks_for(batch, work), answer, record, tally, most)
    finally:
        await batch.export()
    await batch.update_queue()


async def join_answers(batch: OpenBatch, tally: Tally) -> None:
    """Copy a row's answers into one new debate where a review needs that. No model is called."""
    contents, stored, work = batch.contents, batch.queue.stored, defaultdict[str, list[Row]](list)
    for row, shown in zip(contents.rows, batch.sheet.rows, strict=True):
        if row.question and _needs_joining(batch, row, row.question, shown):
            work[debate_id(contents.shaping, row.digest, row.question)].append(row)

    async def answer(task: Task) -> Result:
        row = work[task.id][0]
        answers = row.machine(contents.debates)
        for debate in stored.intersection(row.debates):  # since a summary has no grounds
            own = (await batch.debates.get(debate)).machine
            answers |= {p: own[e] for p, (d, e) in row.parts.items() if d == debate and e in own}
        is_audited = any(contents.debates[each].point == "audit" for each in row.debates)
        result = await batch.debates.answer(replace(task, answers=answers))
        contents.join(work[task.id], task.id, result)
        await batch.queue.admit(contents, task.id, row, is_audited=is_audited)
        return result

    if work and not tally.stopped_by:
        joined = Tally(len(work), tally.meter)
        await run_tasks(tasks_for(batch, work), answer, _note_failure, joined, _JOINED_AT_ONCE)
        tally.stopped_by = joined.stopped_by
        await batch.queue.update(contents)
        await batch.export()


def _needs_joining(batch: OpenBatch, row: Row, question: Question, shown: SheetRow) -> bool:
    """A person is asked about a file once, so its undecided fields belong in one debate. And a
    pruned debate can neither be reviewed nor rechecked."""
    debates, stored = batch.contents.debates, batch.queue.stored
    if not (
        row.debates and all(each in debates and debates[each].is_final for each in row.debates)
    ):
        return False
    decided = [path for path, each in shown.answers.items() if each.reviewer]
    undecided = {path: debate for path, (debate, _) in row.parts.items() if path not in decided}
    withdrawn = batch.decisions.withdrawn(question, row.machine(debates))
    return (
        len(set(undecided.values())) > 1
        or any(undecided[path] not in stored for path in withdrawn if path in undecided)
        or (shown.status == "waiting" and not any(debates[each].point for each in row.debates))
    )


def _count_earlier_work(batch: OpenBatch, work: Work, tally: Tally) -> None:
    """A budget counts all of a batch's runs, and its progress bar all of its rows."""
    spent = batch.contents.spent()
    for debate in spent.keys() - batch.counted:
        tally.meter.add(spent[debate])
    batch.counted |= {*spent, *work}
    busy = {id(row) for rows in work.values() for row in rows}
    pairs = zip(batch.contents.rows, batch.sheet.rows, strict=True)
    tally.statuses = Counter(shown.status for row, shown in pairs if id(row) not in busy)
    tally.total = tally.statuses.total() + len(work)


def _note_failure(rows: list[Row], attempt: Attempt) -> None:
    """Record the error on the rows, if there is no debate to hold it."""
    if attempt.error and attempt.status == "failed" and not attempt.result:
        for row in rows:
            row.error = attempt.error.message
