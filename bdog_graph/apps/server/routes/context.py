"""What every route begins with: who is calling, and whether the debate is theirs to see."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from bdog_graph.apps.server.archive import archive_of
from bdog_graph.apps.server.middleware import refusal
from bdog_graph.apps.server.runs import InProcess, Runs
from bdog_graph.apps.server.users import User, identify, may_see, owns
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.result import Json, Result
from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError, describe_invalid
from bdog_graph.review.decision import default_reviewer, review_of
from bdog_graph.review.state import State
from bdog_graph.storage.entries import Entry

Model = TypeVar("Model", bound=BaseModel)
_PRIVATE = {"cache-control": "private, no-store", "x-content-type-options": "nosniff"}


def no_such_debate() -> BdogError:
    return BdogError("There is no such debate, or it is not yours to see.", "missing")


class RouteContext:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.scope = request.scope
        self.user = identify(request.headers)
        self.archive = archive_of(request.scope)

    @property
    def thread(self) -> str:
        return str(self.request.path_params["thread"])

    async def body(self, shape: type[Model]) -> Model:
        return shape.model_validate_json(await self.request.body())

    def query(self, shape: type[Model]) -> Model:
        return shape.model_validate({k: v for k, v in self.request.query_params.items() if v})

    async def entry(self) -> Entry:
        entry = await self.archive.index.get(self.thread)
        if not (entry and await self.may_see(entry)):
            raise no_such_debate()
        return entry

    async def may_see(self, entry: Entry) -> bool:
        """A reviewer may also see a debate that another decided first, in order to correct it.

        They prove that it was shown to them by sending the id of its review request.
        """
        if may_see(self.user, entry):
            return True
        request = self.request.headers.get("x-shown-request")
        if not (request and self.user.reviews):
            return False
        state = State.of((await self.archive.snapshots.of(entry.thread)).values)
        return review_of(state, request) is not None

    async def own_entry(self) -> Entry:
        entry = await self.entry()
        if not owns(self.user, entry):
            raise BdogError("Only the person who asked this can do that.", "forbidden")
        return entry

    async def result(self, thread: str) -> Result:
        return await self.archive.snapshots.result(await self.archive.snapshots.of(thread))

    def reviewer(self, given: str | None) -> str:
        """The name that their decisions go under. A token's owner cannot give another."""
        name = self.user.name
        return one_line(given or default_reviewer()) if name == LOCAL_OWNER else name

    def server(self, owner: str | None = None) -> InProcess:
        """This server, as that owner or else the caller would reach it."""
        return InProcess(self.scope["app"], User(owner or self.user.name))

    def runs(self, entry: Entry, deciding: str | None = None) -> Runs:
        return Runs(self.scope, entry.thread, entry.owner, deciding)


def route(
    method: str, path: str, answer: Callable[[RouteContext], Awaitable[Response | Json]]
) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            reply = await answer(RouteContext(request))
        except ValidationError as error:
            reply = refusal(BdogError(f"That is not valid: {describe_invalid(error)}."))
        except BdogError as error:
            reply = refusal(error)
        response = reply if isinstance(reply, Response) else JSONResponse(reply)
        response.headers.update(_PRIVATE)
        return response

    return Route(path, endpoint, methods=[method], include_in_schema=False)
