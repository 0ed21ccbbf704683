"""Running the debates that a batch's plan lacks."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from bdog_graph.base.result import Result
from bdog_graph.base.settings import models_named
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.open_batch import OpenBatch
from bdog_graph.jobs.batch.pieces import pieces_of, storable
from bdog_graph.jobs.batch.plan import debate_id, needs_joining
from bdog_graph.jobs.runner import Attempt, Tally, run_tasks
from bdog_graph.models.profiles import questions_at_once
from bdog_graph.storage.batches import Row
from bdog_graph.storage.task import Task, origin_of

_EXPORT_EVERY = 20  # seconds
_JOINED_AT_ONCE = 4
Work = Mapping[str, list[Row]]  # by debate, the rows that it is for


def unanswered(batch: OpenBatch) -> Work:
    """The debates to start or to go on with. None is needed only for fields that are decided."""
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
    """The files are read afresh, so that one that has changed since the plan is noticed."""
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
    _count_the_others(batch, work, tally)
    if not work:
        return

    async def answer(task: Task) -> Result:
        nonlocal exported
        batch.contents.note(task.id, result := await batch.debates.answer(task))
        for row in work[task.id]:
            row.note_content(batch.contents.debates[task.id].content)
        # Nobody must be asked what a person has decided already.
        await batch.queue.admit(batch.contents, task.id, work[task.id][0])
        if time.monotonic() - exported > _EXPORT_EVERY:
            exported = time.monotonic()
            with suppress(BdogError):  # open in Excel, perhaps; the last export will say so
                await batch.export()
        return result

    def record(rows: list[Row], attempt: Attempt) -> None:
        if attempt.result and attempt.error:  # which may have been no fault of its own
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
    """Give a new debate, with no call, to each row that cannot be reviewed in its own."""
    contents, stored, work = batch.contents, batch.queue.stored, defaultdict[str, list[Row]](list)
    for row, shown in zip(contents.rows, batch.sheet.rows, strict=True):
        if row.question and needs_joining(row, shown, contents.debates, stored, batch.decisions):
            work[debate_id(contents.shaping, row.digest, row.question)].append(row)

    async def answer(task: Task) -> Result:
        row = work[task.id][0]
        answers = row.machine(contents.debates)
        for debate in stored.intersection(row.debates):  # a summary lacks their grounds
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


def _count_the_others(batch: OpenBatch, work: Work, tally: Tally) -> None:
    """A budget counts all of a batch's runs, and its progress all of its rows."""
    spent = batch.contents.spent()
    for debate in spent.keys() - batch.counted:
        tally.meter.add(spent[debate])
    batch.counted |= {*spent, *work}
    busy = {id(row) for rows in work.values() for row in rows}
    pairs = zip(batch.contents.rows, batch.sheet.rows, strict=True)
    tally.statuses = Counter(shown.status for row, shown in pairs if id(row) not in busy)
    tally.total = tally.statuses.total() + len(work)


def _note_failure(rows: list[Row], attempt: Attempt) -> None:
    """For one that left no debate to say why."""
    if attempt.error and attempt.status == "failed" and not attempt.result:
        for row in rows:
            row.error = attempt.error.message
