"""While people review, debates are rechecked against what they have decided."""

import asyncio
import contextvars
import time
from collections.abc import Iterable
from contextlib import suppress

from starlette.types import Scope

from bdog_graph.apps.server.archive import FROM_LATEST, archive_of
from bdog_graph.apps.server.runs import Runs
from bdog_graph.errors import BdogError
from bdog_graph.extraction.precedent_check import FIRST_REVISION
from bdog_graph.features import seams_for
from bdog_graph.jobs.batch.queue import decided_for
from bdog_graph.review.rechecking import Recheck, rechecked
from bdog_graph.review.state import BEFORE_A_REVIEW, State, changes
from bdog_graph.storage.batches import Summary
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.leases import leased_threads
from bdog_graph.storage.precedents import Precedents, suggestions_for

_passes: dict[str, asyncio.Task[None]] = {}  # by owner
# By owner, the precedents' version and the decisions' revisions at the last complete pass.
_checked: dict[str, tuple[str, dict[str, str] | None]] = {}


def recheck_soon(scope: Scope, owners: Iterable[str]) -> None:
    """Start a background pass for these owners and all earlier ones, unless theirs is running."""
    for owner in {*owners, *_passes}:
        if owner not in _passes or _passes[owner].done():
            work = _one_pass({"app": scope["app"]}, owner)
            _passes[owner] = asyncio.create_task(work, context=contextvars.Context())


async def _one_pass(scope: Scope, owner: str) -> None:
    """Recheck the waiting debates, and those that ended on a precedent which has changed since."""
    archive, started = archive_of(scope), time.monotonic()
    records = archive.records(owner)
    last_version, last_revisions = _checked.get(owner, ("", None))
    if (version := await Precedents(records).mark()) == last_version:
        return
    revisions = await DecisionLog(records).revisions()
    entries = [e async for e in archive.index.find(owner=owner, status="waiting") if e.printed]
    if revisions != last_revisions:
        async for entry in archive.index.find(owner=owner, status="done"):
            if any(e != revisions.get(k, FIRST_REVISION) for k, e in entry.precedents.items()):
                entries.append(entry)
    is_complete = True
    for entry in reversed(entries):
        if entry.thread in await leased_threads(archive.store):
            is_complete &= revisions == last_revisions or not entry.precedents
        else:
            await recheck(scope, entry, with_precedents=True)
    _checked[owner] = (version, revisions) if is_complete else ("", last_revisions)
    await asyncio.sleep((time.monotonic() - started) / 2)  # leaves time for the page's requests


async def recheck(scope: Scope, entry: Entry, *, with_precedents: bool = False) -> bool:
    """Start a recheck if it would change the debate. Returns whether one was started."""
    archive = archive_of(scope)
    with suppress(BdogError):  # deleted, or being decided
        snapshot = await archive.snapshots.of(entry.thread)
        state, result = State.of(snapshot.values), await archive.snapshots.result(snapshot)
        if state.owner != entry.owner or result.status not in ("done", "waiting"):
            return False
        wanted = Recheck(request=result.review and result.review["id"])
        if entry.batch:  # any other debate was asked afresh on purpose
            summary = Summary.of(result, "")
            file = [summary.content], summary.question
            decisions = await DecisionLog(archive.records(entry.owner)).read([file])
            wanted.decided = state.borrowed | decided_for(summary, file[0], decisions)
        suggestions = await suggestions_for(state, archive.store) if with_precedents else None
        if not await asyncio.to_thread(rechecked, seams_for(state), state, wanted, suggestions):
            return False
        runs, sent = Runs(scope, entry.thread, entry.owner), wanted.model_dump(mode="json")
        if wanted.request:
            await runs.start(command={"resume": sent})
        else:
            async with archive.lock(entry.thread):
                await runs.require_idle()
                await archive.snapshots.write(entry.thread, changes(recheck=sent), BEFORE_A_REVIEW)
            await runs.start(**FROM_LATEST)
        return True
    return False
