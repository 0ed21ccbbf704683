"""The review queue, which gives each reviewer a different row."""

from __future__ import annotations

import time

from pydantic import BaseModel, Field

from bdog_graph.apps.server.leases import LEASES
from bdog_graph.apps.server.rechecking import recheck, recheck_soon
from bdog_graph.apps.server.routes.batches import Named, batches_of
from bdog_graph.apps.server.routes.visit import Visit
from bdog_graph.apps.server.users import may_decide
from bdog_graph.base.result import Json
from bdog_graph.review.decision import decided_by, review_of, stage_of
from bdog_graph.review.state import State
from bdog_graph.storage.batches import Batches
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.records import RecordStore, is_answered

_LEASED_FOR = 90  # seconds. A tab in the background may ask only once a minute


class _Wanted(BaseModel):
    tab: str = Field(max_length=64)  # one person may have several open
    batch: Named | None = None
    skipped: set[str] = set()
    reviewer: str | None = None
    unsaved: dict[str, str] = Field(default={}, max_length=1000)  # requests answered, by thread
    keep: str | None = None  # the row on the screen, if no other is wanted yet
    leaves: bool = False


async def _waiting(visit: Visit) -> list[Entry]:
    """The least confident first. An unknown confidence is the least."""
    owner = None if visit.user.reviews else visit.user.name
    entries = [entry async for entry in visit.archive.find(status="waiting", owner=owner)]
    return sorted(entries, key=lambda each: (each.confidence or 0, _stage(each), each.thread))


def _stage(entry: Entry) -> str:
    return stage_of(entry.created, entry.decisions)


async def waiting(visit: Visit) -> Json:
    return {"waiting": [{"thread": e.thread, "asked": _stage(e)} for e in await _waiting(visit)]}


async def next_row(visit: Visit) -> Json:
    wanted, everything = await visit.body(_Wanted), await _waiting(visit)
    batches, entries = await batches_of(visit, everything), everything
    if chosen := wanted.batch:
        threads = {t for e, some in batches if _is_chosen(e, chosen) for t in some}
        entries = [each for each in everything if each.thread in threads]
    fates = {thread: await _fate(visit, wanted, thread) for thread in wanted.unsaved}
    unsaved = {thread for thread, fate in fates.items() if fate is None}
    thread = await _lease(visit, wanted, [e for e in entries if e.thread not in wanted.skipped])
    owners = {visit.user.name, *(each.owner for each in everything if each.printed)}
    recheck_soon(visit.request.scope, owners)
    skipped = sum(each.thread in wanted.skipped for each in entries)
    is_allowed = visit.user.reviews or (chosen is not None and chosen.owner == visit.user.name)
    return {
        "sees_all": is_allowed,
        "unanswered": await _unanswered(visit, chosen) if is_allowed and not entries else 0,
        "thread": thread,
        "left": len({each.thread for each in entries} - wanted.skipped - unsaved),
        "skipped": skipped,
        "fates": fates,
        "in_all": len(everything),
        "batches": [each.model_dump() | {"waiting": len(some)} for each, some in batches],
    }


async def _unanswered(visit: Visit, chosen: Named | None) -> int:
    """How many of the batch's debates may yet come to wait."""
    if chosen is None:
        return 0
    records = RecordStore(visit.archive.store, chosen.owner)
    for batch in await Batches(records).listed():
        if _is_chosen(Named(owner=chosen.owner, name=batch.name, id=batch.id), chosen):
            marks = await records.marks(batch.unanswered)
            return len(batch.unanswered) - sum(map(is_answered, marks.values()))
    return 0


def _is_chosen(batch: Named, chosen: Named) -> bool:
    return batch.owner == chosen.owner and (
        batch.id == chosen.id if chosen.id else batch.name == chosen.name
    )


async def _fate(visit: Visit, wanted: _Wanted, thread: str) -> Json | None:
    """What the record says of a decision that was sent. None while it is still on its way."""
    entry, request = await visit.archive.entry(thread), wanted.unsaved[thread]
    if not (entry and entry.status and may_decide(visit.user, entry)):
        return {"problem": "The debate has been deleted."}
    running = await visit.runs(entry).running()
    snapshot = await visit.archive.snapshots.of(thread)
    review = review_of(State.of(snapshot.values), request)
    if review is None:
        return None if running else {"problem": "It never reached the record."}
    if review.reviewer != visit.reviewer(wanted.reviewer):
        return {"problem": decided_by(review)}
    result = await visit.archive.snapshots.result(snapshot)
    is_cut_short = result.status in ("failed", "unfinished")
    cause = result.error.message if result.error else "It was stopped."
    return {
        "problem": None,
        "goes_on": is_cut_short and bool(running),
        "failure": cause if is_cut_short and not running else None,
    }


async def _lease(visit: Visit, wanted: _Wanted, entries: list[Entry]) -> str | None:
    """The row leased to this tab. A lease only spares effort: it refuses no decision."""
    store, holder = visit.archive.store, f"{visit.user.name} {wanted.tab}"
    async with visit.archive.turn("queue"):
        item = await store.aget(*LEASES)
        leases = {
            other: lease
            for other, lease in (item.value if item else {}).items()
            if other != holder and lease["until"] > time.time()
        }
        taken = {lease["thread"] for lease in leases.values()}
        thread = wanted.keep
        for entry in entries if not (thread or wanted.leaves) else []:
            if entry.thread not in taken and await _is_undecided(visit, entry):
                thread = entry.thread
                break
        if thread:
            leases[holder] = {"thread": thread[:36], "until": time.time() + _LEASED_FOR}
        await store.aput(*LEASES, leases, index=False)
    return thread


async def _is_undecided(visit: Visit, entry: Entry) -> bool:
    """A decision is first a run, and then in the index. So this looks in that order."""
    if await visit.runs(entry).running():
        return False
    latest = await visit.archive.entry(entry.thread)
    if latest is None or (latest.status, _stage(latest)) != ("waiting", _stage(entry)):
        return False
    # The same file may have been decided in another debate.
    return not (latest.batch and await recheck(visit.request.scope, latest))
