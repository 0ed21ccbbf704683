"""The index: one small entry for each debate, so that listing reads no checkpoint.

`DebateIndex` needs only a LangGraph store, so it works the same on SQLite and on PostgreSQL.
`Catalogue` is the index of a local folder, which updates itself from the checkpoints.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from typing import TYPE_CHECKING

from langgraph.store.base import BaseStore, PutOp

from bdog_graph.base.findings import findings_of
from bdog_graph.base.result import Status
from bdog_graph.base.settings import READ
from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError
from bdog_graph.extraction.identity import questions_of
from bdog_graph.extraction.precedent_check import revision_under
from bdog_graph.review.decided import confidence_against_key
from bdog_graph.review.state import State
from bdog_graph.runtime.state import Origin
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.decisions import decisions_in, digest_of
from bdog_graph.storage.entries import DEBATES, Entry, folded
from bdog_graph.storage.examples import decided_file
from bdog_graph.storage.locks import claimed_since
from bdog_graph.storage.records import RecordStore
from bdog_graph.storage.saver import Saver, invalid_state

if TYPE_CHECKING:
    from langgraph.types import StateSnapshot

    from bdog_graph.storage.snapshots import Snapshots

_log = logging.getLogger("bdog_graph")
_LONGEST_TEXT = 2000  # characters of a question or an answer that an entry keeps
_MOST_PAGE_TEXT = 8000  # characters of different words, which is about five full pages
_FIRST_PAGE = 64  # each page is twice the last, so that a caller who stops early has read little
_AT_ONCE = 200  # entries in one transaction
_LOG_ABOVE = 500  # debates. Indexing this many takes a few seconds, so the user is told


def described(entry: Entry, state: State, status: Status) -> Entry:
    """A copy of the entry, filled in from the state of its debate."""
    verdict = state.verdict if status in ("done", "waiting") else None
    answer = verdict.answer_text if verdict and status == "done" else None
    answers, questions = verdict.answers if verdict else {}, questions_of(state.question.fields)
    revisions = {path: revision_under(e) for path, e in answers.items() if not e.reviewer}
    read = findings_of(state.looks, READ)
    words = (word for line in read for word in line.text.split())
    fields = {
        "status": status,
        "id": state.header.id,
        "created": state.header.created,
        "question": one_line(state.question.title[:_LONGEST_TEXT]),
        "answer": answer and one_line(answer[:_LONGEST_TEXT]),
        "against_key": confidence_against_key(state),
        "assurance": verdict and verdict.assurance,
        "confidence": verdict and verdict.confidence,
        "decisions": len(state.reviews),
        "rechecks": state.rechecks,
        "precedents": {digest_of(questions[p]): e for p, e in revisions.items() if e is not None},
        "reviewers": list(dict.fromkeys(review.reviewer for review in state.reviews)),
        "images": state.question.images,
        "printed": " ".join(dict.fromkeys(words))[:_MOST_PAGE_TEXT],
    }
    return entry.model_copy(update=fields | dict(state.origin))


class DebateIndex:
    def __init__(self, store: BaseStore) -> None:
        self._store = store

    async def put(self, entries: Iterable[Entry]) -> None:
        values = {
            each.thread: each.model_dump() | {"words": each.words, "reviewed": bool(each.reviewers)}
            for each in entries
        }
        puts = [PutOp(DEBATES, thread, value, index=False) for thread, value in values.items()]
        await asyncio.to_thread(self._store.batch, puts)

    async def keep_decisions(self, entry: Entry, state: State) -> None:
        """Log the debate's decisions. Do so before `put`, so that a crash cannot lose them."""
        if state.reviews:
            taken = decisions_in(state.question, state.reviews, entry.thread, state.header.created)
            file = decided_file(state.question, state.looks, state.settings.locale)
            await DecisionLog(RecordStore(self._store, entry.owner)).append(taken, [file])

    async def catch_up(self, only: str | None = None) -> None:
        """Update every stale entry, or one thread's. Where the nodes write them, none is stale."""

    async def get(self, thread: str) -> Entry | None:
        await self.catch_up(thread)
        return await self._stored(thread)

    async def _stored(self, thread: str) -> Entry | None:
        item = await asyncio.to_thread(self._store.get, DEBATES, thread)
        return Entry.model_validate(item.value) if item else None

    async def find(
        self,
        *,
        status: Status | None = None,
        owner: str | None = None,
        batch: str | None = None,
        search: str | None = None,
        reviewer: str | None = None,
        assurance: str | None = None,
    ) -> AsyncIterator[Entry]:
        """The most recently changed first. Each word of `search` must occur, in any letter case."""
        await self.catch_up()
        given: dict[str, object] = {"status": status, "owner": owner, "assurance": assurance}
        given |= {"batch": batch, "reviewed": True if reviewer else None}
        wanted = {name: value for name, value in given.items() if value is not None}
        words, seen = folded(search or "").split(), set[str]()
        offset, size = 0, _FIRST_PAGE
        while True:
            # Our SQLite store narrows the search by `query`. Other stores ignore it, unless they
            # search by meaning, so the words are checked here in any case.
            page = await asyncio.to_thread(
                self._store.search,
                DEBATES,
                query=" ".join(words) or None,
                filter=wanted,
                limit=size,
                offset=offset,
            )
            for item in page:
                # An entry can come twice, if others were put in front of it between two pages.
                if item.key not in seen and all(word in item.value["words"] for word in words):
                    seen.add(item.key)
                    if not reviewer or reviewer in item.value["reviewers"]:
                        yield Entry.model_validate(item.value)
            if len(page) < size:
                return
            offset, size = offset + size, 2 * size


