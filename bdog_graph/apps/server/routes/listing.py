"""Who the caller is, and their debates, from the index."""

from __future__ import annotations

import asyncio
import base64
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from bdog_graph.apps.server.routes.visit import Visit
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Status
from bdog_graph.documents.images import opened, shrunk
from bdog_graph.documents.picture_store import derived, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.review.decision import default_reviewer
from bdog_graph.storage.entries import Entry

_PAGE = 12
_THUMBNAIL_EDGE = 400
_LONGEST_TEXT = 200


class _Wanted(BaseModel):
    search: str | None = None
    show: Status | Literal["decided"] | None = None
    batch: str | None = None
    reviewer: str | None = None  # the caller's name, on a server without tokens
    page: int = Field(default=1, ge=1)


async def me(visit: Visit) -> Json:
    """Without tokens, the page asks for a name, and suggests the login."""
    user = visit.user
    login = default_reviewer() if user.name == LOCAL_OWNER else None
    return {"name": user.name, "reviews": user.reviews, "login": login}


async def listed(visit: Visit) -> Json:
    wanted, user = visit.query(_Wanted), visit.user
    is_local = user.name == LOCAL_OWNER
    is_for_review = user.reviews and wanted.show in ("waiting", "decided")
    reviewer = visit.reviewer(wanted.reviewer)
    entries = []
    async for entry in visit.archive.find(
        owner=None if is_local or is_for_review else user.name,
        batch=wanted.batch,
        search=wanted.search,
        **({"reviewer": reviewer} if wanted.show == "decided" else {"status": wanted.show}),
    ):
        if entry.status:
            entries.append(entry)
        if len(entries) > wanted.page * _PAGE:
            break
    shown = entries[(wanted.page - 1) * _PAGE :]
    return {
        "debates": [await _row(visit, entry) for entry in shown[:_PAGE]],
        "more": len(shown) > _PAGE,
    }


async def _row(visit: Visit, entry: Entry) -> Json:
    is_running = entry.status in ("unfinished", "failed") and await visit.runs(entry).running()
    return entry.model_dump(include={"thread", "changed", "files", "batch", "reviewers"}) | {
        "status": "running" if is_running else entry.status,
        "question": entry.question[:_LONGEST_TEXT],
        "answer": entry.answer and entry.answer[:_LONGEST_TEXT],
        "has_picture": bool(entry.images),
    }


async def thumbnail(visit: Visit) -> Response:
    entry, store = await visit.entry(), visit.archive.store
    if not entry.images:
        raise BdogError("This debate has no picture.", "missing")

    async def make() -> Json:
        (picture,) = await load_pictures(store, entry.owner, entry.images[:1])
        small = await asyncio.to_thread(
            lambda: shrunk(opened(picture), _THUMBNAIL_EDGE, is_photo=True)
        )
        return {"base64": small.base64}

    made = await derived(store, entry.owner, entry.images[0], f"thumbnail {_THUMBNAIL_EDGE}", make)
    return Response(base64.b64decode(made["base64"]), media_type="image/jpeg")
