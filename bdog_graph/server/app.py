"""The routes that `bdog serve` adds to LangGraph's own."""

import base64
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from bdog_graph.debate.store import LOCAL_OWNER
from bdog_graph.errors import BdogError
from bdog_graph.models.gateway import Gateway
from bdog_graph.runs.debates import Debates, open_debates
from bdog_graph.server.threads import ThreadMirror
from bdog_graph.server.users import REVIEWER, may_review


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    async with open_debates(Gateway()) as debates:
        app.state.debates = debates
        app.state.mirror = ThreadMirror(debates)
        await app.state.mirror.refresh()
        yield


class MirrorThreads:
    def __init__(self, inner: ASGIApp) -> None:
        self._inner = inner

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        resource, _, rest = str(scope.get("path", "")).removeprefix("/").partition("/")
        if resource == "threads":
            only = ""
            with suppress(ValueError):
                only = str(uuid.UUID(rest.partition("/")[0]))
            await app.state.mirror.refresh(only)
        await self._inner(scope, receive, send)


async def image(request: Request) -> Response:
    debates: Debates = request.app.state.debates
    thread, name = str(request.path_params["thread"]), request.user.identity
    state = (await debates.snapshot(thread)).values
    reviews = REVIEWER in request.auth.scopes and may_review(name, state)
    try:
        if not (name in (LOCAL_OWNER, state.get("owner")) or reviews):
            raise LookupError
        picture = (await debates.pictures(thread))[request.path_params["number"]]
    except (LookupError, BdogError):
        raise HTTPException(404, "There is no such image.") from None
    headers = {"cache-control": "private, no-store", "x-content-type-options": "nosniff"}
    return Response(base64.b64decode(picture.base64), media_type=picture.mime_type, headers=headers)


app = Starlette(
    routes=[Route("/debates/{thread:uuid}/images/{number:int}", image)],
    middleware=[Middleware(MirrorThreads)],
    lifespan=lifespan,
)
