"""The routes that only read: who is calling, their list of debates, one debate and its pictures."""

import asyncio
import base64
import hashlib
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import HTMLResponse, Response

from bdog_graph.apps.server.routes.context import RouteContext, no_such_debate
from bdog_graph.apps.server.runs import Running, Runs
from bdog_graph.apps.server.users import may_decide, owns
from bdog_graph.apps.views.pages import debate_fragment, debate_page
from bdog_graph.apps.views.story import speaker_in
from bdog_graph.apps.views.timeline import Moment, changed
from bdog_graph.apps.views.wording import fields_shown
from bdog_graph.base.answers import ROOT, Assurance, FieldAnswer
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Result, ReviewRequest, Status
from bdog_graph.base.tables import spread_form
from bdog_graph.blueprint.edits import Edit, apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.documents.images import Picture, opened, shrunk
from bdog_graph.documents.picture_store import derived, load_marked, load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.extraction.rules import rules_of
from bdog_graph.limits import MAX_EDITS
from bdog_graph.models.client import last_retry
from bdog_graph.review.decision import default_reviewer, require_current, stage_of
from bdog_graph.review.state import State
from bdog_graph.storage.entries import Entry

_PAGE = 12
_THUMBNAIL_EDGE = 400
_LONGEST_TEXT = 200
_HOW_TO_EDIT = "This is the graph that the next step reads. Choose any part of it to correct that."


class _Listing(BaseModel):
    search: str | None = None
    show: Status | Literal["decided"] | None = None
    assurance: Assurance | None = None
    batch: str | None = None
    reviewer: str | None = None  # the caller's name, on a server without tokens
    page: int = Field(default=1, ge=1)


async def me(ctx: RouteContext) -> Json:
    """Without tokens, the page asks for a name, and suggests the login."""
    user = ctx.user
    login = default_reviewer() if user.name == LOCAL_OWNER else None
    return {"name": user.name, "reviews": user.reviews, "login": login}


async def listed(ctx: RouteContext) -> Json:
    wanted, user = ctx.query(_Listing), ctx.user
    is_local = user.name == LOCAL_OWNER
    is_for_review = user.reviews and wanted.show in ("waiting", "decided")
    reviewer = ctx.reviewer(wanted.reviewer)
    entries = []
    async for entry in ctx.archive.index.find(
        owner=None if is_local or is_for_review else user.name,
        batch=wanted.batch,
        search=wanted.search,
        assurance=wanted.assurance,
        **({"reviewer": reviewer} if wanted.show == "decided" else {"status": wanted.show}),
    ):
        if entry.status:
            entries.append(entry)
        if len(entries) > wanted.page * _PAGE:
            break
    shown = entries[(wanted.page - 1) * _PAGE :]
    return {
        "debates": [await _row(ctx, entry) for entry in shown[:_PAGE]],
        "more": len(shown) > _PAGE,
    }


async def _row(ctx: RouteContext, entry: Entry) -> Json:
    is_running = entry.status in ("unfinished", "failed") and await ctx.runs(entry).running()
    shown = {"thread", "changed", "files", "batch", "reviewers", "assurance"}
    return entry.model_dump(include=shown) | {
        "status": "running" if is_running else entry.status,
        "question": entry.question[:_LONGEST_TEXT],
        "answer": entry.answer and entry.answer[:_LONGEST_TEXT],
        "has_picture": bool(entry.images),
    }


async def thumbnail(ctx: RouteContext) -> Response:
    entry, store = await ctx.entry(), ctx.archive.store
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


class _View(BaseModel):
    unless: str | None = None  # the version that the page already shows
    request: str | None = None  # the review request that the page shows, and that the edits are for
    edits: list[Edit] = Field(default=[], max_length=MAX_EDITS)  # to preview, and not to save


async def image(ctx: RouteContext) -> Response:
    entry, number = await ctx.entry(), ctx.request.path_params["number"]
    try:
        (picture,) = await load_pictures(ctx.archive.store, entry.owner, [entry.images[number]])
    except (IndexError, BdogError):
        raise BdogError("There is no such image.", "missing") from None
    return Response(base64.b64decode(picture.base64), media_type=picture.mime_type)


