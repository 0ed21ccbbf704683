"""Batches on a server: their list, sheets and figures, and the records that `--server` keeps."""

import asyncio
import tempfile
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from starlette.responses import Response

from bdog_graph.apps.server.routes.context import RouteContext
from bdog_graph.apps.server.users import may_see
from bdog_graph.apps.views.batch import promise_lines
from bdog_graph.apps.views.text import counted
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Result
from bdog_graph.errors import BdogError
from bdog_graph.jobs.audit.rows import audited_rows
from bdog_graph.jobs.audit.run import promise_of
from bdog_graph.jobs.batch.columns import columns_for, sheet_row
from bdog_graph.jobs.batch.items import naturally
from bdog_graph.jobs.batch.queue import refresh
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.storage.batches import Batch, Batches, Contents, Row, record_from, settings_of
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.records import Kind

_EARLIER = 5  # other batches that a batch's figures compare it with


class Named(BaseModel):
    owner: str
    name: str
    id: str | None = None  # none for debates that were only given a batch's name


class _Sheet(Named):
    format: Literal["csv", "xlsx"] = "csv"


class _Records(BaseModel):
    kind: Kind = "batches"
    get: list[str] | None = None
    write: dict[Kind, dict[str, Json | None]] | None = None
    marks: list[str] | None = None


async def batches_of(ctx: RouteContext, entries: list[Entry]) -> list[tuple[Named, set[str]]]:
    """The batches that these debates are in, each with the threads of its debates among them."""
    found = []
    for owner in sorted({each.owner for each in entries}):
        own = {each.thread: each for each in entries if each.owner == owner}
        batches = await Batches(ctx.archive.records(owner)).listed()
        for batch in batches:
            # Where two sheets have one name, their folders tell them apart.
            is_shared = sum(each.name == batch.name for each in batches) > 1
            name = f"{Path(batch.sheet).parent.name}/{batch.name}" if is_shared else batch.name
            found.append(
                (Named(owner=owner, name=name, id=batch.id), own.keys() & set(batch.threads))
            )
        labelled = defaultdict(set)
        for thread in own.keys() - {thread for batch in batches for thread in batch.threads}:
            labelled[own[thread].batch].add(thread)
        found += [(Named(owner=owner, name=name), some) for name, some in labelled.items() if name]
    return sorted(
        (pair for pair in found if pair[1]), key=lambda pair: (pair[0].owner, pair[0].name)
    )


async def records(ctx: RouteContext) -> Json:
    """The caller's own decisions and batches."""
    wanted, own = await ctx.body(_Records), ctx.archive.records(ctx.user.name)
    await ctx.archive.index.catch_up()
    if wanted.write is not None:
        await own.write({**wanted.write})
        return {}
    if wanted.marks is not None:
        return await own.marks(wanted.marks)
    return await (
        own.every(wanted.kind) if wanted.get is None else own.get(wanted.kind, wanted.get)
    )


