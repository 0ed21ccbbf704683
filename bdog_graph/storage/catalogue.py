"""A folder's index, kept true to its checkpoints."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator
from typing import Any

from bdog_graph.blueprint.parts import one_line
from bdog_graph.errors import BdogError
from bdog_graph.review.state import State
from bdog_graph.runtime.state import Origin
from bdog_graph.storage.entries import Entry
from bdog_graph.storage.index import DebateIndex, described
from bdog_graph.storage.saver import Saver
from bdog_graph.storage.snapshots import Snapshots, invalid_state

_AT_ONCE = 200  # entries in one transaction
_WORTH_A_WORD = 500  # debates, which take a few seconds


class Catalogue:
    """Each search first writes the entries of the threads that the saver has marked as changed."""

    def __init__(self, saver: Saver, snapshots: Snapshots) -> None:
        self._saver = saver
        self._snapshots = snapshots
        self._index = DebateIndex(saver.store)

    async def find(self, **wanted: Any) -> AsyncIterator[Entry]:
        """Takes the arguments of `DebateIndex.find`."""
        await self.catch_up()
        async for entry in self._index.find(**wanted):
            yield entry

    async def get(self, thread: str) -> Entry | None:
        await self.catch_up(thread)
        return await self._index.get(thread)

    async def catch_up(self, only: str | None = None) -> None:
        """`only` is one thread's id."""
        marks = [*(await self._saver.aside(self._saver.unindexed, only)).items()]
        if len(marks) > _WORTH_A_WORD:
            logging.getLogger("bdog_graph").info("Indexing %s debates, once.", f"{len(marks):,}")
        for start in range(0, len(marks), _AT_ONCE):
            some = dict(marks[start : start + _AT_ONCE])
            await self._index.put(filter(None, [await self._entry(thread) for thread in some]))
            await self._saver.aside(self._saver.unmark, some)

    async def relabel(self, thread: str, origin: Origin) -> None:
        """A batch that finds a row already answered lists that debate under its own name."""
        entry = await self.get(thread)
        if entry and (entry.files, entry.batch) != (origin.files, origin.batch):
            await self._index.put([entry.model_copy(update=dict(origin))])

    async def _entry(self, thread: str) -> Entry | None:
        snapshot = await self._snapshots.of(thread)
        if snapshot.created_at is None:
            if await self._index.get(thread):  # a kill cut its deletion short
                await self._saver.aside(self._saver.store.forget, thread)
            return None
        await self._saver.aside(self._saver.note_pictures, thread)
        entry = Entry(
            thread=thread, owner=await self._saver.owner_of(thread), changed=snapshot.created_at
        )
        if "header" not in snapshot.values:  # its only question was refused, or not yet taken in
            return entry
        try:
            status = (await self._snapshots.result(snapshot)).status
            state = State.of(snapshot.values)
            entry = described(entry, state, status)
            await self._index.keep_decisions(entry, state)
        except ValueError as error:  # on a server, a thread's owner can write any state
            cause = error if isinstance(error, BdogError) else invalid_state(snapshot)
            return entry.model_copy(update={"problem": one_line(cause.message)})
        earlier = await self._index.get(thread)
        if earlier and earlier.created == entry.created:  # it may be relabelled
            return entry.model_copy(update={"files": earlier.files, "batch": earlier.batch})
        return entry
