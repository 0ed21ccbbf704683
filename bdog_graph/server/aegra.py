"""What we add to Aegra: the page and its routes, on PostgreSQL. aegra.json names `app`."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any

from aegra_api.core.database import db_manager
from fastapi import FastAPI
from langgraph.store.base import BaseStore
from psycopg import AsyncConnection

from bdog_graph.engine.flow import FINISH
from bdog_graph.engine.ledger import ledger_namespace
from bdog_graph.engine.pictures import derived_namespace, picture_namespace, save_pictures
from bdog_graph.engine.state import State, as_stored
from bdog_graph.question.images import Picture
from bdog_graph.result import now
from bdog_graph.review.correction import corrected
from bdog_graph.review.decision import Decision
from bdog_graph.runs.index import DEBATES, DebateIndex, Entry
from bdog_graph.runs.snapshots import Snapshots
from bdog_graph.server.graph import graph
from bdog_graph.server.site import MIDDLEWARE, ROUTES


class PostgresArchive:
    def __init__(self) -> None:
        self.store: BaseStore = db_manager.get_store()
        saver = db_manager.get_checkpointer()
        reader = graph.builder.compile(saver, store=self.store)
        self.snapshots = Snapshots(saver, self.store, lambda: reader)
        self._index = DebateIndex(self.store)

    async def entry(self, thread: str) -> Entry | None:
        return await self._index.get(thread)

    def find(self, **wanted: Any) -> AsyncIterator[Entry]:
        return self._index.find(**wanted)

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[None]:
        """On a connection of its own: those who wait could otherwise use up Aegra's pool."""
        async with await AsyncConnection.connect(db_manager.lg_pool.conninfo) as connection:
            await connection.execute(
                "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", (f"bdog {name}",)
            )
            yield

    def claimed_since(self, thread: str) -> datetime | None:
        return None  # only Aegra's own runs touch these debates

    async def keep_pictures(self, thread: str, owner: str, pictures: list[Picture]) -> None:
        await save_pictures(self.store, owner, pictures)

    async def correct(self, thread: str, decision: Decision, seen: str) -> None:
        values = (await self.snapshots.of(thread)).values
        update = corrected(State(values), decision, seen)
        await self.snapshots.write(thread, update, FINISH)
        state = State(values | as_stored(update))
        entry = Entry(thread=thread, owner=state.owner, changed=now())
        await self._index.put([entry.of_debate(state, "done")])

    async def forget(self, entry: Entry) -> None:
        await self.store.adelete(DEBATES, entry.thread)
        await self._empty(ledger_namespace(entry.thread))
        unused = set(entry.images)
        async for other in self._index.find(owner=entry.owner):
            unused -= set(other.images)
        for image_hash in unused:
            await self.store.adelete(picture_namespace(entry.owner), image_hash)
            await self._empty(derived_namespace(entry.owner, image_hash))

    async def _empty(self, namespace: tuple[str, ...]) -> None:
        while items := await self.store.asearch(namespace):
            for item in items:
                await self.store.adelete(item.namespace, item.key)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Aegra has connected to its database by the time that it enters this."""
    app.state.archive = PostgresArchive()
    yield


app = FastAPI(title="bdog", routes=ROUTES, middleware=MIDDLEWARE, lifespan=lifespan)
