"""A batch while a command works on it: its record, its inputs, its sheet and the decision log."""

from __future__ import annotations

import asyncio
import logging
import os
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain
from pathlib import Path

from bdog_graph.base.migrations.records import OlderIds
from bdog_graph.base.owners import LOCAL_OWNER
from bdog_graph.base.settings import (
    WHEN_TO_REVIEW,
    Settings,
    functions_in,
    models_named,
    objects_in,
    require_fit_for_forms,
    with_changes,
)
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.columns import columns_for, sheet_row
from bdog_graph.jobs.batch.edits import Edits
from bdog_graph.jobs.batch.items import Items, pieces_of, splits_in
from bdog_graph.jobs.batch.plan import CALL_LIMITS, Planner, carry_over, shaping_of
from bdog_graph.jobs.batch.queue import Queue
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.jobs.batch.written import record_possible_cells, record_written
from bdog_graph.jobs.spreadsheets.cells import cell_text
from bdog_graph.jobs.spreadsheets.reading import column_name
from bdog_graph.models.budget import Meter
from bdog_graph.models.gateway import Gateway
from bdog_graph.models.providers import announcement
from bdog_graph.resolve_settings import resolved
from bdog_graph.review.decision import default_reviewer
from bdog_graph.storage.batches import Batch, Batches, Contents, Row, path_text
from bdog_graph.storage.debates import Debates, open_debates
from bdog_graph.storage.decision_log import DecisionLog, Decisions
from bdog_graph.storage.decisions import Decided, digest_of
from bdog_graph.storage.entries import batch_name, home
from bdog_graph.storage.examples import decided_file
from bdog_graph.storage.locks import claim
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.remote import RemoteDebates, Server, open_remote


@asynccontextmanager
async def open_batch(
    items: Items,
    out: Path,
    asked: Settings,
    meter: Meter,
    server: Server | None,
    split: bool | None,
) -> AsyncIterator[OpenBatch]:
    if items.form:
        require_fit_for_forms(asked)
    sheet, gateway = Sheet(out, items.source), Gateway(meter=meter, objects=objects_in(asked))
    overrides = asked.model_dump(include={*CALL_LIMITS, "cache"}) | functions_in(asked)
    opening = open_remote(server, meter) if server else open_debates(gateway, None, **overrides)
    async with opening as debates, debates.records() as records:
        with claim(home(), digest_of(path_text(out))):
            batch = OpenBatch(items, sheet, debates, records, gateway)
            await batch.find_record(asked, split)
            yield batch


