"""A batch's figures, for its queue: how much is handed to a person, and how its promise stands."""

import asyncio

from bdog_graph.apps.server.routes.batches import Named
from bdog_graph.apps.server.routes.visit import Visit
from bdog_graph.apps.views.batch import promise_lines
from bdog_graph.apps.views.text import counted
from bdog_graph.base.result import Json
from bdog_graph.jobs.audit.rows import audited_rows
from bdog_graph.jobs.audit.run import promise_of
from bdog_graph.jobs.batch.queue import refresh
from bdog_graph.storage.batches import Batches
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.records import RecordStore

_EARLIER = 5  # batches


async def figures(visit: Visit) -> Json:
    wanted = visit.query(Named)
    records = RecordStore(visit.archive.store, wanted.owner)
    listed = await Batches(records).listed()
    batch = next((each for each in listed if each.id == wanted.id), None)
    if batch is None or not (visit.user.reviews or visit.user.name == wanted.owner):
        return {"lines": []}

    await visit.archive.catch_up()
    contents, lines = await Batches(records).contents(batch), []
    await refresh(contents, records, visit.result)
    if shares := contents.handed_over():
        fell = f", down from {shares[0]:.0%}" if shares[0] > shares[1] else ""
        lines.append(f"Handed to a person: {shares[1]:.0%} of this batch's answers{fell}.")
    if gone := sum(
        e.cleared > 0 and not (e.point or e.reviewers) for e in contents.debates.values()
    ):
        lines.append(
            f"{counted(gone, 'row')} left the queue, borne out by decisions on other files."
        )
    others = [e for e in listed if e.asked == batch.asked and e is not batch][:_EARLIER]
    if earlier := [f"{e.handed_over:.0%}" for e in reversed(others) if e.handed_over is not None]:
        lines.append(f"Other batches that ask the same, the oldest first: {', '.join(earlier)}.")
    if batch.promise:
        rows = audited_rows(contents, await DecisionLog(records).read(contents.asked()))
        promise = await asyncio.to_thread(promise_of, [row for _, row in rows], batch.promise)
        lines += promise_lines(promise)
    return {"lines": lines}
