"""Running the tools. A failure is recorded, and the debate goes on without the tool."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from itertools import product
from weakref import WeakValueDictionary

from langchain_core.runnables.config import ensure_config, get_async_callback_manager_for_config
from pydantic import TypeAdapter

from bdog_graph.base.findings import Finding, ToolCall
from bdog_graph.base.result import Json
from bdog_graph.base.settings import READ, has_ocr
from bdog_graph.blueprint.parts import one_line
from bdog_graph.blueprint.regions import Region
from bdog_graph.debate.state import CLEAR, Update, required
from bdog_graph.documents.images import Picture
from bdog_graph.documents.read import read_within
from bdog_graph.documents.tools import edition_of, find, finders, short_name
from bdog_graph.errors import BdogError
from bdog_graph.runtime.state import as_stored
from bdog_graph.verification.measuring.tool import measure
from bdog_graph.verification.state import Runtime, VerificationState, changes

_FINDINGS = TypeAdapter(list[Finding])
_LONGEST_ERROR = 300
_SMALL_PART = 0.25  # of a picture's area
_OPEN_AT_ONCE = 2
_places: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()


async def use_tools(runtime: Runtime) -> list[ToolCall]:
    """Each tool that finds things looks at each of the runtime's pictures."""
    wanted = product(await asyncio.to_thread(finders, runtime.state.settings.tools), runtime.pages)
    return await asyncio.gather(*(_use_tool(runtime, *each) for each in wanted))


async def _use_tool(runtime: Runtime, tool: str, image: int) -> ToolCall:
    call = ToolCall(tool=short_name(tool), image=image)

    async def run() -> Json:
        async with _picture_for(runtime, call) as picture:
            findings = await asyncio.to_thread(find, tool, picture)
        return {"findings": _FINDINGS.dump_python(findings)}

    async def use() -> None:
        found = await runtime.resources.images.once(
            image, await asyncio.to_thread(edition_of, tool), run
        )
        call.findings = [
            each.at(each.region.box, image) for each in _FINDINGS.validate_python(found["findings"])
        ]

    return await _traced(runtime, call, use)


@asynccontextmanager
async def _picture_for(runtime: Runtime, call: ToolCall) -> AsyncIterator[Picture]:
    """Loads the call's picture, and records how long the tool then takes.

    Only a few are open at once. Every page is begun at the same time, and each would
    otherwise hold its decoded page while it waited.
    """
    async with _places.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_OPEN_AT_ONCE)):
        picture = await runtime.resources.images.for_tools(call.image)
        started = time.monotonic()
        yield picture
    call.seconds = round(time.monotonic() - started, 3)


def inputs_of_calls(state: VerificationState) -> list[Json]:
    """An input of the node `call_tool` for each call that a model waits for."""
    common = changes(header=state.header, owner=state.owner, inline_images=state.inline_images)
    calls = (each for each in state.wanted_looks if each.is_a_call)
    return [as_stored(common | changes(wanted_looks=[each])) for each in calls]


async def call_tool(state: VerificationState, runtime: Runtime) -> Update:
    """The node that runs one program, or makes one call of a user's tool.

    If that fails or takes too long, the model that asked is told so.
    """
    call, started = state.wanted_looks[0], time.monotonic()
    if call.program is not None:
        await _traced(runtime, call, partial(measure, runtime, call))
    else:
        from bdog_graph.verification.langchain_tools import call_users_tool

        await call_users_tool(runtime, call)  # which LangChain traces
    call.seconds = round(time.monotonic() - started, 3)
    if call.program is None:
        runtime.emit("look", look=call)
    return changes(looks=[call])


async def zoom(state: VerificationState, runtime: Runtime) -> Update:
    """The node that cuts the close-ups that models have asked for, after any other calls."""
    looks = await cut_close_ups(runtime, [e for e in state.wanted_looks if not e.is_a_call])
    for region in dict.fromkeys(call.region for call in looks if call.region and not call.error):
        if _may_hold_unread_text(state, region):
            looks.append(await _read_closely(runtime, region))
    return changes(looks=looks, wanted_looks=CLEAR)


def _may_hold_unread_text(state: VerificationState, region: Region) -> bool:
    lines = state.printed.lines
    was_tried = any(call.tool == READ and call.region == region for call in state.looks)
    is_small = region.area < _SMALL_PART
    is_unread = not (was_tried or any(region.touches(line.region) for line in lines))
    return READ in state.settings.tools and has_ocr() and is_small and is_unread


async def _read_closely(runtime: Runtime, region: Region) -> ToolCall:
    """A large page is read shrunk, and text that is far smaller than the rest can go unseen."""
    call = ToolCall(tool=READ, image=region.image, region=region, round=runtime.state.round)

    async def use() -> None:
        async with _picture_for(runtime, call) as picture:
            call.findings = await asyncio.to_thread(read_within, picture, region)

    return await _traced(runtime, call, use)


async def cut_close_ups(runtime: Runtime, wanted: Sequence[ToolCall]) -> list[ToolCall]:
    async def cut(call: ToolCall) -> None:
        started = time.monotonic()
        await runtime.resources.images.close_up(required(call.region))
        call.seconds = round(time.monotonic() - started, 3)

    return [await _traced(runtime, call, partial(cut, call)) for call in wanted]


async def _traced(runtime: Runtime, call: ToolCall, use: Callable[[], Awaitable[None]]) -> ToolCall:
    """A trace is told the picture's number and the place, and never the picture."""
    given = call.model_dump(include={"image", "region", "program"}, exclude_none=True)
    manager = get_async_callback_manager_for_config(ensure_config())
    run = await manager.on_tool_start({"name": call.tool}, str(given), inputs=given)
    try:
        await use()
    except (Exception, SystemExit) as error:
        cause = error.message if isinstance(error, BdogError) else repr(error)
        call.error = one_line(cause)[:_LONGEST_ERROR]
        await run.on_tool_error(BdogError(call.error, "tool"))
    else:
        await run.on_tool_end(
            call.model_dump(include={"findings", "output", "error"}, exclude_none=True)
        )
    runtime.emit("look", look=call)
    return call