async def view(ctx: RouteContext) -> Json:
    wanted, entry = await ctx.body(_View), await ctx.archive.index.get(ctx.thread)
    if not (entry and (entry.status or entry.problem)):
        return await _not_begun(ctx)
    if not may_decide(ctx.user, entry):
        raise no_such_debate()
    running = await ctx.runs(entry).running()
    snapshot = await ctx.archive.snapshots.of(entry.thread)
    # The request is checked against the very state that is drawn. Otherwise a decision that came
    # between the two would replace the reader's screen without a word.
    if wanted.request and entry.status:
        require_current(State.of(snapshot.values), wanted.request)
    if not await ctx.may_see(entry):
        raise no_such_debate()
    if "header" not in snapshot.values:  # where nodes keep the index, it is ahead by a moment
        return await _not_begun(ctx)
    result = await ctx.archive.snapshots.result(snapshot)
    if running and result.status == "failed":  # that failure is what is being tried again
        result = result.model_copy(update={"status": "unfinished", "error": None})
    # While its request stands, nothing that a reviewer goes by has changed, even if a batch is
    # rechecking it. So their screen is left alone.
    is_as_shown = bool(wanted.request and wanted.unless)
    running = None if is_as_shown else running
    about = entry.model_dump(include={"files", "batch"}) | {
        "earlier": [each.question for each in State.of(snapshot.values).earlier],
        "is_own": owns(ctx.user, entry),
        "running": await _progress(ctx, running, str(snapshot.created_at), result)
        if running and result.status != "done"
        else None,
    }
    if is_as_shown:
        return about
    marked = await load_marked(ctx.archive.store, entry.owner, result.question, result.looks)
    return about | await asyncio.to_thread(_rendered, result, wanted, marked)


async def _not_begun(ctx: RouteContext) -> Json:
    """A queued question has a run, but nothing stored yet."""
    runs = Runs(ctx.scope, ctx.thread, ctx.user.name)
    # If the run has just ended, there is a debate by now, and the page will ask again.
    if await runs.running() or (
        (entry := await ctx.archive.index.get(ctx.thread)) and entry.status
    ):
        return {"is_queued": True}
    raise no_such_debate()


async def _progress(ctx: RouteContext, running: Running, last_step: str, result: Result) -> Json:
    retry = await last_retry(ctx.archive.store, ctx.thread)
    step_began = max(running.since, datetime.fromisoformat(last_step))
    is_recent = retry and datetime.fromisoformat(retry.time) > step_began
    return {
        "seconds": max(0, int((datetime.now(UTC) - running.since).total_seconds())),
        "speaker": speaker_in(result),
        "is_queued": running.is_queued,
        "in_a_terminal": running.run is None,
        "retry": retry.model_dump() if retry and is_recent else None,
    }


def _rendered(result: Result, wanted: _View, marked: dict[int, Picture]) -> Json:
    version = hashlib.sha256(result.model_dump_json().encode()).hexdigest()
    if version == wanted.unless:
        return {}
    draft = (
        _draft(result, result.review, wanted.edits)
        if result.review and result.review["graph"]
        else None
    )
    return {
        "version": version,
        "stage": stage_of(result.created, len(result.reviews)),
        "html": debate_fragment(result, draft=draft, marked=marked),
        "status": result.status,
        "options": result.question.options,
        "fields": result.question.form and _fields_to_decide(result),
        "offered": _offered(result.standing.answers.get(ROOT)) if result.review else None,
        "has_rules": bool(rules_of(spread_form(result.question.form or {}, {}))),
        "request": result.review and result.review["id"],
        "deciders": {each.request: each.reviewer for each in result.reviews if each.request},
        "is_final": bool(result.review and result.review["final"]),
        "graph": draft.graph.model_dump() if draft and draft.graph else None,
    }


def _fields_to_decide(result: Result) -> list[Json]:
    form, shown = result.question.fields, fields_shown(result)
    return [
        {
            "name": name,
            "text": str(each),
            "options": form[name].options,
            "offered": _offered(each),
            "columns": list(form[name].columns or ()),
        }
        for name, each in shown.items()
    ]


def _offered(answer: FieldAnswer | None) -> str | None:
    return next((e.offers for e in answer.witnesses if e.offers), None) if answer else None


def _draft(result: Result, request: ReviewRequest, edits: list[Edit]) -> Moment:
    graph, size = Blueprint.model_validate(request["graph"]), result.settings.max_entities
    tried = apply_edits(
        graph, edits, author="you", round=request["round"], max_entities=size
    ).whole()
    notes = [] if edits else [_HOW_TO_EDIT]
    notes += [
        f"Only the {each['side']} graph has {each['item']}" for each in request["differences"]
    ]
    return changed(
        Moment("Your review", "draft", graph=tried.graph, edits=tried.edits, notes=notes), graph
    )


class _Export(BaseModel):
    format: Literal["html", "json"] = "html"
    earlier: int | None = None


async def export(ctx: RouteContext) -> Response:
    entry, wanted = await ctx.entry(), ctx.query(_Export)
    if wanted.earlier:
        result = await ctx.archive.snapshots.earlier(entry.thread, wanted.earlier)
    else:
        result = await ctx.result(entry.thread)
    if wanted.format == "json":
        return Response(result.model_dump_json(indent=2), media_type="application/json")
    pictures = await load_pictures(ctx.archive.store, entry.owner, result.question.images)
    files = [] if wanted.earlier else entry.files
    marked = await load_marked(ctx.archive.store, entry.owner, result.question, result.looks)
    return HTMLResponse(await asyncio.to_thread(debate_page, result, pictures, None, files, marked))
