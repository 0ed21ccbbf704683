"""While people review, debates are rechecked against what they have decided."""

import asyncio
import contextvars
import time
from collections.abc import Iterable
from contextlib import suppress

from starlette.types import Scope

from bdog_graph.apps.server.archive import archive_of
from bdog_graph.apps.server.leases import leased_threads
from bdog_graph.apps.server.runs import Runs
from bdog_graph.errors import BdogError
from bdog_graph.extraction.precedent_check import FIRST_REVISION
from bdog_graph.features import seams_for
from bdog_graph.graph import BEFORE_A_REVIEW
from bdog_graph.jobs.batch.queue import decided_for
from bdog_graph.review.rechecking import Recheck, rechecked
from bdog_graph.review.state import State, changes
from bdog_graph.storage.batches import Summary
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.precedents import Precedents, suggestions_for
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.remote import LATEST

_passes: dict[str, asyncio.Task[None]] = {}  # by owner
# By owner, what the last whole pass went by: the precedents' mark, and the decisions' revisions.
_marks: dict[str, tuple[str, dict[str, str] | None]] = {}


def recheck_soon(scope: Scope, owners: Iterable[str]) -> None:
    """One pass at a time for each owner. Those who have had a pass before get one too."""
    for owner in {*owners, *_passes}:
        if owner not in _passes or _passes[owner].done():
            work = _one_pass({"app": scope["app"]}, owner)
            _passes[owner] = asyncio.create_task(work, context=contextvars.Context())


async def _one_pass(scope: Scope, owner: str) -> None:
    """Over the debates that wait, and those that ended on a precedent which has changed since."""
    archive, started = archive_of(scope), time.monotonic()
    records = RecordStore(archive.store, owner)
    last_mark, last_revisions = _marks.get(owner, ("", None))
    if (mark := await Precedents(records).mark()) == last_mark:
        return
    revisions = await DecisionLog(records).revisions()
    entries = [e async for e in archive.find(owner=owner, status="waiting") if e.printed]
    if revisions != last_revisions:
        async for entry in archive.find(owner=owner, status="done"):
            if any(e != revisions.get(k, FIRST_REVISION) for k, e in entry.precedents.items()):
                entries.append(entry)
    is_whole = True
    for entry in reversed(entries):
        if entry.thread in await leased_threads(archive.store):
            is_whole &= revisions == last_revisions or not entry.precedents
        else:
            await recheck(scope, entry, with_precedents=True)
    _marks[owner] = (mark, revisions) if is_whole else ("", last_revisions)
    await asyncio.sleep((time.monotonic() - started) / 2)  # so that the page has its share of time


async def recheck(scope: Scope, entry: Entry, *, with_precedents: bool = False) -> bool:
    """Start a recheck, if one would change the debate, and say so."""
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
            decisions = await DecisionLog(RecordStore(archive.store, entry.owner)).read([file])
            wanted.decided = state.borrowed | decided_for(summary, file[0], decisions)
        suggestions = await suggestions_for(state, archive.store) if with_precedents else None
        if not await asyncio.to_thread(rechecked, seams_for(state), state, wanted, suggestions):
            return False
        runs, sent = Runs(scope, entry.thread, entry.owner), wanted.model_dump(mode="json")
        if wanted.request:
            await runs.start(command={"resume": sent})
        else:
            async with archive.turn(entry.thread):
                await runs.require_idle()
                await archive.snapshots.write(entry.thread, changes(recheck=sent), BEFORE_A_REVIEW)
            await runs.start(input=None, checkpoint=LATEST)
        return True
    return False
