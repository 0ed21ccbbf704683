"""Answering a batch. It keeps no record of its own: each item's debate is found by what it asks."""

from __future__ import annotations

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from bdog_graph.choosing import file_digests
from bdog_graph.engine.owners import LOCAL_OWNER
from bdog_graph.errors import BdogError
from bdog_graph.jobs.batch.columns import Columns, FormColumns
from bdog_graph.jobs.batch.items import Item, Items
from bdog_graph.jobs.batch.line import Line
from bdog_graph.jobs.batch.sheet import Sheet
from bdog_graph.jobs.runner import Attempt, Tally, run_tasks
from bdog_graph.models.gateway import Gateway
from bdog_graph.models.meter import Meter
from bdog_graph.question.loading import fingerprint
from bdog_graph.question.question import Question
from bdog_graph.result import Result
from bdog_graph.settings import (
    NO_BEARING_ON_ANSWERS,
    WHEN_TO_REVIEW,
    Settings,
    functions_in,
    models_named,
    require_fit_for_forms,
    usual_tools,
)
from bdog_graph.storage.debates import Debates, open_debates
from bdog_graph.storage.entries import home
from bdog_graph.storage.locks import claim
from bdog_graph.storage.remote import RemoteDebates, open_remote
from bdog_graph.storage.task import Task, origin_of

_BATCH_DEBATES = uuid.UUID("0b9c6a52-3d1e-4c7f-8a44-6e2f5d9b17c3")
_WRITE_EVERY = 20  # seconds
_PATIENCE = {"timeout", "attempts", "max_tokens"}  # raised for the rows that failed


def sheet_for(items: Items, path: Path, settings: Settings) -> Sheet:
    if items.form:
        require_fit_for_forms(settings)
    return Sheet(path, items.source, FormColumns(items.form, settings) if items.form else Columns())


async def run_batch(
    items: Items,
    sheet: Sheet,
    settings: Settings,
    meter: Meter,
    at_once: int,
    report: Callable[[Tally], None],
    server: str | None = None,
) -> Tally:
    gateway = Gateway(meter=meter)
    overrides = settings.model_dump(include={*_PATIENCE, "cache"}) | functions_in(settings)
    opening = open_remote(server, meter) if server else open_debates(gateway, None, **overrides)
    async with opening as debates:
        owner = await debates.user() if isinstance(debates, RemoteDebates) else LOCAL_OWNER
        with claim(home(), _named(str(sheet.path.resolve()))):
            batch = _Batch(items, sheet, settings, debates, owner, Tally(0, meter), report)
            await batch.survey()
            if batch.has_work:
                await gateway.prepare([] if server else models_named(settings))
                try:
                    await run_tasks(batch.tasks(), batch.answer, batch.record, batch.tally, at_once)
                finally:
                    sheet.write()
    return batch.tally


