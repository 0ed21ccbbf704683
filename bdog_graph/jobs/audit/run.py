"""Auditing a sheet: drawing its sample, and working out what the decisions or labels show."""

import asyncio
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path

from pydantic import BaseModel, Field

from bdog_graph.base.answers import Answers, FieldAnswer, name_of
from bdog_graph.errors import BdogError
from bdog_graph.jobs.audit.estimates import AuditedAnswer, FieldAudit, estimate
from bdog_graph.jobs.audit.labels import read_labels
from bdog_graph.jobs.audit.promise import FieldPromise, errors_allowed, standing_of
from bdog_graph.jobs.audit.rows import (
    AuditedRow,
    audited_rows,
    by_column_too,
    pool_of,
    with_columns,
)
from bdog_graph.jobs.batch.edits import Edits
from bdog_graph.jobs.batch.queue import Queue
from bdog_graph.jobs.batch.sheet import read_sheet
from bdog_graph.jobs.batch.written import record_possible_cells
from bdog_graph.jobs.scoring.judge import credit_for
from bdog_graph.jobs.spreadsheets.cells import Cells, cell_text
from bdog_graph.models.gateway import Gateway
from bdog_graph.review.decision import default_reviewer
from bdog_graph.storage.batches import Batch, Batches, Contents, record_from, settings_of
from bdog_graph.storage.debates import Debates, open_debates
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.entries import batch_name
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.remote import RemoteDebates


class Promise(BaseModel):
    accuracy: float
    fields: dict[str, FieldPromise]
    checks: int  # rows of the draw that are still to be decided, if errors go on as so far
    waiting: int  # rows that wait for review apart from the draw
    unanswered: int  # rows. They count as wrong
    is_kept: bool
    draw: int = Field(default=0, exclude=True)  # how many rows that takes in all


class Audit(BaseModel):
    fields: dict[str, FieldAudit]
    rows: int  # that have an answer, which are those that the figures are about
    left_out: int  # rows that failed, are unfinished or, without labels, wait for review
    drawn: int = 0
    waiting: int = 0  # of those drawn
    unused: int = 0  # decided rows that do not count yet, or labels for no answered row
    promise: Promise | None = None


async def audit_sheet(
    sheet: Path, sample: int | None, gold: Path | None, accuracy: float | None = None
) -> Audit:
    """Measure a sheet against the labels in `gold`, or else draw a `sample` for people to check.
    With an `accuracy`, the sample is made large enough to show it."""
    async with open_debates(Gateway()) as debates, debates.records() as records:
        saved, batches, log = read_sheet(sheet), Batches(records), DecisionLog(records)
        batch, contents = await _record_of(sheet, saved, batches, debates)
        settings = settings_of(batch)
        queue = Queue(debates, records, settings, sheet, contents)
        await queue.refresh(contents)
        if batch.sheet:  # so that a row which rested on a withdrawn decision waits again
            await queue.update(contents, learns=False)
        # What is typed into the sheet counts here, but only the batch's next run logs it.
        edits = Edits(sheet, contents, log, default_reviewer(), settings)
        await edits.read(saved)
        every = audited_rows(contents, await log.read(contents.asked(), edits.decisions))
        if len({tuple(row.form) for _, row in every if row}) > 1:
            raise BdogError(f"The rows of {sheet} come from different forms.")
        rows = [row for _, row in every if row and (gold or not row.awaits_review)]
        left_out = [file for file, row in every if not (row and (gold or not row.awaits_review))]
        if not (rows or (accuracy and any(row for _, row in every))):
            raise BdogError(
                f"No row of {sheet} has a finished debate in {debates.saver.folder}. Run its batch "
                "there, and decide what waits for review."
            )

        promise = promise_of([row for _, row in every], accuracy) if accuracy else None
        if batch.sheet and accuracy:
            batch.promise = accuracy
            await batches.save_header(batch)
        pool = pool_of(rows)
        newly_drawn = await _draw(pool, sample or 0, promise, queue, contents)
        if batch.sheet and all(row.is_decided for row in pool if row.is_drawn):
            batch.audited = sum(row.is_decided for row in pool)
            await batches.save_header(batch)

        audit = Audit(fields={}, rows=len(rows), left_out=len(left_out), promise=promise)
        if not rows:
            return audit
        scored = list(map(with_columns, rows))
        if gold:
            folder = Path(batch.folder) if batch.folder else None
            labels, audit.unused = await read_labels(
                gold, rows, left_out, debates, settings.locale, folder
            )
            labels = {file: by_column_too(each, rows[0].form) for file, each in labels.items()}
            judge = partial(_by_label, labels=labels)
        else:
            decided = sum(row.is_decided for row in rows)
            audit.drawn = newly_drawn + sum(row.is_drawn for row in rows)
            audit.waiting = audit.drawn - decided
            # The queue shows the least confident first, so a half-decided draw is no fair sample.
            # Nor are the rows that come after one that was added to the sheet later, in the order
            # of the draw. But a sample that was finished before more rows were drawn is still fair.
            in_order = [row.file for row in takewhile(lambda row: row.is_decided, pool)]
            fair = set(in_order[: batch.audited] if audit.waiting else in_order)
            audit.unused = decided - len(fair)
            judge = partial(_by_person, fair=fair)
    for name in scored[0].form:
        answers = [judge(row, name) for row in scored]
        audit.fields[name_of(name)] = estimate(answers, settings.threshold)
    return audit


