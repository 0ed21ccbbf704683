"""Batches on a server: their list, pages and sheets, and `--server`'s records."""

import asyncio
import tempfile
import zipfile
from pathlib import Path
from typing import Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse, Response

from bdog_graph.apps.server.routes.context import RouteContext
from bdog_graph.apps.server.routes.finding_batches import (
    Named,
    as_seen_by_caller,
    batches_of,
    is_own_batch,
)
from bdog_graph.apps.server.uploaded_batches import Upload, is_running
from bdog_graph.apps.views.batch_overview import GROUPS, Overview
from bdog_graph.base.result import Json
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.columns import columns_for, sheet_row
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.storage.batches import Batches, settings_of
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.records import Kind

_EARLIER = 5  # other batches that a batch's figures compare it with


class _Rows(Named):
    show: str | None = None
    page: int = Field(default=1, ge=1)


class _Sheet(Named):
    format: Literal["csv", "xlsx"] = "csv"


class _Records(BaseModel):
    kind: Kind = "batches"
    get: list[str] | None = None
    write: dict[Kind, dict[str, Json | None]] | None = None
    marks: list[str] | None = None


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
    wanted = ctx.query(_Sheet)
    batch, contents, seen = await as_seen_by_caller(ctx, wanted)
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


async def _overview(ctx: RouteContext, wanted: Named) -> tuple[Overview, set[int]]:
    batch, contents, seen = await as_seen_by_caller(ctx, wanted)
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
    batch, is_own = overview.batch, is_own_batch(ctx, wanted)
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
