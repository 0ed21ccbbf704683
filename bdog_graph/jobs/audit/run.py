"""Auditing a sheet: drawing its sample, and working out what the decisions or labels show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from pathlib import Path

from pydantic import BaseModel, Field

from bdog_graph.base.answers import Answers, FieldAnswer, name_of
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.errors import BdogError
from bdog_graph.jobs.audit.estimates import AuditedAnswer, FieldAudit, estimate
from bdog_graph.jobs.audit.labels import read_labels
from bdog_graph.jobs.audit.promise import Standing, errors_allowed, standing_of
from bdog_graph.jobs.audit.rows import AuditedRow, by_column_too, row_of, with_columns
from bdog_graph.jobs.batch.columns import as_read
from bdog_graph.jobs.batch.edits import Edits
from bdog_graph.jobs.batch.queue import Queue
from bdog_graph.jobs.batch.sheet import OUR_HEADER
from bdog_graph.jobs.batch.written import note_unrecorded
from bdog_graph.jobs.scoring.judge import credit_for
from bdog_graph.jobs.spreadsheets.reading import read_table
from bdog_graph.models.gateway import Gateway
from bdog_graph.review.decision import default_reviewer
from bdog_graph.storage.batches import Batch, Batches, Contents, record_from, settings_of
from bdog_graph.storage.debates import Debates, open_debates
from bdog_graph.storage.decision_log import DecisionLog, Decisions
from bdog_graph.storage.entries import batch_name
from bdog_graph.storage.records import RecordStore


class Promise(BaseModel):
    accuracy: float
    fields: dict[str, Standing]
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
    async with open_debates(Gateway()) as debates:
        batch, contents, queue = await _record_of(sheet, debates)
        every = audited_rows(contents, await _with_what_is_typed(sheet, batch, contents, debates))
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
        sample = max(sample or 0, promise.draw if promise else 0)
        if batch.sheet and accuracy:
            batch.promise = accuracy
            await Batches(RecordStore(debates.saver.store, LOCAL_OWNER)).note(batch)
        settings = settings_of(batch)
        pool = pool_of(rows)
        # A promise also needs a field that was added to the form after a row's audit.
        new = [
            r
            for r in pool[:sample]
            if not r.is_drawn or (promise and r.is_decided and r.has_unaudited)
        ]
        if pruned := [row.file for row in new if not set(row.debates) <= queue.stored]:
            raise BdogError(
                f"The debate of {pruned[0]} was pruned, so nobody can be shown it. Use --gold."
            )
        await queue.draw(contents, {each for row in new for each in row.debates})
        if batch.sheet and all(row.is_decided for row in pool if row.is_drawn):
            batch.audited = sum(row.is_decided for row in pool)
            await Batches(RecordStore(debates.saver.store, LOCAL_OWNER)).note(batch)
        finished, folder = batch.audited, Path(batch.folder) if batch.folder else None
        labels, strays = (
            await read_labels(gold, rows, left_out, debates, settings.locale, folder)
            if gold
            else ({}, 0)
        )
    if not rows:
        return Audit(fields={}, rows=0, left_out=len(left_out), promise=promise)
    labels = {file: by_column_too(each, rows[0].form) for file, each in labels.items()}
    rows = [*map(with_columns, rows)]
    names, counts = list(rows[0].form), {"rows": len(rows), "left_out": len(left_out)}
    threshold = settings.threshold
    if gold:
        entries = {n: [_by_label(r, n, labels.get(r.file, {})) for r in rows] for n in names}
        fields = {name_of(name): estimate(entries[name], threshold) for name in names}
        return Audit(fields=fields, unused=strays, promise=None, **counts)
    drawn, decided = (
        sum(not r.is_drawn for r in new) + sum(r.is_drawn for r in rows),
        sum(r.is_decided for r in rows),
    )
    # The queue shows the least confident first, so a half-decided draw is no fair sample. Nor are
    # the rows that come after one that was added to the sheet later, in the order of the draw.
    # But a sample that was finished before more rows were drawn is still fair.
    in_turn = list(takewhile(lambda row: row.is_decided, pool))
    fair = {row.file for row in (in_turn if drawn == decided else in_turn[:finished])}
    entries = {n: [_by_person(row, n, row.file in fair) for row in rows] for n in names}
    return Audit(
        fields={name_of(name): estimate(entries[name], threshold) for name in names},
        drawn=drawn,
        waiting=drawn - decided,
        unused=decided - len(fair),
        promise=promise,
        **counts,
    )


def pool_of(rows: Iterable[AuditedRow]) -> list[AuditedRow]:
    """Those that can be drawn, in the order of the draw."""
    return sorted(
        (r for r in rows if r.has_unchecked and not r.awaits_review), key=lambda r: r.turn
    )


def promise_of(every: Sequence[AuditedRow | None], accuracy: float) -> Promise:
    """None stands for a row with no answer. Whatever a person has decided counts as right."""
    rows = [each for each in every if each]
    pool, unanswered, waiting = (
        pool_of(rows),
        len(every) - len(rows),
        sum(r.awaits_review for r in rows),
    )
    allowed, fields, draw = errors_allowed(accuracy, len(every)) - unanswered, {}, 0
    for name in rows[0].form if rows else ():
        # Copies of one file have one debate. They are one check, and as many errors as rows.
        open_ = [(place, row) for place, row in enumerate(pool, 1) if name not in row.reviewed]
        copies = Counter(tuple(row.debates) for _, row in open_)
        own = list({tuple(row.debates): (place, row) for place, row in open_}.values())
        worst = accumulate(sorted(copies.values(), reverse=True))
        most_wrong = sum(1 for rows_wrong in worst if rows_wrong <= allowed)
        decided = (row if row.is_decided and name in row.audited else None for _, row in own)
        were_right = [
            bool(_by_person(row, name, is_fair=True).was_right)
            for row in takewhile(bool, decided)
            if row
        ]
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


def audited_rows(contents: Contents, decisions: Decisions) -> list[tuple[str, AuditedRow | None]]:
    """Each with its file's name. A table may ask the same of a file twice, which counts once."""
    rows: dict[object, tuple[str, AuditedRow | None]] = {}
    for number, each in enumerate(contents.rows):
        row = row_of(each, contents, decisions)
        rows[(row.file, *row.debates) if row else number] = (each.file, row)
    return list(rows.values())


