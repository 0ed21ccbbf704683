"""One debate as the page shows it: its drawing, its pictures, and whether it is running."""

from __future__ import annotations

import asyncio
import base64
import hashlib
from datetime import UTC, datetime

from pydantic import BaseModel, Field
from starlette.responses import Response

from bdog_graph.apps.server.routes.visit import Visit, no_such_debate
from bdog_graph.apps.server.runs import Running, Runs
from bdog_graph.apps.server.users import may_decide, owns
from bdog_graph.apps.views.pages import debate_fragment
from bdog_graph.apps.views.timeline import Moment, changed
from bdog_graph.apps.views.wording import fields_shown
from bdog_graph.base.answers import ROOT, FieldAnswer
from bdog_graph.base.result import Json, Result, ReviewRequest
from bdog_graph.base.tables import spread_form
from bdog_graph.blueprint.edits import Edit, apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.documents.picture_store import load_pictures
from bdog_graph.errors import BdogError
from bdog_graph.extraction.rules import rules_of
from bdog_graph.limits import MAX_EDITS
from bdog_graph.models.client import last_retry
from bdog_graph.review.decision import require_current, stage_of
from bdog_graph.review.state import State

_HOW_TO_EDIT = "This is the graph that the next step reads. Choose any part of it to correct that."


class _Wanted(BaseModel):
    unless: str | None = None  # the version that the page already shows
    request: str | None = None  # that the page shows, and that the edits are for
    edits: list[Edit] = Field(default=[], max_length=MAX_EDITS)  # to draw, and not to keep


async def image(visit: Visit) -> Response:
    entry, number = await visit.entry(), visit.request.path_params["number"]
    try:
        (picture,) = await load_pictures(visit.archive.store, entry.owner, [entry.images[number]])
    except (IndexError, BdogError):
        raise BdogError("There is no such image.", "missing") from None
    return Response(base64.b64decode(picture.base64), media_type=picture.mime_type)


async def view(visit: Visit) -> Json:
    wanted, entry = await visit.body(_Wanted), await visit.archive.entry(visit.thread)
    if not (entry and (entry.status or entry.problem)):
        return await _not_begun(visit)
    if not may_decide(visit.user, entry):
        raise no_such_debate()
    running = await visit.runs(entry).running()
    snapshot = await visit.archive.snapshots.of(entry.thread)
    # The request is checked against the very state that is drawn. Otherwise a decision that came
    # between the two would replace the reader's screen without a word.
    if wanted.request and entry.status:
        require_current(State.of(snapshot.values), wanted.request)
    if not await visit.may_see(entry):
        raise no_such_debate()
    if "header" not in snapshot.values:  # where nodes keep the index, it is ahead by a moment
        return await _not_begun(visit)
    result = await visit.archive.snapshots.result(snapshot)
    if running and result.status == "failed":  # that failure is what is being tried again
        result = result.model_copy(update={"status": "unfinished", "error": None})
    said = entry.model_dump(include={"files", "batch"}) | {
        "earlier": [each.question for each in State.of(snapshot.values).earlier],
        "is_own": owns(visit.user, entry),
        "running": await _progress(visit, running, str(snapshot.created_at))
        if running and result.status != "done"
        else None,
    }
    return said | await asyncio.to_thread(_drawn, result, wanted)


async def _not_begun(visit: Visit) -> Json:
    """A question that waits for its turn has a run, and nothing stored yet."""
    runs = Runs(visit.request.scope, visit.thread, visit.user.name)
    # If the run has just ended, there is a debate by now, and the page will ask again.
    if await runs.running() or (
        (entry := await visit.archive.entry(visit.thread)) and entry.status
    ):
        return {"is_queued": True}
    raise no_such_debate()


async def _progress(visit: Visit, running: Running, last_step: str) -> Json:
    retry = await last_retry(visit.archive.store, visit.thread)
    step_began = max(running.since, datetime.fromisoformat(last_step))
    is_recent = retry and datetime.fromisoformat(retry.time) > step_began
    return {
        "seconds": max(0, int((datetime.now(UTC) - running.since).total_seconds())),
        "is_queued": running.is_queued,
        "in_a_terminal": running.run is None,
        "retry": retry.model_dump() if retry and is_recent else None,
    }


def _drawn(result: Result, wanted: _Wanted) -> Json:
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
        "html": debate_fragment(result, draft=draft),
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
