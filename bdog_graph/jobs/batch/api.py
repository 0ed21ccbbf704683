"""A batch from Python."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bdog_graph.base.background import blocking
from bdog_graph.base.settings import Settings, with_changes
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import FormSource
from bdog_graph.jobs.batch.items import Items
from bdog_graph.jobs.batch.run import run_batch
from bdog_graph.models.budget import Meter


async def aask_batch(
    source: str | os.PathLike[str],
    question: str | Sequence[str] | None = None,
    choices: Sequence[str] | None = None,
    *,
    out: str | os.PathLike[str],
    form: FormSource | None = None,
    context: str | None = None,
    settings: Settings | None = None,
    concurrency: int | None = None,
    rate: float | None = None,
    budget_tokens: int | None = None,
    budget_usd: float | None = None,
    again: bool = False,
    split: bool | None = None,
    **changes: Any,
) -> list[dict[str, Any]]:
    """What `bdog batch` does. It writes the sheet `out`, and returns its rows.

    Call it again to go on, or to pick up reviews. A row that fails or is past the budget says so
    in its `status`. What stops all rows, such as a bad key, raises `BdogError`. So does a run
    that would pay again for finished rows, unless `again` is set.
    """
    if concurrency is not None and concurrency < 1:
        raise BdogError("concurrency is at least 1.")
    questions = [question] if isinstance(question, str) else list(question or [])
    items = Items(Path(source).expanduser(), questions, choices, context, form)
    asked, meter = with_changes(settings, changes), Meter(rate, budget_tokens, budget_usd)
    path = Path(out).expanduser()
    ran = await run_batch(
        items, path, asked, meter, concurrency, lambda _: None, again=again, split=split
    )
    sheet, tally = ran.sheet, ran.tally
    for note in ran.notes:
        logging.getLogger("bdog_graph").warning("%s", note)
    if sheet.skipped_note:
        logging.getLogger("bdog_graph").warning("The batch skipped: %s.", sheet.skipped_note)
    if tally.stopped_by and tally.stopped_by.kind != "budget":
        raise tally.stopped_by
    return sheet.records()


ask_batch = blocking(aask_batch)