class OpenBatch:
    settings: Settings
    contents: Contents
    queue: Queue
    _batch: Batch
    _has_record: bool

    def __init__(
        self,
        items: Items,
        sheet: Sheet,
        debates: Debates | RemoteDebates,
        records: RecordStore,
        gateway: Gateway,
    ) -> None:
        self.items = items
        self.sheet = sheet
        self.debates = debates
        self.gateway = gateway
        self.is_remote = isinstance(debates, RemoteDebates)
        self.decisions = Decisions()  # as the last plan or export read them
        self.counted: set[str] = set()  # debates whose cost the meter has
        self._records = records
        self._batches = Batches(records)
        self._log = DecisionLog(records)
        self._paths: list[Path | None] = []  # of each row's first picture
        self._typed: list[Decided] = []  # into the sheet, and not in the log yet
        self._indexed: set[str] = set()  # debates that other batches can find
        self._exporting = asyncio.Lock()

    @property
    def notes(self) -> list[str]:
        return [*self.sheet.notes, *self.queue.notes]

    @property
    def models(self) -> str:
        return ", ".join(models_named(self.settings)) or "the default of the server"

    async def find_record(self, asked: Settings, split: bool | None) -> None:
        """Load its record. The model, review, key and split stay, unless others are given."""
        path, named = self.sheet.path, self.sheet.debates_named()
        found = await self._batches.of_sheet(path, named)
        source = found or await self._batches.copied_from(named)
        self._batch = batch = found or Batch(name="", sheet="")
        batch.name, batch.sheet = batch_name(path), path_text(path)
        batch.folder = path_text(self.items.folder)
        self.contents = await self._batches.contents(source) if source else Contents()
        self._has_record, self._indexed = source is not None, set(self.contents.debates)
        self.sheet.data_digest = self.contents.data_digest
        self.sheet.was_split = self.contents.splits is not None
        self.sheet.is_split = self.sheet.was_split if split is None else split
        if self.sheet.is_split and "pages" in map(column_name, self.items.form or ()):
            raise BdogError("--split adds the column pages. Give that field another name.")
        if self.items.expect is None and source:
            self.items.expect = source.expect
        batch.expect = self.items.expect
        if source:
            batch.settings = source.settings
        elif first := await self._records.present(named - {""}):
            # An older format kept no record, but its sheet names its debates.
            then = (await self.debates.get(min(first))).settings
            batch.settings = then.model_dump(include={"model", *WHEN_TO_REVIEW})
        is_model_named = asked.model or os.environ.get("BDOG_MODEL") or self.is_remote
        kept = set() if is_model_named else {"model"}
        if batch.settings.get("review") and not asked.review:
            kept |= WHEN_TO_REVIEW - (asked.model_fields_set - {"review"})
        asked = with_changes(asked, {k: v for k, v in batch.settings.items() if k in kept})
        self.settings = asked if self.is_remote else resolved(asked, self.gateway)
        self.sheet.columns = columns_for(self.items.form, self.settings)
        self.queue = Queue(self.debates, self._records, self.settings, path, self.contents)
        self.queue.has_a_key = batch.expect is not None
        logging.getLogger("bdog_graph").info("%s", announcement(models_named(self.settings)))

    async def plan(self, *, again: bool) -> int:
        """Give each row its debates.

        Without `again`, return how many finished rows would have been asked again. If there are
        any, the rows keep their old debates, so that the sheet still gets every decision.
        """
        shaped_by = shaping_of(self.settings, self._records.owner)
        shaping, earlier = digest_of(shaped_by), self.contents
        await self.queue.refresh(earlier)
        splits = splits_in(earlier) if self.sheet.is_split else None
        pieces, self._paths = [], []
        for item in self.items:
            for row, hashes, _ in pieces_of(item, splits):
                pieces.append((row, hashes))  # without the pictures, which would fill the memory
                self._paths.append(next((e for e in item.images if isinstance(e, Path)), None))
        if not (rows := [row for row, _ in pieces]):
            raise BdogError(f"{self.items.source} holds no pictures to ask about.")
        if not self._has_record:
            earlier = await self._record_of_older_format(pieces, shaped_by)
            await self.queue.refresh(earlier)
        await self._read_edits(earlier)
        carry_over(rows, earlier)
        kept = {pair for row in rows for pair in row.edited.items()}
        for title, text in {pair for row in earlier.rows for pair in row.edited.items()} - kept:
            self.sheet.refuse(f"'{text}' under {title}, since the input table has changed there.")

        others = await self._debates_of_other_batches(rows, earlier, shaping)
        self.contents = earlier.model_copy(
            update={"rows": rows, "form": self.items.form, "splits": splits}
        )
        self.decisions = await self._log.read(self.contents.asked(), self._typed)
        planner = Planner(earlier, others, self.queue.stored, self.decisions)
        repeated = sum(planner.assign(row, shaping) for row in rows)
        if refused := 0 if again else repeated:
            for row in rows:
                planner.assign(row, earlier.shaping)
        else:
            self.contents.shaping = shaping
            self._batch.settings = self.settings.model_dump(mode="json", exclude_unset=True)
        # A run that was killed, or another batch, may have asked the same.
        if await self._records.present(self.contents.threads() - self.queue.stored):
            await self.queue.refresh(self.contents)
        self._has_record = True
        return refused

    async def _record_of_older_format(
        self, rows: Sequence[tuple[Row, list[str]]], shaping: list[object]
    ) -> Contents:
        """Formats 1 and 2 kept no record, so one is made from the sheet and its debates. Each of
        today's `rows` comes with the hashes of its files."""
        by_id: dict[str, Row] = {}
        for row, hashes in rows:
            if row.question:
                ids = OlderIds(shaping, row.question, self.settings)
                by_id[ids.of(row.file, hashes, by_id)] = row
        named = {
            cell_text(e.get("debate_id")): cell_text(e.get("file")) for e in self.sheet.saved_rows
        }
        contents = Contents(shaping=digest_of(shaping))
        for debate in sorted(await self._records.present((named.keys() | by_id.keys()) - {""})):
            result, then, today = await self.debates.get(debate), shaping, by_id.get(debate)
            file = named.get(debate) or (today.file if today else "")
            if today is None:  # its file was renamed, or the form or a setting has changed
                ids = OlderIds(shaping, result.question, self.settings)
                today = _row_with_its_bytes(debate, file, ids, rows)
            if today is None:
                with suppress(BdogError):  # a file that its settings name may be gone
                    then = shaping_of(result.settings, self._records.owner)
                ids = OlderIds(then, result.question, result.settings)
                today = _row_with_its_bytes(debate, file, ids, rows)
            row = today.model_copy(update={"file": file}) if today else Row(file=file)
            contents.add_row(row, result, digest_of(then))
            record_possible_cells(contents, file, result)
        return contents

    async def _debates_of_other_batches(
        self, rows: list[Row], earlier: Contents, shaping: str
    ) -> dict[str, list[str]]:
        """Reusable debates by digest, for files that this batch lacks with these settings."""
        answered = {
            row.digest: row.question
            for row in earlier.rows
            if earlier.shaping == shaping and earlier.debates.keys() >= set(row.debates)
        }
        lacking = [row for row in rows if answered.get(row.digest) != row.question]
        digests = [row.digest for row in lacking] if await self._batches.listed() else []
        found, alike = await self._batches.debates_on(digests), defaultdict[str, list[str]](list)
        for row in lacking:
            for debate, (its_shaping, content) in found.get(row.digest, {}).items():
                row.add_content(content)
                alike[row.digest] += [debate] if its_shaping == shaping else []
        unknown = {each for some in alike.values() for each in some} - earlier.debates.keys()
        for debate in await self._records.present(unknown):
            earlier.summarise(debate, await self.debates.get(debate), shaping)
            self.queue.stored.add(debate)
        return alike

    def has_found_documents(self) -> bool:
        """Whether some files have turned out to hold several, which need rows of their own."""
        return self.sheet.is_split and splits_in(self.contents) != self.contents.splits

    async def update_queue(self) -> None:
        if await self.queue.update(self.contents):
            await self.export()

    async def export(self) -> None:
        """Log what was typed into the sheet, rewrite it, and record what it now shows."""
        contents, sheet = self.contents, self.sheet
        async with self._exporting:
            if sheet.read_if_saved_meanwhile():
                await self._read_edits(contents)
            await self._log_what_was_typed()
            self.decisions = decisions = await self._log.read(contents.asked())
            sheet.rows = [
                sheet_row(e, contents.debates, decisions, self.settings) for e in contents.rows
            ]
            for shown, path in zip(sheet.rows, self._paths, strict=True):
                shown.path = path
            sheet.write()
            sheet.note_skipped(self.items.skipped)
            record_written(contents, sheet)
            await self._batches.save(self._batch, contents, self._indexed)

    async def _read_edits(self, contents: Contents) -> None:
        owner = self._records.owner
        reviewer = default_reviewer() if owner == LOCAL_OWNER else owner
        edits = Edits(self.sheet.path, contents, self._log, reviewer, self.settings)
        self.sheet.mark_tables_read(contents.form if self.sheet.saved_rows else None)
        self.sheet.refuse_other_texts_in_about(contents.about)
        await edits.read(self.sheet.saved_rows)
        self._typed += edits.decisions
        self.sheet.notes += edits.notes
        self.sheet.must_be_copied |= bool(edits.refused)

    async def _log_what_was_typed(self) -> None:
        """Precedents learn from these decisions too, unless the page text has been pruned."""
        if not self._typed:
            return
        files = []
        for thread in await self._records.present(e.thread for e in self._typed if e.thread):
            result = await self.debates.get(thread)
            files.append(decided_file(result.question, result.looks, result.settings.locale))
        await self._log.append(self._typed, files)
        self._typed = []


def _row_with_its_bytes(
    debate: str, file: str, ids: OlderIds, rows: Sequence[tuple[Row, list[str]]]
) -> Row | None:
    """Find the row whose file hashes give that debate's id, trying files of that name first."""
    name = file.rpartition("/")[2]
    likely_first = chain((each for each in rows if each[0].file.endswith(name)), rows)
    return next((row for row, digests in likely_first if ids.of(file, digests) == debate), None)