async def _record_of(sheet: Path, debates: Debates) -> tuple[Batch, Contents, Queue]:
    """A sheet with no record, such as a download or an older one, is read by its debates."""
    cells = (record.cells for record in read_table(sheet, OUR_HEADER))
    named = [(as_read(each.get("file")), as_read(each.get("debate_id"))) for each in cells]
    async with debates.records() as records:
        if batch := await Batches(records).of_sheet(sheet, {debate for _, debate in named}):
            contents = await Batches(records).contents(batch)
        else:
            found = [
                (f, await debates.get(e) if e and await debates.has(e) else None) for f, e in named
            ]
            batch, contents = record_from(batch_name(sheet), found)
            for file, result in found:
                if result:
                    note_unrecorded(contents, file, result)
        queue = Queue(debates, records, settings_of(batch), sheet, contents)
    await queue.refresh(contents)
    if batch.sheet:  # so that a row which rested on a withdrawn decision waits again
        await queue.update(contents, learns=False)
    return batch, contents, queue


async def _with_what_is_typed(
    sheet: Path, batch: Batch, contents: Contents, debates: Debates
) -> Decisions:
    """The log's decisions, and those typed into the sheet. The batch's next run logs those."""
    log = DecisionLog(RecordStore(debates.saver.store, LOCAL_OWNER))
    edits = Edits(sheet, contents, log, default_reviewer(), settings_of(batch))
    await edits.read([record.cells for record in read_table(sheet, OUR_HEADER)])
    return await log.read(contents.asked(), edits.decisions)


def _by_person(row: AuditedRow, name: str, is_fair: bool) -> AuditedAnswer:
    machine = row.machine.get(name)
    confidence = machine.confidence if machine else None
    if name not in row.reviewed and not (is_fair and name in row.audited):
        return AuditedAnswer(confidence)
    now = row.now[name]  # a person who takes away a unit or a time has corrected it too
    was_right = machine is not None and _is_right(machine, now) and _is_right(now, machine)
    return AuditedAnswer(confidence, was_right, is_right=True, is_sampled=name not in row.reviewed)


def _by_label(row: AuditedRow, name: str, labels: Answers) -> AuditedAnswer:
    """The labelled rows are taken for a random sample. A person's decision is trusted if it has
    no label, and is judged like any other answer if it has one."""
    if name not in labels:
        return _by_person(row, name, is_fair=False)
    machine = row.machine.get(name)
    was_right = _is_right(machine, labels[name])
    is_right = _is_right(row.now[name], labels[name])
    confidence = machine.confidence if machine else None
    return AuditedAnswer(confidence, was_right, is_right, name not in row.reviewed)


def _is_right(answer: FieldAnswer | None, label: FieldAnswer) -> bool:
    return credit_for(answer, [label], "printed") == 1