async def draw_for_promise(debates: RemoteDebates, records: RecordStore, batch: Batch) -> int:
    """Queue the further rows that a batch's promise needs, after the errors found so far."""
    contents = await Batches(records).contents(batch)
    queue = Queue(debates, records, settings_of(batch), Path(batch.sheet), contents)
    await queue.refresh(contents)
    every = [
        e for _, e in audited_rows(contents, await DecisionLog(records).read(contents.asked()))
    ]
    promise = await asyncio.to_thread(promise_of, every, batch.promise) if batch.promise else None
    return await _draw(pool_of(filter(None, every)), 0, promise, queue, contents)


async def _draw(
    pool: list[AuditedRow], sample: int, promise: Promise | None, queue: Queue, contents: Contents
) -> int:
    """Put the pool's first rows into the review queue, and count those that are newly drawn."""
    # A promise also needs a field that was added to the form after a row's audit.
    new = [
        row
        for row in pool[: max(sample, promise.draw if promise else 0)]
        if not row.is_drawn or (promise and row.is_decided and row.has_unaudited)
    ]
    if pruned := [row.file for row in new if not set(row.debates) <= queue.stored]:
        raise BdogError(
            f"The debate of {pruned[0]} was pruned, so nobody can be shown it. Use --gold."
        )
    drawn = {debate for row in new for debate in row.debates}
    for each in contents.rows:
        for debate in drawn.intersection(each.debates):
            await queue.admit(contents, debate, each, is_audited=True)
    return sum(not row.is_drawn for row in new)


def promise_of(every: Sequence[AuditedRow | None], accuracy: float) -> Promise:
    """Work out the checks still needed. None is an unanswered row. A decision counts as right."""
    rows = [each for each in every if each]
    pool, unanswered = pool_of(rows), len(every) - len(rows)
    waiting = sum(row.awaits_review for row in rows)
    allowed, fields, draw = errors_allowed(accuracy, len(every)) - unanswered, {}, 0
    for name in rows[0].form if rows else ():
        # Copies of one file have one debate. They are one check, and as many errors as rows.
        open_ = [(place, row) for place, row in enumerate(pool, 1) if name not in row.reviewed]
        copies = Counter(tuple(row.debates) for _, row in open_)
        own = list({tuple(row.debates): (place, row) for place, row in open_}.values())
        worst = accumulate(sorted(copies.values(), reverse=True))
        most_wrong = sum(1 for rows_wrong in worst if rows_wrong <= allowed)
        were_right = []
        for _, row in own:
            if not (row.is_decided and name in row.audited):
                break
            were_right.append(_was_right(row, name))
        fields[name_of(name)] = standing = standing_of(were_right, len(own), most_wrong)
        if standing.expected:
            draw = max(draw, own[standing.checked + standing.expected - 1][0])
    return Promise(
        accuracy=accuracy,
        fields=fields,
        checks=len({tuple(e.debates) for e in pool[:draw] if not e.is_decided or e.has_unaudited}),
        waiting=waiting,
        unanswered=unanswered,
        is_kept=allowed >= 0 and not (waiting or any(each.needed for each in fields.values())),
        draw=draw,
    )


async def _record_of(
    sheet: Path, saved: list[Cells], batches: Batches, debates: Debates
) -> tuple[Batch, Contents]:
    """A sheet with no record, such as a download or an older one, gets one from its debates."""
    named = [(cell_text(each.get("file")), cell_text(each.get("debate_id"))) for each in saved]
    if batch := await batches.of_sheet(sheet, {debate for _, debate in named}):
        return batch, await batches.contents(batch)
    found = [(f, await debates.get(e) if e and await debates.has(e) else None) for f, e in named]
    batch, contents = record_from(batch_name(sheet), found)
    for file, result in found:
        if result:
            record_possible_cells(contents, file, result)
    return batch, contents


def _by_person(row: AuditedRow, name: str, fair: Container[str]) -> AuditedAnswer:
    """Judge an answer by a person's decision. `fair` names the files in the random sample."""
    machine = row.machine.get(name)
    confidence = machine.confidence if machine else None
    if name not in row.reviewed and not (row.file in fair and name in row.audited):
        return AuditedAnswer(confidence)
    is_sampled = name not in row.reviewed
    return AuditedAnswer(confidence, _was_right(row, name), is_right=True, is_sampled=is_sampled)


def _was_right(row: AuditedRow, name: str) -> bool:
    """It compares both ways, since a person who takes away a unit or a time has corrected it."""
    machine, now = row.machine.get(name), row.now[name]
    return machine is not None and _is_right(machine, now) and _is_right(now, machine)


def _by_label(row: AuditedRow, name: str, labels: Mapping[str, Answers]) -> AuditedAnswer:
    """The labelled rows are taken for a random sample. A person's decision is trusted if it has
    no label, and is judged like any other answer if it has one."""
    label, machine = labels.get(row.file, {}).get(name), row.machine.get(name)
    if label is None:
        return _by_person(row, name, fair=())
    was_right, is_right = _is_right(machine, label), _is_right(row.now[name], label)
    confidence = machine.confidence if machine else None
    return AuditedAnswer(confidence, was_right, is_right, name not in row.reviewed)


def _is_right(answer: FieldAnswer | None, label: FieldAnswer) -> bool:
    return credit_for(answer, [label], "printed") == 1
