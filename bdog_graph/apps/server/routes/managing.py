"""Stopping, resuming, exporting and deleting one debate."""

from __future__ import annotations

import asyncio
from typing import Literal

from pydantic import BaseModel
from starlette.responses import HTMLResponse, Response

from bdog_graph.apps.server.routes.visit import Visit
from bdog_graph.apps.views.pages import debate_page
from bdog_graph.base.result import Json
from bdog_graph.documents.picture_store import load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.storage.remote import LATEST


class _Export(BaseModel):
    format: Literal["html", "json"] = "html"
    earlier: int | None = None


async def stop(visit: Visit) -> Json:
    runs = visit.runs(await visit.own_entry())
    running = await runs.running()
    if running and running.run is None:
        raise BdogError("This debate was started in a terminal. Stop it there.", "busy")
    if running and running.run:
        await runs.cancel(running.run)
    return {}


async def resume(visit: Visit) -> Json:
    async with visit.archive.turn(visit.thread):
        entry = await visit.own_entry()
        await visit.runs(entry).require_idle()
        if (await visit.result(entry.thread)).status in ("failed", "unfinished"):
            await visit.runs(entry).start(input=None, checkpoint=LATEST)
    return {}


async def delete(visit: Visit) -> Json:
    async with visit.archive.turn(visit.thread):
        runs = visit.runs(await visit.own_entry())
        await runs.require_idle()
        await runs.delete_thread()
    return {}


async def export(visit: Visit) -> Response:
    entry, wanted = await visit.entry(), visit.query(_Export)
    if wanted.earlier:
        result = await visit.archive.snapshots.earlier(entry.thread, wanted.earlier)
    else:
        result = await visit.result(entry.thread)
    if wanted.format == "json":
        return Response(result.model_dump_json(indent=2), media_type="application/json")
    pictures = await load_pictures(visit.archive.store, entry.owner, result.question.images)
    files = [] if wanted.earlier else entry.files
    return HTMLResponse(await asyncio.to_thread(debate_page, result, pictures, None, files))
