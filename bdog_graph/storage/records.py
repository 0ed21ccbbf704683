"""What an owner keeps apart from any debate, in a LangGraph store: decisions and batches."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from typing import Literal

from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from bdog_graph.base.owners import label_of
from bdog_graph.base.result import Json
from bdog_graph.storage.entries import DEBATES

# These names are part of the stored format. A batch is two items, since the review queue lists
# batches often and needs none of their rows. "lessons" lists each field's training examples, and
# "prints" holds their text.
Kind = Literal[
    "decisions", "revisions", "batches", "rows", "files", "lessons", "prints", "precedents"
]
Writes = dict[Kind, Mapping[str, Json | None]]  # None removes an item
_AT_ONCE = 2000  # items in one statement


class RecordStore:
    def __init__(self, store: BaseStore, owner: str) -> None:
        self.owner = owner
        self._store = store
        self._label = label_of(owner)

    @classmethod
    async def of_every_owner(cls, store: BaseStore) -> list[RecordStore]:
        """A record store for each owner. Their `owner` is empty, since only its hash is stored."""
        found = {}
        for kind in ("decisions", "batches"):
            for *_, label in await store.alist_namespaces(prefix=("bdog", kind), limit=10**6):
                found[label] = cls(store, "")
                found[label]._label = label
        return list(found.values())

    async def get(self, kind: Kind, keys: Iterable[str]) -> dict[str, Json]:
        """The items of those keys that exist."""
        return await self._get(self._namespace(kind), keys)

    async def every(self, kind: Kind) -> dict[str, Json]:
        search = self._store.search
        items = await asyncio.to_thread(search, self._namespace(kind), limit=10**9)
        return {item.key: item.value for item in items}

    async def write(self, writes: Writes) -> None:
        """All of them are written, or none is."""
        puts = [
            PutOp(self._namespace(kind), key, value, index=False)
            for kind, values in writes.items()
            for key, value in values.items()
        ]
        if puts:
            await asyncio.to_thread(self._store.batch, puts)

    async def marks(self, threads: Iterable[str]) -> dict[str, str]:
        """The version stamp of each of those debates that the owner still has."""
        return {
            thread: mark_of(e["status"], e["created"], e["decisions"], e.get("rechecks", 0))
            for thread, e in (await self._get(DEBATES, threads)).items()
            if e["owner"] == self.owner and e["status"]
        }

    async def present(self, threads: Iterable[str]) -> set[str]:
        """Those of the debates that have been neither pruned nor deleted."""
        return set(await self.marks(threads))

    def _namespace(self, kind: Kind) -> tuple[str, ...]:
        return ("bdog", kind, self._label)

    async def _get(self, namespace: tuple[str, ...], keys: Iterable[str]) -> dict[str, Json]:
        gets = [GetOp(namespace, key, refresh_ttl=False) for key in set(keys)]
        found: dict[str, Json] = {}
        for start in range(0, len(gets), _AT_ONCE):
            items = await asyncio.to_thread(self._store.batch, gets[start : start + _AT_ONCE])
            found |= {item.key: item.value for item in items if isinstance(item, Item)}
        return found


def mark_of(status: str, created: str, decisions: int, rechecks: int) -> str:
    """A debate's version stamp. Once it has an answer, any change to it changes this."""
    return f"{status} {created} {decisions} {rechecks}"


def is_answered(mark: str) -> bool:
    return mark.startswith(("done", "waiting"))
