"""What we add to any server: the page, its routes, and the middleware that checks requests."""

from pathlib import Path

from starlette.middleware import Middleware
from starlette.responses import FileResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from bdog_graph.apps.server.middleware import RequestMiddleware
from bdog_graph.apps.server.routes import (
    asking,
    batches,
    figures,
    listing,
    managing,
    queue,
    reviewing,
    viewing,
)
from bdog_graph.apps.server.routes.visit import route
from bdog_graph.apps.views.pages import WEB

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src data: blob:; frame-ancestors 'none'",
    "cache-control": "no-cache",
}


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


MIDDLEWARE = [Middleware(ServePage), Middleware(RequestMiddleware)]
_ONE = "/debates/{thread:uuid}"
# Only `me`, `waiting` and `images` are for other programs. The rest may change with the page.
ROUTES: list[BaseRoute] = [
    route("GET", "/debates/me", listing.me),
    route("GET", "/debates/list", listing.listed),
    route("GET", "/debates/waiting", queue.waiting),
    route("POST", "/debates/next", queue.next_row),
    route("GET", "/debates/sheet", batches.sheet),
    route("GET", "/debates/figures", figures.figures),
    route("POST", "/debates/records", batches.records),
    route("POST", "/debates/ask", asking.ask),
    route("POST", f"{_ONE}/view", viewing.view),
    route("GET", f"{_ONE}/images/{{number:int}}", viewing.image),
    route("GET", f"{_ONE}/thumbnail", listing.thumbnail),
    route("POST", f"{_ONE}/decide", reviewing.decide),
    route("POST", f"{_ONE}/correct", reviewing.correct),
    route("POST", f"{_ONE}/rules", reviewing.rules),
    route("POST", f"{_ONE}/resume", managing.resume),
    route("POST", f"{_ONE}/stop", managing.stop),
    route("POST", f"{_ONE}/delete", managing.delete),
    route("GET", f"{_ONE}/export", managing.export),
]
