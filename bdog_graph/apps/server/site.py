"""What we add to any server: the page, its routes, and the middleware that checks requests."""

from pathlib import Path

from starlette.middleware import Middleware
from starlette.responses import FileResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from bdog_graph.apps.server.middleware import RequestMiddleware
from bdog_graph.apps.server.routes import (
    batches,
    managing,
    promising,
    reviewing,
    uploading,
    viewing,
)
from bdog_graph.apps.server.routes.context import route
from bdog_graph.apps.views.pages import WEB

_PAGE = Path(__file__).with_name("page")
# A wheel has the examples inside the package, and a checkout beside it.
_PLACES = [above / "examples" for above in _PAGE.parents[2:4]]
_EXAMPLES = next((each for each in _PLACES if each.is_dir()), _PLACES[0])
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".png": "image/png"}
_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"
    ),
    "cache-control": "no-cache",
}


class ServePage:
    """Serves the page's files with no token. They hold no data, and a browser cannot send one."""

    def __init__(self, inner: ASGIApp) -> None:
        self._inner = inner
        files = [*_PAGE.iterdir(), *WEB.iterdir()]
        self._files = {
            f"/page/{file.name}": file for file in files if file.suffix in (".css", ".js")
        }
        self._files |= {f"/page/examples/{file.name}": file for file in _EXAMPLES.glob("*.png")}
        self._files["/"] = _PAGE / "index.html"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        file = self._files.get(scope["path"]) if scope.get("method") == "GET" else None
        if file is None:
            return await self._inner(scope, receive, send)
        response = FileResponse(file, media_type=_TYPES[file.suffix], headers=_HEADERS)
        return await response(scope, receive, send)


MIDDLEWARE = [Middleware(ServePage), Middleware(RequestMiddleware)]
_ONE = "/debates/{thread:uuid}"
_UPLOAD = "/debates/uploads/{key:uuid}"
# Only `me`, `waiting` and `images` are for other programs. The rest may change with the page.
ROUTES: list[BaseRoute] = [
    route("GET", "/debates/me", viewing.me),
    route("GET", "/debates/list", viewing.listed),
    route("GET", "/debates/waiting", reviewing.waiting),
    route("POST", "/debates/next", reviewing.next_row),
    route("GET", "/debates/sheet", batches.sheet),
    route("GET", "/debates/figures", batches.figures),
    route("GET", "/debates/batches", batches.listed),
    route("GET", "/debates/batch", batches.view),
    route("GET", "/debates/batch/report", batches.report),
    route("POST", "/debates/batch/promise", promising.promise),
    route("POST", "/debates/batch/stop", uploading.stop),
    route("POST", "/debates/batch/resume", uploading.go_on),
    route("POST", f"{_UPLOAD}/file", uploading.add_file),
    route("POST", f"{_UPLOAD}/estimate", uploading.estimate),
    route("POST", f"{_UPLOAD}/start", uploading.start),
    route("POST", "/debates/records", batches.records),
    route("POST", "/debates/ask", managing.ask),
    route("POST", f"{_ONE}/view", viewing.view),
    route("GET", f"{_ONE}/images/{{number:int}}", viewing.image),
    route("GET", f"{_ONE}/batches", batches.containing),
    route("GET", f"{_ONE}/thumbnail", viewing.thumbnail),
    route("POST", f"{_ONE}/decide", reviewing.decide),
    route("POST", f"{_ONE}/correct", reviewing.correct),
    route("POST", f"{_ONE}/rules", reviewing.rules),
    route("POST", f"{_ONE}/resume", managing.resume),
    route("POST", f"{_ONE}/stop", managing.stop),
    route("POST", f"{_ONE}/delete", managing.delete),
    route("GET", f"{_ONE}/export", viewing.export),
]
