"""What `bdog serve` adds to LangGraph's server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import FileResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from bdog_graph.models.gateway import Gateway
from bdog_graph.runs.debates import open_debates
from bdog_graph.server.door import Door
from bdog_graph.server.routes import ROUTES
from bdog_graph.server.threads import MirrorThreads
from bdog_graph.views.pages import WEB

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src data: blob:; frame-ancestors 'none'",
    "cache-control": "no-cache",
}


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    async with open_debates(Gateway()) as debates:
        app.state.debates = debates
        await debates.catalogue.catch_up()
        yield


class ServePage:
    """The page's files hold nobody's data, and a browser cannot send a token to load them."""

    def __init__(self, inner: ASGIApp) -> None:
        self._inner = inner
        files = [*_PAGE.iterdir(), *WEB.iterdir()]
        self._files = {
            f"/page/{file.name}": file for file in files if file.suffix in (".css", ".js")
        }
        self._files["/"] = _PAGE / "index.html"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        file = self._files.get(scope["path"]) if scope.get("method") == "GET" else None
        respond = (
            FileResponse(file, media_type=_TYPES[file.suffix], headers=_HEADERS)
            if file
            else self._inner
        )
        await respond(scope, receive, send)


app = Starlette(
    routes=ROUTES,
    middleware=[Middleware(ServePage), Middleware(Door), Middleware(MirrorThreads)],
    lifespan=lifespan,
)
