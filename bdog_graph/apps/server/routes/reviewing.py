"""Reviewing: the queue, which gives each reviewer a different row, and their decisions."""

import asyncio
import time

from pydantic import BaseModel, Field

from bdog_graph.apps.server.rechecking import recheck, recheck_soon
from bdog_graph.apps.server.routes.context import RouteContext, no_such_debate
from bdog_graph.apps.server.routes.finding_batches import Named, batches_of
from bdog_graph.apps.server.routes.promising import draw_after
from bdog_graph.apps.server.runs import decision_lock, state_waiting_on
from bdog_graph.apps.server.users import may_decide
from bdog_graph.base.result import Json
from bdog_graph.errors import BdogError
from bdog_graph.policy import policy
from bdog_graph.review.decided import rules_after
from bdog_graph.review.decision import Decision, decided_by, review_of, stage_of
from bdog_graph.review.effects import applied
from bdog_graph.review.state import State
from bdog_graph.storage.batches import Batches
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.leases import LEASES, current_leases
from bdog_graph.storage.records import is_answered

_LEASED_FOR = 90  # seconds. A tab in the background may ask only once a minute


class _Next(BaseModel):
    tab: str = Field(max_length=64)  # one person may have several open
    batch: Named | None = None
    skipped: set[str] = set()
    reviewer: str | None = None
    unsaved: dict[str, str] = Field(default={}, max_length=1000)  # requests answered, by thread
    keep: str | None = None  # the row on the screen, if no other is wanted yet
    leaves: bool = False


async def _waiting(ctx: RouteContext) -> list[Entry]:
    """First those that differ from a key, the most confident first, since there the key is
    likeliest to be wrong. Then the least confident. An unknown confidence is the least."""
    owner = None if ctx.user.reviews else ctx.user.name
    entries = [entry async for entry in ctx.archive.index.find(status="waiting", owner=owner)]
    return sorted(
        entries,
        key=lambda each: (
            -(each.against_key or 0),
            each.confidence or 0,
            _stage(each),
            each.thread,
        ),
    )


def _stage(entry: Entry) -> str:
    return stage_of(entry.created, entry.decisions)


async def waiting(ctx: RouteContext) -> Json:
    return {"waiting": [{"thread": e.thread, "asked": _stage(e)} for e in await _waiting(ctx)]}


async def next_row(ctx: RouteContext) -> Json:
    wanted = await ctx.body(_Next)
    fates = {thread: await _outcome(ctx, wanted, thread) for thread in wanted.unsaved}
    everything = await _waiting(ctx)
    batches, entries = await batches_of(ctx, everything), everything
    if chosen := wanted.batch:
        own = (some for e, some in batches if e.owner == chosen.owner and chosen.names(e))
        threads = {thread for some in own for thread in some}
        entries = [each for each in everything if each.thread in threads]
    saved = [await ctx.archive.index.get(t) for t, e in fates.items() if e and not e["problem"]]
    still_waiting = {(each.owner, each.batch) for each in everything}
    last = [e for e in saved if e and e.batch and (e.owner, e.batch) not in still_waiting]
    if await draw_after(ctx, last):
        return await next_row(ctx)
    unsaved = {thread for thread, fate in fates.items() if fate is None}
    thread = await _lease(ctx, wanted, [e for e in entries if e.thread not in wanted.skipped])
    owners = {ctx.user.name, *(each.owner for each in everything if each.printed)}
    recheck_soon(ctx.scope, owners)
    is_allowed = ctx.user.reviews or (chosen is not None and chosen.owner == ctx.user.name)
    return {
        "sees_all": is_allowed,
        "unanswered": await _unanswered(ctx, chosen) if is_allowed and not entries else 0,
        "thread": thread,
        "left": len({each.thread for each in entries} - wanted.skipped - unsaved),
        "skipped": sum(each.thread in wanted.skipped for each in entries),
        "fates": fates,
        "in_all": len(everything),
        "batches": [each.model_dump() | {"waiting": len(some)} for each, some in batches],
    }


async def _unanswered(ctx: RouteContext, chosen: Named | None) -> int:
    """How many of the batch's debates have no answer yet, and so may still join the queue."""
    if chosen is None:
        return 0
    records = ctx.archive.records(chosen.owner)
    for batch in await Batches(records).listed():
        if chosen.names(batch):
            marks = await records.marks(batch.unanswered)
            return len(batch.unanswered) - sum(map(is_answered, marks.values()))
    return 0


