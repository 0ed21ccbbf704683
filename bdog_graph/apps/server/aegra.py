"""The adapter for Aegra, which adds our page and routes on PostgreSQL. aegra.json names `app`.

Only this module may rely on the private parts of `aegra_api`.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from aegra_api.core.database import db_manager
from fastapi import FastAPI
from psycopg import AsyncConnection

from bdog_graph.apps.server.archive import Archive
from bdog_graph.apps.server.graph import graph
from bdog_graph.apps.server.log import quieten_expected_failures
from bdog_graph.apps.server.site import MIDDLEWARE, ROUTES
from bdog_graph.apps.server.uploaded_batches import going_on_with_uploads
from bdog_graph.documents.loading import Spool
from bdog_graph.documents.picture_store import derived_namespace, picture_namespace, save_pictures
from bdog_graph.errors import BdogError
from bdog_graph.models.client import ledger_namespace
from bdog_graph.review.decision import Decision
from bdog_graph.review.state import State
from bdog_graph.storage.entries import DEBATES, INDEX_VERSION, Entry
from bdog_graph.storage.index import DebateIndex, described
from bdog_graph.storage.snapshots import Snapshots

_VERSION = ("bdog", "index"), "version"
_LONGEST_QUEUE = timedelta(days=1)  # a question that has not begun by then was refused


def _uses(owner: str, image_hash: str) -> tuple[str, ...]:
    """The namespace that lists the threads for which a picture was uploaded."""
    return (*derived_namespace(owner, image_hash), "uses")


class PostgresArchive(Archive):
    def __init__(self) -> None:
        store = db_manager.get_store()
        compiled = graph.builder.compile(db_manager.get_checkpointer(), store=store)
        super().__init__(store, Snapshots(compiled), DebateIndex(store))

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[None]:
        """Uses its own connection, since waiting requests could otherwise exhaust Aegra's pool."""
        async with await AsyncConnection.connect(db_manager.lg_pool.conninfo) as connection:
            await connection.execute(
                "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", (f"bdog {name}",)
            )
            yield

    async def keep_pictures(self, thread: str, owner: str, pictures: Spool) -> None:
        """The use is recorded first, since a question that is queued is not in the index yet."""
        for picture in pictures if thread else []:
            await self.store.aput(_uses(owner, picture.hash), thread, {}, index=False)
        await save_pictures(self.store, owner, pictures)

    async def correct(self, thread: str, decision: Decision, seen: str) -> None:
        await self.snapshots.correct(thread, decision, seen)
        await self._reindex("thread_id = %s", thread)

    async def index_older_threads(self) -> None:
        """Rebuild the index, and log older debates' decisions, once for each index version."""
        known = await self.store.aget(*_VERSION)
        if known is None or known.value["version"] != INDEX_VERSION:
            await self._reindex("status <> %s", "busy")
            await self.store.aput(*_VERSION, {"version": INDEX_VERSION}, index=False)

    async def _reindex(self, condition: str, value: str) -> None:
        """The owner is taken from Aegra's own table, since a user can write any state."""
        async with db_manager.lg_pool.connection() as connection:
            sql = f"SELECT thread_id, user_id FROM thread WHERE {condition} ORDER BY updated_at"
            rows = await (await connection.execute(sql, (value,))).fetchall()
        for row in rows:
            snapshot = await self.snapshots.of(row["thread_id"])
            with suppress(BdogError):  # it holds no debate that can be read
                status = (await self.snapshots.result(snapshot)).status
                entry = Entry(
                    thread=row["thread_id"], owner=row["user_id"], changed=str(snapshot.created_at)
                )
                state = State.of(snapshot.values)
                await self.index.keep_decisions(entry, state)
                await self.index.put([described(entry, state, status)])

    async def forget(self, entry: Entry) -> None:
        await self.store.adelete(DEBATES, entry.thread)
        await self._empty(ledger_namespace(entry.thread))
        unused = set(entry.images)
        for image_hash in unused:
            await self.store.adelete(_uses(entry.owner, image_hash), entry.thread)
        async for other in self.index.find(owner=entry.owner):
            unused -= set(other.images)
        for image_hash in unused:
            uses = await self.store.asearch(_uses(entry.owner, image_hash))
            # A picture of a thread's earlier question is in use for as long as that thread is.
            is_kept = any([await self.index.get(use.key) for use in uses])
            if not is_kept and all(datetime.now(UTC) - e.updated_at > _LONGEST_QUEUE for e in uses):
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
    async with app.state.archive.lock("indexing"):
        await app.state.archive.index_older_threads()
    async with going_on_with_uploads(app):
        yield


quieten_expected_failures("aegra_api.services.run_executor")
app = FastAPI(title="bdog", routes=ROUTES, middleware=MIDDLEWARE, lifespan=lifespan)
