"""While people review, the rows that still wait are checked against what they have decided."""

import asyncio
import contextvars
import time
from collections.abc import Sequence
from contextlib import suppress

from starlette.types import Scope

from bdog_graph.errors import BdogError
from bdog_graph.review.rechecking import may_be_rechecked, recheck_of, rechecked
from bdog_graph.server.archive import archive_of
from bdog_graph.server.holds import held_in
from bdog_graph.server.runs import Runs
from bdog_graph.state import State, required
from bdog_graph.storage.decisions import digest_of
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.precedents import suggestions_for
from bdog_graph.storage.shelf import Shelf

_passes: dict[str, asyncio.Task[None]] = {}  # by owner
_marks: dict[str, str] = {}  # by owner: of the lessons that the last pass went by


def recheck_soon(scope: Scope, waiting: Sequence[Entry]) -> None:
    """One pass at a time for each owner."""
    for owner in {each.owner for each in waiting if each.printed}:
        if owner not in _passes or _passes[owner].done():
            own = [each for each in reversed(waiting) if each.owner == owner and each.printed]
            work = _one_pass({"app": scope["app"]}, own)
            _passes[owner] = asyncio.create_task(work, context=contextvars.Context())


async def _one_pass(scope: Scope, entries: Sequence[Entry]) -> None:
    archive, owner, started = archive_of(scope), entries[0].owner, time.monotonic()
    lessons = await Shelf(archive.store, owner).every("lessons")
    if not lessons or _marks.get(owner) == (mark := digest_of(lessons)):
        return
    for entry in entries:
        with suppress(BdogError):  # deleted, or being decided
            state = State((await archive.snapshots.of(entry.thread)).values)
            if not (may_be_rechecked(state) and state.owner == owner):
                continue
            suggestions = await suggestions_for(state, archive.store)
            is_changed = await asyncio.to_thread(rechecked, state, suggestions)
            if is_changed and entry.thread not in await held_in(archive.store):
                request = required(state.pending_review)["id"]
                await Runs(scope, entry.thread, owner).start(
                    command={"resume": recheck_of(request)}
                )
    _marks[owner] = mark
    await asyncio.sleep((time.monotonic() - started) / 2)  # so that the page has its share of time
