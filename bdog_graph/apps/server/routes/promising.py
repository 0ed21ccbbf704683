"""Promising an accuracy for a batch, and drawing the rows that must be checked for it."""

from contextlib import suppress

from pydantic import Field

from bdog_graph.apps.server.routes.context import RouteContext
from bdog_graph.apps.server.routes.finding_batches import Named, own_batch
from bdog_graph.apps.server.uploaded_batches import is_running
from bdog_graph.base.result import Json
from bdog_graph.errors import BdogError
from bdog_graph.jobs.audit.run import draw_for_promise
from bdog_graph.storage.batches import Batch, Batches
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.remote import open_remote


class _Promise(Named):
    accuracy: float = Field(gt=0, le=1)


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
