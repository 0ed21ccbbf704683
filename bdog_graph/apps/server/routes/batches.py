"""Batches on a server: their list, pages, sheets and promises, and `--server`'s records."""

import asyncio
import tempfile
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse, Response

from bdog_graph.apps.server.routes.context import RouteContext
from bdog_graph.apps.server.uploaded_batches import Upload, is_running
from bdog_graph.apps.server.users import may_see
from bdog_graph.apps.views.batch_overview import GROUPS, Overview
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Result
from bdog_graph.errors import BdogError
from bdog_graph.jobs.audit.run import draw_for_promise
from bdog_graph.jobs.batch.columns import columns_for, sheet_row
from bdog_graph.jobs.batch.items import naturally
from bdog_graph.jobs.batch.queue import refresh
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.storage.batches import Batch, Batches, Contents, Row, record_from, settings_of
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.records import Kind
from bdog_graph.storage.remote import open_remote

_EARLIER = 5  # other batches that a batch's figures compare it with


class Named(BaseModel):
    owner: str
    name: str
    id: str | None = None  # none for debates that were only given a batch's name

    def names(self, batch: Batch) -> bool:
        return batch.id == self.id if self.id else batch.name == self.name


class _Rows(Named):
    show: str | None = None
    page: int = Field(default=1, ge=1)


class _Promise(Named):
    accuracy: float = Field(gt=0, le=1)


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


async def _found(ctx: RouteContext, wanted: Named) -> tuple[Batch, Contents, set[int]]:
    """A batch as it stands, and the rows that the caller may see. Its owner may see them all."""
    own = ctx.archive.records(wanted.owner)
    await ctx.archive.index.catch_up()
    batch = next((each for each in await Batches(own).listed() if wanted.names(each)), None)
    if batch:
        contents = await Batches(own).contents(batch)
    else:
        batch, contents = await _labelled(ctx, wanted)
    seen = set(range(len(contents.rows)))
    if not _owns(ctx, wanted):
        entries = {t: await ctx.archive.index.get(t) for row in contents.rows for t in row.debates}
        threads = {t for t, entry in entries.items() if entry and may_see(ctx.user, entry)}
        seen = {n for n, row in enumerate(contents.rows) if set(row.debates or [""]) <= threads}
        for row in contents.rows:
            row.carried, row.edited = _asked_in(row), {}  # no debate shows a table's other columns
    if not seen:
        raise _no_such_batch()
    await refresh(contents, own, ctx.result)
    for row in (each for each in contents.rows if each.error and batch.folder):
        row.error = str(row.error).replace(f"{batch.folder}/", "")
    return batch, contents, seen


def _owns(ctx: RouteContext, wanted: Named) -> bool:
    return ctx.user.name in (wanted.owner, LOCAL_OWNER)


def _no_such_batch() -> BdogError:
    return BdogError("There is no such batch, or it is not yours to see.", "missing")


async def own_batch(ctx: RouteContext, wanted: Named) -> Batch:
    listed = await Batches(ctx.archive.records(wanted.owner)).listed() if _owns(ctx, wanted) else []
    if batch := next(filter(wanted.names, listed), None):
        return batch
    raise _no_such_batch()


async def sheet(ctx: RouteContext) -> Response:
    wanted = ctx.query(_Sheet)
    batch, contents, seen = await _found(ctx, wanted)
    count = len(contents.rows)
    contents.rows = [row for number, row in enumerate(contents.rows) if number in seen]
    decisions = await DecisionLog(ctx.archive.records(wanted.owner)).read(contents.asked())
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


async def _overview(ctx: RouteContext, wanted: Named) -> tuple[Overview, set[int]]:
    batch, contents, seen = await _found(ctx, wanted)
    decisions = await DecisionLog(ctx.archive.records(wanted.owner)).read(contents.asked())
    return await asyncio.to_thread(Overview, batch, contents, decisions), seen


async def figures(ctx: RouteContext) -> Json:
    """For the queue: how much of a batch people have decided, and how its promise stands."""
    wanted = ctx.query(Named)
    overview, _ = await _overview(ctx, wanted)
    batch, listed = overview.batch, await Batches(ctx.archive.records(wanted.owner)).listed()
    others = [e for e in listed if e.asked == batch.asked and e.id != batch.id][:_EARLIER]
    shares = ", ".join(f"{e.handed_over:.0%}" for e in others[::-1] if e.handed_over is not None)
    earlier = [f"In doubt in other batches that ask the same, oldest first: {shares}."]
    return {"lines": overview.lines() + earlier * bool(shares)}


