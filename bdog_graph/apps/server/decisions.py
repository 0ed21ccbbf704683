"""Letting a decision become a run only while the request that it names still stands.

The node that applies a decision checks that too. But only here can the sender be told, and a
server that would run two decisions on one thread side by side be kept from doing so.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.types import Scope

from bdog_graph.apps.server.archive import archive_of
from bdog_graph.apps.server.runs import Runs
from bdog_graph.apps.server.users import User, may_decide
from bdog_graph.errors import BdogError
from bdog_graph.review.decision import STALE, require_current
from bdog_graph.review.state import State
from bdog_graph.storage.entries import Entry

_PATIENCE = 15  # seconds, for a decision that came first to reach the record


@asynccontextmanager
async def admitted(scope: Scope, caller: User, thread: str, request: str) -> AsyncIterator[None]:
    """Inside this, no other decision on the thread is let in. Create the run there."""
    archive = archive_of(scope)
    async with archive.turn(thread):
        entry = await archive.entry(thread)
        # To anyone else, the server answers that there is no such thread.
        if entry and entry.status and may_decide(caller, entry):
            runs, deadline = Runs(scope, thread, entry.owner), time.monotonic() + _PATIENCE
            while True:
                running = await runs.running()
                await standing_state(scope, thread, request)
                if not running:
                    break
                if time.monotonic() > deadline:
                    raise BdogError("Another decision on this is still being saved.", STALE)
                await asyncio.sleep(0.1)
        yield


async def until_saved(scope: Scope, before: Entry) -> None:
    """For a decision whose run has been created. A server's queue may be only in its memory."""
    runs = Runs(scope, before.thread, before.owner)
    while await runs.running():
        entry = await archive_of(scope).entry(before.thread)
        if entry is None or entry.decisions != before.decisions:
            return
        await asyncio.sleep(0.05)


async def standing_state(scope: Scope, thread: str, request: str) -> State:
    """The state of a debate that still waits on this request.

    A reviewer who lost the race may no longer see the debate. They are still told who won it,
    since only somebody who was shown the request can know its id.
    """
    state = State.of((await archive_of(scope).snapshots.of(thread)).values)
    require_current(state, request)
    return state
