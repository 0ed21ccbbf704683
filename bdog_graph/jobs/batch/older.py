"""A record for a batch of format 1 or 2, from its sheet and its debates."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

from bdog_graph.base.migrations.records import OlderIds
from bdog_graph.base.settings import Settings
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.columns import as_read
from bdog_graph.jobs.batch.plan import shaping_of
from bdog_graph.jobs.batch.written import Cells, note_unrecorded
from bdog_graph.storage.batches import Contents, Row, Summary
from bdog_graph.storage.debates import Debates
from bdog_graph.storage.decisions import digest_of
from bdog_graph.storage.remote import RemoteDebates


async def record_of_older(
    sheet: Sequence[Cells],
    rows: Sequence[tuple[Row, list[str]]],
    debates: Debates | RemoteDebates,
    settings: Settings,
    shaping: list[object],
    owner: str,
) -> Contents:
    """Each of today's rows comes with the hashes of its files."""
    by_id: dict[str, Row] = {}
    for row, digests in rows:
        if row.question:
            by_id[OlderIds(shaping, row.question, settings).of(row.file, digests, by_id)] = row
    named = {as_read(each.get("debate_id")): as_read(each.get("file")) for each in sheet}
    present = await debates.present((named.keys() | by_id.keys()) - {""})
    contents = Contents(shaping=digest_of(shaping))
    for debate in sorted(present):
        result, then, today = await debates.get(debate), shaping, by_id.get(debate)
        file = named.get(debate) or (today.file if today else "")
        if today is None:  # its file was renamed, or the form or a setting has changed
            today = _row_with_its_bytes(
                debate, file, OlderIds(shaping, result.question, settings), rows
            )
        if today is None:
            with suppress(BdogError):  # a file that its settings name may be gone
                then = shaping_of(result.settings, owner)
            today = _row_with_its_bytes(
                debate, file, OlderIds(then, result.question, result.settings), rows
            )
        summary = contents.debates[debate] = Summary.of(result, digest_of(then))
        parts = {path: (debate, path) for path in result.question.fields}
        own = {"file": file, "question": summary.question, "content": summary.content}
        contents.rows.append((today or Row(file="")).model_copy(update=own | {"parts": parts}))
        contents.form = result.question.form
        note_unrecorded(contents, file, result)
    return contents


def _row_with_its_bytes(
    debate: str, file: str, ids: OlderIds, rows: Sequence[tuple[Row, list[str]]]
) -> Row | None:
    """Only its id tells which bytes it was about. Most renamed files keep their last name."""
    name = file.rpartition("/")[2]
    likely_first = chain((each for each in rows if each[0].file.endswith(name)), rows)
    return next((row for row, digests in likely_first if ids.of(file, digests) == debate), None)
