"""The review queue, which gives each reviewer a different row, and a batch's sheet."""

from __future__ import annotations

import asyncio
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field
from starlette.responses import Response

from bdog_graph.batch.stored_sheet import stored_sheet
from bdog_graph.engine.state import Json
from bdog_graph.errors import BdogError
from bdog_graph.result import Result
from bdog_graph.review.staleness import stage_of
from bdog_graph.runs.index import Entry
from bdog_graph.server.routes.visit import Visit
from bdog_graph.server.users import may_see

_HOLDS = ("bdog", "queue"), "holds"
_HELD_FOR = 90  # seconds. A tab in the background may ask only once a minute


class _Batch(BaseModel):
    owner: str
    name: str


class _Wanted(BaseModel):
    tab: str = Field(max_length=64)  # one person may have several open
    batch: _Batch | None = None
    skipped: set[str] = set()
    unsaved: dict[str, str] = {}  # the stage of each debate that this tab has sent a decision on
    keep: str | None = None  # the row on the screen, if no other is wanted yet
    leaves: bool = False


class _Sheet(_Batch):
    format: Literal["csv", "xlsx"] = "csv"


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
    chosen = wanted.batch and (wanted.batch.owner, wanted.batch.name)
    entries = [each for each in everything if chosen in (None, (each.owner, each.batch))]
    unsaved = [
        each.thread for each in everything if wanted.unsaved.get(each.thread) == _stage(each)
    ]
    thread = await _hold(visit, wanted, [e for e in entries if e.thread not in wanted.skipped])
    # It still waits and has no run, so the decision that was sent on it never reached the record.
    lost = thread if thread in unsaved and not wanted.keep else None
    unsaved = [each for each in unsaved if each != lost]
    skipped = sum(each.thread in wanted.skipped for each in entries)
    batches = Counter((each.owner, each.batch) for each in everything if each.batch)
    return {
        "thread": thread,
        "left": sum(each.thread not in (*wanted.skipped, *unsaved) for each in entries),
        "skipped": skipped,
        "unsaved": unsaved,
        "lost": lost,
        "in_all": len(everything),
        "batches": [
            {"owner": owner, "name": name, "waiting": count}
            for (owner, name), count in sorted(batches.items())
        ],
    }


async def _hold(visit: Visit, wanted: _Wanted, entries: list[Entry]) -> str | None:
    """The row that this tab now holds. A hold only spares effort: it refuses no decision."""
    store, holder = visit.archive.store, f"{visit.user.name} {wanted.tab}"
    async with visit.archive.turn("queue"):
        item = await store.aget(*_HOLDS)
        holds = {
            other: hold
            for other, hold in (item.value if item else {}).items()
            if other != holder and hold["until"] > time.time()
        }
        taken = {hold["thread"] for hold in holds.values()}
        thread = wanted.keep
        for entry in entries if not (thread or wanted.leaves) else []:
            if entry.thread not in taken and await _is_undecided(visit, entry):
                thread = entry.thread
                break
        if thread:
            holds[holder] = {"thread": thread[:36], "until": time.time() + _HELD_FOR}
        await store.aput(*_HOLDS, holds, index=False)
    return thread


async def _is_undecided(visit: Visit, entry: Entry) -> bool:
    """A decision is first a run, and then in the index. So this looks in that order."""
    if await visit.runs(entry).running():
        return False
    latest = await visit.archive.entry(entry.thread)
    return latest is not None and (latest.status, _stage(latest)) == ("waiting", _stage(entry))


async def sheet(visit: Visit) -> Response:
    """Whoever may see one row of a batch may have all its answers."""
    wanted = visit.query(_Sheet)
    entries = [each async for each in visit.archive.find(owner=wanted.owner, batch=wanted.name)]
    if not any(may_see(visit.user, each) for each in entries):
        raise BdogError("There is no such batch, or it is not yours to see.", "missing")

    async def debates() -> AsyncIterator[tuple[str, Result]]:
        for entry in sorted(entries, key=lambda each: each.created, reverse=True):
            with suppress(BdogError):  # deleted since it was listed
                yield "; ".join(entry.files), await visit.result(entry)

    with tempfile.TemporaryDirectory() as folder:
        made = await stored_sheet(Path(folder, f"sheet.{wanted.format}"), debates())
        await asyncio.to_thread(made.write)
        return Response(made.path.read_bytes(), media_type="application/octet-stream")
