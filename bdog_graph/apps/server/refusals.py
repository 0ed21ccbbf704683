"""Our own errors, as HTTP responses."""

from starlette.responses import JSONResponse

from bdog_graph.errors import BdogError
from bdog_graph.review.decision import STALE

_STATUSES = {
    "auth": 401,
    "forbidden": 403,
    "missing": 404,
    "busy": 409,
    STALE: 409,
    "too large": 413,
    "too many": 429,
    "server": 502,
    "storage": 507,
}


def refusal(error: BdogError) -> JSONResponse:
    said = {"detail": error.message, "kind": error.kind}
    return JSONResponse(said, _STATUSES.get(error.kind, 422))
