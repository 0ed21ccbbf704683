"""The index: one small entry for each debate, so that listing reads no checkpoint.

It needs nothing but a LangGraph store, so it works the same on SQLite and on PostgreSQL.
"""

from __future__ import annotations

import asyncio
import re
import unicodedata
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from langgraph.store.base import BaseStore, PutOp
from pydantic import BaseModel

from bdog_graph.blueprint.keys import one_line
from bdog_graph.result import Status
from bdog_graph.state import State

DEBATES = ("bdog", "debates")
_LONGEST_TEXT = 2000  # characters of a question or an answer that an entry keeps
_FIRST_PAGE = 64  # each page is twice the last, so that a caller who stops early has read little


class Entry(BaseModel):
    """A thread on which no debate can be read has an entry too, with no `status`."""

    thread: str
    owner: str
    changed: str  # when its last checkpoint was written, in ISO format
    status: Status | None = None
    problem: str | None = None  # why its debate cannot be read
    id: str = ""
    created: str = ""
    question: str = ""
    files: list[str] = []
    batch: str | None = None
    answer: str | None = None  # only once it is done
    confidence: float | None = None  # of the answer, or of the one that waits for review
    decisions: int = 0
    reviewers: list[str] = []
    images: list[str] = []  # by hash

    def of_debate(self, state: State, status: Status) -> Entry:
        verdict = state.verdict if status in ("done", "waiting") else None
        described = {
            "status": status,
            "id": state.header.id,
            "created": state.header.created,
            "question": one_line(state.question.title[:_LONGEST_TEXT]),
            "answer": one_line(verdict.answer_text[:_LONGEST_TEXT])
            if verdict and status == "done"
            else None,
            "confidence": verdict and verdict.confidence,
            "decisions": len(state.reviews),
            "reviewers": list(dict.fromkeys(review.reviewer for review in state.reviews)),
            "images": state.question.images,
        }
        return self.model_copy(update=described | dict(state.origin))

    @property
    def words(self) -> str:
        """What a search looks in."""
        return "\n".join(map(_folded, [self.question, *self.files, self.answer or "", self.id]))


def batch_name(sheet: str | Path) -> str:
    """A batch goes by its sheet's name, with no folder and no ending."""
    name = Path(sheet).name
    return one_line(re.sub(r"(?i)\.(csv|jsonl|xlsx)$", "", name))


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
        words, seen = _folded(search or "").split(), set[str]()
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


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", one_line(text)).casefold()
