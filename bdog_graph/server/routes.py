"""The page's routes: the review queue, a debate's images and its drawing.

Each follows the thread's own access rules.
"""

import asyncio
import base64
import hashlib
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from bdog_graph.blueprint.edits import Edit, apply_edits
from bdog_graph.blueprint.graph import Blueprint
from bdog_graph.engine.owners import LOCAL_OWNER
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.limits import MAX_EDITS
from bdog_graph.result import Result
from bdog_graph.review.decision import default_reviewer
from bdog_graph.runs.debates import Debates
from bdog_graph.server.users import REVIEWER, may_review
from bdog_graph.views.grounds import fields_shown
from bdog_graph.views.pages import debate_fragment
from bdog_graph.views.timeline import Moment, changed

_PRIVATE = {"cache-control": "private, no-store", "x-content-type-options": "nosniff"}


class _Wanted(BaseModel):
    unless: str | None = None  # the version that the page already shows
    edits: list[Edit] = Field(default=[], max_length=MAX_EDITS)  # to draw, and not to keep


async def _visible(request: Request) -> Result | None:
    """None both for a debate that has not begun and for one that is not the caller's to see."""
    debates: Debates = request.app.state.debates
    thread = str(request.path_params["thread"])
    snapshot = await debates.snapshots.of(thread)
    allowed = "header" in snapshot.values and await _may_see(request, thread, snapshot.values)
    return await debates.snapshots.result(snapshot) if allowed else None


async def _may_see(request: Request, thread: str, state: Mapping[str, Any]) -> bool:
    name = request.user.identity
    if name == LOCAL_OWNER or (REVIEWER in request.auth.scopes and may_review(name, state)):
        return True
    return bool(name == await request.app.state.debates.saver.owner_of(thread))


async def waiting(request: Request) -> Response:
    """The review queue, least confident first. An unknown confidence is the least."""
    debates: Debates = request.app.state.debates
    user = request.user.identity
    owner = None if user == LOCAL_OWNER or REVIEWER in request.auth.scopes else user
    entries = [
        (entry.confidence or 0, _asked(entry.created, entry.decisions), entry.thread)
        async for entry in debates.catalogue.find(status="waiting", owner=owner)
    ]
    listed = [{"thread": thread, "asked": asked} for _, asked, thread in sorted(entries)]
    return JSONResponse({"waiting": listed}, headers=_PRIVATE)


def _asked(created: str, decisions: int) -> str:
    """Tells one request of a debate from the next: it changes when a decision is taken."""
    return f"{created} {decisions}"


async def image(request: Request) -> Response:
    debates: Debates = request.app.state.debates
    try:
        pictures = (
            await debates.pictures(str(request.path_params["thread"]))
            if await _visible(request)
            else []
        )
        picture = pictures[request.path_params["number"]]
    except (IndexError, BdogError):
        raise HTTPException(404, "There is no such image.") from None
    return Response(
        base64.b64decode(picture.base64), media_type=picture.mime_type, headers=_PRIVATE
    )


async def view(request: Request) -> Response:
    """The page's own route, and no promise to other programs."""
    result = await _visible(request)
    try:
        wanted = _Wanted.model_validate_json(await request.body())
        drawn = await asyncio.to_thread(_drawn, result, wanted) if result else {}
    except (ValidationError, BdogError) as error:
        cause = describe_invalid(error) if isinstance(error, ValidationError) else error.message
        return JSONResponse({"detail": cause}, 422)
    if drawn and request.user.identity == LOCAL_OWNER:  # a token's owner needs no name
        drawn["reviewer"] = default_reviewer()
    return JSONResponse(drawn, headers=_PRIVATE)


def _drawn(result: Result, wanted: _Wanted) -> dict[str, Any]:
    version = hashlib.sha256(result.model_dump_json().encode()).hexdigest()
    if version == wanted.unless:
        return {}
    draft = _draft(result, wanted.edits) if result.review and result.review["graph"] else None
    return {
        "version": version,
        "asked": _asked(result.created, len(result.reviews)),
        "html": debate_fragment(result, draft=draft),
        "status": result.status,
        "options": result.question.options,
        "fields": result.question.form and _fields_to_decide(result),
        "review": result.review and {"error": result.review["error"]},
        "graph": draft.graph.model_dump() if draft and draft.graph else None,
    }


def _fields_to_decide(result: Result) -> list[dict[str, Any]]:
    form, shown = result.question.fields, fields_shown(result) if result.review else {}
    return [{"name": n, "text": str(each), "options": form[n].options} for n, each in shown.items()]


def _draft(result: Result, edits: list[Edit]) -> Moment:
    request = result.review or {}
    graph, size = Blueprint.model_validate(request["graph"]), result.settings.max_entities
    tried = apply_edits(
        graph, edits, author="you", round=request["round"], max_entities=size
    ).whole()
    notes = [] if edits else ["This is the graph that the next step reads."]
    notes += [
        f"Only the {each['side']} graph has {each['item']}" for each in request["differences"]
    ]
    return changed(
        Moment("Your review", "draft", graph=tried.graph, edits=tried.edits, notes=notes), graph
    )


ROUTES = [
    Route("/debates/waiting", waiting),
    Route("/debates/{thread:uuid}/images/{number:int}", image),
    Route("/debates/{thread:uuid}/view", view, methods=["POST"]),
]