class Catalogue(DebateIndex):
    """Before each read, it rewrites the entries of the threads that the saver lists as changed."""

    def __init__(self, saver: Saver, snapshots: Callable[[], Snapshots]) -> None:
        super().__init__(saver.store)
        self._saver = saver
        self._snapshots = snapshots
        self._one_at_a_time = asyncio.Lock()

    async def catch_up(self, only: str | None = None) -> None:
        if not await self._saver.aside(self._saver.unindexed, only):
            return
        # Of two at once, the slower could put an older entry over the one that a reader expects.
        async with self._one_at_a_time:
            changes = [*(await self._saver.aside(self._saver.unindexed, only)).items()]
            if len(changes) > _LOG_ABOVE:
                _log.info("Indexing %s debates, once.", f"{len(changes):,}")
            for start in range(0, len(changes), _AT_ONCE):
                await self._index(dict(changes[start : start + _AT_ONCE]))

    async def _index(self, changes: dict[str, int]) -> None:
        entries = []
        for thread in list(changes):
            snapshot = await self._snapshots().of(thread)
            if await self._is_in_passing(thread, snapshot):
                del changes[thread]
            elif entry := await self._entry(thread, snapshot):
                entries.append(entry)
        await self.put(entries)
        await self._saver.aside(self._saver.note_indexed, changes)

    async def _is_in_passing(self, thread: str, snapshot: StateSnapshot) -> bool:
        """A waiting debate runs for a moment when it is rechecked, and must stay in the queue."""
        if not snapshot.values.get("pending_review") or snapshot.interrupts:
            return False
        if claimed_since(self._saver.folder, thread):
            return True
        # Either its run was killed, or it has ended since the snapshot was taken.
        latest = await self._snapshots().of(thread)
        return bool(latest.interrupts) or latest.config != snapshot.config

    async def relabel(self, thread: str, origin: Origin) -> None:
        """List a debate under another batch, which has found its row already answered."""
        entry = await self.get(thread)
        if entry and (entry.files, entry.batch) != (origin.files, origin.batch):
            await self.put([entry.model_copy(update=dict(origin))])

    async def _entry(self, thread: str, snapshot: StateSnapshot) -> Entry | None:
        if snapshot.created_at is None:
            if await self._stored(thread):  # a crash interrupted its deletion
                await self._saver.aside(self._saver.store.forget, thread)
            return None
        await self._saver.aside(self._saver.note_pictures, thread)
        entry = Entry(
            thread=thread, owner=await self._saver.owner_of(thread), changed=snapshot.created_at
        )
        if "header" not in snapshot.values:  # its only question was refused, or has not started
            return entry
        try:
            status = (await self._snapshots().result(snapshot)).status
            state = State.of(snapshot.values)
            entry = described(entry, state, status)
            await self.keep_decisions(entry, state)
        except ValueError as error:  # on a server, a thread's owner can write any state
            cause = error if isinstance(error, BdogError) else invalid_state(thread)
            return entry.model_copy(update={"problem": one_line(cause.message)})
        earlier = await self._stored(thread)
        if earlier and earlier.created == entry.created:  # keep what `relabel` wrote
            return entry.model_copy(update={"files": earlier.files, "batch": earlier.batch})
        return entry
