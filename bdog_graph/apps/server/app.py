"""What `bdog serve` adds to LangGraph's server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.middleware import Middleware

from bdog_graph.apps.server.archive import FolderArchive
from bdog_graph.apps.server.site import MIDDLEWARE, ROUTES
from bdog_graph.apps.server.threads import MirrorThreads, keep_runs_off_the_disk
from bdog_graph.models.gateway import Gateway
from bdog_graph.storage.debates import open_debates


@asynccontextmanager
async def lifespan(app: Starlette) -> AsyncIterator[None]:
    await keep_runs_off_the_disk()
    async with open_debates(Gateway()) as debates:
        app.state.debates, app.state.archive = debates, FolderArchive(debates)
        await debates.catalogue.catch_up()
        yield


app = Starlette(
    routes=ROUTES, middleware=[*MIDDLEWARE, Middleware(MirrorThreads)], lifespan=lifespan
)
