"""What an owner keeps apart from any debate, in a LangGraph store: decisions and batches."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from typing import Literal

from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from bdog_graph.engine.owners import label_of
from bdog_graph.result import Json
from bdog_graph.storage.entries import DEBATES

# A batch is two items, since the review queue lists batches often and needs none of their rows.
Kind = Literal["decisions", "batches", "rows", "files", "lessons", "prints", "precedents"]
_AT_ONCE = 2000  # items in one statement


class Shelf:
    def __init__(self, store: BaseStore, owner: str) -> None:
        self.owner = owner
        self._store = store

    async def get(self, kind: Kind, keys: Iterable[str]) -> dict[str, Json]:
        """Those that there are."""
        return await self._get(self._namespace(kind), keys)

    async def every(self, kind: Kind) -> dict[str, Json]:
        search = self._store.search
        items = await asyncio.to_thread(search, self._namespace(kind), limit=10**9)
        return {item.key: item.value for item in items}

    async def put(self, kind: Kind, values: Mapping[str, Json | None]) -> None:
        """None removes an item. They are all written, or none is."""
        if puts := [PutOp(self._namespace(kind), *pair, index=False) for pair in values.items()]:
            await asyncio.to_thread(self._store.batch, puts)

    async def marks(self, threads: Iterable[str]) -> dict[str, str]:
        """For each of the owner's debates that is still there, its `mark_of`."""
        return {
            thread: mark_of(entry["created"], entry["status"], entry["decisions"])
            for thread, entry in (await self._get(DEBATES, threads)).items()
            if entry["owner"] == self.owner and entry["status"]
        }

    def _namespace(self, kind: Kind) -> tuple[str, ...]:
        return ("bdog", kind, label_of(self.owner))

    async def _get(self, namespace: tuple[str, ...], keys: Iterable[str]) -> dict[str, Json]:
        gets = [GetOp(namespace, key, refresh_ttl=False) for key in set(keys)]
        found: dict[str, Json] = {}
        for start in range(0, len(gets), _AT_ONCE):
            items = await asyncio.to_thread(self._store.batch, gets[start : start + _AT_ONCE])
            found |= {item.key: item.value for item in items if isinstance(item, Item)}
        return found


def mark_of(created: str, status: str, decisions: int) -> str:
    """It changes whenever a finished debate does."""
    return f"{created} {status} {decisions}"


def is_answered(mark: str) -> bool:
    return mark.split()[-2] in ("done", "waiting")
