"""A decision or a correction from the page. One that is refused changes nothing."""

from __future__ import annotations

import asyncio

from pydantic import BaseModel

from bdog_graph.apps.server.decisions import admitted, standing_state
from bdog_graph.apps.server.rechecking import recheck_soon
from bdog_graph.apps.server.routes.visit import Visit, no_such_debate
from bdog_graph.apps.server.users import may_decide
from bdog_graph.base.result import Json
from bdog_graph.errors import BdogError
from bdog_graph.policy import policy
from bdog_graph.review.decided import rules_after
from bdog_graph.review.decision import Decision
from bdog_graph.review.effects import applied
from bdog_graph.review.state import State


class _Correction(BaseModel):
    seen: str
    decision: Decision


async def decide(visit: Visit) -> Json:
    decision, user = _signed(visit, await visit.body(Decision)), visit.user
    entry = await visit.archive.entry(visit.thread)
    if not (entry and may_decide(user, entry)):
        raise no_such_debate()
    if decision.request is None:
        raise BdogError("A decision names the request that it answers.")
    scope = visit.request.scope
    async with admitted(scope, user, entry.thread, decision.request):
        state = await standing_state(scope, entry.thread, decision.request)
        applied(state, decision, str(decision.reviewer), int(policy().caps["rounds"]))  # as a trial
        run = await visit.archive.take_decision(entry.thread, decision)
    if run:
        await visit.runs(entry, decision.reviewer).start(**run)
    recheck_soon(scope, [entry.owner])
    return {}


async def correct(visit: Visit) -> Json:
    sent = await visit.body(_Correction)
    async with visit.archive.turn(visit.thread):
        entry = await visit.entry()
        await visit.runs(entry).require_idle()
        await visit.archive.correct(visit.thread, _signed(visit, sent.decision), sent.seen)
    recheck_soon(visit.request.scope, [entry.owner])
    return {}


async def rules(visit: Visit) -> Json:
    """Which of the form's rules would hold, with what a reviewer has typed so far."""
    decision, entry = await visit.body(Decision), await visit.entry()
    state = State.of((await visit.archive.snapshots.of(entry.thread)).values)
    return {"rules": await asyncio.to_thread(rules_after, state, decision)}


def _signed(visit: Visit, decision: Decision) -> Decision:
    return decision.model_copy(update={"reviewer": visit.reviewer(decision.reviewer)})
