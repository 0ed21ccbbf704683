"""Batches whose files were dropped on the page.

Each has a folder, which holds its files and what was asked of them. It is run as `bdog batch
--server` would run it, with this server as the server and its owner as the caller. So it has the
same record, and the operator's caps apply. All that says whether it should run is on disk, and it
goes on after a restart.
"""

from __future__ import annotations

import asyncio
import contextvars
import logging
import re
import shutil
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path

from pydantic import BaseModel
from starlette.types import ASGIApp

from bdog_graph.apps.server.runs import InProcess
from bdog_graph.apps.server.users import User
from bdog_graph.base.files import replacing, storage_errors
from bdog_graph.base.settings import Settings, with_changes
from bdog_graph.errors import BdogError
from bdog_graph.extraction.forms import form_in
from bdog_graph.jobs.batch.items import Items
from bdog_graph.jobs.batch.run import run_batch
from bdog_graph.jobs.runner import Tally
from bdog_graph.limits import MAX_UPLOADED_BYTES, MAX_UPLOADED_FILES
from bdog_graph.models.budget import Meter
from bdog_graph.storage.batches import Batch, path_text
from bdog_graph.storage.decisions import digest_of
from bdog_graph.storage.entries import home
from bdog_graph.storage.locks import claimed_since

_KEPT_FOR = 7 * 24 * 3600  # seconds, for the files of a batch that never began or never ended
_LONGEST_NAME = 200  # bytes, which every file system allows
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|]')
_closing = threading.Event()


class Asked(BaseModel):
    """A question or a form, as the page sends it."""

    question: str = ""
    choices: list[str] = []
    form: str | None = None
    context: str = ""
    review: list[str] = []

    @property
    def settings(self) -> Settings:
        return with_changes(None, {"review": self.review} if self.review else {})


class Order(Asked):
    """What a batch asks of its files, and whether it should be running."""

    name: str
    owner: str = ""
    is_wanted: bool = False  # from its start until it has ended, or its owner has stopped it
    problem: str | None = None  # that stopped its last run


class Upload:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files = folder / "files"
        self._order = folder / "order.json"

    @classmethod
    def named(cls, owner: str, key: str) -> Upload:
        return cls(_root() / digest_of(owner) / key)

    @classmethod
    def of(cls, owner: str, batch: Batch) -> Upload | None:
        """A record is its owner's to write, so its path is never followed out of their uploads."""
        upload = cls.named(owner, Path(batch.sheet).parent.name)
        return upload if path_text(upload.folder) == str(Path(batch.sheet).parent) else None

    def read_order(self) -> Order | None:
        try:
            return Order.model_validate_json(self._order.read_bytes())
        except FileNotFoundError:
            return None

    def save(self, order: Order) -> None:
        with replacing(self._order) as draft:
            draft.write_text(order.model_dump_json(), "utf-8")

    def sheet(self, order: Order) -> Path:
        return self.folder / f"{safe_name(order.name)}.jsonl"

    def items(self, order: Order) -> Items:
        if not self._files.is_dir():
            raise BdogError("No file of this batch is on the server. Add its files again.")
        if not (order.form or order.question.strip()):
            raise BdogError("Give a question or a form to ask of every file.")
        form = None if order.form is None else form_in(order.form)
        questions = [] if form else [order.question]
        return Items(self._files, questions, order.choices, order.context or None, form)

    def add(self, name: str, content: bytes) -> None:
        """A file that is sent twice is kept once. Another file of the same name gets a number."""
        with storage_errors(self.folder):
            self._files.mkdir(parents=True, exist_ok=True)
            given = Path(safe_name(name))
            names = (f"{given.stem} ({n}){given.suffix}" if n > 1 else given for n in count(1))
            paths = (self._files / each for each in names)
            path = next(e for e in paths if not e.exists() or e.read_bytes() == content)
            if not path.exists():
                self._require_room(len(content))
                with replacing(path) as draft:
                    draft.write_bytes(content)

    def _require_room(self, size: int) -> None:
        if sum(1 for _ in self._files.iterdir()) >= MAX_UPLOADED_FILES:
            raise BdogError(f"A batch from the page has at most {MAX_UPLOADED_FILES:,} files.")
        used = sum(each.stat().st_size for each in self.folder.parent.glob("*/files/*"))
        if used + size > MAX_UPLOADED_BYTES:
            most = f"{MAX_UPLOADED_BYTES // 10**9} GB"
            raise BdogError(f"Your unfinished batches may hold {most} of files in all.")

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, server: InProcess) -> threading.Thread:
        """It has a thread of its own, since reading many files would hold up the page."""
        work = self._run(server)
        thread = threading.Thread(target=asyncio.run, args=(work,), daemon=True)
        thread.start()
        return thread

    async def _run(self, server: InProcess) -> None:
        if (order := self.read_order()) is None:
            return
        is_complete = False
        try:
            items, sheet = self.items(order), self.sheet(order)
            ran = await run_batch(items, sheet, order.settings, Meter(), None, self._heed, server)
            stopped = ran.tally.stopped_by
            order.problem = stopped.message if stopped and stopped.kind != "stopped" else None
            # A row that failed without a debate has a bad file, and would only fail again.
            is_complete = not any(
                row.status == "unfinished" or (row.status == "failed" and row.debate_id)
                for row in ran.sheet.rows
            )
        except BdogError as error:
            if error.kind == "busy":  # another worker of this server has it
                return
            order.problem = error.message.replace(str(self._files), "The batch")
        except Exception:
            if not _closing.is_set():
                logging.getLogger("bdog_graph").exception("A batch failed.")
            order.problem = "The server could not go on with it. Its log says why."
        if is_complete:
            self.remove()
        elif not _closing.is_set():
            self.save(order.model_copy(update={"is_wanted": False}))

    def _heed(self, tally: Tally) -> None:
        if not ((order := self.read_order()) and order.is_wanted):
            tally.stopped_by = tally.stopped_by or BdogError("It was stopped.", "stopped")


def safe_name(name: str) -> str:
    """One that cannot leave its folder, and is not hidden. A long one keeps its ending."""
    plain = _NOT_IN_A_NAME.sub("_", name).encode(errors="replace")[-_LONGEST_NAME:]
    return plain.decode(errors="ignore").strip(". ") or "unnamed"


def is_running(batch: Batch) -> bool:
    """Whether any process on this machine runs it, from the page or from a terminal."""
    return claimed_since(home(), digest_of(batch.sheet)) is not None


def remove_old_uploads() -> None:
    for upload in _every_upload():
        with suppress(OSError):
            is_old = time.time() - upload.folder.stat().st_mtime > _KEPT_FOR
            if is_old and not ((order := upload.read_order()) and order.is_wanted):
                upload.remove()


@asynccontextmanager
async def going_on_with_uploads(app: ASGIApp) -> AsyncIterator[None]:
    """For a server's lifespan. Batches that it cuts short stay wanted, for its next start."""

    async def start_all() -> None:
        await asyncio.sleep(1)  # until the rest of the server has started too
        await asyncio.to_thread(remove_old_uploads)
        for upload in await asyncio.to_thread(_every_upload):
            if (order := await asyncio.to_thread(upload.read_order)) and order.is_wanted:
                upload.start(InProcess(app, User(order.owner)))

    _closing.clear()
    starting = asyncio.create_task(start_all(), context=contextvars.Context())
    try:
        yield
    finally:
        _closing.set()
        starting.cancel()


def _root() -> Path:
    return home() / "uploads"


def _every_upload() -> list[Upload]:
    return list(map(Upload, _root().glob("*/*")))