async def sheet(ctx: RouteContext) -> Response:
    """Its owner gets every row, and a reviewer only those that they may see."""
    wanted = ctx.query(_Sheet)
    own = ctx.archive.records(wanted.owner)
    await ctx.archive.index.catch_up()
    listed = await Batches(own).listed()
    batch = next(
        (e for e in listed if e.id == wanted.id or (not wanted.id and e.name == wanted.name)), None
    )
    if batch:
        contents = await Batches(own).contents(batch)
    else:
        batch, contents = await _labelled(ctx, wanted)
    count = len(contents.rows)
    if ctx.user.name not in (wanted.owner, LOCAL_OWNER):
        entries = {t: await ctx.archive.index.get(t) for row in contents.rows for t in row.debates}
        seen = {t for t, entry in entries.items() if entry and may_see(ctx.user, entry)}
        contents.rows = [row for row in contents.rows if row.debates and set(row.debates) <= seen]
        for row in contents.rows:
            row.carried, row.edited = _asked_in(row), {}  # no debate shows a table's other columns
    if not contents.rows:
        raise BdogError("There is no such batch, or it is not yours to see.", "missing")

    await refresh(contents, own, ctx.result)
    decisions = await DecisionLog(own).read(contents.asked())
    with tempfile.TemporaryDirectory() as folder:
        made = Sheet(Path(folder, f"sheet.{wanted.format}"), Path(folder))
        settings = settings_of(batch)
        made.columns = columns_for(contents.form, settings)
        made.rows = [sheet_row(e, contents.debates, decisions, settings) for e in contents.rows]
        made.is_split = contents.splits is not None
        await asyncio.to_thread(made.write)
        headers = {"x-left-out": str(count - len(made.rows))}
        files = list(filter(None, [*made.files, made.data_file]))
        if files[1:]:  # a CSV file for each table, or a schema's JSON
            with zipfile.ZipFile(Path(folder, "all.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
                for file in files:
                    archive.write(file, file.name)
            made.path, headers["x-ending"] = Path(folder, "all.zip"), ".zip"
        return Response(made.path.read_bytes(), 200, headers, "application/octet-stream")


async def _labelled(ctx: RouteContext, wanted: Named) -> tuple[Batch, Contents]:
    """Make up a batch from debates that only carry its name.

    The name may have been used before, so each file gets its latest answer to the latest form.
    """
    entries = [each async for each in ctx.archive.index.find(owner=wanted.owner, batch=wanted.name)]
    debates: dict[object, tuple[str, Result]] = {}
    for entry in sorted(entries, key=lambda each: each.created, reverse=True):
        with suppress(BdogError):  # deleted since it was listed
            file, result = "; ".join(entry.files), await ctx.result(entry.thread)
            asked, latest = result.question, next(iter(debates.values()), (file, result))[1]
            if asked.form == latest.question.form:
                debates.setdefault(
                    (file or result.id, asked.text, asked.context, *asked.choices), (file, result)
                )
    batch, contents = record_from(
        wanted.name, sorted(debates.values(), key=lambda pair: naturally(pair[0]))
    )
    for row in contents.rows:
        row.carried = _asked_in(row)
    return batch, contents


def _asked_in(row: Row) -> Json:
    return {"question": row.question.text} if row.question and not row.question.form else {}


async def figures(ctx: RouteContext) -> Json:
    """How much of a batch is handed to a person, and how its promise stands."""
    wanted = ctx.query(Named)
    records = ctx.archive.records(wanted.owner)
    listed = await Batches(records).listed()
    batch = next((each for each in listed if each.id == wanted.id), None)
    if batch is None or not (ctx.user.reviews or ctx.user.name == wanted.owner):
        return {"lines": []}

    await ctx.archive.index.catch_up()
    contents, lines = await Batches(records).contents(batch), []
    await refresh(contents, records, ctx.result)
    if shares := contents.handed_over():
        fell = f", down from {shares[0]:.0%}" if shares[0] > shares[1] else ""
        lines.append(f"Handed to a person: {shares[1]:.0%} of this batch's answers{fell}.")
    if gone := sum(
        e.cleared > 0 and not (e.point or e.reviewers) for e in contents.debates.values()
    ):
        lines.append(
            f"{counted(gone, 'row')} left the queue, borne out by decisions on other files."
        )
    others = [e for e in listed if e.asked == batch.asked and e is not batch][:_EARLIER]
    if earlier := [f"{e.handed_over:.0%}" for e in reversed(others) if e.handed_over is not None]:
        lines.append(f"Other batches that ask the same, the oldest first: {', '.join(earlier)}.")
    if batch.promise:
        rows = audited_rows(contents, await DecisionLog(records).read(contents.asked()))
        promise = await asyncio.to_thread(promise_of, [row for _, row in rows], batch.promise)
        lines += promise_lines(promise)
    return {"lines": lines}