class _Batch:
    def __init__(
        self,
        items: Items,
        sheet: Sheet,
        settings: Settings,
        debates: Debates | RemoteDebates,
        owner: str,
        tally: Tally,
        report: Callable[[Tally], None],
    ) -> None:
        self._items = items
        self._sheet = sheet
        self._settings = settings
        self._debates = debates
        self._owner = owner
        self.tally = tally
        self._report = report
        self._to_do: dict[str, Line] = {}  # by debate
        self._written = time.monotonic()

    @property
    def has_work(self) -> bool:
        return bool(self._to_do)

    async def survey(self) -> None:
        """Write what is known already. That also tries the file before any call is paid for."""
        ids = _Ids(self._settings, self._owner)
        # Most rows of a new batch have no debate, and asking about each in turn would be slow.
        stored = await self._debates.threads() if isinstance(self._debates, Debates) else None
        for item in self._items:
            path = next((each for each in item.images if isinstance(each, Path)), None)
            line = Line(item.file, path, carried=item.carried)
            self._sheet.lines.append(line)
            if isinstance(item.question, BdogError):
                line.fail(item.question)
            else:
                debate_id = ids.of(item, item.question)
                is_new = stored is not None and debate_id not in stored
                if is_new or not await self._needs_no_run(debate_id, line):
                    self._to_do[debate_id] = line
                    continue
            self.tally.statuses[line.status] += 1
        if not self._sheet.lines:
            raise BdogError(f"{self._items.source} holds no pictures to ask about.")
        self.tally.total = len(self._sheet.lines)
        replaced = self._sheet.no_longer_asked()
        self._sheet.begin()
        self._sheet.note_skipped(self._items.skipped)
        for debate_id, status in replaced.items():
            with suppress(BdogError):  # deleted, or being decided
                await self._stop_waiting(debate_id, status)
        self._report(self.tally)

    async def _stop_waiting(self, debate_id: str, status_then: str | None) -> None:
        """Take a row that is no longer asked out of the queue, until some batch asks it again."""
        result = await self._debates.get(debate_id)
        request = result.review
        if request and request["point"] == "audit":
            await self._debates.set_audited(debate_id, is_audited=False)
        elif status_then == "waiting" and request and request["final"] and not result.reviews:
            await self._debates.review_as(debate_id, Settings())
            await self._debates.run(debate_id)

    async def _needs_no_run(self, debate_id: str, line: Line) -> bool:
        if not await self._debates.has(debate_id):
            return False
        result = await self._debates.get(debate_id)
        line.take(result)
        origin = origin_of([line.file], self._sheet.path)
        await self._debates.relabel(debate_id, origin)
        self.tally.meter.add(result.usage)
        return result.status in ("done", "waiting") and not self._review_has_changed(result)

    def _review_has_changed(self, result: Result) -> bool:
        then, now = (
            s.model_dump(include=WHEN_TO_REVIEW) for s in (result.settings, self._settings)
        )
        # Forgetting --review on a later run must not pass the doubtful rows as answered.
        return bool(self._settings.review) and then != now and not result.reviews

    def tasks(self) -> Iterator[tuple[Line, Task]]:
        """Named afresh, so that a file or row that has changed since the survey is noticed."""
        ids, files = _Ids(self._settings, self._owner), {e.file for e in self._to_do.values()}
        unseen = dict(self._to_do)
        for item in self._items.again():
            if item.file in files and isinstance(item.question, Question):
                debate_id = ids.of(item, item.question)
                if line := unseen.pop(debate_id, None):
                    origin = origin_of([item.file], self._sheet.path)
                    yield (
                        line,
                        Task(debate_id, item.question, self._settings, None, origin, item.images),
                    )
        for line in unseen.values():
            line.fail(BdogError("It changed or vanished while the batch ran."))
            self.tally.statuses[line.status] += 1

    async def answer(self, task: Task) -> Result:
        result = await self._debates.answer(task)
        if result.status in ("done", "waiting") and self._review_has_changed(result):
            await self._debates.review_as(task.id, self._settings)
            result = await self._debates.run(task.id)
        return result

    def record(self, line: Line, attempt: Attempt) -> None:
        if attempt.result:
            line.take(attempt.result)
        line.status, line.error = attempt.status, attempt.error.message if attempt.error else None
        self._report(self.tally)
        if time.monotonic() - self._written > _WRITE_EVERY:
            with suppress(BdogError):  # open in Excel, perhaps; the last write will say so
                self._sheet.write()
            self._written = time.monotonic()


class _Ids:
    """A debate's id follows from all that shapes its answer, and from nothing else.

    Defaults, the usual tools and the built-in prompts are left out, so that an upgrade repeats
    no work.
    """

    def __init__(self, settings: Settings, owner: str) -> None:
        chosen = settings.model_dump(
            mode="json",
            exclude=NO_BEARING_ON_ANSWERS | WHEN_TO_REVIEW | _PATIENCE,
            exclude_defaults=True,
        )
        chosen.pop("tools", None)
        if settings.tools != usual_tools({"method": settings.method}):
            chosen["tools"] = settings.tools
        files = file_digests(settings) | ({} if settings.prompts else {"prompts": None})
        self._common = [chosen, {name: digest for name, digest in files.items() if digest}]
        if owner != LOCAL_OWNER:  # two users of a server may ask the same of the same file
            self._common.append({"owner": owner})
        self._taken: set[str] = set()

    def of(self, item: Item, question: Question) -> str:
        images = [hashlib.sha256(fingerprint(image)).hexdigest() for image in item.images]
        asked: list[object] = [item.file, images, question.text, question.choices, question.context]
        if question.form:
            asked.append(list(question.model_dump(exclude_defaults=True)["form"].items()))
        debate_id = _named(json.dumps([*self._common, *asked], sort_keys=True))
        while debate_id in self._taken:  # a row that repeats an earlier one
            debate_id = _named(debate_id)
        self._taken.add(debate_id)
        return debate_id


def _named(text: str) -> str:
    return str(uuid.uuid5(_BATCH_DEBATES, ascii(text)))
