"""The index: one small entry for each debate, so that listing reads no checkpoint.

It needs nothing but a LangGraph store, so it works the same on SQLite and on PostgreSQL.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterable

from langgraph.store.base import BaseStore, PutOp

from bdog_graph.base.findings import findings_of
from bdog_graph.base.result import Status
from bdog_graph.base.settings import READ
from bdog_graph.blueprint.parts import one_line
from bdog_graph.extraction.identity import questions_of
from bdog_graph.extraction.precedent_check import revision_under
from bdog_graph.review.state import State
from bdog_graph.storage.decision_log import DecisionLog
from bdog_graph.storage.decisions import decisions_in, digest_of
from bdog_graph.storage.entries import DEBATES, Entry, folded
from bdog_graph.storage.examples import decided_file
from bdog_graph.storage.records import RecordStore

_LONGEST_TEXT = 2000  # characters of a question or an answer that an entry keeps
_MOST_PAGE_TEXT = 8000  # characters of different words, which is about five full pages
_FIRST_PAGE = 64  # each page is twice the last, so that a caller who stops early has read little


def described(entry: Entry, state: State, status: Status) -> Entry:
    """The entry of a thread, with what it says of the debate on that thread."""
    verdict = state.verdict if status in ("done", "waiting") else None
    answer = verdict.answer_text if verdict and status == "done" else None
    answers, questions = verdict.answers if verdict else {}, questions_of(state.question.fields)
    revisions = {path: revision_under(e) for path, e in answers.items() if not e.reviewer}
    read = findings_of(state.looks, READ)
    words = (word for line in read for word in line.text.split())
    said = {
        "status": status,
        "id": state.header.id,
        "created": state.header.created,
        "question": one_line(state.question.title[:_LONGEST_TEXT]),
        "answer": answer and one_line(answer[:_LONGEST_TEXT]),
        "confidence": verdict and verdict.confidence,
        "decisions": len(state.reviews),
        "rechecks": state.rechecks,
        "precedents": {digest_of(questions[p]): e for p, e in revisions.items() if e is not None},
        "reviewers": list(dict.fromkeys(review.reviewer for review in state.reviews)),
        "images": state.question.images,
        "printed": " ".join(dict.fromkeys(words))[:_MOST_PAGE_TEXT],
    }
    return entry.model_copy(update=said | dict(state.origin))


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
        """Call this before its entry is put, so that no kill can leave them out."""
        if state.reviews:
            taken = decisions_in(state.question, state.reviews, entry.thread, state.header.created)
            file = decided_file(state.question, state.looks, state.settings.locale)
            await DecisionLog(RecordStore(self._store, entry.owner)).append(taken, [file])

    async def get(self, thread: str) -> Entry | None:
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
    ) -> AsyncIterator[Entry]:
        """The most recently changed first. Each word of `search` must occur, in any letter case."""
        given: dict[str, object] = {"status": status, "owner": owner}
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