async def _outcome(ctx: RouteContext, wanted: _Next, thread: str) -> Json | None:
    """What became of a decision that the page sent. None while it is still being saved."""
    entry, request = await ctx.archive.index.get(thread), wanted.unsaved[thread]
    if not (entry and entry.status and may_decide(ctx.user, entry)):
        return {"problem": "The debate has been deleted."}
    running = await ctx.runs(entry).running()
    snapshot = await ctx.archive.snapshots.of(thread)
    review = review_of(State.of(snapshot.values), request)
    if review is None:
        return None if running else {"problem": "It never reached the record."}
    if review.reviewer != ctx.reviewer(wanted.reviewer):
        return {"problem": decided_by(review)}
    result = await ctx.archive.snapshots.result(snapshot)
    is_cut_short = result.status in ("failed", "unfinished")
    cause = result.error.message if result.error else "It was stopped."
    return {
        "problem": None,
        "goes_on": is_cut_short and bool(running),
        "failure": cause if is_cut_short and not running else None,
    }


async def _lease(ctx: RouteContext, wanted: _Next, entries: list[Entry]) -> str | None:
    """Lease a row to this tab. That only avoids double work: anyone may still decide the row."""
    store, holder = ctx.archive.store, f"{ctx.user.name} {wanted.tab}"
    async with ctx.archive.lock("queue"):
        leases = await current_leases(store)
        leases.pop(holder, None)
        taken = {lease["thread"] for lease in leases.values()}
        thread = wanted.keep
        for entry in entries if not (thread or wanted.leaves) else []:
            if entry.thread not in taken and await _is_undecided(ctx, entry):
                thread = entry.thread
                break
        if thread:
            leases[holder] = {"thread": thread[:36], "until": time.time() + _LEASED_FOR}
        await store.aput(*LEASES, leases, index=False)
    return thread


async def _is_undecided(ctx: RouteContext, entry: Entry) -> bool:
    """A decision shows first as a run and later in the index, so this checks in that order."""
    if await ctx.runs(entry).running():
        return False
    latest = await ctx.archive.index.get(entry.thread)
    if latest is None or (latest.status, _stage(latest)) != ("waiting", _stage(entry)):
        return False
    # The same file may have been decided in another debate.
    return not (latest.batch and await recheck(ctx.scope, latest))


class _Correction(BaseModel):
    seen: str
    decision: Decision


async def decide(ctx: RouteContext) -> Json:
    """A decision that is refused changes nothing."""
    decision, user = _signed(ctx, await ctx.body(Decision)), ctx.user
    entry = await ctx.archive.index.get(ctx.thread)
    if not (entry and may_decide(user, entry)):
        raise no_such_debate()
    if decision.request is None:
        raise BdogError("A decision names the request that it answers.")
    async with decision_lock(ctx.scope, user, entry.thread, decision.request):
        state = await state_waiting_on(ctx.scope, entry.thread, decision.request)
        applied(state, decision, str(decision.reviewer), int(policy().caps["rounds"]))  # a dry run
        run = await ctx.archive.take_decision(entry.thread, decision)
    if run:
        await ctx.runs(entry, decision.reviewer).start(**run)
    recheck_soon(ctx.scope, [entry.owner])
    return {}


async def correct(ctx: RouteContext) -> Json:
    sent = await ctx.body(_Correction)
    async with ctx.archive.lock(ctx.thread):
        entry = await ctx.entry()
        await ctx.runs(entry).require_idle()
        await ctx.archive.correct(ctx.thread, _signed(ctx, sent.decision), sent.seen)
    recheck_soon(ctx.scope, [entry.owner])
    return {}


async def rules(ctx: RouteContext) -> Json:
    """Which of the form's rules would hold, with what a reviewer has typed so far."""
    decision, entry = await ctx.body(Decision), await ctx.entry()
    state = State.of((await ctx.archive.snapshots.of(entry.thread)).values)
    return {"rules": await asyncio.to_thread(rules_after, state, decision)}


def _signed(ctx: RouteContext, decision: Decision) -> Decision:
    return decision.model_copy(update={"reviewer": ctx.reviewer(decision.reviewer)})