async def listed(ctx: RouteContext) -> Json:
    """The caller's own batches, and for a reviewer those that wait or that they took part in."""
    index, user = ctx.archive.index, ctx.user
    entries = [
        e async for e in index.find(status="waiting", owner=None if user.reviews else user.name)
    ]
    waiting = {each.thread for each in entries}
    entries += [each async for each in index.find(reviewer=user.name)] if user.reviews else []
    seen, found = {each.thread for each in entries}, []
    for owner in {user.name, *(each.owner for each in entries)}:
        found += [
            Named(owner=owner, name=each.name, id=each.id).model_dump()
            | {
                "changed": each.changed,
                "is_own": owner == user.name,
                "is_running": bool(each.unanswered) and is_running(each),
                "waiting": len(waiting.intersection(each.threads)),
            }
            for each in await Batches(ctx.archive.records(owner)).listed()
            if owner == user.name or not seen.isdisjoint(each.threads)
        ]
    return {"batches": sorted(found, key=lambda each: str(each["changed"]), reverse=True)}


async def view(ctx: RouteContext) -> Json:
    wanted = ctx.query(_Rows)
    if wanted.show not in (None, *GROUPS):
        raise BdogError(f"A batch has no rows that are '{wanted.show}'.")
    overview, seen = await _overview(ctx, wanted)
    batch, is_own = overview.batch, _owns(ctx, wanted)
    upload = Upload.of(wanted.owner, batch)
    order = await asyncio.to_thread(upload.read_order) if upload else None
    is_wanted = bool(order and order.is_wanted)
    is_on = is_wanted or is_running(batch)
    standing = ("Stopping…" if order and not is_wanted else "Running…") if is_on else ""
    if order and order.problem and not is_on:
        standing = f"Stopped: {order.problem}"
    elif overview.counts["unfinished"] and not (is_on or order):
        how = "Drop the same files again" if upload else "Run the batch's command again"
        standing = f"Some debates were deleted, or have not ended. {how}: only those are asked."
    address = "#batch?" + urlencode(
        wanted.model_dump(include={*Named.model_fields}, exclude_none=True)
    )
    return {
        "html": await asyncio.to_thread(overview.fragment, address, wanted.show, wanted.page, seen),
        "standing": standing,
        "waiting": overview.counts["waiting"],
        "is_running": is_on,
        "may_stop": is_own and is_wanted,
        "may_go_on": is_own and bool(order) and not is_on,
        "may_promise": is_own and bool(batch.sheet) and not is_on,
    }


async def containing(ctx: RouteContext) -> Json:
    """The names of the batches that would lose a row's answer if this debate were deleted."""
    entry = await ctx.own_entry()
    return {"names": [each.name for each, _ in await batches_of(ctx, [entry])]}


async def report(ctx: RouteContext) -> Response:
    overview, _ = await _overview(ctx, ctx.query(Named))
    return HTMLResponse(await asyncio.to_thread(overview.report))


async def promise(ctx: RouteContext) -> Json:
    wanted = await ctx.body(_Promise)
    batch = await own_batch(ctx, wanted)
    if is_running(batch):  # its run would write the record back without the promise
        raise BdogError("This batch is running. Promise an accuracy when it has ended.", "busy")
    batch.promise = wanted.accuracy
    await Batches(ctx.archive.records(wanted.owner)).save_header(batch)
    await _draw(ctx, wanted.owner, batch)
    return {}


async def draw_after(ctx: RouteContext, decided: list[Entry]) -> int:
    """An error that an audit finds calls for more checks. Returns how many rows it has queued."""
    drawn, threads = 0, {each.thread for each in decided}
    for owner in {each.owner for each in decided}:
        for batch in await Batches(ctx.archive.records(owner)).listed():
            if batch.promise and not threads.isdisjoint(batch.threads):
                with suppress(BdogError):  # the batch's page says what its promise still needs
                    drawn += await _draw(ctx, owner, batch)
    return drawn


async def _draw(ctx: RouteContext, owner: str, batch: Batch) -> int:
    async with ctx.archive.lock(f"audit {batch.id}"), open_remote(ctx.server(owner)) as debates:
        await ctx.archive.index.catch_up()
        return await draw_for_promise(debates, ctx.archive.records(owner), batch)
