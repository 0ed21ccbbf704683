"""Running a batch: a plan, then the calls that it lacks, then the export.

Decisions live only in the log. The sheet and the review queue are derived from it each time.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.calls import ask_unanswered, join_answers, tasks_for, unanswered
from bdog_graph.jobs.batch.estimate import Estimate, estimate
from bdog_graph.jobs.batch.items import Items
from bdog_graph.jobs.batch.open_batch import open_batch
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.jobs.runner import Tally
from bdog_graph.models.budget import Meter

AGAIN = "again"  # the kind of the error that asks for the user's word


@dataclass(frozen=True)
class Ran:
    sheet: Sheet
    tally: Tally
    settings: Settings
    notes: list[str]  # on what was typed into the sheet, and on rows that precedents moved


async def run_batch(
    items: Items,
    out: Path,
    asked: Settings,
    meter: Meter,
    at_once: int | None,
    report: Callable[[Tally], None],
    server: str | None = None,
    *,
    again: bool = False,
    split: bool | None = None,
) -> Ran:
    """Without `again`, it raises rather than pay for a row that has its answer."""
    tally = Tally(0, meter)
    async with open_batch(items, out, asked, meter, server, split) as batch:
        while True:
            held = await batch.plan(again=again)
            await batch.export()  # which also tries the file before any call is paid for
            if held:
                cause = (
                    f"This would ask {held:,} finished {'row' if held == 1 else 'rows'} again, of "
                    f"{batch.models}. A setting has changed, or a new rule needs them. Decisions "
                    "stand in any case. To go on, add --again, or again=True in Python."
                )
                raise BdogError("\n".join([*batch.notes, cause]), AGAIN)
            await batch.update_queue()
            await ask_unanswered(batch, tally, at_once, report)
            await join_answers(batch, tally)
            if tally.stopped_by or not batch.has_found_documents():
                return Ran(batch.sheet, tally, batch.settings, batch.notes)


async def estimate_batch(
    items: Items, out: Path, asked: Settings, server: str | None, *, split: bool | None
) -> Estimate:
    """What a run would ask. It calls no model, and writes nothing."""
    async with open_batch(items, out, asked, Meter(), server, split) as batch:
        await batch.plan(again=True)
        tasks = (task for _, task in tasks_for(batch, unanswered(batch)))
        return await asyncio.to_thread(estimate, tasks, batch.settings)
